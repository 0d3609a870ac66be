package main

import "github.com/llamaqual/llamaqual/results/report"

type reportCmd struct {
	Source string `arg:"" name:"run" help:"A run's folder, its JSON report, or a file of llama-bench's; - is standard input."`
	Format string `default:"table" help:"One of ${formats}."`
}

func (reportCmd) Help() string {
	return examples("llamaqual report runs/tonight", "llamaqual report runs/tonight --format html > tonight.html", "llamaqual report llama-bench.json --format md")
}

func (r *reportCmd) Run(c console) error {
	if err := checkFormat(&r.Format, report.Formats()...); err != nil {
		return err
	}
	run, err := c.load(r.Source)
	if err != nil {
		return err
	}
	return report.Write(c.out, run, r.Format)
}

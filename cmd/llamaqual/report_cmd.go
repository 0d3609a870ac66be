package main

import "github.com/llamaqual/llamaqual/results/report"

type reportCmd struct {
	Sources []string `arg:"" name:"run" help:"A run's folder or its JSON report; or llama-bench's files and folders of them, each with NAME= if you like. - is standard input."`
	Format  string   `default:"table" help:"One of ${formats}."`
	sourceFlags
}

func (reportCmd) Help() string {
	return examples("llamaqual report runs/tonight", "llamaqual report runs/tonight --format html > tonight.html", "llamaqual report llama-bench.json --format md", "llamaqual report logs/")
}

func (r *reportCmd) Run(c console) error {
	if err := checkFormat(&r.Format, report.Formats()...); err != nil {
		return err
	}
	run, err := r.loadAsOne(c, r.Sources)
	if err != nil {
		return err
	}
	if err = report.Write(c.out, run, r.Format); err == nil && (r.Format == "table" || r.Format == "full") {
		c.suggest(afterStored(run))
	}
	return err
}

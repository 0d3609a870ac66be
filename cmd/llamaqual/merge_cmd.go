package main

import (
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

type mergeCmd struct {
	Shards []string `arg:"" name:"run" help:"The folders of the shards, or of whole soaks."`
	Out    string   `required:"" placeholder:"DIR" help:"A new folder for the merged run."`
	Format string   `default:"table" help:"How to print the result: ${formats}."`
}

func (mergeCmd) Help() string {
	return "It exits by the merged run's verdict, which a missing or unfinished shard keeps from being qualified.\n\n" +
		examples("llamaqual merge shards/* --out runs/tonight")
}

func (cmd *mergeCmd) Run(c console) (err error) {
	if err := checkFormat(&cmd.Format, report.Formats()...); err != nil {
		return err
	}
	shards := make([]*results.Run, len(cmd.Shards))
	for i, dir := range cmd.Shards {
		if shards[i], err = results.Open(dir); err != nil {
			return err
		}
	}
	run, err := results.Merge(shards, cmd.Out)
	if err != nil {
		return err
	}
	return (&jobFlags{commonFlags: commonFlags{Out: cmd.Out}}).conclude(c, run, report.Write(c.out, run, cmd.Format))
}

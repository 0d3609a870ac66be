package main

import (
	"errors"
	"fmt"

	"github.com/llamaqual/llamaqual/results/history"
	"github.com/llamaqual/llamaqual/results/report"
)

type historyCmd struct {
	Dir    string `arg:"" help:"A folder with a run in each subfolder."`
	Format string `default:"table" help:"One of table, md, json, html."`
}

func (historyCmd) Help() string {
	return examples("llamaqual history nights", "llamaqual history nights --format html > history.html")
}

func (cmd *historyCmd) Run(c console) error {
	if err := checkFormat(&cmd.Format, report.HistoryFormats()...); err != nil {
		return err
	}
	runs, unreadable, err := history.Scan(cmd.Dir)
	if err != nil {
		return fmt.Errorf("%w; give a folder of runs", err)
	} else if len(runs) == 0 {
		return errors.Join(append(unreadable, fmt.Errorf("there is no run to read in %s; give the folder that holds the runs' folders", cmd.Dir))...)
	}
	h := history.Trace(runs)
	for _, err := range unreadable {
		h.Unreadable = append(h.Unreadable, err.Error())
	}
	if err = report.WriteHistory(c.out, h, cmd.Format); err == nil && cmd.Format == "table" {
		c.suggest(afterStored(runs[len(runs)-1]))
	}
	return err
}

package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// writeCSV writes the same columns for every run. An unknown reading is empty, never zero.
func writeCSV(w io.Writer, run *results.Run) error {
	rows := [][]string{{
		"id", "build", "model", "quant", "ngl", "settings", "case", "depth", "prompt", "gen", "verdict",
		"pp_median", "pp_spread", "tg_median", "tg_spread", "pg_median", "pg_spread", "ttft_ms_median", "ttft_ms_spread",
		"load_ms", "ctx", "drift", "drift_limit", "check", "detail", "excerpt", "notes", "build_verdict",
		"drift_noise", "slice_drift", "slice_limit", "slice_noise",
	}}
	names := settingNames(run)
	// A build whose cells all pass can still be rejected, by the probe that runs first.
	outcomes := map[string]results.Outcome{}
	for _, b := range run.Builds {
		outcomes[b.Name] = b.Verdict
	}
	for i := range run.Cells {
		c := &run.Cells[i]
		rows = append(rows, slices.Concat(csvRow(c, names), []string{string(outcomes[c.Build])}, csvDrift(c.Numeric)[2:], csvDrift(sliceNumeric(c))))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func csvRow(c *results.Cell, settingNames []string) []string {
	var settings []string
	for _, name := range settingNames {
		if value, ok := c.Settings[name]; ok {
			settings = append(settings, name+"="+value)
		}
	}
	row := []string{
		spreadsheet(c.ID), spreadsheet(c.Build), spreadsheet(c.Model), spreadsheet(c.Quant), strconv.Itoa(c.NGL),
		spreadsheet(strings.Join(settings, " ")), spreadsheet(c.Case),
		strconv.Itoa(c.Depth), strconv.Itoa(c.Prompt), strconv.Itoa(c.Gen), string(c.Verdict),
	}
	for _, s := range []*results.Samples{c.PP, c.TG, c.PG, c.TTFT} {
		row = append(row, csvSamples(s)...)
	}
	load, ctx, drift := "", "", csvDrift(c.Numeric)
	if c.Engine != nil && c.Engine.LoadMS > 0 {
		load, ctx = decimal(c.Engine.LoadMS), strconv.Itoa(c.Engine.Ctx)
	}
	f := results.Worst(c.Findings)
	if f.Waived != "" {
		f.Detail += "; waived: " + f.Waived
	}
	return append(row, load, ctx, drift[0], drift[1],
		spreadsheet(f.Check), spreadsheet(f.Detail), spreadsheet(f.Excerpt), spreadsheet(strings.Join(c.Notes, "; ")))
}

// csvDrift returns a figure, its limit and the noise.
func csvDrift(n *results.Numeric) []string {
	switch {
	case n == nil:
		return []string{"", "", ""}
	case n.Noise == nil:
		return []string{decimal(n.Figure()), decimal(n.Limit), ""}
	}
	return []string{decimal(n.Figure()), decimal(n.Limit), decimal(*n.Noise)}
}

func csvSamples(s *results.Samples) []string {
	switch {
	case s == nil:
		return []string{"", ""}
	case s.Spread == nil:
		return []string{decimal(s.Median), ""}
	}
	return []string{decimal(s.Median), decimal(*s.Spread)}
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', 6, 64) }

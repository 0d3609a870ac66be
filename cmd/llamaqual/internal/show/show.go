// Package show prints what the commands have to say that is not a run.
package show

import (
	"fmt"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/bench/saved"
	"github.com/llamaqual/llamaqual/results/report"
)

// A page collects lines, in which every value stays text.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(report.Plain(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Launches prints a dry run.
func Launches(w io.Writer, launches []bench.Launch) error {
	var p page
	cells := 0
	for _, l := range launches {
		if l.Obstacle != "" {
			p.line("# %s", l.Obstacle)
		} else {
			p.line("%s", shellescape.QuoteCommand(l.Command))
		}
		for _, id := range l.Cells {
			p.line("  %s", id)
		}
		cells += len(l.Cells)
	}
	p.line("%d cells. The probe, the extra workloads (see --workloads) and the reference have processes of their own.", cells)
	return p.writeTo(w)
}

// Checked prints the judgements of saved outputs.
func Checked(w io.Writer, checked []saved.Result, jsonLines bool) error {
	var p page
	for _, r := range checked {
		if jsonLines {
			if err := report.JSONLine(&p, r); err != nil {
				return err
			}
			continue
		}
		if r.Score != nil && len(r.Findings) == 0 {
			p.line("%s: %s (%d tokens, with a mean surprise of %.1f nats)", r.ID, r.Verdict, r.Score.Tokens, r.Score.Surprise)
			continue
		}
		p.line("%s: %s", r.ID, r.Verdict)
		for _, f := range r.Findings {
			if p.line("  %s, from character %d: %s", f.Check, f.Offset+1, f.Detail); f.Excerpt != "" {
				p.line("    %s", f.Excerpt)
			}
		}
	}
	return p.writeTo(w)
}

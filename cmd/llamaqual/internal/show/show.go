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

// A page collects lines for a writer, in which every value stays text.
type page struct {
	strings.Builder
	w io.Writer
}

// line adds a sentence, which a terminal gets wrapped.
func (p *page) line(format string, args ...any) {
	p.WriteString(report.Wrap(p.w, fmt.Sprintf(format, args...)) + "\n")
}

// verbatim adds a line that is to be copied, or whose spaces matter.
func (p *page) verbatim(line string) { p.WriteString(report.Plain(line) + "\n") }

func (p *page) flush() error {
	_, err := io.WriteString(p.w, p.String())
	return err
}

// Launches prints a dry run.
func Launches(w io.Writer, launches []bench.Launch) error {
	p := page{w: w}
	cells := 0
	for _, l := range launches {
		if l.Obstacle != "" {
			p.verbatim("# " + l.Obstacle)
		} else {
			p.verbatim(shellescape.QuoteCommand(l.Command))
		}
		for _, id := range l.Cells {
			p.verbatim("  " + id)
		}
		cells += len(l.Cells)
	}
	p.line("%d cells. The probe, the extra workloads (see --workloads) and the reference have processes of their own.", cells)
	return p.flush()
}

// Checked prints the judgements of saved outputs.
func Checked(w io.Writer, checked []saved.Result, jsonLines bool) error {
	p := page{w: w}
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
				p.verbatim("    " + f.Excerpt)
			}
		}
	}
	return p.flush()
}

package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// A display shows a run's progress: a line for each cell and, on a terminal, a status line that keeps time.
type display struct {
	mu    sync.Mutex
	w     io.Writer
	began time.Time
	last  bench.Event
	// shown is when a download's progress last was.
	shown time.Time
	// end is the estimated end, and zero until there is an estimate.
	end time.Time
	// stop ends the redrawing, and is nil where there is none.
	stop chan struct{}
	soak soakView
}

// newDisplay returns a display on w. A quiet one shows nothing but on a terminal.
func newDisplay(w io.Writer, quiet bool) *display {
	if quiet && report.TerminalWidth(w) == 0 {
		w = io.Discard
	}
	return &display{w: w}
}

// download shows a file's progress: often on a terminal, and seldom in a log.
func (d *display) download(name string, done, total int64) {
	pause := 10 * time.Second
	if report.TerminalWidth(d.w) > 0 {
		pause = 200 * time.Millisecond
	}
	if done != total && time.Since(d.shown) < pause {
		return
	}
	line := fmt.Sprintf("fetching %s: %s", name, show.Size(done))
	if d.shown = time.Now(); total > 0 {
		line += " of " + show.Size(total)
	}
	d.show(bench.Event{Doing: line})
}

func (d *display) show(e bench.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.began.IsZero() {
		if d.began = time.Now(); report.TerminalWidth(d.w) > 0 {
			d.stop = make(chan struct{})
			go d.tick(d.stop)
		}
	}
	if e.Soaking != nil {
		d.last.Doing = ""
		d.status("")
		d.soak.show(d.w, e.Soaking)
		return
	}
	d.soak.forget()
	if e.Share > d.last.Share {
		d.end = d.began.Add(time.Duration(float64(time.Since(d.began)) / e.Share))
	}
	d.last = e
	switch {
	case e.Cell != nil:
		d.status("")
		fmt.Fprintln(d.w, d.line(describe(e.Cell)))
	case d.stop == nil:
		fmt.Fprintln(d.w, d.line(e.Doing))
	default:
		d.status(d.line(e.Doing))
	}
}

func (d *display) tick(stop chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(time.Second):
			d.mu.Lock()
			if !d.soak.shown() {
				d.status(d.line(d.last.Doing))
			}
			d.mu.Unlock()
		}
	}
}

// status overwrites the last line with spaces, not escapes, so that any Windows console can show it.
func (d *display) status(line string) {
	if width := report.TerminalWidth(d.w) - 1; d.stop != nil && width > 0 {
		fmt.Fprint(d.w, "\r", text.Pad(text.Snip(line, width, "…"), width, ' '), "\r")
	}
}

func (d *display) line(what string) string {
	if d.last.AllCells == 0 {
		return report.Plain(what)
	}
	left := ""
	// How long the reference and the retests will take is not known.
	if !d.end.IsZero() && d.last.Cells < d.last.AllCells {
		left = fmt.Sprintf(", %s left", max(time.Second, time.Until(d.end).Round(time.Second)))
	}
	return fmt.Sprintf("[%d/%d%s] %s", d.last.Cells, d.last.AllCells, left, report.Plain(what))
}

func describe(c *results.Cell) string {
	line := c.ID + ":"
	for _, metric := range []string{"pp", "tg"} {
		if s := c.Speed(metric); s != nil {
			line += fmt.Sprintf(" %s %.1f t/s,", metric, s.Median)
		}
	}
	switch worst := results.Worst(c.Findings); {
	case worst.Unconfirmed:
		return fmt.Sprintf("%s looks wrong (%s), for the reference to judge", line, worst.Check)
	case worst.Verdict == results.Pass && c.Soak != nil:
		return line + " no fault"
	case worst.Verdict == results.Pass:
		return line + " text ok"
	default:
		return fmt.Sprintf("%s %s (%s)", line, worst.Verdict, worst.Check)
	}
}

func (d *display) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.status(""); d.stop != nil {
		close(d.stop)
	}
	d.stop, d.began = nil, time.Time{}
}

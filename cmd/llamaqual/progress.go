package main

import (
	"fmt"
	"io"
	"strings"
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
	// shown is when a download's progress last was. since is when the present step began, and told when a log last had a line.
	shown, since, told time.Time
	// end is the estimated end, and zero until there is an estimate.
	end time.Time
	// stop ends the keeping of time, and is nil until there is something to show.
	stop chan struct{}
	soak soakView
	// terse keeps only the first few failures on a terminal, of which failures have come.
	terse    bool
	failures int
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
		d.began, d.stop = time.Now(), make(chan struct{})
		go d.tick(d.stop)
	}
	d.since, d.told = time.Now(), time.Now()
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
	case e.Cell != nil && d.passesOver(e.Cell):
	case e.Cell != nil:
		d.keep(describe(e.Cell))
	case e.News != "":
		d.keep(e.News)
	case report.TerminalWidth(d.w) == 0:
		fmt.Fprintln(d.w, d.line(e.Doing))
	default:
		d.status(d.line(e.Doing))
	}
}

const terseFailures = 3

func (d *display) passesOver(c *results.Cell) bool {
	if !d.terse || report.TerminalWidth(d.w) == 0 {
		return false
	} else if c.Verdict == results.Pass || c.Verdict == results.Skipped {
		return true
	}
	d.failures++
	return d.failures > terseFailures
}

// keep writes a line that stays on the screen.
func (d *display) keep(what string) {
	d.status("")
	fmt.Fprintln(d.w, report.Wrap(d.w, d.line(what)))
}

// during shows a terminal what is being done before the run, and for how long. It leaves no trace, as the work may end in a message or a listing.
func (d *display) during(doing string, work func()) {
	if report.TerminalWidth(d.w) > 0 {
		d.show(bench.Event{Doing: doing})
	}
	defer d.close()
	work()
}

func (d *display) tick(stop chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(time.Second):
			d.keepTime(time.Now())
		}
	}
}

// A step shows its time once it has taken noticeable. A log gets a line for each further reminder, so that neither a reader nor CI takes the run for hung.
const noticeable, reminder = 3 * time.Second, 30 * time.Second

func (d *display) keepTime(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stop == nil || d.soak.shown() || d.last.Doing == "" {
		return
	}
	doing, took := d.last.Doing, now.Sub(d.since).Round(time.Second)
	if took >= noticeable {
		doing += fmt.Sprintf(" (for %s)", took)
	}
	if took >= reminder && strings.HasPrefix(doing, "probing") {
		doing += ": a driver can take minutes to compile its kernels the first time"
	}
	if d.status(d.line(doing)); report.TerminalWidth(d.w) == 0 && now.Sub(d.told) >= reminder {
		d.told = now
		fmt.Fprintln(d.w, d.line(doing))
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

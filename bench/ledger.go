package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// A ledger writes a run to its folder, in such an order that one cut off at any point can be resumed to the same end.
type ledger struct {
	set      *target.Set
	store    *results.Store
	manifest results.Manifest
	// begun is set once the manifest is this attempt's.
	begun bool
	// results holds the latest of each cell.
	results map[*target.Cell]results.Cell
	// wrote, if not nil, is called after each write.
	wrote func()
}

// open takes the run's folder, and returns the run that it holds if that is to be resumed.
func (l *ledger) open(options Options, earlier past.Past) (resumed *results.Run, err error) {
	m := l.set.Matrix
	host, _ := os.Hostname() // Without it, the run only cannot be compared by host.
	l.manifest = results.Manifest{
		Format: results.Format, Tool: options.Tool, Started: time.Now().UTC(), Host: host,
		Slower: m.Slower, Strict: options.Strict, Shard: options.Shard,
	}
	if l.manifest.Plan, err = json.Marshal(m.Plan.Redacted()); err != nil {
		return nil, err
	}
	if m.Baseline != nil {
		l.manifest.Baseline = m.Baseline.Name
	}
	if earlier.Last != nil {
		l.manifest.BaselineRun = earlier.Last.Dir
	}
	if options.Resume {
		l.store, resumed, err = results.Reopen(options.Out)
	} else {
		l.store, err = results.Create(options.Out)
	}
	return resumed, err
}

// start stores every cell that has work left as pending, so that a run which goes no further is still whole.
func (l *ledger) start(panels []*panel) error {
	var waiting []results.Cell
	for _, p := range panels {
		for _, c := range p.cells {
			l.results[c] = p.judge(c)
		}
	}
	for _, c := range l.set.Cells {
		if l.results[c].Pending {
			waiting = append(waiting, l.results[c])
		}
	}
	if len(waiting) > 0 && !l.manifest.Finished.IsZero() {
		// Half a record may end only a run that is unfinished.
		l.manifest.Finished = time.Time{}
		if err := l.saveManifest(); err != nil {
			return err
		}
	}
	if err := l.written(l.store.Append(waiting...)); err != nil {
		return err
	}
	return l.saveManifest()
}

func (l *ledger) saveManifest() error {
	l.manifest.Builds, l.manifest.Models, l.begun = nil, nil, true
	for _, b := range l.set.Builds {
		l.manifest.Builds = append(l.manifest.Builds, b.Record)
	}
	for _, m := range l.set.Models {
		l.manifest.Models = append(l.manifest.Models, m.Describe())
	}
	return l.written(l.store.SaveManifest(l.manifest))
}

// save stores the cell's evidence, and then the result that follows from it.
func (l *ledger) save(c *target.Cell, p *panel) error {
	record := &c.Seen.Record
	if record.Evidence = evidence.Name(c.ID()); record.Time.IsZero() {
		record.Time = time.Now().UTC()
	}
	if err := l.written(c.Seen.Write(l.store.Folder)); err != nil {
		return err
	}
	l.results[c] = p.judge(c)
	return l.written(l.store.Append(l.results[c]))
}

func (l *ledger) written(err error) error {
	if err == nil && l.wrote != nil {
		l.wrote()
	}
	return err
}

// condemns reports whether the build's output has been found wrong, on its probe or in a cell.
func (l *ledger) condemns(b *target.Build) bool {
	return judge.Condemns(b.Record.Findings) || slices.ContainsFunc(l.set.Cells, func(c *target.Cell) bool {
		return c.Build == b && judge.Condemns(l.results[c].Findings)
	})
}

// recited reports whether the cell timed recitals, and nothing was found against it.
func (l *ledger) recited(c *target.Cell) bool {
	result := l.results[c]
	return result.PP != nil && c.Spec.Vectors() == "" && results.Worst(result.Findings).Verdict == results.Pass
}

func (l *ledger) finish() error {
	for _, w := range l.set.Matrix.Waivers {
		if judge.Expired(w, l.set.Began) {
			l.manifest.Notes = append(l.manifest.Notes, fmt.Sprintf("The waiver at %s (%s) ended on %s.", w.Where, w.Reason, w.Until.Format(time.DateOnly)))
		} else if l.idle(w) {
			l.manifest.Notes = append(l.manifest.Notes, fmt.Sprintf("The waiver at %s (%s) no longer matches a failure; remove it.", w.Where, w.Reason))
		}
	}
	if l.manifest.Finished.IsZero() {
		l.manifest.Finished = time.Now().UTC()
	}
	return l.saveManifest()
}

// idle reports whether the waiver's failure is gone.
func (l *ledger) idle(w matrix.Waiver) bool {
	accepts := func(f results.Finding) bool { return judge.Accepts(w, f) }
	elsewhere := len(slices.DeleteFunc(slices.Clone(l.set.Matrix.Cells), func(c matrix.Cell) bool { return !w.Matches(c) }))
	for _, c := range l.set.Cells {
		if !w.Matches(c.Spec) {
			continue
		} else if slices.ContainsFunc(l.results[c].Findings, accepts) {
			return false
		}
		elsewhere--
	}
	// A shard cannot speak for the cells of the others.
	return elsewhere == 0 && !slices.ContainsFunc(l.set.Builds, func(b *target.Build) bool {
		return b.Remote == nil && w.Matches(b.Probed.Spec) && slices.ContainsFunc(preflight.Findings(b.Probed), accepts)
	})
}

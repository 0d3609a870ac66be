package bench

import (
	"context"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/speed"
	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// settle gets what the judge still wants of the file's cells, and stores their verdicts.
func (f *fileRun) settle(ctx context.Context) error {
	for _, b := range f.set.Builds {
		if err := f.sweep(ctx, b); err != nil {
			return err
		}
	}
	if err := f.consult(ctx, f.cells...); err != nil {
		return err
	}
	pairs, speeds := f.screen()
	for _, pair := range pairs {
		if f.condemned[pair.Cell.Build] {
			continue
		}
		if err := f.retest(ctx, pair, judge.Confidence(speeds, len(f.set.Models))); err != nil {
			return err
		}
	}
	for _, c := range f.cells {
		c.Seen.Record.Pending = false
		if err := f.save(c); err != nil {
			return err
		}
	}
	for _, c := range f.cells {
		c.Seen = &evidence.Cell{Record: c.Seen.Record, Measured: true} // The rest is on disk, and a long run must not grow.
	}
	return nil
}

// consult asks the reference about the cells, and takes stock of what it said.
func (f *fileRun) consult(ctx context.Context, cells ...*target.Cell) error {
	if err := f.reference.Consult(ctx, cells); err != nil {
		return err
	}
	// Vetting the reference can add to a build's findings, and an answer that is stored is not asked for again.
	if err := f.ledger.saveManifest(); err != nil {
		return err
	}
	f.countRecitals()
	for _, c := range cells {
		f.ledger.results[c] = f.judge(c)
	}
	for _, b := range f.set.Builds {
		f.condemned[b] = f.ledger.condemns(b)
	}
	return nil
}

// screen returns the cells that need a retest, and the number of speeds that are or were in doubt.
func (f *fileRun) screen() (pairs []speed.Pair, speeds int) {
	for _, c := range f.cells {
		metrics := judge.SeemsSlower(c.Seen, c.Rules, f.peers(c))
		if speeds += len(metrics); len(metrics) > 0 {
			pairs = append(pairs, speed.Pair{Cell: c, Baseline: f.baselineOf(c), Metrics: metrics})
		} else if c.Seen.Retest != nil {
			speeds += len(c.Seen.Retest.Speeds)
		}
	}
	return pairs, speeds
}

func (f *fileRun) retest(ctx context.Context, pair speed.Pair, confidence float64) error {
	if err := pair.Retest(ctx, f.prober.Host, confidence); err != nil {
		return err
	}
	sides := slices.DeleteFunc([]*target.Cell{pair.Baseline, pair.Cell}, func(c *target.Cell) bool { return c == nil })
	for _, c := range sides {
		if err := f.save(c); err != nil {
			return err
		}
	}
	// A retest's output is checked like any other.
	return f.consult(ctx, sides...)
}

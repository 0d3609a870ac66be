package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/replay"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// DefaultBudget is the usual time for a triage.
const DefaultBudget = 30 * time.Minute

// TriageOptions are the settings of [Triage].
type TriageOptions struct {
	// Cell, if not empty, limits it to some cells, as [matrix.ParseSelector] reads them.
	Cell string
	// Budget is the time for all experiments, which the faults share. Zero means [DefaultBudget].
	Budget time.Duration
	// Builds are bisected. Each is a name in the run's plan or a path, oldest first.
	Builds []string
	// Releases, if not empty, are bisected instead, as [matrix.ParseRange] reads them. Host chooses among their flavours.
	Releases string
	Host     matrix.Host
	// Progress, if not nil, is told of each step.
	Progress func(Event)
}

// Triage narrows down the failures of the run stored in dir, and stores what it finds under dir/triage as
// it goes. If it is cut short, what was found comes with the error. With a nil result, nothing ran.
func Triage(ctx context.Context, dir string, options TriageOptions) (*results.Triage, error) {
	span, err := options.span()
	if err != nil {
		return nil, err
	}
	stored, err := results.Open(dir)
	if err != nil {
		return nil, err
	} else if stored.IsSoak() {
		return nil, fmt.Errorf("%s is a soak, whose faults need not come when called; for one from a cold start, run selftest and triage that", dir)
	}
	if i := slices.IndexFunc(stored.Builds, func(b results.Build) bool { return b.Stack.Server != "" }); i >= 0 {
		return nil, fmt.Errorf("%s was already running, and triage must restart a build; run it from its folder or image, and triage that", stored.Builds[i].Name)
	}
	p := &progress{report: options.Progress}
	return replay.Triage(ctx, stored, replay.Options{Cell: options.Cell, Budget: cmp.Or(options.Budget, DefaultBudget),
		Builds: options.Builds, Releases: span, Host: options.Host, Say: p.doing})
}

func (o TriageOptions) span() (*matrix.Range, error) {
	if o.Releases == "" {
		return nil, nil
	} else if len(o.Builds) > 0 {
		return nil, errors.New("--builds and --releases each give a history to bisect; keep one of them")
	}
	span, err := matrix.ParseRange(o.Releases)
	if err != nil {
		return nil, fmt.Errorf("--releases: %w", err)
	}
	return &span, nil
}

package instance

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/host"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

const journalFile = "journal.json"

const (
	// One restart of the machine may be a power cut, and a kill may be a scheduler's time limit.
	maxRestarts = 2
	maxKills    = 3
	// lastTryPause comes before the last try of a step. A kill that goes by the clock then falls elsewhere, and one that the step causes does not.
	lastTryPause = 5 * time.Second
	// bootJitter is how far two readings of one boot's time may differ, in seconds.
	bootJitter = 30
)

// A step is one load or one request, by digests that are the same in each attempt.
type step struct {
	// Load stands for the build, model and settings, and Work for the step itself.
	Load, Work string
	// Routine marks the probe, which every attempt repeats and so gets more than its share of kills.
	Routine bool
}

// A Journal writes down each step before it is taken, so that a resumed run
// knows what was under way when the machine or llamaqual died.
type Journal struct {
	mu    sync.Mutex
	store *results.Store
	path  string

	Current *step
	Boot    uint64
	// Restarts counts by Load, since a hung GPU need not hang at the same request. Kills counts by Work.
	Restarts, Kills map[string]int
	// Fatal holds the cause for each Work that is not to be tried again.
	Fatal map[string]string
}

// Open charges the step that an earlier attempt died in, if any.
func (j *Journal) Open(store *results.Store, dir string) {
	j.store, j.path = store, filepath.Join(dir, journalFile)
	j.Restarts, j.Kills, j.Fatal = map[string]int{}, map[string]int{}, map[string]string{}
	if data, err := os.ReadFile(j.path); err == nil {
		_ = json.Unmarshal(data, j) // Without it, each step merely gets its tries anew.
	}
	// Kills count only while every attempt dies at the same step.
	maps.DeleteFunc(j.Kills, func(work string, _ int) bool { return j.Current == nil || work != j.Current.Work })
	boot, _ := host.BootTime()
	switch s := j.Current; {
	case s == nil:
	case boot > j.Boot+bootJitter:
		if j.Restarts[s.Load]++; j.Restarts[s.Load] >= maxRestarts {
			j.Fatal[s.Work] = "the machine went down twice while the engine was at this work"
		}
	case !s.Routine:
		if j.Kills[s.Work]++; j.Kills[s.Work] >= maxKills {
			j.Fatal[s.Work] = "llamaqual itself was killed three times in a row at this very step, as by the kernel when RAM runs out"
		}
	}
	j.Current, j.Boot = nil, boot
}

// enter records a step, or refuses it as a crash. A journal that was not opened allows all.
func (j *Journal) enter(s step) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if cause := j.Fatal[s.Work]; cause != "" {
		return &engine.Failure{Kind: engine.Crash, Cause: cause}
	} else if j.store == nil {
		return nil
	}
	if j.Kills[s.Work] == maxKills-1 {
		j.Current = nil
		if err := j.write(); err != nil {
			return err
		}
		time.Sleep(lastTryPause)
	}
	j.Current = &s
	return j.write()
}

func (j *Journal) survived(s step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.Kills, s.Work)
}

func (j *Journal) write() error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return j.store.Replace(journalFile, data)
}

// Close records that this attempt ended by choice.
func (j *Journal) Close() error {
	if j.Current = nil; j.store == nil {
		return nil
	} else if len(j.Restarts)+len(j.Fatal) > 0 {
		return j.write()
	}
	if err := os.Remove(j.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

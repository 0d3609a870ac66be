// Package history reads a folder of runs as a series of nights. It judges
// tonight's speed against the earlier nights, and finds where each failure
// and each step in speed began.
package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/llamaqual/llamaqual/results"
)

// Scan returns the runs in dir's subfolders, oldest first, as [results.OpenBrief]
// reads them, and says why each that it passed over is unreadable. A folder that
// is itself a run gives just that, and a missing one gives none.
func Scan(dir string) (runs []*results.Run, unreadable []error, err error) {
	if results.IsRun(dir) {
		run, err := results.OpenBrief(dir)
		if err != nil {
			return nil, nil, err
		}
		return []*results.Run{run}, nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	runs, unreadable = openAll(runFolders(dir, entries))
	runs = slices.DeleteFunc(runs, func(r *results.Run) bool { return r == nil })
	slices.SortStableFunc(runs, func(a, b *results.Run) int { return a.Started.Compare(b.Started) })
	return runs, slices.DeleteFunc(unreadable, func(err error) bool { return err == nil }), nil
}

// runFolders lists each run once, by its own name rather than that of a link such as "latest".
func runFolders(dir string, entries []fs.DirEntry) []string {
	var folders []string
	seen := map[string]bool{}
	for _, links := range []bool{false, true} {
		for _, e := range entries {
			folder := filepath.Join(dir, e.Name())
			if (e.Type()&fs.ModeSymlink != 0) != links || !results.IsRun(folder) {
				continue
			}
			if target, err := filepath.EvalSymlinks(folder); err != nil || !seen[target] {
				seen[target], folders = true, append(folders, folder)
			}
		}
	}
	return folders
}

func openAll(folders []string) ([]*results.Run, []error) {
	runs, errs := make([]*results.Run, len(folders)), make([]error, len(folders))
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i, folder := range folders {
		turns <- struct{}{}
		wg.Go(func() {
			runs[i], errs[i] = results.OpenBrief(folder)
			<-turns
		})
	}
	wg.Wait()
	return runs, errs
}

// Counterpart names the build in an earlier run that stands for one of tonight's so
// many builds: that of the same name, else its only one if tonight's is alone too, else "".
func Counterpart(run *results.Run, build string, builds int) string {
	switch {
	case slices.ContainsFunc(run.Builds, func(b results.Build) bool { return b.Name == build }):
		return build
	case len(run.Builds) == 1 && builds == 1:
		return run.Builds[0].Name
	}
	return ""
}

package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// LatestTriage returns the newest record under a run's triage/, or nil if there is none.
func LatestTriage(run string) (*Triage, error) {
	entries, _ := os.ReadDir(filepath.Join(run, triageFolder)) // Most runs have no such folder.
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	for _, n := range slices.Backward(numbers) {
		path := filepath.Join(run, triageFolder, strconv.Itoa(n), "triage.json")
		data, err := readBounded(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It was stopped before its first result.
		} else if err != nil {
			return nil, err
		}
		t := &Triage{}
		if err := json.Unmarshal(data, t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		t.Cells = slices.DeleteFunc(t.Cells, func(f *Fault) bool { return f == nil })
		return t, nil
	}
	return nil, nil
}

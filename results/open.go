package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Open reads and judges the run stored in dir, finished or not.
func Open(dir string) (*Run, error) { return open(dir, false) }

// OpenBrief is Open without the cells' Engine, Usage, Health, Numeric, Sweep and TTFT, which are most of a run's size and no part of its verdict.
func OpenBrief(dir string) (*Run, error) { return open(dir, true) }

func open(dir string, brief bool) (*Run, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := readBounded(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a stored run: it has no %s", dir, manifestFile)
	} else if err != nil {
		return nil, err
	}
	run := &Run{Dir: dir}
	err = json.Unmarshal(data, &run.Manifest)
	switch {
	case run.Format > Format:
		return nil, tooNew(dir, run.Format)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case run.Format < 1 || len(run.Builds) == 0 || run.Imported:
		return nil, fmt.Errorf("%s is not the manifest of a llamaqual run", path)
	}
	path = filepath.Join(dir, cellsFile)
	if run.Cells, err = readCells(path, run.Finished.IsZero(), brief); err != nil {
		return nil, err
	}
	// A plan may have fewer cells than shards.
	if len(run.Cells) == 0 && !run.Finished.IsZero() && run.Shard == nil {
		return nil, fmt.Errorf("%s has no cells", path)
	}
	if err := run.check(); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", dir, err)
	}
	run.Judge()
	return run, nil
}

func tooNew(name string, format int) error {
	return fmt.Errorf("%s has format %d, and this llamaqual reads up to %d; upgrade llamaqual", name, format, Format)
}

// ReadReport reads and judges a run that was written out as one JSON document. The name is for messages.
func ReadReport(name string, r io.Reader) (*Run, error) {
	run := &Run{}
	err := json.NewDecoder(io.LimitReader(r, maxFileBytes)).Decode(run)
	switch {
	case run.Format > Format:
		return nil, tooNew(name, run.Format)
	case err == nil && run.Cells == nil:
		return nil, fmt.Errorf("%s has no cells", name)
	}
	for i := range run.Cells {
		err = cmp.Or(err, checkVerdicts(append([]Finding{{Verdict: run.Cells[i].Verdict}}, run.Cells[i].Findings...)))
	}
	if err = cmp.Or(err, run.check()); err != nil {
		return nil, fmt.Errorf("%s is damaged, or over %d GiB: %w", name, maxFileBytes>>30, err)
	}
	run.Judge()
	return run, nil
}

// check refuses what would let a finding count against no build.
func (r *Run) check() error {
	builds := map[string]bool{}
	for _, b := range r.Builds {
		if err := checkVerdicts(b.Findings); err != nil {
			return err
		}
		builds[b.Name] = true
	}
	for i := range r.Cells {
		if c := &r.Cells[i]; !builds[c.Build] {
			return fmt.Errorf("the cell %q is of no build in %s", c.ID, manifestFile)
		}
	}
	return nil
}

func checkVerdicts(findings []Finding) error {
	for _, f := range findings {
		if !f.Verdict.Known() {
			return fmt.Errorf("unknown verdict %q", f.Verdict)
		}
	}
	return nil
}

// maxFileBytes is about twice the records of the largest plan.
const maxFileBytes = 1 << 30

func readBounded(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d GiB", path, maxFileBytes>>30)
	}
	return os.ReadFile(path)
}

// IsRun reports whether dir holds a stored run, readable or not.
func IsRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// readCells keeps the last record of each cell, in the order of their first.
func readCells(path string, interrupted, brief bool) ([]Cell, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	type record struct {
		line   []byte
		number int
	}
	var records []record
	index, number := map[string]int{}, 0
	for line := range bytes.Lines(data) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		id, err := recordID(line)
		if err != nil && interrupted && !bytes.HasSuffix(line, []byte("\n")) {
			break // The run ended in mid-record; the cell's earlier record stands.
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if i, seen := index[id]; seen {
			records[i] = record{line, number}
		} else {
			index[id], records = len(records), append(records, record{line, number})
		}
	}
	cells := make([]Cell, len(records))
	for i, r := range records {
		if cells[i], err = parseCell(r.line, brief); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, r.number, err)
		}
	}
	return cells, nil
}

var recordStart = []byte(`{"id":"`)

// recordID returns a record's id. Most records are replaced by later ones, so
// it decodes only a line that could be a record cut short, or two run together.
func recordID(line []byte) (string, error) {
	rest, ok := bytes.CutPrefix(line, recordStart)
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	if ok && !bytes.Contains(id, []byte(`\`)) && !bytes.Contains(rest, recordStart) && bytes.HasSuffix(rest, []byte("}\n")) {
		return string(id), nil
	}
	c, err := parseCell(line, false)
	return c.ID, err
}

// skipped takes any JSON value, and keeps none of it.
type skipped struct{}

func (skipped) UnmarshalJSON([]byte) error { return nil }

func parseCell(line []byte, brief bool) (Cell, error) {
	var c Cell
	var target any = &c
	if brief {
		target = &struct {
			*Cell
			Engine  skipped `json:"engine"`
			Usage   skipped `json:"usage"`
			Numeric skipped `json:"numeric"`
			Sweep   skipped `json:"sweep"`
			Health  skipped `json:"health"`
			TTFT    skipped `json:"ttft_ms"`
		}{Cell: &c}
	}
	if err := json.Unmarshal(line, target); err != nil {
		return c, err
	}
	return c, checkVerdicts(c.Findings)
}

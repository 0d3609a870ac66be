package llamabench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench/internal/enginelog"
	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
)

// unknown stands for a model or a quant that nothing names.
const unknown = "unknown"

// A log is one file's rows, with a record for each process in it that failed.
type log struct {
	name    string
	records []record
	// engine is set if the file has an engine's greeting or last words, and explained if it has the latter.
	engine, explained bool
}

func readLog(name, text string) (*log, error) {
	lines := strings.Split(text, "\n")
	rows, err := scan(text)
	// A crash can cut the last row short.
	if cut, ok := errors.AsType[*lineError](err); ok && enginelog.Dies(lines[cut.line-1:]) {
		if rows, _ = scan(strings.Join(lines[:cut.line-1], "\n")); !slices.ContainsFunc(lines[cut.line:], hasSpeed) {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(rows, func(a, b record) int { return a.line - b.line })
	l := &log{name: name}
	l.add(enginelog.Split(lines, lineKinds(lines, rows)), rows)
	return l, nil
}

func hasSpeed(line string) bool {
	return strings.Contains(line, "avg_ts") || endsInBar(line) || strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`)
}

func lineKinds(lines []string, rows []record) []enginelog.Kind {
	kinds := make([]enginelog.Kind, len(lines))
	// Only one tool's tables are read from a file, and llama-bench's come first.
	batches := len(rows) == 0 || rows[0].values["model_type"] == unknown
	for i, line := range lines {
		switch names, _ := csvHeader(line); {
		case names != nil, batches && isBatchHeader(line), strings.Contains(strings.ToLower(line), "t/s") && isBenchHeader(fieldNames(markdownCells(line))):
			kinds[i] = enginelog.Header
		case closingLine(line) != nil:
			kinds[i] = enginelog.Closing
		}
	}
	for _, r := range rows {
		kinds[r.line-1] = enginelog.Row
	}
	return kinds
}

// add gives the rows what their processes' log lines tell, and a record to each process that failed.
func (l *log) add(processes []enginelog.Process, rows []record) {
	var tables parts
	all := rows
	for i, p := range processes {
		n := 0
		for ; n < len(rows) && rows[n].line <= p.Last; n++ {
			rows[n].describe(p)
		}
		own := slices.Clone(rows[:n])
		if n > 0 && i == len(processes)-1 && p.EndsInRow && p.Failure == nil {
			own[n-1].source.Open = own[n-1].values["t/s"] != "" && own[n-1].values["build_commit"] == ""
		}
		l.engine, l.explained = l.engine || p.Backend != "" || p.Failure != nil, l.explained || p.Failure != nil
		// Reports often quote the greeting of another command, such as --version, before their table.
		if p.Failure == nil && n == 0 && (p.HasHeader || p.Backend != "" && len(all) == 0) {
			p.Failure = p.Unfinished()
		}
		if p.Failure != nil {
			own = append(own, failureRecord(p, nearest(all, p)))
		}
		tables.add(p.Title, own)
		l.records, rows = append(l.records, own...), rows[n:]
	}
	tables.name(l.records)
	for i := range l.records {
		l.records[i].source.File = l.name
	}
}

// describe adds what the row's format lacks.
func (r *record) describe(p enginelog.Process) {
	v := r.values
	r.greeted = strings.Join(p.GPUs, ", ")
	if v["model_type"] == unknown {
		v["backends"], v["model_filename"] = cmp.Or(v["backends"], p.Backend), cmp.Or(v["model_filename"], p.Model)
		if v["build_commit"] == "" && p.Commit != "" {
			v["build_commit"], v["build_number"] = p.Commit, p.Number
		}
	}
	r.setLabel(lognames.OfModelFile(v["model_filename"]))
}

// setLabel also names the model, if its rows do not.
func (r *record) setLabel(label lognames.Label) {
	if r.label = label; r.values["model_type"] == unknown && label.Model != "" {
		r.values["model_type"] = strings.TrimSpace(label.Model + " " + strings.TrimPrefix(label.Quant, "UD-"))
	}
}

// nearest returns the last row up to the end of the process, or else the first after it.
func nearest(rows []record, p enginelog.Process) record {
	if len(rows) == 0 {
		return record{}
	}
	after, _ := slices.BinarySearchFunc(rows, p.Last+1, func(r record, line int) int { return r.line - line })
	return rows[max(0, after-1)]
}

// failureRecord stands for whatever a process did not get to, on the build of a row nearby.
func failureRecord(p enginelog.Process, nearby record) record {
	r := newRecord(p.Last, []string{"model_type"}, []string{unknown})
	r.setTest("0", "0", "0")
	r.failure = p.Failure
	for name, value := range nearby.values {
		if slices.Contains([]string{"build_commit", "build_number", "backends", "cpu_info", "gpu_info"}, name) ||
			slices.ContainsFunc(oldBackends, func(b string) bool { return strings.EqualFold(b, name) }) {
			r.values[name] = value
		}
	}
	r.describe(p)
	if nearby.values != nil {
		// It must not become a build of its own by knowing more than the rows.
		r.values["backends"], r.values["build_commit"] = nearby.values["backends"], nearby.values["build_commit"]
	}
	return r
}

func (l *log) hasRows() bool {
	return slices.ContainsFunc(l.records, func(r record) bool { return r.failure == nil })
}

// fail makes the whole file a failure that says nothing of the build.
func (l *log) fail(check, detail string) {
	r := failureRecord(enginelog.Process{Failure: &results.Finding{Check: check, Verdict: results.Error, Detail: detail}}, record{})
	r.source.File = l.name
	l.records = []record{r}
}

// file describes the log for reading its name.
func (l *log) file() lognames.File {
	f := lognames.File{Path: l.name}
	for _, r := range l.records {
		if r.failure != nil || r.values["model_type"] == unknown {
			continue
		}
		model := fmt.Sprint(r.values["model_type"], " ", r.values["model_size"])
		if f.Model == "" {
			f.Model = model
			_, f.Quant = splitType(r.values["model_type"])
		}
		f.Several = f.Several || f.Model != model
	}
	return f
}

// setLabel gives the model that the log's name tells of to the records that name no file.
func (l *log) setLabel(label lognames.Label) {
	for i := range l.records {
		if r := &l.records[i]; r.label.Model == "" {
			r.setLabel(label)
		}
	}
}

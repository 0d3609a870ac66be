package llamabench

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
)

// A File is a log to gather.
type File struct {
	Path string
	// Name is the part of the path that may tell of the model and the stack.
	Name string
	// Column, if set, names the file's build.
	Column string
}

// GatherOptions say how files fall into builds.
type GatherOptions struct {
	// Label, if not nil, finds a build's name in a file's, by its first group.
	Label *regexp.Regexp
	// OneStack says that the files are likely to be of one build.
	OneStack bool
}

// mostColumns is more than any table has room for.
const mostColumns = 200

// Gather reads many logs as one run, with a build for each stack. A log that cannot be read is a
// failed cell, and a file that is no log is passed over with a note.
func Gather(files []File, opts GatherOptions) (*results.Run, error) {
	logs := make([]*gathered, len(files))
	for i, f := range files {
		logs[i] = open(f)
	}
	readNames(logs, opts.Label)
	logs, notes := sift(logs)
	if len(logs) == 0 {
		return nil, errors.New(strings.Join(append(notes, "there is no log of llama-bench's here"), "\n"))
	}
	logs, copies := dropCopies(logs)
	unifyModels(logs)
	unlabelled, err := place(logs, opts)
	if err != nil {
		return nil, err
	}
	var records []record
	for _, l := range logs {
		records = append(records, l.records...)
	}
	splitByCommit(records)
	run, err := assemble("", records)
	if err != nil {
		return nil, err
	}
	run.Logs, run.Notes = len(logs), slices.Concat(notes, copies, unlabelled)
	return run, nil
}

// A gathered is a file among others.
type gathered struct {
	log
	File
	named lognames.Name
	// unread is why it has no records, if it was refused.
	unread error
	// lastLine may be all that a command which never started has left.
	lastLine string
}

func open(f File) *gathered {
	g := &gathered{File: f, log: log{name: filepath.ToSlash(f.Name)}}
	text, err := readFile(f.Path)
	if err != nil {
		g.unread = err
		return g
	}
	trimmed := strings.TrimSpace(text)
	g.lastLine = trimmed[strings.LastIndex(trimmed, "\n")+1:]
	l, err := readLog(g.name, text)
	if err == nil {
		err = l.check()
	}
	if g.unread = err; err == nil {
		g.log = *l
	}
	return g
}

func readFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		return "", errTooLarge // It may be a model, and is not worth a look.
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return decode(f)
}

// check finds a damaged row while its file is still known.
func (l *log) check() error {
	for _, r := range l.records {
		if _, err := r.cell(); err != nil {
			return &lineError{r.line, err}
		}
	}
	return nil
}

func readNames(logs []*gathered, label *regexp.Regexp) {
	files := make([]lognames.File, len(logs))
	for i, l := range logs {
		files[i] = l.file()
	}
	for i, name := range lognames.Read(files, label) {
		name.Column = cmp.Or(logs[i].Column, name.Column)
		logs[i].named = name
	}
}

// place gives each record its column, and returns a note on the files that the label does not match.
func place(logs []*gathered, opts GatherOptions) (notes []string, err error) {
	described := make([]lognames.Log, len(logs))
	var unlabelled []string
	for i, l := range logs {
		if described[i] = l.describe(); opts.Label != nil && l.named.Column == "" {
			unlabelled = append(unlabelled, l.name)
		}
	}
	if len(unlabelled) == len(logs) {
		return nil, fmt.Errorf("the label %s matches none of the logs' names, such as %s", opts.Label, logs[0].name)
	} else if len(unlabelled) > 0 {
		notes = append(notes, "The label does not match these, so they are placed as if there were none: "+some(unlabelled)+".")
	}
	columns := map[string]bool{}
	for i, p := range lognames.Columns(described, opts.OneStack) {
		columns[p.Column] = true
		for j := range logs[i].records {
			r := &logs[i].records[j]
			if r.column, r.source.Test = p.Column, p.Test; r.failure != nil {
				r.set("log", p.Test, "")
			}
		}
	}
	if len(columns) > mostColumns {
		return nil, fmt.Errorf("the logs fall into %d columns, and the limit is %d; say which part of a name is the column with --label", len(columns), mostColumns)
	}
	return notes, nil
}

func (g *gathered) describe() lognames.Log {
	d := lognames.Log{Name: g.named}
	for _, r := range g.records {
		if r.failure == nil {
			d.Tests = append(d.Tests, r.test())
			d.Backend = cmp.Or(d.Backend, strings.Join(r.gpuBackends(), ","), r.values["backends"])
		}
		d.Backend, d.GPU = cmp.Or(d.Backend, r.values["backends"]), cmp.Or(d.GPU, r.gpus())
	}
	// Vulkan's greeting adds the driver to the name that JSON gives.
	d.GPU, _, _ = strings.Cut(d.GPU, " (")
	return d
}

// test identifies what a row measured, on whatever stack and in whichever format.
func (r record) test() string {
	c := results.Cell{Engine: &results.Engine{Options: r.options()}}
	settings := Departures(&c)
	for _, name := range []string{"threads", "mmap", "direct_io", loadMode} {
		delete(settings, name)
	}
	if settings["flash_attn"] == "auto" {
		delete(settings, "flash_attn")
	}
	if ngl, err := count(r.values["n_gpu_layers"]); err == nil && ngl >= 0 && ngl < 99 {
		settings["ngl"] = r.values["n_gpu_layers"]
	}
	return fmt.Sprintln(r.label, r.values["model_type"], r.values["model_size"], settings, r.lengths())
}

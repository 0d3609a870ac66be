package matrix

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Rules are the plan's top-level settings.
type Rules struct {
	// Reference and ReferenceRun are both nil when each build is its own, with device "none".
	Reference, Baseline *Build
	// ReferenceRun and BaselineRun are not nil where a stored run stands in place of a build.
	ReferenceRun, BaselineRun *StoredRun
	// NoReference is set if nothing is to be asked at all.
	NoReference     bool
	ReferenceBudget time.Duration
	Timeout         time.Duration
	Repetitions     int
	// Precision, if not 0, ends the repetitions once the interval is within this share of the mean.
	Precision float64
	Slower    float64
	// MaxDrift is 0 for the default limit.
	MaxDrift  float64
	Workloads []string
}

// A StoredRun names an earlier run.
type StoredRun struct {
	// Dir is an absolute path.
	Dir string
	// Last is set if Dir is a folder of runs, of which the last qualified is meant. It need not exist yet.
	Last bool
}

const lastPrefix = "last:"

// The extra workloads.
const (
	Chat       = "chat"
	LaterTurn  = "later-turn"
	Repeat     = "repeat"
	Concurrent = "concurrent"
	LongGen    = "long-generation"
	Image      = "image"
	ToolCall   = "tool-call"
	FourUsers  = "four-users"
	Restored   = "restore"
	Swapped    = "swap"
)

var (
	// firstWorkloads are all that the first release had.
	firstWorkloads = []string{Chat, LaterTurn, Repeat, LongGen, Image, Concurrent}
	allWorkloads   = slices.Concat(firstWorkloads, []string{ToolCall, FourUsers, Restored, Swapped})
)

// AllWorkloads reports whether the plan leaves none out, as by default, or only those that are newer than the first release.
func (r Rules) AllWorkloads() bool {
	return !slices.ContainsFunc(firstWorkloads, func(name string) bool { return !slices.Contains(r.Workloads, name) })
}

const maxRepetitions = 1000

func (p *Plan) rules(builds []*Build) (r Rules, err error) {
	var errs [9]error
	repetitions := 5
	if p.Precision != nil {
		repetitions = 20
	}
	r.ReferenceBudget, errs[0] = setting(p, "reference_budget", &p.ReferenceBudget, "15m", parseDuration)
	r.Timeout, errs[1] = setting(p, "timeout", &p.Timeout, "5m", parseTimeout)
	r.Repetitions, errs[2] = setting(p, "repetitions", &p.Repetitions, repetitions, parseRepetitions)
	r.Precision, errs[3] = setting(p, "precision", &p.Precision, nil, ParsePercent)
	r.Slower, errs[4] = setting(p, "slower", &p.Slower, "5%", ParsePercent)
	r.MaxDrift, errs[5] = setting(p, "max_drift", &p.MaxDrift, nil, parseDrift)
	r.Workloads, errs[6] = p.workloads()
	r.Baseline, r.BaselineRun, errs[7] = p.buildOrRun(builds, "baseline", &p.Baseline)
	if _, named := find(buildNames(builds), "none"); !named && strings.EqualFold(filledIn(p.Reference), "none") && !isOnDisk(absolute(p.dir(), p.Reference)) {
		r.NoReference, p.Reference = true, "none"
		return r, errors.Join(errs[:]...)
	}
	r.Reference, r.ReferenceRun, errs[8] = p.buildOrRun(builds, "reference", &p.Reference)
	if r.Reference == nil && r.ReferenceRun == nil {
		r.Reference, r.ReferenceRun = r.Baseline, r.BaselineRun
	}
	return r, errors.Join(errs[:]...)
}

// setting parses one top-level value, and writes a default back so that the stored plan has it.
func setting[T any](p *Plan, key string, value *any, standard any, parse func(string) (T, error)) (parsed T, err error) {
	if *value == nil {
		if *value = standard; standard == nil {
			return parsed, nil
		}
	}
	written, err := text(*value)
	if err == nil {
		parsed, err = parse(written)
	}
	if err != nil {
		return parsed, p.errorf(key, "%s cannot be %v; %w", key, *value, err)
	}
	return parsed, nil
}

func parseTimeout(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && d < 100*time.Millisecond {
		return 0, errors.New(`give at least "100ms"`)
	}
	return d, err
}

func parseRepetitions(s string) (int, error) {
	if n, err := strconv.Atoi(s); err == nil && n >= 1 && n <= maxRepetitions {
		return n, nil
	}
	return 0, errors.New("use a whole number from 1 to " + strconv.Itoa(maxRepetitions))
}

func parseDrift(s string) (float64, error) {
	if limit, err := strconv.ParseFloat(s, 64); err == nil && limit > 0 && limit <= 100 {
		return limit, nil
	}
	return 0, errors.New("use a number of nats above 0, such as 0.2")
}

func (p *Plan) workloads() ([]string, error) {
	if p.Workloads == nil {
		p.Workloads = allWorkloads
	}
	written, err := texts(p.Workloads)
	if err != nil {
		return nil, p.errorf("workloads", "%w", err)
	}
	var chosen []string
	for _, name := range written {
		known := append([]string{"none"}, allWorkloads...)
		workload, ok := find(known, strings.ReplaceAll(strings.TrimSpace(name), "_", "-"))
		if !ok {
			return nil, p.errorf("workloads", "%w", unknownName("workload", name, known))
		}
		chosen = append(chosen, workload)
	}
	return slices.DeleteFunc(slices.Clone(allWorkloads), func(w string) bool { return !slices.Contains(chosen, w) }), nil
}

// buildOrRun resolves the baseline or the reference, and writes it back.
func (p *Plan) buildOrRun(builds []*Build, key string, value *string) (*Build, *StoredRun, error) {
	written, err := substitute(*value)
	if err = cmp.Or(err, checkPath(written)); err != nil {
		return nil, nil, p.errorf(key, "%w", err)
	}
	if *value = written; written == "" {
		return nil, nil, nil
	}
	names := buildNames(builds)
	if name, ok := find(names, written); ok {
		return builds[slices.Index(names, name)], nil, nil
	}
	base := p.dir()
	if origin := p.origins[key]; strings.HasPrefix(origin, "--") {
		base = "."
	}
	var prefix string
	if strings.HasPrefix(strings.ToLower(written), lastPrefix) {
		prefix = lastPrefix
	}
	run := &StoredRun{Dir: absolute(base, written[len(prefix):]), Last: prefix != ""}
	switch info, err := os.Stat(run.Dir); {
	case written[len(prefix):] == "":
		return nil, nil, p.errorf(key, `%s names no folder; write "last:FOLDER"`, key)
	case err == nil && info.IsDir(), run.Last && errors.Is(err, fs.ErrNotExist):
		*value = prefix + run.Dir
		return nil, run, nil
	case run.Last || strings.ContainsAny(written, `/\`):
		return nil, nil, p.errorf(key, `%s: %s is not a folder; give a build's name, a run's folder, or "last:" and a folder of runs`, key, run.Dir)
	}
	return nil, nil, p.errorf(key, "%s: %w", key, unknownName("build", written, names))
}

package llamabench

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/montanaflynn/stats"

	"github.com/llamaqual/llamaqual/results"
)

// A Row is one of llama-bench's tests.
type Row struct {
	Cell               *results.Cell
	Prompt, Gen, Depth int
	// Speed is nil if the test failed, even if it was timed.
	Speed *results.Samples
	// Values holds the fields by name, as llama-bench prints them. A missing one is null.
	Values map[string]string
}

// Test returns the row's name, such as "pp512+tg128 @ d4096".
func (r Row) Test() string {
	name := fmt.Sprintf("pp%d+tg%d", r.Prompt, r.Gen)
	if r.Gen == 0 {
		name = fmt.Sprintf("pp%d", r.Prompt)
	} else if r.Prompt == 0 {
		name = fmt.Sprintf("tg%d", r.Gen)
	}
	if r.Depth > 0 {
		name += fmt.Sprintf(" @ d%d", r.Depth)
	}
	return name
}

// Nanoseconds returns how long each repetition took.
func (r Row) Nanoseconds() []float64 {
	var times []float64
	if r.Speed != nil {
		for _, speed := range r.Speed.Samples {
			times = append(times, r.nanoseconds(speed))
		}
	}
	return times
}

func (r Row) nanoseconds(speed float64) float64 { return 1e9 * float64(r.Prompt+r.Gen) / speed }

// Rows returns a judged run as llama-bench's tests. A cell that timed its
// prompt and its generation apart gives two: the second starts at the depth
// where the first ends.
func Rows(run *results.Run) []Row {
	builds := buildValues(run)
	// A failed cell has no speeds to say how it was to be timed, so its neighbours do.
	together := slices.ContainsFunc(run.Cells, func(c results.Cell) bool {
		return c.PG != nil || c.Case == "" && (c.Prompt == 0 || c.Gen == 0)
	})
	pinned, all := pinnedOptions(run), fullOffload(run.Builds)
	models := map[[2]string]results.Model{}
	for _, m := range run.Models {
		models[[2]string{m.Name, m.Quant}] = m
	}
	var rows []Row
	for i := range run.Cells {
		c := &run.Cells[i]
		model := models[[2]string{c.Model, c.Quant}]
		for _, r := range split(c, together || run.Imported) {
			if c.Case != "" || r.Speed == nil && c.SpeedCounts() {
				continue // It is none of llama-bench's tests.
			}
			r.Values = settingValues(c, model, pinned[c.Build], all)
			maps.Copy(r.Values, builds[c.Build])
			r.ownVersion()
			r.describe(model, cmp.Or(c.Time, run.Started))
			r.summarize(run.Imported)
			rows = append(rows, r)
		}
	}
	return rows
}

func split(c *results.Cell, together bool) []Row {
	whole := Row{Cell: c, Prompt: c.Prompt, Gen: c.Gen, Depth: c.Depth}
	switch {
	case c.Gen == 0:
		whole.Speed = c.PP
	case c.Prompt == 0:
		whole.Speed = c.TG
	case c.PG != nil, together && c.PP == nil && c.TG == nil:
		whole.Speed = c.PG
	default:
		return []Row{
			{Cell: c, Prompt: c.Prompt, Depth: c.Depth, Speed: c.PP},
			{Cell: c, Gen: c.Gen, Depth: c.Depth + c.Prompt, Speed: c.TG},
		}
	}
	return []Row{whole}
}

// pinnedOptions returns what each build ran with unasked, for its cells that never started.
func pinnedOptions(run *results.Run) map[string]map[string]string {
	pinned := map[string]map[string]string{}
	for _, b := range run.Builds {
		pinned[b.Name] = map[string]string{"device": b.Stack.Device}
		if !run.Imported {
			pinned[b.Name]["flash_attn"] = "auto" // llama-server's default, unlike llama-bench's.
		}
	}
	for i := range run.Cells {
		if c := &run.Cells[i]; c.Engine != nil && !run.Imported && pinned[c.Build] != nil {
			for name, value := range c.Engine.Options {
				if _, asked := c.Settings[name]; !asked && name != "ngl" {
					pinned[c.Build][name] = value
				}
			}
		}
	}
	return pinned
}

func settingValues(c *results.Cell, model results.Model, pinned map[string]string, all string) map[string]string {
	var options map[string]string
	if c.Engine != nil {
		options = c.Engine.Options
	}
	values := map[string]string{}
	for _, f := range fields {
		if f.Setting == "" {
			continue
		}
		values[f.Name] = f.Default
		if value := cmp.Or(options[f.Setting], c.Settings[f.Setting], pinned[f.Setting]); value != "" {
			values[f.Name] = f.fromPlan(value)
		}
	}
	addLoadMode(values, c)
	values["n_gpu_layers"] = cmp.Or(options["ngl"], strconv.Itoa(c.NGL))
	// An offload of everything is spelled as llama-bench's default, so that other tools join the rows.
	if asked := c.Settings["ngl"]; (asked == "" || asked == "all") && model.Layers > 0 && model.Layers <= min(c.NGL, 99) {
		values["n_gpu_layers"] = all
	}
	return values
}

// ownVersion gives a row the version of its own log, where its build has several.
func (r *Row) ownVersion() {
	if s := r.Cell.Source; s != nil && s.Version != "" {
		r.Values["build_number"], _ = parseVersion(s.Version)
	}
}

func (r *Row) describe(model results.Model, when time.Time) {
	maps.Copy(r.Values, map[string]string{
		"model_filename": cmp.Or(model.Path, r.Cell.Model+"-"+r.Cell.Quant),
		"model_type":     cmp.Or(model.Type, r.Cell.Model+" "+r.Cell.Quant),
		"model_size":     strconv.FormatInt(model.Bytes, 10),
		"model_n_params": strconv.FormatInt(model.Params, 10),
		"n_prompt":       strconv.Itoa(r.Prompt),
		"n_gen":          strconv.Itoa(r.Gen),
		"n_depth":        strconv.Itoa(r.Depth),
		"test_time":      "",
		"verdict":        string(r.Cell.Verdict),
	})
	if !when.IsZero() {
		r.Values["test_time"] = when.UTC().Format(time.RFC3339)
	}
}

func (r *Row) summarize(imported bool) {
	if r.Speed == nil || r.Speed.Median <= 0 || !r.Cell.SpeedCounts() {
		r.Speed = nil
		// compare-llama-bench.py dies on a null speed and averages in a zero.
		// It joins rows on this field, though, and a null joins with nothing.
		delete(r.Values, "embeddings")
		return
	}
	speed, spread := r.Speed.Median, 0.0
	if mean, err := stats.Mean(r.Speed.Samples); err == nil && !imported {
		speed = mean
	}
	if r.Speed.Spread != nil {
		spread = *r.Speed.Spread
	}
	ns, nsSpread := r.nanoseconds(speed), r.nanoseconds(speed)*spread/speed
	if times := r.Nanoseconds(); len(times) > 1 {
		ns, _ = stats.Mean(times)
		nsSpread, _ = stats.StandardDeviationSample(times)
	}
	r.Values["avg_ns"], r.Values["stddev_ns"] = fmt.Sprintf("%.0f", ns), fmt.Sprintf("%.0f", nsSpread)
	r.Values["avg_ts"], r.Values["stddev_ts"] = fmt.Sprintf("%f", speed), fmt.Sprintf("%f", spread)
}

var notInCommit = regexp.MustCompile(`[^\w.-]`)

func buildValues(run *results.Run) map[string]map[string]string {
	values := map[string]map[string]string{}
	commits := commits(run.Builds)
	for i, b := range run.Builds {
		number, _ := parseVersion(b.Stack.Version)
		var gpus []string
		for _, d := range b.Stack.Devices {
			gpus = append(gpus, d.Description)
		}
		backends := b.Stack.Backends
		if !run.Imported && (len(gpus) == 0 || b.Stack.Device == "none") {
			backends = nil // A published table must not credit a backend that did no work.
		}
		values[b.Name] = map[string]string{
			"build_commit": commits[i], "build_number": number,
			"cpu_info": b.Stack.CPU, "gpu_info": strings.Join(gpus, ", "),
			"backends": cmp.Or(strings.Join(backends, ","), "CPU"),
		}
	}
	return values
}

// commits returns each build's commit or, if those do not tell the builds
// apart, its name. compare-llama-bench.py selects by this field after cutting
// all to the shortest, so names are padded to one length.
func commits(builds []results.Build) []string {
	var stated, names []string
	shortest, longest := 40, 0
	for i, b := range builds {
		_, commit := parseVersion(b.Stack.Version)
		if strings.Contains(b.Stack.Version, versionSeparator) {
			commit = "" // No one commit speaks for it.
		}
		name := strings.TrimRight(notInCommit.ReplaceAllString(b.Name, "-"), "_")
		for slices.Contains(names, name) {
			name += "-" + strconv.Itoa(i+1)
		}
		stated, names = append(stated, commit), append(names, name)
		shortest, longest = min(shortest, len(commit)), max(longest, len(name))
	}
	prefixes := map[string]bool{}
	for i, commit := range stated {
		prefixes[commit[:shortest]] = true
		names[i] += strings.Repeat("_", longest-len(names[i]))
	}
	if shortest > 0 && len(prefixes) == len(builds) {
		return stated
	}
	return names
}

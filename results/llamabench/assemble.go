package llamabench

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
)

func assemble(name string, records []record) (*results.Run, error) {
	run := &results.Run{Manifest: results.Manifest{Format: results.Format, Tool: "llama-bench", Imported: true}}
	for _, r := range records {
		c, err := r.cell()
		if err != nil {
			return nil, &lineError{r.line, err}
		}
		if !c.Time.IsZero() && (run.Started.IsZero() || c.Time.Before(run.Started)) {
			run.Started = c.Time
		}
		run.Cells = append(run.Cells, c)
	}
	restoreSpreads(run.Cells)
	addBuilds(run, records, stem(name))
	doubtGreetings(run, records)
	addModels(run, records)
	addSettings(run.Cells, records)
	tellApart(run.Cells, records)
	run.Judge()
	return run, nil
}

// restoreSpreads tells a spread that was rounded to zero from the zero that stands for a single repetition: other rows of the file have one.
func restoreSpreads(cells []results.Cell) {
	speed := func(c results.Cell) *results.Samples { return cmp.Or(c.PP, c.TG, c.PG, &results.Samples{}) }
	repeated := map[string]bool{}
	for _, c := range cells {
		repeated[c.Source.File] = repeated[c.Source.File] || speed(c).Spread != nil
	}
	const fastestRounded = 50 // Above this, two decimals would show a spread of even 0.01%.
	for _, c := range cells {
		if s := speed(c); repeated[c.Source.File] && s.Spread == nil && len(s.Samples) == 0 && s.Median < fastestRounded {
			s.Spread = new(0.0)
		}
	}
}

func stem(file string) string {
	base := path.Base(strings.ReplaceAll(file, `\`, "/"))
	return strings.TrimSuffix(base, path.Ext(base))
}

// names hands out each name once, and numbers it from then on.
type names map[string]int

func (n names) unique(name string) string {
	if n[name]++; n[name] > 1 {
		return n.unique(name + "-" + strconv.Itoa(n[name]))
	}
	return name
}

func addBuilds(run *results.Run, records []record, fallback string) {
	known, taken := map[[4]string]string{}, names{}
	if records[0].column != "" {
		addColumns(run, records)
	}
	for i, r := range records {
		v, backends := r.values, r.gpuBackends()
		identity := [4]string{v["build_commit"], strings.Join(backends, ","), v["cpu_info"], v["gpu_info"]}
		if _, ok := known[identity]; !ok && r.column == "" {
			b := results.Build{Name: taken.unique(cmp.Or(strings.TrimRight(v["build_commit"], "_"), fallback)), Stack: r.stack(backends)}
			known[identity], run.Builds = b.Name, append(run.Builds, b)
		}
		c := &run.Cells[i]
		c.Build = cmp.Or(r.column, known[identity])
		if gpus, stated := v["gpu_info"]; stated && gpus == "" && len(backends) > 0 && c.NGL != 0 {
			c.Notes = []string{fmt.Sprintf("llama-bench names the %s backend but no GPU, so this probably ran on the CPU.", identity[1])}
		}
	}
}

// doubtGreetings leaves a build's GPUs unknown if its logs name different ones.
func doubtGreetings(run *results.Run, records []record) {
	first, several := map[string]string{}, map[string]bool{}
	for i, r := range records {
		if build := run.Cells[i].Build; r.greeted != "" && r.values["gpu_info"] == "" {
			first[build] = cmp.Or(first[build], r.greeted)
			several[build] = several[build] || first[build] != r.greeted
		}
	}
	for i, b := range run.Builds {
		if several[b.Name] {
			run.Builds[i].Stack.Devices = nil
		}
	}
}

// oldBackends were fields of their own until late 2024.
var oldBackends = []string{"CUDA", "OpenCL", "Vulkan", "Kompute", "Metal", "SYCL"}

func (r record) gpuBackends() []string {
	var backends []string
	for _, name := range oldBackends {
		if switchWords[r.values[strings.ToLower(name)]] == "on" {
			backends = append(backends, name)
		}
	}
	for _, name := range strings.FieldsFunc(r.values["backends"], func(c rune) bool { return c == ',' || c == '+' || c == ' ' }) {
		if !slices.Contains([]string{"CPU", "BLAS", "RPC", "ZENDNN"}, strings.ToUpper(name)) {
			backends = append(backends, name)
		}
	}
	return backends
}

func (r record) gpus() string { return cmp.Or(r.values["gpu_info"], r.greeted) }

func (r record) stack(backends []string) results.Stack {
	s := results.Stack{Backends: backends, CPU: r.values["cpu_info"]}
	if commit := r.values["build_commit"]; commit != "" {
		s.Version = fmt.Sprintf("%s (%s)", cmp.Or(r.values["build_number"], "0"), commit)
	}
	if gpus := r.gpus(); gpus != "" {
		for i, gpu := range strings.Split(gpus, ", ") {
			name := append(slices.Clone(backends), "GPU")[0] + strconv.Itoa(i)
			s.Devices = append(s.Devices, results.Device{Name: name, Description: gpu})
		}
	}
	return s
}

var quantPattern = regexp.MustCompile(`(?i)^(.*?)\s+(?:(?:all|mostly)\s+)?((?:[IT]?Q\d|B?F\d\d|F8_|[MN][XV]FP\d)\w*)(?:\s+-\s+([SML])[a-z]+)?(?:[\s,].*)?$`)

// splitType turns "llama 7B mostly Q4_K - Medium" into "llama 7B" and "Q4_K_M".
func splitType(modelType string) (name, quant string) {
	m := quantPattern.FindStringSubmatch(strings.ReplaceAll(modelType, "(guessed) ", ""))
	switch {
	case m == nil:
		return modelType, "unknown"
	case strings.Contains(modelType, "IQ3_S mix"):
		return m[1], "IQ3_M"
	case m[3] == "", strings.EqualFold(m[2]+m[3], "Q2_KM"): // "Q2_K - Medium" is plain Q2_K.
		return m[1], strings.ToUpper(m[2])
	}
	return m[1], strings.ToUpper(m[2] + "_" + m[3])
}

type modelKey struct {
	Name, Quant, Path string
	Bytes             int64
	Label             lognames.Label
}

func (r record) model() results.Model {
	m := results.Model{Type: r.values["model_type"], Path: r.values["model_filename"], Label: r.label.Model, QuantLabel: r.label.Quant}
	m.Name, m.Quant = splitType(m.Type)
	// The sizes only describe: one that a spreadsheet has mangled stays unknown.
	m.Bytes, _ = count(r.values["model_size"])
	m.Params, _ = count(r.values["model_n_params"])
	return m
}

// addModels names each model by its type, which every format has. Two files
// of one type are told apart by their file names, or else by their order.
func addModels(run *results.Run, records []record) {
	index, of, alike := map[modelKey]int{}, make([]int, len(records)), map[[2]string]int{}
	for i, r := range records {
		m := r.model()
		// One file can be in another folder, or be sized otherwise, for each build.
		identity := modelKey{Name: m.Name, Quant: m.Quant, Bytes: m.Bytes, Label: r.label}
		if m.Path != "" {
			identity.Path, identity.Bytes = stem(m.Path), 0
		}
		if _, ok := index[identity]; !ok {
			index[identity], run.Models = len(run.Models), append(run.Models, m)
			alike[[2]string{m.Name, m.Quant}]++
		}
		of[i] = index[identity]
	}
	taken := map[string]names{}
	for i := range run.Models {
		m := &run.Models[i]
		if alike[[2]string{m.Name, m.Quant}] > 1 && m.Path != "" {
			m.Name = stem(m.Path)
		}
		if taken[m.Quant] == nil {
			taken[m.Quant] = names{}
		}
		m.Name = taken[m.Quant].unique(m.Name)
	}
	for i, m := range of {
		run.Cells[i].Model, run.Cells[i].Quant = run.Models[m].Name, run.Models[m].Quant
	}
}

// addSettings keeps what a flag must have asked for, as Markdown does. The
// default for threads depends on the machine, and those for flash attention
// and the offload on the year, so these count only beside another value.
func addSettings(cells []results.Cell, records []record) {
	threads, attention, offloads := map[string]bool{}, map[string]bool{}, map[int]bool{}
	for i := range cells {
		options := cells[i].Engine.Options
		attention[options["flash_attn"]], offloads[cells[i].NGL] = true, true
		if options["threads"] != "" {
			threads[options["threads"]] = true
		}
	}
	for i := range cells {
		c := &cells[i]
		c.Settings = Departures(c)
		maps.Copy(c.Settings, records[i].settings)
		if len(threads) < 2 {
			delete(c.Settings, "threads")
		}
		if c.Settings["flash_attn"] == "auto" && !attention["off"] {
			delete(c.Settings, "flash_attn")
		}
		if c.NGL != 99 && (c.NGL != -1 || offloads[99]) {
			c.Settings["ngl"] = strconv.Itoa(c.NGL)
		}
	}
}

// reading matches the names of the columns that hold times, rates and the like.
var reading = regexp.MustCompile(`^(samples_.s|test|sar|ma|n_drafts|n_draft_total)$|t/s|%|ttf|accept|ppl|latency|(^|_)(time|mean|std|[mnu]?s|sec|seconds)$|[(\[]([mnuµ]?s|sec)[)\]]`)

// measured reports whether a column besides Fields varies without being a setting.
func measured(name, value string) bool {
	return reading.MatchString(name) || strings.Contains(value, "±")
}

// tellApart gives each cell a key of its own. Rows that agree in every known
// setting take on the unknown columns in which they differ, or else a number.
func tellApart(cells []results.Cell, records []record) {
	first, telling := map[string]record{}, map[string]bool{}
	for i, r := range records {
		id := cells[i].Build + "/" + key(&cells[i])
		if _, ok := first[id]; !ok {
			first[id] = r
		}
		for name, value := range r.values {
			if other, ok := first[id].values[name]; ok && other != value && !measured(name, value) {
				telling[name] = name == loadMode || !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name })
			}
		}
	}
	seen := map[string]int{}
	for i, r := range records {
		c := &cells[i]
		for name, value := range r.values {
			if telling[name] {
				c.Settings[name] = value
			}
		}
		id := c.Build + "/" + key(c)
		if seen[id]++; seen[id] > 1 {
			c.Settings["repeat"] = strconv.Itoa(seen[id])
		}
		c.Key = key(c)
		c.ID = c.Build + "/" + c.Key
	}
}

func key(c *results.Cell) string {
	parts := []string{c.Model, c.Quant}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		parts = append(parts, name+"="+c.Settings[name])
	}
	return fmt.Sprintf("%s/d%d/p%d/g%d", strings.Join(parts, "/"), c.Depth, c.Prompt, c.Gen)
}

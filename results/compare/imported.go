package compare

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// testPoints places a run as llama-bench would see it, since its files hold
// no cell keys: test by test, with only the settings that are not defaults.
func testPoints(run *results.Run, models *catalog, by string) []*point {
	known := models.add(run)
	var points []*point
	for _, row := range llamabench.Rows(run) {
		c := row.Cell
		metric := "pg"
		if row.Gen == 0 {
			metric = "pp"
		} else if row.Prompt == 0 {
			metric = "tg"
		}
		p := &point{cell: c, speeds: map[string]*results.Samples{metric: row.Speed}, axes: llamabench.Departures(c)}
		p.axes[axisModel], p.axes[axisQuant] = c.Model, c.Quant
		p.modelBytes, _ = strconv.ParseFloat(row.Values["model_size"], 64)
		if p.model = known[[2]string{c.Model, c.Quant}]; p.model != nil {
			p.axes[axisModel], p.axes[axisQuant] = p.model.name, p.model.quant
		}
		if _, asked := c.Settings[axisNGL]; asked {
			p.axes[axisNGL] = strconv.Itoa(c.NGL)
		}
		// Logs have no keys to keep, and Q4_K_XL must not share a column with Q4_K_M.
		if run.Logs > 0 && (by == axisModel || by == axisQuant) && p.model != nil && p.model.label != "" {
			p.axes[axisModel], p.axes[axisQuant] = p.model.label, cmp.Or(p.model.quantLabel, p.model.quant)
		}
		if p.testless = c.Testless(); !p.testless {
			p.setTest(row.Depth, row.Prompt, row.Gen)
		}
		if p.source().Request && metric == "tg" {
			p.axes[axisGen] = "" // No two replies are of one length, and it hardly moves the speed.
			delete(p.axes, axisRepeat)
		}
		points = append(points, p)
	}
	return points
}

// A knownModel is one model as all the inputs know it.
type knownModel struct {
	name, quant string
	layers      int
	bytes       int64
	aliases     aliases
	// label is empty if the inputs do not agree on one.
	label, quantLabel string
}

// A catalog matches models across inputs. Markdown has no file names, and a
// model's type and parameter count have both changed over the years, so any
// of four descriptions will do, the surest first.
type catalog []*knownModel

type aliases [4]string

const (
	byFile = iota
	byLabel
	byParams
	bySize
)

func aliasesOf(m results.Model) aliases {
	var a aliases
	if m.Label != "" {
		a[byLabel] = strings.ToLower(m.Label + " " + m.QuantLabel)
	}
	words := strings.Fields(strings.ToLower(m.Type))
	if len(words) == 0 {
		return a
	}
	kind := words[0] + " " + strings.ToUpper(m.Quant) + " "
	if m.Params >= 1e9 {
		a[byParams] = kind + fmt.Sprintf("%.2f B", float64(m.Params)/1e9)
	} else if m.Params > 0 {
		a[byParams] = kind + fmt.Sprintf("%.2f M", float64(m.Params)/1e6)
	}
	if m.Path != "" {
		a[byFile] = fmt.Sprint(path.Base(strings.ReplaceAll(m.Path, `\`, "/")), " ", m.Params/1e7)
	}
	if i := slices.IndexFunc(words[1:], func(w string) bool { return w[0] >= '0' && w[0] <= '9' }); i >= 0 {
		a[bySize] = kind + words[1+i]
	}
	return a
}

// add returns what the run's models are known as, by their name and quant.
func (c *catalog) add(run *results.Run) map[[2]string]*knownModel {
	found, taken := map[[2]string]*knownModel{}, map[*knownModel]bool{}
	for level := range len(aliases{}) {
		for _, m := range run.Models {
			alias, id := aliasesOf(m)[level], [2]string{m.Name, m.Quant}
			i := slices.IndexFunc(*c, func(k *knownModel) bool { return !taken[k] && k.aliases[level] == alias && k.couldBe(m) })
			if i >= 0 && alias != "" && found[id] == nil {
				found[id], taken[(*c)[i]] = (*c)[i], true
			}
		}
	}
	for _, m := range run.Models {
		id := [2]string{m.Name, m.Quant}
		if found[id] == nil {
			found[id] = c.insert(m)
		}
		found[id].learn(m)
	}
	return found
}

// learn takes what another input knows of the model.
func (k *knownModel) learn(m results.Model) {
	k.layers = cmp.Or(k.layers, m.Layers)
	switch alias := aliasesOf(m)[byLabel]; {
	case k.aliases[byLabel] == "":
		k.aliases[byLabel], k.label, k.quantLabel = alias, m.Label, m.QuantLabel
	case alias != "" && alias != k.aliases[byLabel]:
		k.label, k.quantLabel = "", ""
	}
}

// couldBe tells two quants apart that were both saved under a name such as model.gguf.
func (k *knownModel) couldBe(m results.Model) bool {
	return k.quant == m.Quant || min(k.bytes, m.Bytes) == 0 || math.Abs(float64(k.bytes)/float64(m.Bytes)-1) < sizeTolerance
}

// insert adds a model that matched none, under a name that keeps it apart.
func (c *catalog) insert(m results.Model) *knownModel {
	k := &knownModel{name: m.Name, quant: m.Quant, bytes: m.Bytes, aliases: aliasesOf(m), label: m.Label, quantLabel: m.QuantLabel}
	for n := 2; ; n++ {
		i := slices.IndexFunc(*c, func(o *knownModel) bool { return o.name == k.name && o.quant == k.quant })
		if i < 0 {
			*c = append(*c, k)
			return k
		}
		if k.aliases[byParams] == "" || (*c)[i].aliases[byParams] == "" {
			return (*c)[i] // Only the name is known, and it agrees.
		}
		k.name = fmt.Sprintf("%s (%d)", m.Name, n)
	}
}

// relax passes over the settings that differ between files without the tests
// being different, unless one tells two rows of a build apart.
func relax(points []*point, by string) {
	always := func(*point) bool { return true }
	noGPU := slices.ContainsFunc(points, func(p *point) bool { return !p.testless && lacksGPU(p) })
	gathered := slices.ContainsFunc(points, func(p *point) bool { return p.run.Logs > 1 })
	for _, loose := range []struct {
		axis string
		when func(*point) bool
	}{
		// The default depends on the machine.
		{"threads", always},
		// The defaults moved, and these change only how the model loads.
		{"load_mode", always}, {"mmap", always}, {"direct_io", always},
		// llama-bench's files do not record these.
		{"ctx", always}, {"numa", always}, {"prio", always}, {"lazy_mode", always}, {"repack", always},
		// The default moved from off to auto.
		{"flash_attn", func(p *point) bool { return p.axes["flash_attn"] == "auto" }},
		// A table of many logs gives each stack the batch sizes that suit it.
		{"batch", func(*point) bool { return gathered }}, {"ubatch", func(*point) bool { return gathered }},
		{axisNGL, offloadsAll},
		{axisNGL, func(*point) bool { return noGPU }},
	} {
		drop := func(p *point, axes map[string]string) {
			if loose.when(p) {
				delete(axes, loose.axis)
			}
		}
		if loose.axis == by || !distinct(points, drop) {
			continue
		}
		for _, p := range points {
			if value, ok := p.axes[loose.axis]; ok && loose.when(p) && (loose.axis != axisNGL || !offloadsAll(p)) {
				p.ignored[loose.axis] = value
			}
			drop(p, p.axes)
		}
	}
}

func offloadsAll(p *point) bool {
	ngl := p.cell.NGL
	return ngl < 0 || ngl >= 99 || p.model != nil && p.model.layers > 0 && ngl >= p.model.layers
}

// lacksGPU is false for Markdown that names a GPU backend, as it lists neither GPU nor CPU.
func lacksGPU(p *point) bool {
	s := p.build.Stack
	return len(s.Devices) == 0 && (len(s.Backends) == 0 || s.CPU != "")
}

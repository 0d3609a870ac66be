package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

const (
	tinySpeeds = "The speeds of such tiny models do not predict those of real ones."
	// coverageWidth wraps the long lists where there is no terminal to fit.
	coverageWidth = 120
	weightType    = "weight type"
)

// A factor is one thing that a cell has, such as head size 128.
type factor struct{ name, value string }

func (f factor) String() string {
	if f.name == "experts" && f.value != "0" {
		return "the expert path"
	}
	return f.name + " " + f.value
}

// A sample is a cell with its factors.
type sample struct {
	*results.Cell
	factors []factor
}

// overFamily reports whether the run is over several built-in models, as a selftest is.
func overFamily(run *results.Run) bool {
	return slices.ContainsFunc(run.Models, func(m results.Model) bool { return m.Name != run.Models[0].Name }) &&
		!slices.ContainsFunc(run.Models, func(m results.Model) bool { return !m.Builtin })
}

// familySamples returns a build's cells in such a run.
func familySamples(run *results.Run, build string) []sample {
	models := map[[2]string]results.Model{}
	for _, m := range run.Models {
		models[[2]string{m.Name, m.Quant}] = m
	}
	if !overFamily(run) {
		return nil
	}
	var samples []sample
	for i := range run.Cells {
		if c := &run.Cells[i]; c.Build == build {
			samples = append(samples, sample{c, factorsOf(c, models[[2]string{c.Model, c.Quant}])})
		}
	}
	return samples
}

// factorsOf lists the nearest causes first, since the first of equally good explanations is given.
func factorsOf(c *results.Cell, m results.Model) []factor {
	var factors []factor
	for _, name := range []string{"experts", "attention", "head size", "layers", "norms", "vocabulary"} {
		if value := m.Traits[name]; value != "" {
			factors = append(factors, factor{name, value})
		}
	}
	for _, t := range m.WeightTypes {
		factors = append(factors, factor{weightType, t})
	}
	factors = append(factors, factor{"model", c.Model}, factor{"quant", c.Quant})
	settings := map[string]string{"flash_attn": "on", "cache_type_k": "f16", "cache_type_v": "f16", "ubatch": "512", "users": "1"}
	maps.Copy(settings, c.Settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		factors = append(factors, factor{name, settings[name]})
	}
	return append(factors, factor{"prompt", strconv.Itoa(c.Prompt)})
}

func (s sample) failed() bool { return s.Verdict.Rejects() && s.Verdict != results.Slower }

// A tally counts the judged cells that have some factors.
type tally struct{ failed, passed int }

func count(samples []sample, factors ...factor) (t tally) {
	for _, s := range samples {
		switch {
		case slices.ContainsFunc(factors, func(f factor) bool { return !slices.Contains(s.factors, f) }):
		case s.failed():
			t.failed++
		case s.Verdict == results.Pass:
			t.passed++
		}
	}
	return t
}

// coverageGrid shows which shapes, quants and settings passed, failed or were not covered. It is nil for other runs.
func coverageGrid(run *results.Run) *grid {
	g := &grid{columns: []column{{title: "build"}, {title: "covering"}, {title: "passed"}, {title: "failed (cells)"}, {title: "not covered"}}}
	for _, b := range run.Builds {
		samples := familySamples(run, b.Name)
		values := map[string][]factor{}
		var names []string
		for _, s := range samples {
			for _, f := range s.factors {
				if values[f.name] == nil {
					names = append(names, f.name)
				}
				if !slices.Contains(values[f.name], f) {
					values[f.name] = append(values[f.name], f)
				}
			}
		}
		for _, name := range names {
			// The kinds of norm mean little to a user, and the summary names one that explains the failures.
			if !slices.Contains([]string{weightType, "model", "layers", "norms"}, name) {
				g.rows = append(g.rows, append([]string{b.Name, name}, sortOut(samples, values[name])...))
			}
		}
	}
	if len(g.rows) == 0 {
		return nil
	}
	return g
}

// sortOut returns the values that passed, those that failed, and those that no judged cell has.
func sortOut(samples []sample, factors []factor) []string {
	slices.SortFunc(factors, func(a, b factor) int {
		m, _ := strconv.Atoi(a.value)
		n, _ := strconv.Atoi(b.value)
		return cmp.Or(m-n, cmp.Compare(a.value, b.value))
	})
	var passed, failed, uncovered []string
	for _, f := range factors {
		t := count(samples, f)
		if f == (factor{"experts", "0"}) {
			f.value = "none"
		}
		switch {
		case t.failed > 0:
			failed = append(failed, fmt.Sprintf("%s (%d/%d)", f.value, t.failed, t.failed+t.passed))
		case t.passed > 0:
			passed = append(passed, f.value)
		default:
			uncovered = append(uncovered, f.value)
		}
	}
	return []string{strings.Join(passed, ", "), strings.Join(failed, ", "), strings.Join(uncovered, ", ")}
}

// commonFactor names what a build's failed cells share, if that sets them apart from those that passed.
func commonFactor(run *results.Run, build string) string {
	samples := familySamples(run, build)
	all := count(samples)
	first := slices.IndexFunc(samples, sample.failed)
	if first < 0 || all.passed == 0 {
		return ""
	}
	shared := slices.DeleteFunc(slices.Clone(samples[first].factors), func(f factor) bool { return count(samples, f).failed < all.failed })
	if len(shared) == 0 {
		return "No one shape, quant or setting explains its failures."
	}
	narrowest := func(with ...factor) factor {
		return slices.MinFunc(shared, func(a, b factor) int {
			return count(samples, append(with, a)...).passed - count(samples, append(with, b)...).passed
		})
	}
	cause := narrowest()
	t := count(samples, cause)
	others := all.passed - t.passed
	if also := narrowest(cause); t.passed > 0 && count(samples, cause, also).passed == 0 {
		return fmt.Sprintf("The failures come from %s, with %s: all %d such cells failed, and no other.", cause, also, t.failed)
	} else if t.passed > t.failed || t.passed > 0 && others < t.failed+t.passed {
		// What most cells have, such as the default cache type, is shared by most failures too.
		return "No one shape, quant or setting explains its failures."
	}
	return fmt.Sprintf("The failures come from %s: %d of the %d cells with it failed, and none of the other %d.", cause, t.failed, t.failed+t.passed, others)
}

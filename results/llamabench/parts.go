package llamabench

import (
	"cmp"
	"fmt"
	"slices"
)

// parts sorts a file's tables into the sides of a comparison, such as before and after.
// A table goes to the first side that has not had its tests.
type parts struct {
	titles []string
	tests  []map[string]bool
	// of is the side of each record.
	of []int
}

func (p *parts) add(title string, records []record) {
	if len(records) == 0 {
		return
	}
	side := p.side(title, records)
	if side == len(p.titles) {
		p.titles, p.tests = append(p.titles, title), append(p.tests, map[string]bool{})
	}
	for _, r := range records {
		if p.of = append(p.of, side); r.failure == nil {
			p.tests[side][r.buildTest()] = true
		}
	}
}

func (p *parts) side(title string, records []record) int {
	free := func(tests map[string]bool) bool {
		return !slices.ContainsFunc(records, func(r record) bool { return tests[r.buildTest()] })
	}
	if same := slices.Index(p.titles, title); same >= 0 && title != "" && free(p.tests[same]) {
		return same
	}
	if len(p.of) > 0 {
		// A failure has no tests to go by, so a title of its own sets it apart.
		last := p.of[len(p.of)-1]
		if failed := records[0].failure != nil; title != "" && (failed || len(p.tests[last]) == 0) {
			return len(p.titles)
		} else if failed {
			return last
		}
	}
	if side := slices.IndexFunc(p.tests, free); side >= 0 {
		return side
	}
	return len(p.titles)
}

func (p *parts) name(records []record) {
	if len(p.titles) < 2 {
		return
	}
	taken := names{}
	for i, title := range p.titles {
		p.titles[i] = taken.unique(cmp.Or(title, fmt.Sprint("table ", i+1)))
	}
	for i, side := range p.of {
		records[i].source.Part = p.titles[side]
	}
}

func (r record) buildTest() string {
	v := r.values
	return fmt.Sprintln(v["build_commit"], v["backends"], v["gpu_info"], v["model_type"], v["model_size"], v["model_filename"], r.options(), r.lengths())
}

func (r record) lengths() string {
	prompt, _ := r.length("n_prompt", "")
	gen, _ := r.length("n_gen", "")
	depth, _ := r.length("n_depth", "0")
	if r.source.Request {
		gen = min(gen, 1)
	}
	return fmt.Sprint(prompt, gen, depth, r.settings)
}

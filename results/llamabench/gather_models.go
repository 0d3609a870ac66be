package llamabench

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
)

// unifyModels makes all the records of one model describe it alike. Formats round its size differently,
// builds word its type differently, and a log that failed has only its name.
func unifyModels(logs []*gathered) {
	var records []*record
	for _, l := range logs {
		for i := range l.records {
			records = append(records, &l.records[i])
		}
	}
	// The best descriptions come first, for the others to take.
	slices.SortStableFunc(records, func(a, b *record) int { return a.vagueness() - b.vagueness() })
	byLabel, byKind := map[lognames.Label][]*record{}, map[string][]*record{}
	for _, r := range records {
		label := lognames.Label{Model: strings.ToLower(r.label.Model), Quant: r.label.Quant}
		kind, known := modelKind(r.model()), byLabel[label]
		if label.Model == "" {
			known = byKind[kind]
		}
		if same := slices.DeleteFunc(slices.Clone(known), func(k *record) bool { return !r.couldBe(k) }); len(same) == 1 || len(same) > 1 && label.Model != "" {
			r.takeModel(same[0])
		} else if byKind[kind] = append(byKind[kind], r); label.Model != "" {
			byLabel[label] = append(byLabel[label], r)
		} else if len(same) > 1 {
			byKind[kind] = []*record{r} // It could be any of them, so it and its like stay a model of their own.
		}
	}
}

func (r *record) vagueness() int {
	switch {
	case r.label.Model == "":
		return 2
	case r.values["model_size"] == "":
		return 1
	}
	return 0
}

// modelKind is what Markdown and the other formats agree on.
func modelKind(m results.Model) string {
	if m.Params == 0 {
		return m.Type
	}
	architecture, _, _ := strings.Cut(m.Type, " ")
	return fmt.Sprintf("%s %s %.2f", architecture, m.Quant, float64(m.Params)/1e9)
}

// couldBe tells apart two files that were saved under one name, and two that have no telling name.
func (r *record) couldBe(other *record) bool {
	a, b := r.values, other.values
	if r.label.Model == "" && a["model_filename"] != "" && b["model_filename"] != "" && stem(a["model_filename"]) != stem(b["model_filename"]) {
		return false
	}
	x, _ := number(a["model_size"])
	y, _ := number(b["model_size"])
	return min(x, y) == 0 || math.Abs(x/y-1) < 0.01
}

func (r *record) takeModel(other *record) {
	r.label = other.label
	for _, name := range []string{"model_type", "model_filename", "model_size", "model_n_params"} {
		r.values[name] = other.values[name]
	}
}

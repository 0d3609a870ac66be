package triage

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// summarize says what went wrong, when, and what it depends on, in a sentence for each.
func summarize(f *results.Fault) []string {
	what := fmt.Sprintf("The verdict was %s: %s", f.Finding.Verdict, f.Finding.Detail)
	if len(f.Pattern) > 0 {
		what += "; in the matrix, " + strings.Join(f.Pattern, " and ")
	}
	switch what += "."; {
	case !Narrowable(f.Finding.Verdict):
		return []string{what, "Triage has no experiments for this verdict."}
	case f.Status == results.NotReproduced:
		return []string{what, fmt.Sprintf("It did not reproduce: %s.", rate(f))}
	case f.Status == results.NotTried:
		return []string{what}
	}
	lines := []string{what}
	for _, clause := range []string{witness(f) + rate(f), Lengths(f), layers(f), cause(f), culprit(f), confirmed(f), controls(f), firstBad(f), noCures(f)} {
		if clause != "" {
			lines = append(lines, strings.ToUpper(clause[:1])+clause[1:]+".")
		}
	}
	return lines
}

func witness(f *results.Fault) string {
	if f.Witness == nil {
		return ""
	}
	return fmt.Sprintf("the smaller %s %s shows it too, and was used for the experiments: ", f.Witness.Model, f.Witness.Quant)
}

func confirmed(f *results.Fault) string {
	if f.Witness == nil {
		return ""
	} else if !f.Witness.Confirmed {
		return "that is not confirmed on the run's own model"
	}
	return "the run's own model bears that out"
}

var opNames = map[string]string{"MUL_MAT": "matrix multiplication", "MUL_MAT_ID": "the experts' matrix multiplication", flashAttention: "flash attention"}

func culprit(f *results.Fault) string {
	c := f.Culprit
	if c == nil && f.NoCulprit != "" {
		return "no kernel is named: " + f.NoCulprit
	} else if c == nil {
		return ""
	}
	text := "the culprit is " + c.Op
	if name := opNames[c.Op]; name != "" {
		text = fmt.Sprintf("the culprit is %s (%s)", name, c.Op)
	}
	if len(c.Tensors) > 0 {
		text += fmt.Sprintf(" with %s of type %s", strings.Join(c.Tensors, ", "), c.Type)
	}
	if c.Together {
		text += ", though no single kind shows it alone"
	}
	return text
}

func rate(f *results.Fault) string {
	if f.Finding.Verdict == results.Slower && f.Failed > 0 {
		return "it was slower again in a fresh retest"
	} else if f.Finding.Verdict == results.Slower {
		return "it was within the limit in a fresh retest"
	}
	text := fmt.Sprintf("it failed in %d of %d fresh processes", f.Failed, f.Tried)
	if f.Rounds > 1 {
		text += fmt.Sprintf(", each given the request up to %d times", f.Rounds)
	}
	return text
}

func passing(v results.Verdict) bool { return v == results.Pass }

func named(f *results.Fault, kind string, keep func(results.Verdict) bool) (names []string) {
	for _, e := range f.Experiments {
		if e.Kind == kind && keep(e.Verdict) {
			names = append(names, e.Name)
		}
	}
	return names
}

// longestPassingBelow returns 0 if no length below the shortest failing one passed.
func longestPassingBelow(f *results.Fault) (below int) {
	for _, name := range named(f, "length", passing) {
		if n, _ := strconv.Atoi(name); f.ShortestFailing != nil && n < *f.ShortestFailing {
			below = max(below, n)
		}
	}
	return below
}

// Lengths says which lengths of prompt fail, or is empty if that is not known.
func Lengths(f *results.Fault) string {
	if f.ShortestFailing == nil {
		return ""
	}
	below, above := longestPassingBelow(f), []string{}
	for _, name := range named(f, "length", passing) {
		if n, _ := strconv.Atoi(name); n > *f.ShortestFailing && (!f.RoundLengthsPass || n%roundStep == 0) {
			above = append(above, name)
		}
	}
	slices.SortFunc(above, func(a, b string) int { m, _ := strconv.Atoi(a); n, _ := strconv.Atoi(b); return m - n })
	text := fmt.Sprintf("the shortest failing prompt found has %d tokens", *f.ShortestFailing)
	switch {
	case f.Shape == threshold && f.Onset > *f.ShortestFailing:
		return fmt.Sprintf("%s and goes wrong at position %d, %s", text, f.Onset, thresholdAfter(f, below))
	case f.Shape == threshold:
		return text + ", " + thresholdAfter(f, below)
	case f.RoundLengthsPass:
		return fmt.Sprintf("%s, yet round lengths pass (%s)", text, strings.Join(above, ", "))
	case f.Shape == someLengths:
		return fmt.Sprintf("%s, yet some longer ones pass (%s)", text, strings.Join(above, ", "))
	case f.Shape == everyLength:
		return text + ", and no length tried passes"
	case below > 0:
		return fmt.Sprintf("%s (%d passes)", text, below)
	}
	return text
}

func thresholdAfter(f *results.Fault, below int) string {
	which := "tried"
	for _, name := range named(f, "length", func(v results.Verdict) bool { return v == results.Error }) {
		if n, _ := strconv.Atoi(name); n > below {
			which = "that could be judged"
		}
	}
	if which == "tried" && len(named(f, "length", isFailure)) == 1 {
		return fmt.Sprintf("a threshold (%d passes; no prompt over %d was tried, and those may fail too)", below, *f.ShortestFailing)
	}
	return fmt.Sprintf("a threshold (%d passes, and every longer one %s fails)", below, which)
}

func layers(f *results.Fault) string {
	if f.FewestLayers == nil {
		return ""
	}
	return fmt.Sprint("the lowest failing -ngl found is ", *f.FewestLayers)
}

func cause(f *results.Fault) string {
	if f.Finding.Verdict == results.Suspect {
		return "the reference fails too, so look at the model file (its conversion, RoPE settings and checksum) or the engine version, not at this build"
	}
	var cures []string
	for _, name := range f.Cures {
		cures = append(cures, name+price(toggleOf(f, name).Speed))
	}
	if len(cures) > 0 {
		return "it is cured by " + strings.Join(cures, " or by ")
	} else if noCures(f) == "" {
		return "no toggle has been judged"
	}
	return ""
}

func noCures(f *results.Fault) string {
	if failing := named(f, "toggle", isFailure); len(failing) > 0 {
		return "it is not cured by " + strings.Join(failing, ", ")
	}
	return ""
}

func price(speed map[string]float64) string {
	var parts []string
	for _, metric := range []string{"pp", "tg"} {
		if ratio, known := speed[metric]; known {
			parts = append(parts, fmt.Sprintf("%s %+d%%", metric, int(math.Round(100*(ratio-1)))))
		}
	}
	if parts == nil {
		return ""
	}
	return " (speed: " + strings.Join(parts, ", ") + ")"
}

func controls(f *results.Fault) string {
	var parts []string
	for _, e := range f.Experiments {
		switch {
		case e.Kind != "control" || e.Name == allForeign:
		case passing(e.Verdict):
			parts = append(parts, e.Name+" passes")
		case isFailure(e.Verdict):
			parts = append(parts, e.Name+" fails too")
		}
	}
	return strings.Join(parts, ", ")
}

func firstBad(f *results.Fault) string {
	if f.FirstBad == "" {
		return ""
	}
	text := fmt.Sprintf("the first bad build is %s, after %s", f.FirstBad, f.LastGood)
	if f.Commits != "" {
		text += " (" + f.Commits + ")"
	}
	return text
}

package textcheck

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// sample is a model-written, model-labelled output.
type sample struct {
	ID, Label, Check, Prompt, Text string
	// Weight and Tally are for TestFitPoints.
	Weight float64
	Tally  int
}

func readSamples(t *testing.T, path string) []sample {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var samples []sample
	for line := range strings.Lines(string(data)) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

func hasCheck(findings []Finding, name string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Check == name })
}

func TestSamples(t *testing.T) {
	for _, s := range readSamples(t, "testdata/samples.jsonl") {
		findings := Check(s.Prompt, s.Text)
		if s.Label == "healthy" && len(findings) > 0 || s.Label == "corrupt" && !hasCheck(findings, s.Check) {
			t.Errorf("%s is %s %s, got %+v", s.ID, s.Label, s.Check, findings)
		}
	}
}

// score counts the samples flagged under each label.
func score(t *testing.T, path string) (caught, falseAlarms int) {
	t.Helper()
	total, flagged := map[string]int{}, map[string]int{}
	for _, s := range readSamples(t, path) {
		total[s.Label]++
		found := len(Check(s.Prompt, s.Text)) > 0
		if found {
			flagged[s.Label]++
		}
		if found != (s.Label == "corrupt") {
			t.Logf("misjudged: %s, which is %s", s.ID, s.Label)
		}
	}
	t.Logf("flagged %v of %v", flagged, total)
	return flagged["corrupt"], flagged["healthy"]
}

func TestSharedSamples(t *testing.T) {
	const path = "../../../../shared/outputs/outputs.jsonl"
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the shared samples are not beside this checkout")
	}
	if caught, falseAlarms := score(t, path); caught < 40 || falseAlarms > 1 {
		t.Errorf("caught %d with %d false alarms, want at least 40 with at most 1", caught, falseAlarms)
	}
}

func TestCollapseIsPlacedInCharacters(t *testing.T) {
	start := "Приливы вызваны притяжением Луны, и бывают они два раза в сутки"
	got := Check("", start+strings.Repeat("@", 100))
	want := []Finding{{
		Check:   "run",
		Detail:  `"@" repeats 100 times; the text collapses after a good start of 63 characters`,
		Offset:  63,
		Excerpt: strings.Repeat("@", excerptLength),
	}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCopyIsHealthyOnlyAsFarAsItGoes(t *testing.T) {
	line := "the pump did not answer, "
	prompt := strings.Repeat(prose, 20) + strings.Repeat(line, 12) + strings.Repeat(prose, 20)
	if got := Check(prompt, strings.Repeat(line, 12)); len(got) > 0 {
		t.Errorf("a faithful copy gave %+v", got)
	}
	if got := Check(prompt, strings.Repeat(line, 40)); !hasCheck(got, "loop") {
		t.Errorf("a loop far longer than the prompt's gave %+v", got)
	}
}

// TestHardSamples has some that no check on the text alone can catch, such as a fluent answer to another question.
func TestHardSamples(t *testing.T) {
	if caught, falseAlarms := score(t, "testdata/hard.jsonl"); caught < 22 || falseAlarms > 1 {
		t.Errorf("caught %d with %d false alarms, want at least 22 with at most 1", caught, falseAlarms)
	}
}

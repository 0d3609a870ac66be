package triage

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// An issue holds the sections of llama.cpp's bug form.
type issue struct {
	Title, Version, OS, Backends, Hardware, Model, Summary, Command, Output, Experiments, FirstBad, Log string
	Unfinished                                                                                          bool
}

var symptoms = map[results.Verdict]string{
	results.Crash: "crash", results.Hang: "hang", results.Corrupt: "wrong output", results.Suspect: "wrong output",
	results.Drift: "wrong probabilities",
}

// logLines is how much of the log's end goes into the issue. The bundle has all of it.
const logLines = 40

func (b *Bundle) issue(s script) issue {
	f, stack, m, r := b.Fault, b.Setup.Stack, b.Setup.Model, b.shown.Recipe
	hardware := []string{stack.CPU}
	for _, d := range stack.Devices {
		hardware = append(hardware, strings.Join(strings.Fields(strings.Join([]string{d.Name + ":", d.Description, d.Arch, d.Driver, d.Runtime}, " ")), " "))
	}
	backends := []string{}
	for _, name := range b.Setup.GPUs {
		backends = append(backends, strings.TrimRight(name, "0123456789"))
	}
	program := filepath.Base(r.Server)
	i := issue{
		Version:  fmt.Sprintf("version: %s\nbuilt with %s\n%s SHA-256: %s", stack.Version, stack.Compiler, program, stack.Files[program]),
		OS:       stack.OS + " " + stack.Kernel,
		Backends: cmp.Or(strings.Join(slices.Compact(backends), ", "), "CPU"),
		Hardware: strings.Join(hardware, "\n"),
		Model:    fmt.Sprintf("%s (%s)\nSHA-256: %s", filepath.Base(s.Model), m.Type, m.SHA256),
		Summary:  strings.Join(f.Summary, "\n"),
		Command:  s.command(),
		Output:   b.shown.Finding.Detail,
		FirstBad: "Not bisected.",
	}
	i.Title, i.Unfinished = fmt.Sprintf("Eval bug: %s on %s with %s", symptoms[f.Finding.Verdict], i.Backends, m.Type), b.err != nil
	if m.Builtin {
		i.Model += "\nA small synthetic model, attached. Its weights are set by formula, so that it continues any passage from earlier in its prompt."
	}
	if !s.Dies && s.Odds == "" {
		i.Output += fmt.Sprintf("\ngot:      %.200q\nexpected: %.200q", cmp.Or(r.Got, b.shown.Finding.Excerpt), cmp.Or(r.Answer, r.Reference))
	}
	if f.FirstBad != "" {
		i.FirstBad = fmt.Sprintf("first bad build: %s\nlast good build: %s", f.FirstBad, f.LastGood)
	}
	for _, e := range inOrder(f.Experiments) {
		i.Experiments += fmt.Sprintf("%-8s %-8s %s\n", e.Verdict, e.Kind, e.Name)
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(r.Log, "\t", "  ")), "\n")
	i.Log = strings.Join(lines[max(0, len(lines)-logLines):], "\n")
	return i
}

// inOrder keeps each kind of experiment together, with its lengths or layers going upward.
func inOrder(experiments []results.Experiment) []results.Experiment {
	return slices.SortedStableFunc(slices.Values(experiments), func(a, b results.Experiment) int {
		m, _ := strconv.Atoi(a.Name)
		n, _ := strconv.Atoi(b.Name)
		return cmp.Or(strings.Compare(a.Kind, b.Kind), m-n)
	})
}

func (s script) command() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, name+"="+shellWord(s.Env[name]))
	}
	args := slices.Concat(s.Wrapper, []string{"llama-server", "-m", filepath.Base(s.Model)}, s.Args)
	if s.MMProj != "" {
		args = append(args, "--mmproj", filepath.Base(s.MMProj))
	}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

// fenced returns text as a Markdown block that nothing in it can end.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + plainLines(strings.TrimSpace(text)) + "\n" + fence
}

var anyHome = regexp.MustCompile(`(?i)(/home/|/Users/|[a-z]:\\Users\\)[^/\\\s'"]+`)

// newScrubber returns a function that takes home folders, this machine's name and the given one out of a text.
func newScrubber(host string) func(string) string {
	own, _ := os.Hostname() // A name that is unknown is in no text.
	var names []string
	for _, name := range []string{host, own} {
		if short, _, _ := strings.Cut(name, "."); short != "" && short != "localhost" {
			names = append(names, regexp.QuoteMeta(name), regexp.QuoteMeta(short))
		}
	}
	hosts := regexp.MustCompile(`(?i)\b(` + strings.Join(names, "|") + `)\b`)
	return func(text string) string {
		if text = anyHome.ReplaceAllString(strings.Join(aroundHome(text), "~"), "~"); names == nil {
			return text
		}
		return hosts.ReplaceAllString(text, "[host]")
	}
}

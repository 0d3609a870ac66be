package writeup

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// An issue is a bug report that is all data.
type issue struct {
	Title, Command, Output, Log string
	// Story says what was asked and what came of it. It holds nothing but llamaqual's own words.
	Story string
	// Facts and Tried are the rows of two tables.
	Facts []fact
	Tried []report.Tried
	// Commits is an address that llamaqual has put together from checked parts.
	Commits, Archive    string
	HasCure, Unfinished bool
	// Tells is set if the scripts can tell whether the fault showed.
	Tells bool
}

type fact struct{ Name, Value string }

var symptoms = map[results.Verdict]string{
	results.Crash: "crash", results.Hang: "hang", results.Corrupt: "garbage output", results.Suspect: "garbage output",
	results.Drift: "wrong logits", results.Slower: "performance regression",
}

// logLines is how much of the log's end goes into the issue of a crash or a hang. The bundle has all of it.
const logLines = 20

func (b *Bundle) issue(e *triage.Exhibit, s script, clean func(string) string) issue {
	f := b.Fault
	i := issue{Title: b.title(e), Command: command(e, s, clean), Output: output(e, s.sign), Story: story(e), Tried: tried(f),
		Commits: f.Commits, Archive: b.Name + ".zip", HasCure: s.Cure != "", Unfinished: b.unfinished, Tells: s.sign != sign{} && !s.Slow}
	i.Facts = slices.DeleteFunc(slices.Concat(b.findings(e), b.stack(e, s)), func(f fact) bool { return strings.TrimSpace(f.Value) == "" })
	if s.Dies {
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(e.Recipe.Log, "\t", "  ")), "\n")
		i.Log = strings.Join(lines[max(0, len(lines)-logLines):], "\n")
	}
	i.scrub(clean)
	return i
}

// scrub cleans each value before it is quoted, so that no quotation loses its end.
func (i *issue) scrub(clean func(string) string) {
	i.Title, i.Output, i.Log = clean(i.Title), clean(i.Output), clean(i.Log)
	for n := range i.Facts {
		i.Facts[n].Value = clean(i.Facts[n].Value)
	}
	for _, row := range i.Tried {
		for n := range row.Names {
			row.Names[n] = clean(row.Names[n])
		}
	}
}

// title has the words that someone with the same fault would search for.
func (b *Bundle) title(e *triage.Exhibit) string {
	f, kind := b.Fault, "Eval bug"
	if f.Finding.Verdict == results.Slower {
		kind = "Misc. bug"
	}
	words := []string{kind + ":", backends(e.Setup), symptoms[f.Finding.Verdict]}
	if c := f.Culprit; c != nil {
		words = append(words, "from", c.Op, c.Type)
	} else {
		words = append(words, "with", b.Own.Model.Type)
	}
	if all := used(e); len(all) > 0 {
		// A description ends in details, such as "(RADV GFX1151)" or "(LLVM 23.1.1, 256 bits)".
		name, _, _ := strings.Cut(all[0].Description, " (LLVM")
		words = append(words, "on", name, all[0].Driver)
	}
	if f.FirstBad != "" {
		words = append(words, "since", filepath.Base(f.FirstBad))
	} else if release := release(e.Setup); release != "" {
		words = append(words, "in", release)
	}
	if len(f.Cures) > 0 {
		words = append(words, "(fixed by "+f.Cures[0]+")")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// Packaged builds state smaller numbers of their own.
const leastRelease = 1000

var releaseTag = regexp.MustCompile(`^b\d{4,}$`)

func release(s triage.Setup) string {
	if n := triage.StatedNumber(s.Stack.Version); s.Release == "" && n >= leastRelease {
		return "b" + strconv.Itoa(n)
	} else if s.Release == "" && releaseTag.MatchString(s.Build) {
		return s.Build
	}
	return s.Release
}

func backends(s triage.Setup) string {
	var names []string
	for _, name := range s.GPUs {
		names = append(names, engine.BackendOf(name))
	}
	return cmp.Or(strings.Join(slices.Compact(names), ", "), "CPU")
}

// used returns the GPUs that the exhibit ran on.
func used(e *triage.Exhibit) (all []results.Device) {
	for _, d := range e.Setup.Stack.Devices {
		if d.Driver = cmp.Or(d.Driver, e.Recipe.Driver); slices.Contains(e.Setup.GPUs, d.Name) {
			all = append(all, d)
		}
	}
	return all
}

func (b *Bundle) findings(e *triage.Exhibit) []fact {
	f := b.Fault
	facts := []fact{{"Symptom", symptom(e.Finding)}, {"Last good", f.LastGood}, {"First bad", f.FirstBad}, {"No single operation", f.NoCulprit}}
	for _, row := range report.CulpritFacts(f.Culprit) {
		facts = append(facts, fact{row[0], row[1]})
	}
	facts = append(facts, fact{"Workaround", cmp.Or(strings.Join(f.Cures, "; or "), "none found")})
	if f.Finding.Verdict != results.Slower {
		facts = append(facts, fact{"Failed in", fmt.Sprintf("%d of %d fresh processes", f.Failed, f.Tried)})
	}
	return append(facts, fact{"Prompt length", triage.Lengths(f)})
}

func (b *Bundle) stack(e *triage.Exhibit, s script) []fact {
	stack, m := e.Setup.Stack, e.Setup.Model
	name := strings.Join(slices.Compact([]string{e.Setup.Build, cmp.Or(e.Setup.Release, e.Setup.Build)}), ", release ")
	facts := []fact{{"Build", fmt.Sprintf("%s, version %s, built with %s", name, stack.Version, stack.Compiler)}}
	for _, d := range used(e) {
		facts = append(facts, fact{"GPU", d.Name + ": " + d.Description + " " + d.Arch}, fact{"Driver", d.Driver + " " + d.Runtime})
	}
	facts = append(facts, fact{"System", fmt.Sprintf("%s %s, %s", stack.OS, stack.Kernel, stack.CPU)})
	switch cut := e.Setup.File; {
	case m.Builtin:
		facts = append(facts, fact{"Model", fmt.Sprintf("%s, attached: %s %s, a synthetic model that continues any passage from earlier in its prompt", bundledModel, m.Name, m.Quant)})
	case cut != nil && cut.CutFrom > 0:
		facts = append(facts, fact{"Model", fmt.Sprintf("the first %d layers of %s (%s), not attached", cut.Layers, strings.TrimSuffix(m.Name, "-slice"), m.Type)})
	default:
		facts = append(facts, fact{"Model", fmt.Sprintf("%s (%s), not attached; SHA-256 %s", s.Model.Name, m.Type, m.SHA256)})
	}
	if w := b.Fault.Witness; w != nil && m.Builtin {
		facts = append(facts, fact{"First seen with", fmt.Sprintf("%s (%s)", b.Own.Model.Name, b.Own.Model.Type)})
	}
	return facts
}

// command needs nothing but llama.cpp and the bundle's files. Variables that name this machine's files are left to the scripts.
func command(e *triage.Exhibit, s script, clean func(string) string) string {
	words := []string{"env"}
	for _, v := range s.Faulty.Env {
		if !filepath.IsAbs(v.Value) {
			words = append(words, v.Name+"="+clean(v.Value))
		}
	}
	if len(words) == 1 {
		words = nil
	}
	cleaned := func(args []string) (all []string) {
		for _, arg := range withoutSecrets(args) {
			all = append(all, clean(arg))
		}
		return all
	}
	if words = append(words, cleaned(s.Wrapper)...); e.Recipe.Stock != nil {
		return shellLine(slices.Concat(words, []string{"llama-completion", "-m", s.Model.Name, "-f", promptFile}, cleaned(e.Recipe.Stock)))
	}
	if words = slices.Concat(words, []string{"llama-server", "-m", s.Model.Name}, cleaned(s.Faulty.Args)); s.MMProj.Name != "" {
		words = append(words, "--mmproj", s.MMProj.Name)
	}
	lines := []string{shellLine(words)}
	const mostPosts = 4
	for _, p := range slices.Concat(s.Steps...) {
		lines = append(lines, shellLine([]string{"curl", "127.0.0.1:8080" + p.Path, "--json", "@" + p.File}))
	}
	if n := len(lines) - 1; n > mostPosts || slices.ContainsFunc(s.Steps, func(step []post) bool { return len(step) > 1 }) {
		return fmt.Sprintf("%s\n# and then the %d requests that %s sends", lines[0], n, shellScript)
	}
	return strings.Join(lines, "\n")
}

func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(report.Plain(word))
	}
	return strings.Join(quoted, " ")
}

func output(e *triage.Exhibit, s sign) string {
	switch r, g := e.Recipe, s.Gap; {
	case s.Dies || s.Slow:
		return ""
	case g != nil && g.Other < 0:
		return fmt.Sprintf("expected: token %d is the likeliest at the end", g.Token)
	case g != nil:
		return fmt.Sprintf("logprob(token %d) - logprob(token %d) at the end\ngot:      %.3f\nexpected: %.3f", g.Token, g.Other, g.Faulty, g.Sound)
	default:
		return fmt.Sprintf("got:      %.200q\nexpected: %.200q", cmp.Or(r.Got, e.Finding.Excerpt), cmp.Or(r.Answer, r.Reference))
	}
}

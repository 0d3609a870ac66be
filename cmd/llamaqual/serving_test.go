package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/results"
)

// together has users overlap however quick the probe is.
const together = " always=2"

func TestSeveralUsers(t *testing.T) {
	t.Parallel()
	plan := quick + faulty(t, "good", "nan from=9000"+together) + faulty(t, "three", "spam token=70 sequences=3"+together) + lengths(128)
	r := runPlan(t, 1, plan, "--users", "1,2,4")
	if one := r.Cells[0]; one.ID != "good/probe/F16/d0/p128/g24" || one.Serving.Users != 1 {
		t.Errorf("with one user, the cell is %s", one.ID)
	}
	r.want(results.Pass, "", "three", "users=2")
	r.want(results.Corrupt, "", "three", "users=4")
	four := r.cell("good", "users=4")
	// Each decode takes over 2 ms, and gives each user at most one token.
	if s := four.Serving; four.Verdict != results.Pass || s.ITL.Median < 1.9 || s.ITL.P95 < s.ITL.Median || s.TTFT.Median < 2 || s.Throughput.Median > 2000 || len(s.UserTG.Samples) != 4 {
		t.Errorf("%+v\n%s", s, r.stdout)
	}
	wantText(t, r.stdout, "total t/s", "between tokens ms")
	wantText(t, llamaqual(t, 0, "report", r.dir, "--format", "html").stdout, "Throughput against latency", "4 users, ")
	wantText(t, llamaqual(t, 2, "run", writeFile(t, "plan.toml", plan), "--users", "2", "--depth", "64").stderr, "users share no depth")
}

func TestSwappedRepliesAreNamed(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 1, "repetitions = 1\nworkloads = [\"four-users\"]\n"+faulty(t, "mixed", "swap sequences=2 always=10")+lengths(32))
	if !slices.ContainsFunc(r.Cells[0].Findings, func(f results.Finding) bool {
		return f.Check == "crosstalk" && strings.Contains(f.Detail, "another user's passage")
	}) {
		t.Errorf("%+v", r.Cells[0].Findings)
	}
}

func TestAFaultInARestoredCache(t *testing.T) {
	t.Parallel()
	for _, workload := range []string{"restore", "swap"} {
		r := runPlan(t, 1, "repetitions = 1\n"+build(t, "good", "b9222")+faulty(t, "bad", "spam token=70 restored")+lengths(32), "--workloads", workload)
		r.want(results.Corrupt, "("+workload+" request", "bad")
		if c := r.cell("good"); c.Verdict != results.Pass || strings.Contains(strings.Join(c.Notes, ""), "again") {
			t.Error(r.stdout)
		}
	}
}

func TestSpeculationAsAnAxis(t *testing.T) {
	t.Parallel()
	model := ownModel(t)
	path := pathOf(model)
	plan := quick + build(t, "good", "b9222") + faulty(t, "bad", "spam token=70 rejected") + "\n[matrix]\nprompt = 160\ngen = 64\n" +
		"[[exclude]]\nbuild = \"bad\"\nspeculation = [\"draft:mine-F16\", \"psychic\"]\n"
	r := runPlan(t, 1, plan, "--speculation", "off,n-gram,psychic,"+path)
	r.want(results.Pass, "", "bad", "speculation=off")
	r.want(results.Corrupt, "unlikely", "bad", "speculation=ngram")
	r.want(results.Skipped, "this build offers", "good", "speculation=psychic")
	for _, kind := range []string{"ngram", "draft:mine-F16"} {
		if c := r.cell("good", "speculation="+kind); c.Verdict != results.Pass || c.Speculation.RecitalAccepted < 30 || c.Numeric == nil {
			t.Errorf("%s: %+v\n%s", kind, c.Speculation, r.stdout)
		}
	}
	wantText(t, r.stdout, "speed-up", "×", "drafts accepted")
}

func TestNoReference(t *testing.T) {
	t.Parallel()
	r := runPlan(t, 3, quick+build(t, "good", "b9222")+faulty(t, "bad", "misread model=mine")+sliced(ownModel(t))+lengths(128), "--reference", "none")
	r.want(results.Pass, "", "good")
	r.want(results.Error, "there is no reference", "bad")
	if wantText(t, r.stdout, "There was no reference"); strings.Contains(r.stderr, "asking") || strings.Contains(r.stderr, "sweeping") {
		t.Error(r.stderr)
	}
}

// toolsTemplate is as plain as a template can be that the server finds calls in.
const toolsTemplate = `{% if tools %}Tools: {{ tools | tojson }}{% endif %}{% for m in messages %}<{{ m.role }}>{{ m.content or '' }}` +
	`{% for c in m.tool_calls or [] %}<call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}</call>{% endfor %}</{{ m.role }}>{% endfor %}` +
	`{% if add_generation_prompt %}<assistant>{% endif %}`

// withTools gives a model from ownModel that template, padded so that its tensors stay aligned.
func withTools(t *testing.T, model string) string {
	t.Helper()
	path := pathOf(model)
	file, _ := os.ReadFile(path)
	at := bytes.Index(file, []byte("{% for message"))
	old := int(binary.LittleEndian.Uint64(file[at-8:]))
	template := toolsTemplate + "{#" + strings.Repeat(" ", 32-(len(toolsTemplate)+4-old)%32) + "#}"
	if err := os.WriteFile(path, slices.Concat(file[:at-8], binary.LittleEndian.AppendUint64(nil, uint64(len(template))), []byte(template), file[at+old:]), 0o644); err != nil {
		t.Fatal(err)
	}
	return model
}

// saying returns a fault with which the probe answers the tool's request, and no shorter one, with a text.
func saying(text string) string {
	var ids []string
	for _, b := range []byte(text) {
		ids = append(ids, strconv.Itoa(3+int(b)))
	}
	return "loop model=mine from=280 ids=" + strings.Join(ids, ",") + ",2"
}

func TestAToolCall(t *testing.T) {
	t.Parallel()
	const call = `<call>{"name": "find_bird", "arguments": {"species": "kestrel"}}</call>`
	r := runPlan(t, 1, "reference = \"good\"\nrepetitions = 1\nworkloads = [\"tool-call\"]\n"+faulty(t, "good", saying(call))+
		faulty(t, "bad", saying("find_bird(kestrel)"))+withTools(t, ownModel(t))+lengths(32))
	r.want(results.Corrupt, "found no call of the tool", "bad")
	if c := r.cell("good"); c.Verdict != results.Pass || strings.Contains(strings.Join(c.Notes, ""), "misses") {
		t.Error(r.stdout)
	}
}

// pathOf returns the file of a table from ownModel.
func pathOf(model string) string { return strings.Split(model, `"`)[1] }

func TestAnEngineThatRefusesToolsIsRejectedOnlyIfTheBaselineTookThem(t *testing.T) {
	t.Parallel()
	plan := "repetitions = 1\nslower = \"99%\"\nworkloads = [\"tool-call\", \"repeat\"]\n" + build(t, "old", "b9222") + withArgs(build(t, "new", "b9222"), "--no-jinja", "--chat-template", "chatml") +
		withTools(t, ownModel(t)) + lengths(32)
	wantText(t, runPlan(t, 1, plan, "--baseline", "old").stdout, "(tool-call workload); the baseline ran it")
	wantText(t, runPlan(t, 0, plan+"[[exclude]]\nbuild = \"old\"\n").stdout, "the tool-call workload was not run: HTTP")
}

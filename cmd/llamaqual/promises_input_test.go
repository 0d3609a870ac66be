package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/matrix"
)

func (u upgrade) keepsCommandLine(t *testing.T) {
	old := u.old.commandLine(t)
	// One of each kind, to show that the lister sees them.
	wantKept(t, promises{
		"llamaqual run --quant takes a comma list": true, "llamaqual run -m may be repeated": true,
		"llamaqual cache prune --all takes no value": true, "llamaqual bench -hfr takes a value": true,
	}, old)
	wantKept(t, old, u.now.commandLine(t))
}

func (e edition) commandLine(t *testing.T) promises {
	t.Helper()
	cmd := e.command(t)
	cmd.Env = append(cmd.Env, asGrammarLister+"=1")
	found := promises{}
	for line := range strings.Lines(finish(t, cmd).stdout) {
		found[strings.TrimSpace(line)] = true
	}
	return found
}

// openTables have no Go type to name their keys. keepsTypes covers the rest of a plan.
var openTables = []string{"[matrix]", "[[group]]", "[[exclude]]", "[[waive]]"}

var (
	refusedKey = regexp.MustCompile(`unknown key|does not belong`)
	knownKeys  = regexp.MustCompile(`use one of (.*)`)
)

func (u upgrade) keepsPlanKeys(t *testing.T) {
	start := build(t, "cpu", "b9222") + ownModel(t)
	// No key takes this value, so each plan is refused at once: for its key if that is unknown, and else for the value.
	plan := func(table, key string) string {
		return writeFile(t, "plan.toml", start+table+"\n"+key+" = { a = 1 }\n")
	}
	oldComplaint := func(plan string) string { return u.old.exits(t, 2, "run", "--dry-run", plan).stderr }
	keys := map[string]bool{}
	for _, table := range openTables {
		nonsense := plan(table, "qqqqqqqqqqqq")
		listed := knownKeys.FindStringSubmatch(oldComplaint(nonsense))
		if listed == nil || !refusesAKey(nonsense) {
			t.Fatalf("an unknown key in %s is not refused in the words that this test reads", table)
		}
		for key := range strings.SplitSeq(listed[1], ", ") {
			keys[key] = true
		}
	}
	// A group takes more keys than its message lists, so every key is tried in every table.
	for _, table := range openTables {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if p := plan(table, key); refusesAKey(p) && !refusedKey.MatchString(oldComplaint(p)) {
				t.Errorf("no longer true: %s takes %s", table, key)
			}
		}
	}
}

func refusesAKey(file string) bool {
	plan, err := matrix.Read(file)
	if err == nil {
		_, err = plan.Expand()
	}
	return err != nil && refusedKey.MatchString(err.Error())
}

// everyAxis has values in the spellings that an id must tidy up.
const everyAxis = `
[[model]]
builtin = "probe"
quants = ["f16", "q8_0"]

[matrix]
ngl = 0
prompt = "1k"
gen = 8
depth = [0, 64]
device = "none"
ctx = "4k"
flash_attn = true
cache_type_k = "Q8_0"
cache_type_v = "q8_0"
batch = 256
ubatch = [64, 128]
threads = 1
split_mode = "none"
tensor_split = "3/1"
override_tensor = "ffn_up=CPU"
n_cpu_moe = 1
main_gpu = 0
no_kv_offload = 1
no_op_offload = "on"
no_host = false
mmap = 0
direct_io = "off"
poll = 10
cpu_mask = "0x1"
cpu_strict = 0
numa = "isolate"
prio = 0

[[case]]
name = "greeting"
text = "Hello"
`

var dryRunID = regexp.MustCompile(`\bcpu/probe/\S+`)

func (u upgrade) keepsCellIDs(t *testing.T) {
	plan := writeFile(t, "plan.toml", strings.Replace(build(t, "cpu", "b9222"), `["-t", "1"]`, "[]", 1)+everyAxis)
	ids := func(e edition) promises {
		found := promises{}
		for _, id := range dryRunID.FindAllString(e.exits(t, 0, "run", "--dry-run", plan).stdout, -1) {
			found["the plan has the cell "+id] = true
		}
		return found
	}
	wantKept(t, ids(u.old), ids(u.now))
}

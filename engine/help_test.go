package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// writeHelp lays entries out as llama.cpp does, or as its fork does. Each is a head and the lines of its description.
func writeHelp(fork bool, entries ...[]string) string {
	indent, column := "", 40
	if fork {
		indent, column = "  ", 34
	}
	text, margin := "----- a section -----\n\n", "\n"+strings.Repeat(" ", column)
	for _, entry := range entries {
		head := indent + entry[0]
		if len(head) > column-3 {
			head += margin
		}
		text += fmt.Sprintf("%-*s%s\n", column, head, strings.Join(entry[1:], margin))
	}
	return text
}

func TestAnyHelpGivesBackItsFlagsAndChoices(t *testing.T) {
	dice := rand.New(rand.NewPCG(14, 1))
	for range 300 {
		var entries [][]string
		want := map[string][]string{}
		for i := range 1 + dice.IntN(6) {
			short, long := fmt.Sprint("-s", i), fmt.Sprint("--long", strings.Repeat("-name", dice.IntN(7)), i)
			values := []string{"q8_KV", "mmap+mlock", "on-direct", "f8_e4m3"}[dice.IntN(3):]
			head := short + "," + strings.Repeat(" ", 1+dice.IntN(4)) + long
			switch dice.IntN(4) {
			case 0:
				entries, values = append(entries, []string{head, "a switch, like", "--no-such-flag (default: off)"}), nil
			case 1:
				entries = append(entries, []string{head + " {" + strings.Join(values, ",") + "}", "a set"})
			case 2:
				entries = append(entries, []string{head + " TYPE", "a type", "allowed values: " + values[0] + ",", strings.Join(values[1:], ", "), "(default: x)"})
			default:
				entry := []string{head + " MODE", "one of:"}
				for _, value := range values {
					entry = append(entry, "- "+value+[]string{"", " (default)"}[dice.IntN(2)]+": what it does")
				}
				entries = append(entries, entry)
			}
			want[short], want[long] = values, values
		}
		text := writeHelp(dice.IntN(2) == 0, entries...)
		if dice.IntN(2) == 0 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		flags, got := parseHelp(text), map[string][]string{}
		for flag := range flags {
			got[flag] = flags.choices(flag)
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v, want %v, from:\n%s", got, want, text)
		}
	}
}

// helped returns an engine with the flags that every build has, and more.
func helped(fork bool, more ...[]string) *Engine {
	flags := parseHelp(writeHelp(fork, slices.Concat([][]string{
		{"-c, --ctx-size N"}, {"-b N"}, {"-ub N"}, {"-fa, --flash-attn [on|off|auto]"}, {"-ctv TYPE"}, {"-ctk TYPE"},
	}, more)...))
	return &Engine{flags: flags, dialect: dialectOf(flags)}
}

var ikFlag = []string{"-rtr,  --run-time-repack", "repack"}

func TestEachSettingIsPassedAsTheBuildTakesIt(t *testing.T) {
	older := helped(false, []string{"--mmap, --no-mmap"}, []string{"-dio, --direct-io"}, []string{"--repack, -nr, --no-repack"},
		[]string{"-ctk TYPE", "allowed values: f16, q8_0"}, []string{"--fit [on|off]"})
	newer := helped(false, []string{"-lm, --load-mode MODE", "how:", "- none: read", "- mmap: map", "- dio: direct", "- mlock: lock"},
		[]string{"-ctk TYPE", "allowed values: f16, F8_e4m3"}, []string{"-lzm, --lazy-mode {on,auto,off}"})
	fork := helped(true, ikFlag, []string{"       --fit", "a switch"}, []string{"-sm, --split-mode MODE", "one of:", "  - none: one"})
	for _, test := range []struct {
		e                  *Engine
		setting, want, not string
	}{
		{older, "mmap=off", "--no-mmap", ""}, {older, "load_mode=dio", "--no-mmap -dio", ""}, {older, "load_mode=mmap", "--fit off", "mmap"},
		{older, "load_mode=mlock", "has no -lm flag", ""}, {older, "repack=off", "--no-repack", ""}, {older, "lazy_mode=off", "-m ", "-lzm"},
		{older, "lazy_mode=on", "has no -lzm flag", ""}, {older, "cache_type_k=f8_e4m3", "this build offers f16, q8_0", ""},
		{newer, "mmap=off", "-lm none", ""}, {newer, "mmap=on", "-lm mmap", ""}, {newer, "direct_io=on", "-lm dio", ""}, {newer, "mmap=", "-m ", "-lm"},
		{newer, "load_mode=mlock", "-lm mlock", ""}, {newer, "cache_type_k=f8_e4m3", "-ctk F8_e4m3", ""}, {newer, "lazy_mode=on", "-lzm on", ""},
		{fork, "cache_type_k=q8_kv", "-ctk q8_KV", "--fit"}, {fork, "split_mode=attn", "-sm attn", ""}, {fork, "repack=on", "-rtr", ""},
		{fork, "repack=off", "--log-disable", "-rtr"}, {fork, "device=none", "-ngl 0", "-dev"},
	} {
		key, value, _ := strings.Cut(test.setting, "=")
		args, err := test.e.arguments(Settings{Model: &gguf.Model{Files: []string{"m"}}, Options: map[string]string{key: value}})
		if got := fmt.Sprint(args, err); !strings.Contains(got, test.want) || test.not != "" && strings.Contains(got, test.not) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestOnlyWhatDescribesAModelIsKeptFromABuiltInOne(t *testing.T) {
	e := helped(false, []string{"--rope-scale N"}, []string{"--yarn-ext-factor N"}, []string{"--spec-draft-model, -md FNAME"}, []string{"--spec-type T"},
		[]string{"--control-vector-layer-range START END"}, []string{"-sp, --special"}, []string{"-rcache, --rope-cache"}, []string{"--swa-full"}, []string{"-mtp, --multi"})
	e.Args = strings.Fields("--swa-full --rope-scale 2 -sp -md d.gguf --yarn-ext-factor -1 -rcache --control-vector-layer-range 1 2 --rope-scalng x -mtp --spec-type draft-mtp")
	e.Env = map[string]string{"LLAMA_ARG_ROPE_SCALE": "2", "LLAMA_ARG_SWA_FULL": "1", "MY_LORA": "1"}
	b := e.buildFor(Settings{Builtin: true})
	if got := fmt.Sprint(b.Args, b.Unset); got != "[--swa-full -sp -rcache --rope-scalng x] [LLAMA_ARG_ROPE_SCALE]" {
		t.Error(got)
	}
	if b := e.buildFor(Settings{}); !slices.Equal(b.Args, e.Args) || b.Unset != nil {
		t.Errorf("a user's model gets %+v", b)
	}
	one, other := strings.Fields("--rope-scale 2 --yarn-ext-factor 1"), strings.Fields("--yarn-ext-factor 1 -md d.gguf --swa-full --rope-scale 2")
	if !slices.Equal(e.Reshaping(one, nil), e.Reshaping(other, nil)) || slices.Equal(e.Reshaping(one, nil), e.Reshaping(one[:2], nil)) {
		t.Error("only a flag that changes what the model says may count, in any order")
	}
}

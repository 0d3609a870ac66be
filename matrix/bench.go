package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// BenchOptions are the flags of a llama-bench command line that are no part of its plan.
type BenchOptions struct {
	// Output and OutputErr are md, csv, json, jsonl or sql, or empty for none. Output is md by default.
	Output, OutputErr string
	// Out is the folder to store the run in.
	Out                                 string
	Strict, Verbose, Progress, NoWarmUp bool
	// Delay is the pause before each test.
	Delay time.Duration
	// With Help, the plan is nil.
	ListDevices, Help bool
}

// A benchLine is a command line as far as it has been read.
type benchLine struct {
	plan    *Plan
	options BenchOptions
	// flag is the one being read, as it was written.
	flag string
	// lists holds the values of each axis, and flags what gave them.
	lists map[string][]string
	flags map[string]string
	// pairs are the -pg tests, and loadModes the settings that each -lm stands for.
	pairs, loadModes []Table
	// fixed holds the engine's flags that apply to every test.
	fixed                map[string]string
	models, repos, files []string
	allowSoftware        bool
}

// ParseBench reads a command line of llama-bench, without the program's name.
// Its tests become the plan's groups. [BenchHelp] lists the flags.
func ParseBench(args []string) (*Plan, BenchOptions, error) {
	if slices.Contains(args, "-h") || slices.Contains(args, "--help") {
		return nil, BenchOptions{Help: true}, nil
	}
	l := &benchLine{
		plan:    &Plan{Bench: true, BeyondContext: true, Workloads: "none", ReferenceBudget: "2m", Matrix: Table{}},
		options: BenchOptions{Output: "md"},
		lists:   map[string][]string{}, flags: map[string]string{}, fixed: map[string]string{},
	}
	for len(args) > 0 {
		var err error
		if args, err = l.read(args); err != nil {
			return nil, BenchOptions{}, err
		}
	}
	if err := cmp.Or(l.addTests(), l.addModels()); err != nil {
		return nil, BenchOptions{}, err
	}
	l.finishBuilds()
	return l.plan, l.options, nil
}

// read takes one flag and its value off args.
func (l *benchLine) read(args []string) (rest []string, err error) {
	name, value, joined := strings.Cut(args[0], "=")
	if !strings.HasPrefix(name, "-") {
		return nil, fmt.Errorf("%q follows no flag; give a model with -m, and write lists without spaces, as in -p 512,1024", name)
	}
	if strings.HasPrefix(name, "--") {
		name = strings.ReplaceAll(name, "_", "-")
	}
	f, err := findBenchFlag(name)
	if err != nil {
		return nil, err
	}
	switch rest = args[1:]; {
	case f.value == "" && joined:
		return nil, fmt.Errorf("%s takes no value", name)
	case f.value == "" || joined:
	case len(rest) == 0 || isBenchFlag(rest[0]):
		return nil, fmt.Errorf("%s needs a value after it: %s", name, f.value)
	default:
		value, rest = rest[0], rest[1:]
	}
	l.flag = name
	if err := f.set(l, value); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rest, nil
}

func (l *benchLine) addTests() error {
	p := l.plan
	for _, key := range slices.Sorted(maps.Keys(l.lists)) {
		if key != "prompt" && key != "gen" {
			p.Matrix[key] = l.lists[key]
			p.FromFlag(at("matrix", key), l.flags[key])
		}
	}
	lengths := func(key, standard string) []string {
		if l.lists[key] == nil {
			return []string{standard}
		}
		return slices.DeleteFunc(l.lists[key], func(n string) bool { return n == "0" })
	}
	var tests []Table
	if prompts := lengths("prompt", "512"); len(prompts) > 0 {
		tests = append(tests, Table{"prompt": prompts, "gen": "0"})
	}
	if gens := lengths("gen", "128"); len(gens) > 0 {
		tests = append(tests, Table{"prompt": "0", "gen": gens})
	}
	switch tests = append(tests, l.pairs...); {
	case len(tests) == 0:
		return errors.New("-p 0 and -n 0 leave no test; give one of them a length, or add -pg")
	case l.loadModes != nil && (l.lists["mmap"] != nil || l.lists["direct_io"] != nil):
		return errors.New("-lm replaces -mmp and -dio; keep one or the other")
	case l.loadModes == nil:
		l.loadModes = []Table{{}}
	}
	for _, mode := range l.loadModes {
		for _, test := range tests {
			test = maps.Clone(test)
			maps.Copy(test, mode)
			p.Groups = append(p.Groups, test)
		}
	}
	return nil
}

func (l *benchLine) addModels() error {
	p := l.plan
	var names []string
	for _, model := range l.models {
		name, quant := describeFile(model, "")
		names = append(names, name+"/"+quant)
	}
	for i, model := range l.models {
		p.AddModel(model)
		spec := &p.Models[len(p.Models)-1]
		// Files of one name in several folders are told apart by the folder.
		if others := slices.Delete(slices.Clone(names), i, i+1); spec.Path != "" && slices.Contains(others, names[i]) {
			spec.Name, _ = describeFile(filepath.Base(filepath.Dir(spec.Path))+"-"+filepath.Base(model), "")
		}
	}
	if len(l.files) > 0 && len(l.files) != len(l.repos) {
		return fmt.Errorf("-hff names %d files for %d repositories; give one for each -hf", len(l.files), len(l.repos))
	}
	for i, repo := range l.repos {
		spec := ModelSpec{HF: repo}
		if len(l.files) > 0 {
			spec.HFFile = l.files[i]
		}
		// One model's repositories of several owners often hold files of one name.
		id, _, _ := strings.Cut(repo, ":")
		if slices.ContainsFunc(l.repos, func(other string) bool {
			other, _, _ = strings.Cut(other, ":")
			return other != id && filepath.Base(other) == filepath.Base(id)
		}) {
			spec.Name = unfitForName.ReplaceAllString(id, "-")
		}
		p.FromFlag(at("model", len(p.Models)), "-hf")
		p.Models = append(p.Models, spec)
	}
	for i := range p.Models {
		if p.Models[i].HF != "" {
			p.Models[i].MMProj = noProjector
		}
	}
	return nil
}

// finishBuilds gives each build what applies to every test, which so stays out of the cells' keys.
func (l *benchLine) finishBuilds() {
	if l.lists["flash_attn"] == nil {
		l.fixed["-fa"] = "off"
	}
	l.plan.fillDefaults()
	for i := range l.plan.Builds {
		b := &l.plan.Builds[i]
		b.AllowSoftware = l.allowSoftware
		for _, flag := range slices.Sorted(maps.Keys(l.fixed)) {
			b.Args = append(b.Args, flag, l.fixed[flag])
		}
	}
}

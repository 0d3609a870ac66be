package matrix

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"
)

// A benchFlag is one flag of the bench command.
type benchFlag struct {
	names string
	// value is how the help shows its value. It is empty for a flag that takes none.
	value string
	help  string
	set   func(l *benchLine, value string) error
}

const (
	formats  = "<md|csv|json|jsonl|sql>"
	onOrOff  = "<0|1>"
	inAPlan  = "; to pass it to llama-server, put it in a build's args and use llamaqual run"
	noFitter = "it chooses layers unseen, and a test must know where its layers run; give -ngl, -ot or -ncmoe"
)

var benchSections = []struct {
	title string
	flags []benchFlag
}{
	{"Tests", []benchFlag{
		{"-m --model", "<file>", "GGUF file or glob (default: the built-in probe)", words(func(l *benchLine) *[]string { return &l.models })},
		{"-hf -hfr --hf-repo", "<owner/repo[:quant]>", "Hugging Face repository (quant: Q4_K_M, else its first file)", words(func(l *benchLine) *[]string { return &l.repos })},
		{"-hff --hf-file", "<file>", "file of that repository, in place of a quant", words(func(l *benchLine) *[]string { return &l.files })},
		{"-p --n-prompt", "<n>", "prompt tokens of each pp test (default: 512)", numbers("prompt")},
		{"-n --n-gen", "<n>", "generated tokens of each tg test (default: 128)", numbers("gen")},
		{"-pg", "<pp,tg>", "a test of both", addPair},
		{"-d --n-depth", "<n>", "tokens in the context beforehand (default: 0)", numbers("depth")},
		{"-b --batch-size", "<n>", "batch (default: 2048)", numbers("batch")},
		{"-ub --ubatch-size", "<n>", "micro-batch (default: 512)", numbers("ubatch")},
		{"-ctk --cache-type-k", "<type>", "K cache type (default: f16)", list("cache_type_k")},
		{"-ctv --cache-type-v", "<type>", "V cache type (default: f16)", list("cache_type_v")},
		{"-t --threads", "<n>", "threads", numbers("threads")},
		{"-C --cpu-mask", "<hex>", "processors to run on", list("cpu_mask")},
		{"--cpu-strict", onOrOff, "pin each thread", list("cpu_strict")},
		{"--poll", "<0...100>", "how hard threads poll for work", numbers("poll")},
		{"-ngl --n-gpu-layers", "<n>", "layers to offload; also 50%, all and all-1 (default: all, if there is a GPU)", numbers("ngl")},
		{"-ncmoe --n-cpu-moe", "<n>", "layers whose experts stay on the CPU", numbers("n_cpu_moe")},
		{"-sm --split-mode", "<none|layer|...>", "how to split the model between GPUs", list("split_mode")},
		{"-mg --main-gpu", "<i>", "main GPU", numbers("main_gpu")},
		{"-nkvo --no-kv-offload", onOrOff, "keep the cache on the CPU", list("no_kv_offload")},
		{"-fa --flash-attn", "<0|1|on|off|auto>", "flash attention (default: off)", list("flash_attn")},
		{"-dev --device", "<dev0/dev1/...>", "devices, or none", list("device")},
		{"-mmp --mmap", onOrOff, "map the model file", list("mmap")},
		{"-dio --direct-io", onOrOff, "read it with direct I/O", list("direct_io")},
		{"-lm --load-mode", "<auto|none|mmap|dio|...>", "the newer form of those two", addLoadModes},
		{"-lzm --lazy-mode", "<on|auto|off>", "read large tensors only when they are needed", addLazyModes},
		{"--repack", onOrOff, "repack weights for the CPU", list("repack")},
		{"-embd --embeddings", onOrOff, "time and check embeddings; that leaves only the pp tests", list("embeddings")},
		{"-ts --tensor-split", "<ts0/ts1/...>", "each GPU's share", list("tensor_split")},
		{"-ot --override-tensor", "<pattern=buffer;...>", "where matching tensors go", list("override_tensor")},
		{"-nopo --no-op-offload", onOrOff, "keep work on host tensors on the CPU", list("no_op_offload")},
		{"--no-host", onOrOff, "bypass the host buffer", list("no_host")},
	}},
	{"Options", []benchFlag{
		{"-h --help", "", "show this help", toggle(func(l *benchLine) *bool { return &l.options.Help })},
		{"-r --repetitions", "<n>", "samples of each test (default: 5; with --precision, at most 20)", rule("repetitions", func(p *Plan) *any { return &p.Repetitions }, parseRepetitions)},
		{"-o --output", formats, "format on standard output (default: md)", format(func(l *benchLine) *string { return &l.options.Output })},
		{"-oe --output-err", formats, "format on standard error (default: none)", format(func(l *benchLine) *string { return &l.options.OutputErr })},
		{"--numa", "<distribute|isolate|numactl>", "NUMA mode", fixed("numa")},
		{"--prio", "<-1|0|1|2|3>", "priority", fixed("prio")},
		{"--delay", "<seconds>", "pause between tests", setDelay},
		{"--list-devices", "", "list the devices and exit", toggle(func(l *benchLine) *bool { return &l.options.ListDevices })},
		{"-v --verbose", "", "say more", toggle(func(l *benchLine) *bool { return &l.options.Verbose })},
		{"--progress", "", "show progress", toggle(func(l *benchLine) *bool { return &l.options.Progress })},
		{"--no-warmup", "", "skip the warm-up request", toggle(func(l *benchLine) *bool { return &l.options.NoWarmUp })},
		{"-hft --hf-token", "<token>", "Hugging Face token (default: HF_TOKEN)", func(l *benchLine, token string) error { l.plan.client.Token = token; return nil }},
		{"--offline", "", "download nothing, and use the cache", toggle(func(l *benchLine) *bool { return &l.plan.client.Offline })},
	}},
	{"llamaqual's own", []benchFlag{
		{"--build", "<[name=]path>", "folder, archive, URL, latest, bNNNN, ollama or lmstudio; repeatable (default: from PATH)", func(l *benchLine, build string) error { l.plan.AddBuild(build); return nil }},
		{"--out", "<folder>", "where to store the run", func(l *benchLine, dir string) error { l.options.Out = dir; return nil }},
		{"--baseline", "<build|run>", "whose speed the others are compared with", standard("baseline", func(p *Plan) *string { return &p.Baseline })},
		{"--reference", "<build|run>", "whose output is trusted (default: the baseline, else the CPU)", standard("reference", func(p *Plan) *string { return &p.Reference })},
		{"--reference-budget", "<time>", "the reference's time for each model (default: 2m)", rule("reference_budget", func(p *Plan) *any { return &p.ReferenceBudget }, parseDuration)},
		{"--slower", "<percent>", "the loss of speed that rejects (default: 5%)", rule("slower", func(p *Plan) *any { return &p.Slower }, ParsePercent)},
		{"--precision", "<percent>", "stop repeating once the interval is this narrow", rule("precision", func(p *Plan) *any { return &p.Precision }, ParsePercent)},
		{"--timeout", "<time>", "the longest silence of the engine (default: 5m)", rule("timeout", func(p *Plan) *any { return &p.Timeout }, parseTimeout)},
		{"--strict", "", "reject on suspect too", toggle(func(l *benchLine) *bool { return &l.options.Strict })},
		{"--allow-software", "", "let a software device count as a GPU", toggle(func(l *benchLine) *bool { return &l.allowSoftware })},
	}},
	{"Refused", []benchFlag{
		refused("-fitt --fit-target", "0", noFitter),
		refused("-fitc --fit-ctx", "0", noFitter),
		refused("-rpc --rpc", "", "llamaqual cannot record the drivers of other machines"+inAPlan),
	}},
}

// refused makes a flag that is accepted only with the value that asks for nothing.
func refused(names, harmless, reason string) benchFlag {
	return benchFlag{names, "<value>", reason, func(_ *benchLine, value string) error {
		if value == harmless {
			return nil
		}
		return errors.New("this cannot be honoured: " + reason)
	}}
}

var benchFlagsByName = func() map[string]benchFlag {
	byName := map[string]benchFlag{}
	for _, section := range benchSections {
		for _, f := range section.flags {
			for name := range strings.FieldsSeq(f.names) {
				byName[name] = f
			}
		}
	}
	return byName
}()

func isBenchFlag(name string) bool {
	_, ok := benchFlagsByName[name]
	return ok
}

func findBenchFlag(name string) (benchFlag, error) {
	if f, ok := benchFlagsByName[name]; ok {
		return f, nil
	}
	if nearest, ok := nearestName(name, slices.Sorted(maps.Keys(benchFlagsByName))); ok && len(name) > len("-abc") {
		return benchFlag{}, fmt.Errorf("unknown flag %q; did you mean %q?", name, nearest)
	}
	return benchFlag{}, fmt.Errorf("unknown flag %q; llamaqual bench --help lists the flags", name)
}

// BenchHelp returns the help text of the bench command.
func BenchHelp() string {
	var help strings.Builder
	help.WriteString(`Usage: llamaqual bench [--build [NAME=]PATH]... [flags of llama-bench]

Runs llama-bench's tests, and checks the output of each.

A test flag takes several values, with commas between them or by repeating it.
Numbers may be ranges: first-last, first-last+step or first-last*factor.

Examples:

  llamaqual bench --build ~/llama.cpp/build -m model.gguf
  llamaqual bench --build rocm=builds/rocm --build vulkan=builds/vulkan \
    -m model.gguf -fa 0,1 -d 0,8192 -o csv
`)
	for _, section := range benchSections {
		fmt.Fprintf(&help, "\n%s:\n", section.title)
		for _, f := range section.flags {
			help.WriteString(f.describe())
		}
	}
	return help.String()
}

// The help fits a terminal of helpWidth columns, with each flag's description from helpColumn on.
const helpWidth, helpColumn = 80, 32

func (f benchFlag) describe() string {
	indent := "\n" + strings.Repeat(" ", helpColumn)
	head := fmt.Sprintf("  %-*s", helpColumn-2, strings.ReplaceAll(f.names, " ", ", ")+" "+f.value+" ")
	if len(head) > helpColumn {
		head = strings.TrimRight(head, " ") + indent
	}
	lines := strings.Split(pretty.WrapSoft(f.help, helpWidth-helpColumn), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return head + strings.Join(lines, indent) + "\n"
}

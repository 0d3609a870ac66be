package main

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/matrix"
)

// axisFlags has one flag for each key of [matrix], under the same name.
type axisFlags struct {
	Ngl            []string `placeholder:"N" help:"Layers to offload: a number, 50%, all or all-1."`
	Prompt         []string `placeholder:"N" help:"Prompt lengths (default 512,8192, capped to the model's context)."`
	Gen            []string `placeholder:"N" help:"Tokens to generate (default 128)."`
	Depth          []string `placeholder:"N" help:"Tokens already in the context (default 0)."`
	Users          []string `placeholder:"N" help:"Users served at once (default 1)."`
	Speculation    []string `placeholder:"KIND" help:"off, ngram, mtp, a draft model's GGUF file, or another type that the build offers."`
	Embeddings     []string `placeholder:"on|off" help:"Have a language model give vectors. An embedder or a reranker always does."`
	Ctx            []string `placeholder:"N" help:"Context size (default: sized from the cells)."`
	FlashAttn      []string `placeholder:"on|off" help:"Flash attention (default on)."`
	CacheTypeK     []string `placeholder:"TYPE" help:"Type of the K cache (default f16)."`
	CacheTypeV     []string `placeholder:"TYPE" help:"Type of the V cache (default f16)."`
	Batch          []string `placeholder:"N" help:"Batch size (default 2048)."`
	Ubatch         []string `placeholder:"N" help:"Micro-batch size (default 512)."`
	Threads        []string `placeholder:"N" help:"Threads (default: the physical cores)."`
	Device         []string `placeholder:"NAME" sep:"none" help:"As llama.cpp's -dev. Repeat it for more values."`
	SplitMode      []string `placeholder:"MODE" help:"As -sm: none, layer, or another that the build offers."`
	TensorSplit    []string `placeholder:"A,B" sep:"none" help:"As -ts. Repeat it for more values."`
	OverrideTensor []string `placeholder:"PATTERN=BUFFER" sep:"none" help:"As -ot. Repeat it for more values."`
	NCpuMoe        []string `placeholder:"N" help:"Layers whose experts stay on the CPU."`
	MainGpu        []string `placeholder:"N" help:"As -mg."`
	NoKvOffload    []string `placeholder:"on|off" help:"Keep the cache in system memory."`
	NoOpOffload    []string `placeholder:"on|off" help:"Keep the CPU's layers off the GPU for large batches too."`
	NoHost         []string `placeholder:"on|off" help:"As --no-host."`
	Mmap           []string `placeholder:"on|off" help:"Map the model file."`
	DirectIo       []string `placeholder:"on|off" help:"As --direct-io."`
	LoadMode       []string `placeholder:"MODE" help:"As --load-mode, in place of those two."`
	LazyMode       []string `placeholder:"MODE" help:"As --lazy-mode."`
	Repack         []string `placeholder:"on|off" help:"Repack weights for the CPU."`
	Poll           []string `placeholder:"N" help:"As --poll."`
	CPUMask        []string `placeholder:"HEX" help:"As --cpu-mask."`
	CPUStrict      []string `placeholder:"on|off" help:"As --cpu-strict."`
	Numa           []string `placeholder:"MODE" help:"As --numa."`
	Prio           []string `placeholder:"N" help:"As --prio."`
}

// ruleFlags has one flag for each of a plan's top-level keys.
type ruleFlags struct {
	Reference            string   `placeholder:"BUILD|RUN" help:"Whose output is trusted, or none (default: the baseline, else each build on the CPU)."`
	ReferenceBudget      string   `placeholder:"TIME" help:"The reference's time for each model file (default 15m)."`
	Baseline             string   `placeholder:"BUILD|RUN" help:"Whose speed the others are compared with."`
	Repetitions          string   `short:"r" placeholder:"N" help:"Timed requests in each cell (default 5)."`
	Precision            string   `placeholder:"N%" help:"Stop repeating once the 95% interval is this narrow."`
	Timeout              string   `placeholder:"TIME" help:"The longest silence that is no hang (default 5m)."`
	Slower               string   `placeholder:"N%" help:"The loss of speed that rejects (default 5%)."`
	MaxDrift             string   `placeholder:"NATS" help:"The numeric limit for your own models (default: from each model's noise)."`
	Workloads            []string `placeholder:"NAME" help:"Of chat, later-turn, repeat, long-generation, image, tool-call, concurrent, four-users, restore and swap (default all), or none."`
	BeyondTrainedContext bool     `help:"Allow prompts longer than the model was trained on."`
}

// wordStart finds where CacheTypeK and CPUMask take an underscore.
var wordStart = regexp.MustCompile(`([a-z]|^N|^CPU)([A-Z])`)

func (f axisFlags) apply(p *matrix.Plan) {
	for field, value := range reflect.ValueOf(f).Fields() {
		if value.Len() > 0 {
			p.SetAxis(strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2")), value.Interface().([]string))
		}
	}
}

func (f ruleFlags) apply(p *matrix.Plan) {
	given := func(key string) { p.FromFlag(key, "--"+strings.ReplaceAll(key, "_", "-")) }
	for key, flag := range map[string]struct {
		value  string
		target *any
	}{
		"reference_budget": {f.ReferenceBudget, &p.ReferenceBudget}, "repetitions": {f.Repetitions, &p.Repetitions},
		"precision": {f.Precision, &p.Precision}, "timeout": {f.Timeout, &p.Timeout},
		"slower": {f.Slower, &p.Slower}, "max_drift": {f.MaxDrift, &p.MaxDrift},
	} {
		if flag.value != "" {
			*flag.target = flag.value
			given(key)
		}
	}
	if f.Reference != "" {
		p.Reference = f.Reference
		given("reference")
	}
	if f.Baseline != "" {
		p.Baseline = f.Baseline
		given("baseline")
	}
	if f.Workloads != nil {
		p.Workloads = f.Workloads
		given("workloads")
	}
	p.BeyondContext = p.BeyondContext || f.BeyondTrainedContext
}

package triage

import (
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// switches are ggml's variables, by backend. The common ones have isolated faults in
// public bug reports, and the rare ones are tried only if nothing else cures.
var switches = []struct {
	backends     []string
	common, rare []string
}{
	{[]string{"cuda", "rocm", "musa"},
		[]string{"GGML_CUDA_DISABLE_FUSION=1", "GGML_CUDA_DISABLE_GRAPHS=1", "unset GGML_CUDA_ENABLE_UNIFIED_MEMORY", "unset GGML_CUDA_P2P"},
		[]string{"GGML_CUDA_CUBLAS_COMPUTE_TYPE=f32", "GGML_CUDA_NO_PINNED=1"}},
	{[]string{"vulkan"},
		[]string{"GGML_VK_DISABLE_COOPMAT=1", "GGML_VK_DISABLE_COOPMAT2=1", "GGML_VK_DISABLE_INTEGER_DOT_PRODUCT=1",
			"GGML_VK_DISABLE_MMVQ=1", "GGML_VK_DISABLE_FUSION=1", "GGML_VK_DISABLE_ASYNC=1"},
		[]string{"GGML_VK_DISABLE_F16=1", "GGML_VK_DISABLE_GRAPH_OPTIMIZE=1"}},
	{[]string{"sycl"}, []string{"GGML_SYCL_ENABLE_OPT=0", "GGML_SYCL_DISABLE_OPT=1"}, nil},
	{[]string{"metal"}, []string{"GGML_METAL_FUSION_DISABLE=1", "GGML_METAL_CONCURRENCY_DISABLE=1", "GGML_METAL_TENSOR_DISABLE=1"}, nil},
}

type options = map[string]string

// settings are the engine's own toggles. One that would change nothing is left out, as is one whose fits says no.
var settings = []struct {
	name    string
	options options
	args    []string
	fits    func(Setup) bool
}{
	{name: "-fa off", options: options{"flash_attn": "off"}},
	{name: "-fa on", options: options{"flash_attn": "on"}},
	{name: "-ctk f16 -ctv f16", options: options{"cache_type_k": "f16", "cache_type_v": "f16"}},
	{name: "-ub 512", options: options{"ubatch": "512"}},
	{name: "-ub 128", options: options{"ubatch": "128"}},
	{name: "-sm none", options: options{"split_mode": "none"}, fits: func(s Setup) bool { return len(s.GPUs) > 1 }},
	{name: "-sm layer", options: options{"split_mode": "layer"}, fits: has("split_mode", "row", "tensor")},
	{name: "without -ot", options: options{"override_tensor": "none"}, fits: sets("override_tensor")},
	{name: "without -ncmoe", options: options{"n_cpu_moe": "0"}, fits: sets("n_cpu_moe")},
	{name: "without -nkvo", options: options{"no_kv_offload": "off"}, fits: sets("no_kv_offload")},
	{name: "--no-op-offload", options: options{"no_op_offload": "on"}, fits: func(s Setup) bool { return len(s.GPUs) > 0 && s.NGL < s.Model.Layers }},
	{name: "--no-mmproj-offload", args: []string{"--no-mmproj-offload"}, fits: func(s Setup) bool { return s.Image && len(s.GPUs) > 0 }},
}

func sets(key string) func(Setup) bool { return func(s Setup) bool { return s.Options[key] != "" } }

func has(key string, values ...string) func(Setup) bool {
	return func(s Setup) bool { return slices.Contains(values, s.Options[key]) }
}

// Backend returns a device's backend as plans and releases spell it.
func Backend(device string) string {
	return strings.Replace(strings.ToLower(engine.BackendOf(device)), "mtl", "metal", 1)
}

// uses reports whether the cell ran on one of the backends.
func (s Setup) uses(backends ...string) bool {
	return slices.Contains(backends, "cpu") && s.NGL < s.Model.Layers || slices.ContainsFunc(s.GPUs, func(name string) bool {
		return slices.Contains(backends, Backend(name))
	})
}

// toggles returns the trials that fit the cell: the likely ones, the rare ones, and the switches of backends that seem unused.
func (s Setup) toggles() (likely, rare, foreign []Trial) {
	taken := map[string]bool{}
	add := func(list *[]Trial, trials ...Trial) {
		for _, t := range trials {
			if !taken[t.Change.Name] && s.changedBy(t) {
				*list, taken[t.Change.Name] = append(*list, t), true
			}
		}
	}
	for _, t := range s.Toggles {
		if t.Backend == "" || s.uses(t.Backend) {
			add(&likely, Trial{Change: t})
		}
	}
	for _, row := range switches {
		if s.uses(row.backends...) {
			add(&likely, switchTrials(row.common)...)
			add(&rare, switchTrials(row.rare)...)
		} else {
			add(&foreign, switchTrials(slices.Concat(row.common, row.rare))...)
		}
	}
	for _, row := range settings {
		if row.fits == nil || row.fits(s) {
			add(&likely, Trial{Change: matrix.Toggle{Name: row.name, Options: row.options, Args: row.args}})
		}
	}
	return likely, rare, foreign
}

func (s Setup) allToggles() []Trial {
	likely, rare, foreign := s.toggles()
	return slices.Concat(likely, rare, foreign)
}

func switchTrials(texts []string) []Trial {
	trials := make([]Trial, len(texts))
	for i, text := range texts {
		trials[i].Change.Name = text
		if name, value, assigns := strings.Cut(text, "="); assigns {
			trials[i].Change.Env = map[string]string{name: value}
		} else {
			trials[i].Unset = []string{strings.TrimPrefix(text, "unset ")}
		}
	}
	return trials
}

func (s Setup) changedBy(t Trial) bool {
	differs := func(wanted, have map[string]string) bool {
		for key, value := range wanted {
			if got, set := have[key]; !set || got != value {
				return true
			}
		}
		return false
	}
	isSet := func(name string) bool { _, set := s.Stack.Env[name]; return set }
	return len(t.Change.Args) > 0 || differs(t.Change.Env, s.Stack.Env) || differs(t.Change.Options, s.Options) || slices.ContainsFunc(t.Unset, isSet)
}

package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// loaded reads a log for a model of eight layers, each with 1 MiB of attention and two feed-forward tensors of 4.5 MiB.
func loaded(log string, args []string, options map[string]string) *Server {
	model := &gguf.Model{Layers: 8}
	for i := range 8 {
		for name, bytes := range map[string]int64{"attn_output": 1 << 20, "ffn_up_exps": 9 << 19, "ffn_down_exps": 9 << 19} {
			model.Tensors = append(model.Tensors, gguf.Tensor{Name: fmt.Sprintf("blk.%d.%s.weight", i, name), Bytes: bytes})
		}
	}
	s := &Server{engine: helped(false, []string{"-ncffn, --n-cpu-ffn N", "keep the dense weights of the first N layers in the", "CPU"}),
		settings: Settings{Model: model, NGL: 99, Options: options}}
	s.engine.Args = args
	s.readLoad(log)
	return s
}

const healthyLoad = `load: using device CUDA0 (Kestrel) (0000:01:00.0) - 100 MiB free
load_tensors: loading model tensors, this can take a while... (load_mode = mmap)
load_tensors: offloaded 9/9 layers to GPU
load_tensors:   CPU_Mapped model buffer size =     1.00 MiB
load_tensors:        CUDA0 model buffer size =    80.00 MiB
llama_context: flash_attn    = auto
resolve_fused_ops: Flash Attention enabled
sched_reserve: graph splits = 2
`

func TestALineThatCannotBeReadConvictsNothingAndIsNamed(t *testing.T) {
	for word, want := range map[string]string{
		"no such word": "", "using device": "which devices", "offloaded": "how many layers", "Flash Attention": "whether flash", "graph splits": "where attention",
	} {
		s := loaded(strings.ReplaceAll(healthyLoad, word, "reworded"), nil, nil)
		if got := strings.Join(s.Unread(), ";"); s.Placement == nil || s.Shortfall() != "" || s.Attention() == "cpu" || !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("without %q: shortfall %q, unread %q", word, s.Shortfall(), got)
		}
	}
	if s := loaded(strings.ReplaceAll(healthyLoad, "CUDA0 model buffer", "CUDA0 weights"), nil, nil); s.Placement != nil {
		t.Errorf("weights that no line accounts for are taken to be off the GPU: %s", s.Shortfall())
	}
	if s := loaded(strings.ReplaceAll(healthyLoad, "CUDA0 model buffer", "CPU model buffer"), nil, nil); s.Shortfall() == "" {
		t.Error("weights on the CPU are no shortfall")
	}
}

func TestNewerWaysOfLoading(t *testing.T) {
	split := strings.NewReplacer("load: using device CUDA0 (Kestrel) (0000:01:00.0)",
		"load: - device 0: CUDA0 (Kestrel)\nload: - device 1: CUDA1 (Kestrel)\nload: using device Meta() (Meta()) (unknown id)", "CUDA0 model", "Meta() model")
	halved, moved := strings.NewReplacer("80.00", "41.00"), strings.NewReplacer("80.00", "8.00", " 1.00", "73.00")
	if s := loaded(halved.Replace(split.Replace(healthyLoad)), nil, map[string]string{"tensor_split": "1,1"}); s.Placement == nil || s.Shortfall() != "" || len(s.Placement.Holders()) != 2 {
		t.Errorf("a tensor split: %q, %+v", s.Shortfall(), s.Placement)
	}
	if s := loaded(strings.ReplaceAll(halved.Replace(split.Replace(healthyLoad)), "splits = 2", "splits = 18"), nil, nil); s.Attention() != "cpu" {
		t.Errorf("a tensor split with two more splits for each layer has attention %q", s.Attention())
	}
	if s := loaded(moved.Replace(split.Replace(healthyLoad)), nil, nil); s.Shortfall() == "" {
		t.Error("a tensor split that holds a fifth of the weights is no shortfall")
	}
	if with, without := loaded(moved.Replace(healthyLoad), []string{"-ncffn", "8"}, nil), loaded(moved.Replace(healthyLoad), nil, nil); with.Shortfall() != "" || without.Shortfall() == "" {
		t.Errorf("with -ncffn %q, without %q", with.Shortfall(), without.Shortfall())
	}
	// A draft model's weights must not make up for the model's own.
	if s := loaded(moved.Replace(healthyLoad)+healthyLoad, nil, nil); s.Shortfall() == "" {
		t.Errorf("got %+v", s.Placement)
	}
	if s := loaded(strings.ReplaceAll(healthyLoad, "Attention enabled", "Attention not supported, set to disabled"), nil, nil); s.Placement.FlashAttn != "off" {
		t.Errorf("got %+v", s.Placement)
	}
	for _, refusal := range []string{"error loading model: device CUDA0 does not support split buffers", "model does not support different K (q8_0) and V (f16) cache types",
		"  what():  Invalid cache type: q9", "error: invalid parameter for argument: -sm"} {
		if f, _ := recognize(refusal); f.Kind != Declined || !strings.Contains(f.Cause, "declines these settings") {
			t.Errorf("%s: %+v", refusal, f)
		}
	}
}

func TestGraphSplitsTellWhereAttentionRuns(t *testing.T) {
	for _, test := range []struct{ splits, setting, want string }{
		{"2", "", "gpu"}, {"6", "", "gpu"}, {"18", "", "cpu"}, {"90 (with bs=512), 2 (with bs=1)", "", "gpu"}, {"18", "no_kv_offload=on", ""},
		{"18", "n_cpu_moe=8", "gpu"}, {"34", "n_cpu_moe=8", "cpu"}, {"18", "override_tensor=exps=CPU", ""}, {"34", "split_mode=graph", ""},
	} {
		key, value, _ := strings.Cut(test.setting, "=")
		if got := loaded(strings.ReplaceAll(healthyLoad, "splits = 2", "splits = "+test.splits), nil, map[string]string{key: value}).Attention(); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestWhichDevicesRoundToFourBits(t *testing.T) {
	for d, want := range map[Device]bool{{Name: "CUDA0", Arch: "12.0"}: true, {Name: "CUDA0"}: true, {Name: "CUDA1", Arch: "8.9"}: false, {Name: "Vulkan0"}: false} {
		if d.RoundsToFourBits() != want {
			t.Errorf("%+v", d)
		}
	}
}

package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// The fork cannot be installed for the tests, so its forms are made up after its source. `make test-build` tries a real one.

func TestTheForksLogGivesItsDevicesAndPlacement(t *testing.T) {
	s := &Server{engine: helped(true, ikFlag), settings: Settings{Model: &gguf.Model{Layers: 2}, NGL: 3}}
	s.readLoad(`  Device 0: NVIDIA Kestrel 24, compute capability 12.0, VMM: yes, VRAM: 24000 MiB
ggml_vulkan: 0 = llvmpipe (LLVM 20, 256 bits) (llvmpipe) | uma: 0 | fp16: 1
CUDA0: using device CUDA0 - 23000 MiB free
Vulkan0: using device Vulkan0 - 100 MiB free
load: printing all EOG tokens:
load:   - 2 ('</s>')
load:   - 107 ('<end>')
llm_load_tensors: offloaded 3/3 layers to GPU
llm_load_tensors:        CPU buffer size =     1.00 MiB
llm_load_tensors:      CUDA0 buffer size =     8.00 MiB
llama_init_from_model: flash_attn    = 1
llama_kv_cache_init:      CUDA0 KV buffer size =    64.00 MiB
llama_init_from_model:      CUDA0 compute buffer size =    32.00 MiB
llama_init_from_model: graph splits = 2
`)
	const want = "&{[{CUDA0 NVIDIA Kestrel 24  12.0 0 0} {Vulkan0 llvmpipe (LLVM 20, 256 bits)   0 0}] 3 3 map[CPU:1048576 CUDA0:8388608] on 2}"
	if got := fmt.Sprint(s.Placement); got != want || s.Unread() != nil {
		t.Errorf("got %s, unread %v", got, s.Unread())
	}
	for _, test := range []struct {
		r    Request
		want string
	}{{Request{Stream: true}, "<nil>"}, {Request{}, "1"}, {Request{Odds: true}, fmt.Sprint(ikOdds)}} {
		path, body := s.Body(test.r)
		if bans, _ := json.Marshal(body["logit_bias"]); path != "/v1/completions" || fmt.Sprint(body["n_probs"]) != test.want || string(bans) != "[[2,false],[107,false]]" {
			t.Errorf("%+v: %s %v", test.r, path, body)
		}
	}
}

func TestTheForksStreamsGiveTextTokensAndTenOdds(t *testing.T) {
	odds := func(id int) string {
		return fmt.Sprintf(`"logprobs":{"content":[{"id":%d,"top_logprobs":[%s{"id":0,"logprob":-9}]}]}`, id, strings.Repeat(`{"id":1,"logprob":-1},`, 20))
	}
	for want, pieces := range map[string][2]string{
		"a b":      {`"text":"a"`, `"text":" b"`},
		"hm, then": {`"delta":{"reasoning_content":"hm,"}`, `"delta":{"content":" then"}`},
	} {
		stream := fmt.Sprintf("data: {\"choices\":[{%s,%s}]}\n\ndata: {\"choices\":[{%s,%s}]}\n\n", pieces[0], odds(7), pieces[1], odds(8)) +
			"data: {\"choices\":[{\"logprobs\":null}],\"timings\":{\"predicted_n\":2}}\n\ndata: [DONE]\n\n"
		var r Reply
		if err := r.readStream(strings.NewReader(stream), time.Now(), func() {}); err != nil || r.Text != want ||
			!slices.Equal(r.Tokens, []int{7, 8}) || r.Generated != 2 || len(r.Steps[1].Top) != topOdds {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestTheForkMovesOtherExperts(t *testing.T) {
	// Two dense layers, and then six with experts.
	s := Settings{Model: &gguf.Model{Layers: 8}, NGL: 99, Options: map[string]string{"n_cpu_moe": "6"}}
	for i := 2; i < 8; i++ {
		s.Model.Tensors = append(s.Model.Tensors, gguf.Tensor{Name: fmt.Sprintf("blk.%d.ffn_up_exps.weight", i), Bytes: 1})
	}
	fork := helped(true, ikFlag)
	if ours, theirs := helped(false).layout(s).bytes, fork.layout(s).bytes; ours != 2 || theirs != 0 {
		t.Errorf("with -ncmoe, %d layers of experts are due on llama.cpp's GPU, and %d on the fork's", ours, theirs)
	}
	s.Options = nil
	all := fork.layout(s).bytes
	if fork.Args = []string{"--fit"}; all != 6 || fork.layout(s).bytes != 0 {
		t.Errorf("%d layers of experts are due, and %d with --fit", all, fork.layout(s).bytes)
	}
}

package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// The contract is what llamaqual assumes of llama.cpp. Each test is named for one assumption, so
// that `make test-build` names those that a build breaks. `make test` holds build 9222 to it.

type contract struct {
	*Engine
	probe *gguf.Model
	gpu   bool
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (c contract) settings(model *gguf.Model) Settings {
	s := Settings{Model: model, Ctx: 1024, Options: map[string]string{"threads": "1", "device": "none"}}
	if c.gpu {
		s.NGL, s.Options["device"] = 99, ""
	}
	return s
}

func (c contract) start(t *testing.T, s Settings, log io.Writer) *Server {
	t.Helper()
	server := must(c.Start(t.Context(), s, log))(t)
	t.Cleanup(server.Stop)
	return server
}

func TestContract(t *testing.T) {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	path, env, gpu := enginetest.UnderTest(t)
	c := contract{probe: must(Probe())(t), gpu: gpu}
	b := Build{Server: must(FindServer(path))(t), Env: env}
	if !t.Run("it answers --help and --version, and names its devices", func(t *testing.T) {
		c.Engine = must(Inspect(context.Background(), b, c.probe, 5*time.Minute))(t)
		t.Logf("version %s, devices %+v", c.Version, c.Devices)
		if c.Version == "" || gpu && len(c.Devices) == 0 {
			t.Errorf("version %q, %d devices (%s)", c.Version, len(c.Devices), c.Complaint)
		}
	}) && c.Engine == nil {
		return
	}
	c.checkLoads(t)
	s := c.start(t, c.settings(c.probe), io.Discard)
	c.checkLog(t, s)
	checkText(t, s)
	checkGeneration(t, s)
}

func (c contract) checkLoads(t *testing.T) {
	t.Run("it takes each setting whose flag its help lists", func(t *testing.T) {
		for _, options := range []map[string]string{
			{"flash_attn": "off", "cache_type_k": "q8_0", "ubatch": "64", "mmap": "off", "repack": "off", "no_kv_offload": "on"},
			{"direct_io": "on"}, {"mmap": "on", "poll": "0", "cpu_strict": "off", "prio": "0"},
			{"no_op_offload": "on", "no_host": "on"}, {"split_mode": "layer", "main_gpu": "0", "n_cpu_moe": "1"},
		} {
			// It reads its arguments in order, and leaves at --version.
			if args, err := c.arguments(Settings{Model: c.probe, Ctx: 256, Options: options}); err != nil {
				t.Log(err)
			} else if _, err := c.ask(t.Context(), append(args, "--version")...); err != nil {
				t.Errorf("%v: %v", options, err)
			}
		}
	})
	t.Run("a file that it cannot load is refused in known words", func(t *testing.T) {
		cut, data := *c.probe, must(os.ReadFile(c.probe.Files[0]))(t)
		cut.Files = []string{filepath.Join(t.TempDir(), "cut.gguf")}
		if err := os.WriteFile(cut.Files[0], data[:len(data)/2], 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := c.Start(t.Context(), c.settings(&cut), io.Discard)
		if f, ok := errors.AsType[*Failure](err); !ok || f.Kind != Declined {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a sliding-window model can be timed without checkpoints", func(t *testing.T) {
		settings := c.settings(must(Builtin("probe-swa256"))(t))
		settings.WholeBatches = true
		var log bytes.Buffer
		s := c.start(t, settings, &log)
		must(s.Generate(t.Context(), Request{Tokens: slices.Repeat(recital(t, s), 3), Generate: 1}))(t)
		if s.Stop(); strings.Contains(log.String(), "created context checkpoint") || !s.WholeBatches() && c.Fork == "" {
			t.Errorf("it made a checkpoint, or its log does not show the window:\n%s", tail(log.String()))
		}
	})
	t.Run("its quantizer lists its types and makes one", func(t *testing.T) {
		if _, _, ok := c.tool("quantize"); !ok {
			t.Log("the build has no llama-quantize")
			return
		}
		target := filepath.Join(t.TempDir(), "made.gguf")
		if err := c.Quantize(t.Context(), c.probe.Files[0], target, "Q8_0", ""); err != nil {
			t.Fatal(err)
		}
		if quants, made := must(c.Quants(t.Context()))(t), must(gguf.Open(target))(t); !slices.Contains(quants, "Q4_K_M") || made.Quant != "Q8_0" {
			t.Errorf("it lists %v, and made %s", quants, made.Quant)
		}
	})
}

func (c contract) checkLog(t *testing.T, s *Server) {
	t.Run("its log says where the weights went, and how attention runs", func(t *testing.T) {
		p := s.Placement
		if p == nil || p.hostBytes()+p.gpuBytes() < c.probe.Bytes*9/10 || p.FlashAttn != "on" || p.Splits == 0 || s.Unread() != nil {
			t.Fatalf("read %+v; unread %v", p, s.Unread())
		}
		if c.gpu && (s.Shortfall() != "" || len(p.Holders()) == 0 || s.Attention() != "gpu") {
			t.Errorf("read %+v; shortfall %q, attention %q", p, s.Shortfall(), s.Attention())
		}
	})
	t.Run("its log lists the tokens that end a reply", func(t *testing.T) {
		if c.Fork != "" && len(s.endpoint.ends) == 0 {
			t.Error("none was read, and this fork needs them banned by name")
		}
	})
	t.Run("it answers only to its key", func(t *testing.T) {
		response, err := s.client.Post(s.url+"/tokenize", "application/json", strings.NewReader(`{"content":"a"}`))
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("got %s", response.Status)
		}
	})
	t.Run("it shows its slots, which are the sign of life", func(t *testing.T) { must(s.get(t.Context(), "/slots"))(t) })
}

// The probe goes on from the last place where it has seen the same few letters.
const passage, cue, answer = "QWERTY ZXCVBN MKOLPI ASDFGH JUNHYB TGVRFC EDXWSZ.\n", "QWERTY ZXCVBN M", "KOLPI AS"

func recital(t *testing.T, s *Server) []int {
	return must(s.Tokenize(t.Context(), passage+cue, false, true))(t)
}

func checkText(t *testing.T, s *Server) {
	t.Run("text turns into tokens and back", func(t *testing.T) {
		tokens := must(s.Tokenize(t.Context(), passage, false, false))(t)
		if text := must(s.Detokenize(t.Context(), tokens))(t); strings.TrimSpace(text) != strings.TrimSpace(passage) {
			t.Errorf("got %q", text)
		}
	})
	messages := []Message{{Role: "user", Content: passage + cue}}
	t.Run("it applies the chat template on request", func(t *testing.T) {
		if text := must(s.ApplyTemplate(t.Context(), messages, false))(t); !strings.Contains(text, passage) {
			t.Errorf("got %q", text)
		}
	})
	t.Run("a chat reply names its tokens", func(t *testing.T) {
		if r := must(s.Generate(t.Context(), Request{Messages: messages, Generate: len(answer)}))(t); r.Text != answer || len(r.Tokens) != len(answer) {
			t.Errorf("got %+v", r)
		}
	})
}

func checkGeneration(t *testing.T, s *Server) {
	prompt := recital(t, s)
	ask := func(t *testing.T, r Request) Reply {
		r.Generate = len(answer)
		return must(s.Generate(t.Context(), r))(t)
	}
	t.Run("it writes as many greedy tokens as asked, and names them", func(t *testing.T) {
		if r := ask(t, Request{Tokens: prompt}); r.Text != answer || len(r.Tokens) != len(answer) || r.Generated != len(answer) {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("a stream ends with its timings, and reads the whole prompt anew", func(t *testing.T) {
		r := ask(t, Request{Tokens: prompt, Stream: true})
		if r.Text != answer || r.Read != len(prompt) || r.Generated != len(answer) || min(r.ReadMS, r.GenerateMS, r.FirstTokenMS) <= 0 {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("with the cache it reads only what is new", func(t *testing.T) {
		must(s.Generate(t.Context(), Request{Tokens: prompt[:20], Generate: 1}))(t)
		if r := ask(t, Request{Tokens: prompt, Cache: true}); r.Text != answer || r.Read != len(prompt)-20 {
			t.Errorf("got %+v, of %d tokens", r, len(prompt))
		}
	})
	t.Run("it gives the log-probabilities from before sampling, best first", func(t *testing.T) {
		r := ask(t, Request{Tokens: prompt, Odds: true})
		wrong := func(step Step) bool {
			var sum float64
			for _, o := range step.Top {
				sum += math.Exp(o.LogProb)
			}
			return len(step.Top) != topOdds || step.Top[0].Token != step.Token || step.Top[1].LogProb < -80 || sum > 1.001 || sum < 0.5
		}
		if len(r.Steps) != len(answer) || slices.ContainsFunc(r.Steps, wrong) {
			t.Errorf("got %+v", r.Steps)
		}
	})
}

package recital

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

func TestSkipThinking(t *testing.T) {
	for _, test := range []struct{ tail, template, added string }{
		{"assistant\n", "plain", ""},
		{"assistant\n<think>\n", "<think>", "\n</think>\n\n"},
		{"assistant\n<think>\n\n</think>\n\n", "<think> enable_thinking", ""},
		{"assistant\n", "<think> enable_thinking", "<think>\n\n</think>\n\n"},
		{"<|end|><|start|>assistant", "<|channel|>", "<|channel|>final<|message|>"},
	} {
		if got := skipThinking(test.tail, test.template); got != test.tail+test.added {
			t.Errorf("%+v gave %q", test, got)
		}
	}
}

// chatTemplate writes earlier before a finished answer, and next after the last turn.
func chatTemplate(earlier, next string) string {
	return "{% for m in messages %}[{{ m.role }}]{% if m.role == 'assistant' %}" + earlier + "{% endif %}{{ m.content }}[end]{% endfor %}" +
		"{% if add_generation_prompt %}[assistant]" + next + "{% endif %}"
}

// startWith runs the probe on the real engine with another chat template.
func startWith(t *testing.T, e engine.Engine, template string) *engine.Server {
	t.Helper()
	file := filepath.Join(t.TempDir(), "chat.jinja")
	if err := os.WriteFile(file, []byte(template), 0o600); err != nil {
		t.Fatal(err)
	}
	e.Args = []string{"--chat-template-file", file}
	s, err := e.Start(t.Context(), engine.Settings{Model: probeModel(t), Ctx: 512, Options: map[string]string{"threads": "1"}}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Stop() })
	return s
}

func probeModel(t *testing.T) *gguf.Model {
	t.Helper()
	model, err := engine.Probe()
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func inspect(t *testing.T) engine.Engine {
	t.Helper()
	server := filepath.Join(enginetest.Build(t, "b9222"), "bin", "llama-server")
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	e, err := engine.Inspect(t.Context(), engine.Build{Server: server, Env: enginetest.NoVulkan()}, probeModel(t), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return *e
}

// replyStart returns what follows the assistant's mark in a book's prompts.
func replyStart(t *testing.T, s *engine.Server, template string, edition Edition) (string, *Book) {
	t.Helper()
	book, err := NewBook(t.Context(), s, &gguf.Model{Template: template}, template, edition)
	if err != nil {
		t.Fatal(err)
	}
	tail, err := s.Detokenize(t.Context(), book.tail)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimPrefix(tail, "[end][assistant]"), book
}

func TestRepliesStartAtTheAnswer(t *testing.T) {
	e := inspect(t)
	for name, test := range map[string]struct{ earlier, next, released, now string }{
		"always thinks":      {"<think></think>", "", "", "<think></think>"},
		"chooses a channel":  {"(to:user)", "", "", "(to:user)"},
		"is set thinking":    {"(say)", "(ponder)", "(ponder)", "(say)"},
		"obeys the switch":   {"", "{% if not enable_thinking %}(ponder)(done){% endif %}", "(ponder)(done)", "(ponder)(done)"},
		"was skipped before": {"", "<think>", "<think>\n</think>\n\n", "<think>\n</think>\n\n"},
		"adds only a blank":  {"{{ ' ' }}", "", "", ""},
		"takes one turn":     {"{% if 'Go on' in messages[-1].content %}{{ raise_exception('no') }}{% endif %}", "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			template := chatTemplate(test.earlier, test.next)
			s, changed := startWith(t, e, template), test.now != test.released
			if got, book := replyStart(t, s, template, Stories); got != test.released || book.Edition() != Stories || book.LeavesThinking() != changed {
				t.Errorf("held to a stored run, it has %q in edition %d", got, book.Edition())
			}
			if got, book := replyStart(t, s, template, Answers); got != test.now || (book.Edition() == Answers) != changed || book.LeavesThinking() {
				t.Errorf("it has %q in edition %d", got, book.Edition())
			}
		})
	}
}

package judge

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

func TestAChatReplyThatIsAllThinking(t *testing.T) {
	const musing = "The user wants a passage copied. Let me look for it"
	for name, test := range map[string]struct {
		reply   engine.Reply
		opinion *check.Opinion
		want    results.Verdict
	}{
		"with no reference":      {engine.Reply{Text: musing, Thought: true, Generated: 64}, nil, ""},
		"left in the content":    {engine.Reply{Text: "<think>" + musing, Generated: 64}, nil, ""},
		"as the reference would": {engine.Reply{Text: musing, Thought: true, Generated: 64}, opinion("", nil), ""},
		"as it would not":        {engine.Reply{Text: musing, Thought: true, Generated: 64}, opinion("", unlikely), results.Corrupt},
		"garbage":                {engine.Reply{Text: strings.Repeat("G", 200), Thought: true, Generated: 64}, nil, results.Error},
		"finished, and wrong":    {engine.Reply{Text: musing, Thought: true, Generated: 30}, nil, results.Error},
		"no thinking":            {engine.Reply{Text: musing, Generated: 64}, nil, results.Error},
	} {
		x := &check.Exchange{Name: "chat", Answer: answer, Known: 32, Workload: true, Reply: &test.reply, Opinion: test.opinion,
			Request: engine.Request{Messages: []engine.Message{{Role: "user", Content: "Copy it."}}, Generate: 64}}
		x.Symptoms = check.Symptoms(x, test.reply, &gguf.Model{})
		var got results.Verdict
		if f := rule(x).finding; f != nil {
			got = f.Verdict
		}
		if got != test.want || got == "" && unweighedThinking(x) != (test.opinion == nil) {
			t.Errorf("%s: got %q, want %q; noted: %v", name, got, test.want, unweighedThinking(x))
		}
	}
}

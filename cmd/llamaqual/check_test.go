package main

import (
	"encoding/json"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

func record(id, prompt, text string) string {
	line, _ := json.Marshal(map[string]string{"id": id, "prompt": prompt, "text": text})
	return string(line) + "\n"
}

// The probe expects what its prompt holds and nothing else, which makes it a judge whose scores are known.
func TestCheckWithAModel(t *testing.T) {
	t.Parallel()
	const passage = "Quickly,five-boxing/wizards+jumped_over.Twelve;lazy:dogs"
	prompt := passage + "\n" + passage[:8]
	outputs := writeFile(t, "outputs.jsonl", record("copy", prompt, passage[8:])+record("stray", prompt, passage[8:20]+"ZXQJKVWYHGFMBNPLRDSTC"))
	engine := enginetest.Build(t, "b9222")
	wantText(t, llamaqual(t, 0, "check", outputs).stdout, "copy: pass", "stray: pass")
	wantText(t, llamaqual(t, 1, "check", outputs, "-m", "probe", "--build", engine).stdout,
		"copy: pass (48 tokens, with a mean surprise of 0.", "stray: corrupt", "unlikely-text, from character 13")
	wantText(t, llamaqual(t, 2, "check", outputs, "--build", engine).stderr, "add -m MODEL")

	broken := program(t, "check", outputs, "-m", "probe", "--build", engine)
	for name, value := range enginetest.Fault(t, "spam token=30") {
		broken.Env = append(broken.Env, name+"="+value)
	}
	if o := finish(t, broken); o.code != 2 || o.stdout != "" {
		t.Error("a broken build was trusted:", o)
	} else {
		wantText(t, o.stderr, "fails the probe")
	}
}

package writeup

import (
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

func bundled(t *testing.T, server string, posted bool) map[string][]byte {
	t.Helper()
	finding := results.Finding{Verdict: results.Corrupt, Request: "recital", Length: 65, Detail: "the reply departs (recital request, 65-token prompt)"}
	b := &Bundle{Name: "fault-1", Fault: &results.Fault{
		Finding: finding, ShortestFailing: new(65), Shape: "threshold",
		Culprit: &results.Culprit{Op: "MUL_MAT", Least: []string{"blk.0.attn_k.weight"}, Batches: []int{65}, PassingBatches: []int{63, 64}},
		Experiments: []results.Experiment{
			{Kind: "control", Name: "the CPU", Verdict: results.Pass}, {Kind: "toggle", Name: "-fa off", Verdict: results.Drift},
			{Kind: "length", Name: "63", Verdict: results.Pass}, {Kind: "length", Name: "65", Verdict: results.Corrupt},
		},
	}}
	files, err := b.files(&triage.Exhibit{
		Setup: triage.Setup{Build: "b9222", Stack: results.Stack{Version: "1 (3c585b3)"}},
		Outcome: triage.Outcome{Finding: finding, Recipe: triage.Recipe{
			Server: server, Model: server + ".gguf", Args: []string{"--lora", server}, Env: map[string]string{"LD_LIBRARY_PATH": "/lib:" + server},
			Log: server + " -m", Got: "fPKPQNV", Answer: " PKPQNV", Steps: [][]engine.Request{{{Tokens: []int{1}}}},
		}},
	}, posted)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestAnIssueIsInAMaintainersWords(t *testing.T) {
	text := string(bundled(t, "/opt/llama-server", true)["issue.md"])
	rest := text
	for _, part := range []string{
		"title field", "in b9222", `got:      "fPKPQNV"`, "The output is wrong for a request (65 tokens of prompt). The prompt holds a passage",
		"65 (no larger batch was tried)", "no prompt over 65 was tried", "b9222, version 1 (3c585b3)", "| Setting | wrong logits |",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
	for _, term := range []string{"recital", "drift", "control", "toggle", "Shown by", "corrupt"} {
		if strings.Contains(text, term) {
			t.Errorf("%q is in:\n%s", term, text)
		}
	}
}

func TestOnlyHomeFoldersAreScrubbed(t *testing.T) {
	t.Setenv("HOME", "/data/robin")
	for text, want := range map[string]string{
		"/tmp/reader/home/builds/b9222 builds/home/x /data/robinson/a": "/tmp/reader/home/builds/b9222 builds/home/x /data/robinson/a",
		"/data/robin/home/builds /backup/data/robin/a":                 "~/home/builds /backup/data/[user]/a",
		"A=/home/kim:/var/home/kim/a,/data/robin (/Users/kim)":         "A=~:~/a,~ (~)",
		"-L/home/kim/a file:///home/kim/b /mnt/c/Users/kim/c":          "-L~/a file://~/b ~/c",
	} {
		if got := newScrubber("")(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPostedFilesNameNobodysHome(t *testing.T) {
	t.Setenv("HOME", "/data/robin")
	for server, kept := range map[string]string{"/data/robin/home/b/server": `"$HOME"/home/b/server`, "/home/kim/server": "/home/kim/server"} {
		for name, text := range bundled(t, server, true) {
			if strings.Contains(string(text), "robin") || strings.Contains(string(text), "kim") {
				t.Errorf("%s names a user:\n%s", name, text)
			}
		}
		if script := string(bundled(t, server, false)[shellScript]); !strings.Contains(script, "first "+kept) {
			t.Errorf("the script that stays on this machine does not look for %s:\n%s", kept, script)
		}
	}
}

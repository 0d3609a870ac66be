package writeup

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/report"
)

// An issue's readers know llama.cpp and not llamaqual, so these tables put its terms in their words.
var (
	requestKinds = map[string]string{
		matrix.Chat: "a chat request", matrix.ToolCall: "a chat request that should call a tool", matrix.Image: "a request with an image",
		matrix.LaterTurn: "a request that extends a cached prompt", matrix.Repeat: "a request that repeats a cached prompt",
		matrix.Concurrent: "one of several requests at once", matrix.FourUsers: "one of four requests at once",
		matrix.LongGen: "a request for a long reply", matrix.Restored: "a request to a slot that was saved and restored",
		matrix.Swapped: "a request that returns to an earlier prompt", "sweep": "the last of a series of requests in batches of different sizes",
	}
	outcomes = map[results.Verdict]string{
		results.Crash: "The server crashes on", results.Hang: "The server hangs on", results.Corrupt: "The output is wrong for",
		results.Suspect: "The output is wrong, also on the backend that it was compared with, for",
		results.Drift:   "The log-probabilities differ from another backend's, by more than rounding explains, for",
	}
	varied = map[string]string{
		"control": "Where it runs", "toggle": "Setting", "length": "Prompt length in tokens", "kernel": "Operations left on the GPU",
		"ngl": "Layers on the GPU (-ngl)", "bisect": "Build", "confirm": "On the model that first showed it",
	}
)

// story says what the request was, and what came of it.
func story(e *triage.Exhibit) string {
	f, r := e.Finding, e.Recipe
	outcome := outcomes[f.Verdict]
	if f.Verdict == results.Slower {
		return "This build is slower than the one that it was compared with, on the same machine."
	} else if f.Request == "" || outcome == "" {
		return "The server fails when it is run as below."
	}
	text := outcome + " " + cmp.Or(requestKinds[f.Request], "a request")
	if f.Length > 0 {
		text += fmt.Sprintf(" (%d tokens of prompt)", f.Length)
	}
	if text += "."; r.Answer != "" && f.Verdict != results.Drift && continuesPassage(f.Request) {
		text += " The prompt holds a passage and then starts it again, so the right reply is the rest of that passage."
	}
	return text
}

func continuesPassage(request string) bool {
	return request == "recital" || request == "ragged" || strings.HasPrefix(request, "timed")
}

var requestSuffix = regexp.MustCompile(` \(\S+ request, \d+-token prompt\)`)

// symptom leaves out llamaqual's name for the request, which the story describes.
func symptom(f results.Finding) string { return requestSuffix.ReplaceAllString(f.Detail, "") }

func tried(f *results.Fault) []report.Tried {
	rows := report.WhatWasTried(f)
	for i, row := range rows {
		rows[i].Kind, rows[i].Result = cmp.Or(varied[row.Kind], row.Kind), cmp.Or(symptoms[results.Verdict(row.Result)], row.Result)
	}
	return rows
}

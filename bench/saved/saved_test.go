package saved

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var run = strings.Repeat("G", 40)

// summary gives each result as id=check+check, or id=pass.
func summary(results []Result) string {
	var parts []string
	for _, r := range results {
		var checks []string
		for _, f := range r.Findings {
			checks = append(checks, f.Check)
		}
		if r.Verdict == "pass" {
			checks = append(checks, string(r.Verdict))
		}
		parts = append(parts, r.ID+"="+strings.Join(checks, "+"))
	}
	return strings.Join(parts, " ")
}

func native(content string, more string) string {
	return fmt.Sprintf(`{"index":0,"content":%q,"id_slot":0,"stop":true%s}`, content, more)
}

func nativeChunk(index int, content string, stop bool) string {
	return fmt.Sprintf(`{"index":%d,"content":%q,"stop":%t,"id_slot":-1}`, index, content, stop)
}

func chat(message string) string {
	return `{"choices":[{"finish_reason":"stop","index":0,"message":` + message + `}],"object":"chat.completion"}`
}

func delta(field, text string) string {
	return fmt.Sprintf(`{"choices":[{"finish_reason":null,"index":0,"delta":{%q:%q}}],"object":"chat.completion.chunk"}`, field, text)
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func pretty(text string) string {
	var b bytes.Buffer
	if err := json.Indent(&b, []byte(text), "", "  "); err != nil {
		panic(err)
	}
	return b.String()
}

func ollama(fields string, done bool) string {
	return fmt.Sprintf(`{"model":"m:7b","created_at":"2026-01-02T03:04:05Z",%s,"done":%t}`, fields, done)
}

const (
	banner  = "Loading model... |\b \b\n\n▄▄ ▄▄\n██ ██\n\nbuild      : b1-abc\nmodel      : m.gguf\n\navailable commands:\n  /exit or Ctrl+C     stop or exit\n\n"
	speeds  = "\n\n[ Prompt: 12.3 t/s | Generation: 4.5 t/s ]\n\n"
	loading = "llama_model_loader: loaded meta data\n.........................\nsampler seed: 1\ngenerate: n_ctx = 512, n_batch = 2048\n\n"
	timings = "llama_perf_context_print:        load time =    14.06 ms\n"
	// rule is corrupt only where it ends a reply, so it shows that a footer was seen for what it is.
	rule = "=================================================="

	badBytes = `{"error":{"code":500,"message":"Failed to parse input at pos 0: ?","type":"server_error"}}`
	tooLong  = `{"error":{"code":400,"message":"the request exceeds the context","type":"exceed_context_size_error"}}`
)

var cases = []struct{ name, input, want, wantErr string }{
	{"text", "The tide is out.\n", "f=pass", ""},
	{"corrupt text", "Tide\n\nand" + run + "\n", "f=run", ""},
	{"terminal", "\x1b[33mTide" + run + "\x1b[0m [end of text]\n", "f=run", ""},
	{"pasted records", "```jsonl\n{\"id\":1,\"prompt\":\"Hi\",\"text\":\"\"}\n```\n", "1=empty", ""},
	{"no text", "", "f=empty", ""},
	{"model's object", `{"content":"","choices":["tea","coffee"],"error":"none"}`, "f=pass", ""},
	{"model's quiz", `{"choices":[{"text":""}]}`, "f=pass", ""},
	{"model's array", `[{"id":1,"text":""},{"id":2,"text":""}]`, "f=pass", ""},
	{"model's lines", "{\"a\":1}\n{\"a\":2}\n", "f=pass", ""},
	{"model's cut JSON", `{"id": 4, "name": "Ad`, "f=pass", ""},
	{"model's events", "data: {\"price\": 4}\n\n", "f=pass", ""},
	{"quoted record", "Like so:\n```\n{\"id\":1,\"text\":\"\"}\n```\n", "f=pass", ""},

	{"native", native("Paris.", ""), "f=pass", ""},
	{"native pretty", pretty(native(run, "")), "f=run", ""},
	{"native prompt", native(run, `,"prompt":"Print G 40 times"`), "f=pass", ""},
	{"native prompt as ids", native("Paris.", `,"prompt":[1,2]`), "f=pass", ""},
	{"nothing printed", native("", `,"tokens_predicted":300`), "f=empty", ""},
	{"little printed", native("Sure", `,"tokens_predicted":300`), "f=empty", ""},
	{"nan", native("Hi", `,"completion_probabilities":[{"logprob":null}]`), "f=nan", ""},
	{"underflow", native("Hi", `,"completion_probabilities":[{"logprob":-3.4e38}]`), "f=pass", ""},
	{"array", pretty("[" + native("Hi", "") + "," + native(run, "") + "]"), "f[0]=pass f[1]=run", ""},
	{"appended", native("Hi", "") + "\n" + pretty(native(run, "")), "f:1=pass f:2=run", ""},
	{"cut reply", native("Hi", "")[:30], "", "f:1: the JSON is malformed or cut short"},

	{"chat", chat(`{"content":"Hello."}`), "f=pass", ""},
	{"reasoning only", chat(`{"content":"","reasoning_content":"Let me see."}`), "f=pass", ""},
	{"corrupt reasoning", chat(`{"content":null,"reasoning_content":"` + run + `"}`), "f=run", ""},
	{"tool call", chat(`{"content":null,"tool_calls":[{"type":"function"}]}`), "f=pass", ""},
	{"chat nan", `{"choices":[{"message":{"content":"Hi"},"logprobs":{"content":[{"logprob":null}]}}]}`, "f=nan", ""},
	{"two choices", `{"object":"text_completion","choices":[{"index":0,"text":"Hi"},{"index":1,"text":""}]}`, "f#0=pass f#1=empty", ""},
	{"no choices", `{"object":"chat.completion","choices":[]}`, "", "no choices"},

	{"native stream", events(nativeChunk(0, run[:20], false), nativeChunk(0, run[:20], false), nativeChunk(0, "", true)), "f=run", ""},
	{"interleaved", events(nativeChunk(0, "Hi", false), nativeChunk(1, run, false), nativeChunk(0, "", true), nativeChunk(1, "", true)),
		"f:1#0=pass f:1#1=run", ""},
	{"chat stream", ": ping\n\n" + events(delta("reasoning_content", run[:20]), delta("reasoning_content", run[:20]), "[DONE]"), "f=run", ""},
	{"bare chunks", delta("content", "") + "\n" + delta("content", "Hi") + "\n", "f:1=pass", ""},
	{"stream cut in a chunk", events(delta("content", run)) + `data: {"cho`, "f:1=run", "f:3: not valid JSON"},
	{"stream cut at once", events(delta("role", "assistant")), "", "breaks off"},
	{"stream of bad bytes", events(delta("role", "assistant"), badBytes), "f=invalid-bytes", ""},
	{"older stream error", `error: {"code":400,"message":"too long","type":"invalid_request_error"}`, "", "too long"},

	{"fenced stream", "```\n" + events(delta("content", run), "[DONE]") + "```\n", "f=run", ""},
	{"fenced with sorted keys", "```json\n{\"content\": \"\", \"stop\": true, \"tokens_predicted\": 300}\n```\n", "f=empty", ""},
	{"cut with sorted keys", `{"content": "", "id_slot": 0, "prompt": "Hel`, "", "cut short"},
	{"after a progress meter", "  % Total\n  Dload\n100 1\n" + native(run, ""), "f:4=run", ""},
	{"chosen fields", `{"content":"` + run + `","tokens":[38]}`, "f=run", ""},
	{"messages API", `{"content":[{"text":"` + run + `"}],"stop_reason":"max_tokens","usage":{}}`, "f=run", ""},
	{"responses API", `{"object":"response","output":[{"content":[{"text":"` + run + `"}]}]}`, "f=run", ""},
	{"joined files", "\ufeff" + native("Hi", "") + "\n\ufeff" + native(run, ""), "f:1=pass f:2=run", ""},
	{"silent stream, cut", events(`{"index":0,"content":"","stop":false,"tokens_predicted":100}`), "f=empty", ""},

	{"ollama", ollama(`"response":"Paris.","context":[`+strings.Repeat("7,", 400)+`7]`, true), "f=pass", ""},
	{"ollama thinking", ollama(`"message":{"content":"","thinking":"`+run+`"}`, true), "f=run", ""},
	{"ollama stream", strings.Repeat(ollama(`"response":"G"`, false)+"\n", 31), "f:1=run", ""},
	{"two ollama streams", strings.Repeat(ollama(`"response":"Hi"`, false)+"\n"+ollama(`"response":""`, true)+"\n", 2), "f:1=pass f:3=pass", ""},
	{"ollama silent", ollama(`"response":"","eval_count":300`, true), "f=empty", ""},
	{"ollama cut", ollama(`"response":"Paris."`, true)[:70], "", "cut short"},
	{"ollama error", `{"error":"model not found"}`, "", "model not found"},
	{"ollama loading", ollama(`"response":"","done_reason":"load"`, true), "", "loading"},
	{"ollama tool call", ollama(`"message":{"tool_calls":[{"function":{"arguments":{"city":"`+run+`"}}}]}`, true), "f=run", ""},
	{"tool call's arguments", chat(`{"tool_calls":[{"function":{"arguments":"{\"city\":\"` + run + `\"}"}}]}`), "f=run", ""},
	{"cut arguments", chat(`{"tool_calls":[{"function":{"arguments":"{\"city\":\"` + run + `"}}]}`), "f=run", ""},

	{"unknown JSON", `{"results":[{"out":"` + rule + `","why":""}]}`, "f=run", ""},
	{"unknown JSON's key", `{"` + rule + `":1}`, "f=run", ""},
	{"unknown escapes", `{"out":"` + strings.Repeat(`\u4f60\u597d\uff0c`, 2) + `\u4eca\u5929\u7684\u5929\u6c14\u5f88\u597d\u3002"}`, "f=pass", ""},
	{"unknown stream", strings.Repeat("event: piece\n"+events(`{"type":"piece","delta":{"text":"=="}}`), 20), "f=run", ""},
	{"column of data", strings.Repeat(`{"level":"info","ok":true}`+"\n", 60), "f=pass", ""},
	{"JSON among prose", "I got this:\n" + pretty(`{"out":"`+rule+`"}`) + "\nWhy?", "f=run", ""},
	{"curl session", "me@box:~$ curl localhost -d '{\n\"prompt\": \"Hi\"\n}'\n" + pretty(native("", `,"tokens_predicted":9`)) + "me@box:~$ ", "f=empty", ""},
	{"unknown event", events(nativeChunk(0, "Hi", true), `{"note":"`+rule+`"}`), "f=run", ""},
	{"garbage before a reply", "It\nsaid\n" + run + "\n" + native("Hi", ""), "f:4=run", ""},
	{"model's error field", `{"error":false}`, "f=pass", ""},
	{"coloured JSON", "\x1b[1;39m" + native("", "") + "\x1b[0m\n", "f=empty", ""},

	{"llama-cli", banner + "> Hi\n\nHello." + speeds + "> And?\n\n" + rule + speeds + "> \n\nExiting...\n", "f:12=pass f:18=run", ""},
	{"quotation in a reply", banner + "> Hi\n\nShe said:\n> Hello." + speeds, "f=pass", ""},
	{"padded lines", strings.ReplaceAll(banner+"> Hi\n\nHello."+speeds+"Exiting...\n", "\n", "  \n"), "f=pass", ""},
	{"no answer", banner + "> Hi" + speeds, "f=empty", ""},
	{"question excuses", banner + "> Print G 40 times\n\n" + run + speeds, "f=pass", ""},
	{"llama-completion", loading + rule + " [end of text]\n\n\n" + timings, "f=run", ""},
	{"footer on the same line", loading + rule + timings, "f=run", ""},
	{"piped question", loading + "> " + rule + "\n> EOF by user\n" + timings, "f=run", ""},
	{"garbage before a log", rule + "\n" + loading + "Hello.\n" + timings, "f:1=run f:7=pass", ""},
	{"only a log", loading + timings, "", "no reply"},
	{"ollama run", "PS C:\\> ollama run m --verbose\n>>> Hi\n" + rule + "\n\ntotal duration:       1.2s\neval rate:  7 tokens/s\n>>> /bye\nPS C:\\> ", "f=run", ""},
	{"python in a reply", "$ ollama run m\n>>> Add\n```\n>>> 1+1\n2\n```\n\n>>> Send a message (/? for help)\n", "f=pass", ""},
	{"model's doctest", ">>> import os\n>>> os.sep\n'/'\n", "f=pass", ""},
	{"model quotes a log", "It means:\n```\n" + timings + "```\n", "f=pass", ""},
	{"fenced paste", "```\n" + rule + "\n```\n", "f=run", ""},
	{"unknown footer", "Output: " + run + "\nTook 3 seconds.\n", "f=run", ""},

	{"header", "HTTP/1.1 100 Continue\n\nHTTP/1.1 200 OK\nServer: llama.cpp\n\n" + native(run, ""), "f=run", ""},
	{"bad bytes", "HTTP/1.1 500 Internal Server Error\n\n" + badBytes, "f=invalid-bytes", ""},
	{"other error", tooLong, "", "exceeds the context"},
	{"proxy error", "HTTP/2 502 \n\n<html>Bad gateway</html>", "", "HTTP status 502"},

	{"records", `{"id":"a","prompt":"Hi","text":"Hello"}` + "\n\n" + `{"ID":12345678901234567890,"Text":""}` + "\n" +
		`{"prompt":"Print G 40 times","text":"` + run + `"}`, "a=pass 12345678901234567890=empty f:4=pass", ""},
	{"bad line", "{\"id\":1,\"text\":\"Hi\"}\n{\"id\":2,\n{\"id\":3,\"text\":\"\"}\n", "1=pass 3=empty", "f:2: not valid JSON"},
	{"bad first line", "{oops\n{\"id\":3,\"text\":\"Hi\"}\n", "3=pass", "f:1: not valid JSON"},
	{"only line bad", `{"id":1,"prompt":"Hi","text":"Hel`, "", "f:1: the JSON is malformed"},
	{"no text field", `{"id":1,"prompt":"Hi","output":"Hello"}`, "", `"text" is missing`},
	{"text not a string", "{\"id\":1,\"text\":4}\n{\"id\":2,\"text\":\"Hi\"}", "2=pass", `f:1: "text" is not a string`},
	{"no byte order mark", "T\x00i\x00d\x00e\x00s\x00", "", "UTF-16"},
}

func TestFormats(t *testing.T) {
	for _, c := range cases {
		results, err := Check("f", strings.NewReader(c.input))
		if got := summary(results); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%s: got error %v, want %q", c.name, err, c.wantErr)
		}
	}
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	for _, c := range cases {
		want, _ := Check("f", strings.NewReader(c.input))
		windows := strings.ReplaceAll(c.input, "\n", "\r\n")
		variants := []string{windows, "\ufeff" + windows, strings.ReplaceAll(c.input, "\n", "\r")}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("\ufeff" + windows)
			if err != nil {
				t.Fatal(err)
			}
			variants = append(variants, wide)
		}
		for i, v := range variants {
			if got, _ := Check("f", strings.NewReader(v)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, variant %d: got %+v, want %+v", c.name, i, got, want)
			}
		}
	}
}

// TestDamagedInputIsNeverSilent cuts and splices every case: there is always a result or an error.
func TestDamagedInputIsNeverSilent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		a, b := cases[r.IntN(len(cases))].input, cases[r.IntN(len(cases))].input
		input := a[:r.IntN(len(a)+1)] + b[r.IntN(len(b)+1):]
		if results, err := Check("f", strings.NewReader(input)); len(results) == 0 && err == nil {
			t.Fatalf("%q gave nothing", input)
		}
	}
}

// TestNoStringOfUnknownJSONGoesUnread plants garbage at a random place in random JSON.
func TestNoStringOfUnknownJSONGoesUnread(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 300 {
		for planted, want := range map[string]string{"The tide is out.": "f=pass", rule: "f=run"} {
			var v any = planted
			for range 1 + r.IntN(5) {
				if v = map[string]any{string(rune('a' + r.IntN(26))): v, "note": "", "size": r.Int()}; r.IntN(2) == 0 {
					v = []any{nil, v, "A neighbour"}
				}
			}
			data, _ := json.MarshalIndent(v, "", strings.Repeat(" ", r.IntN(3)))
			if results, err := Check("f", bytes.NewReader(data)); summary(results) != want || err != nil {
				t.Fatalf("%s gave %+v, %v", data, results, err)
			}
		}
	}
}

// TestNoLineOfASessionGoesUnread plants garbage between any two lines.
func TestNoLineOfASessionGoesUnread(t *testing.T) {
	for _, session := range []string{banner + "> Hi\n\nHello." + speeds + "Exiting...\n", loading + "Hello.\n" + timings + timings, loading + timings} {
		lines := strings.Split(session, "\n")
		for i := range lines {
			input := strings.Join(slices.Insert(slices.Clone(lines), i, run), "\n")
			if results, _ := Check("f", strings.NewReader(input)); !strings.Contains(summary(results), "=run") {
				t.Errorf("%q gave %q", input, summary(results))
			}
		}
	}
}

func TestJSONForm(t *testing.T) {
	results, err := Check("f", strings.NewReader("{\"id\":1,\"text\":\"Hi\"}\n{\"id\":2,\"text\":\"\"}"))
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"id":"1","verdict":"pass","findings":[]},` +
		`{"id":"2","verdict":"corrupt","findings":[{"check":"empty","detail":"the output is empty","offset":0,"excerpt":""}]}]`
	if got, _ := json.Marshal(results); string(got) != want {
		t.Errorf("got %s", got)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("a"), len(p))), nil }

func TestLimits(t *testing.T) {
	for want, r := range map[string]io.Reader{"64 MiB": endless{}, "4 MiB": io.LimitReader(endless{}, maxOutput+1)} {
		if results, err := Check("f", r); len(results) > 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d results and error %v, want the limit of %s", len(results), err, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, c := range cases {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		results, err := Check("f", strings.NewReader(input))
		if len(results) == 0 && err == nil {
			t.Error("there is neither a result nor an error")
		}
		for _, r := range results {
			if (r.Verdict == "pass") != (len(r.Findings) == 0) {
				t.Errorf("the verdict does not follow from the findings: %+v", r)
			}
		}
	})
}

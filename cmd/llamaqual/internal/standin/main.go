// Standin plays llama-server with the probe loaded, for tests of what the real
// one cannot be made to do here: run on Windows, or misreport what it read.
//
// STANDIN chooses what happens on a prompt of more than 400 tokens: "abort"
// exits with 0xC0000409, "hang" never answers, and "reread" reports 7 tokens too many.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"time"
)

// The probe's vocabulary has its start token, and then the bytes from here on.
const (
	startToken = 1
	firstByte  = 3
	window     = 5
)

type request struct {
	Content  string
	Start    bool `json:"add_special"`
	Tokens   []int
	Prompt   []int
	Generate int `json:"n_predict"`
	Stream   bool
}

func main() {
	switch os.Args[1] {
	case "--help":
		fmt.Println("--list-devices  list\n-dev  device\n-c  context\n-fa [on|off]\n-ctk  K\n-ctv  V\n-b  batch\n-ub  micro-batch\n-t  threads")
	case "--version":
		fmt.Println("version: 0 (standin)\nbuilt with Go")
	case "--list-devices":
		fmt.Println("Available devices:")
	default:
		serve()
	}
}

func serve() {
	after := func(flag string) string { return os.Args[slices.Index(os.Args, flag)+1] }
	if _, err := os.Stat(after("-m")); err != nil {
		log.Fatal("error loading model: ", err)
	}
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	handle("/tokenize", tokenize)
	handle("/detokenize", func(r request) any { return map[string]any{"content": text(r.Tokens)} })
	handle("/completion", complete)
	log.Println("CPU model buffer size = 3.32 MiB\nlistening on port", after("--port"))
	log.Fatal(http.ListenAndServe("127.0.0.1:"+after("--port"), nil))
}

func handle(path string, answer func(request) any) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var body request
		if r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY") || json.NewDecoder(r.Body).Decode(&body) != nil {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		reply, _ := json.Marshal(answer(body))
		if body.Stream {
			fmt.Fprint(w, "data: ")
		}
		fmt.Fprintf(w, "%s\n\n", reply)
	})
}

func tokenize(r request) any {
	tokens := []int{}
	if r.Start {
		tokens = append(tokens, startToken)
	}
	for _, b := range []byte(r.Content) {
		tokens = append(tokens, firstByte+int(b))
	}
	return map[string]any{"tokens": tokens}
}

func text(tokens []int) string {
	var bytes []byte
	for _, token := range tokens {
		bytes = append(bytes, byte(token-firstByte))
	}
	return string(bytes)
}

func complete(r request) any {
	read := len(r.Prompt)
	if read > 400 {
		switch os.Getenv("STANDIN") {
		case "abort":
			status := uint32(0xC0000409)
			os.Exit(int(status))
		case "hang":
			time.Sleep(time.Hour)
		case "reread":
			read += 7
		}
	}
	tokens := r.Prompt
	for range r.Generate {
		last, from := tokens[len(tokens)-window:], 0
		for !slices.Equal(tokens[from:from+window], last) {
			from++
		}
		tokens = append(tokens, tokens[min(from+window, len(tokens)-1)])
	}
	made := tokens[len(r.Prompt):]
	return map[string]any{"content": text(made), "tokens": made,
		"timings": map[string]any{"prompt_n": read, "prompt_ms": 1, "predicted_n": len(made), "predicted_ms": 1}}
}

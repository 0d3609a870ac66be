package engine

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// Plain reports whether the server speaks only OpenAI's API. It then takes only Messages, and its tokens are llamaqual's own guess.
func (s *Server) Plain() bool { return s.settings.Served.IsPlain() }

// A wordList stands in for a tokenizer that cannot be asked. Each word and each sign is a token.
type wordList struct {
	mu    sync.Mutex
	ids   map[string]int
	words []string
}

// words serves all such servers, as they share their prompts.
var words = &wordList{ids: map[string]int{}}

var wordOrSign, eachSign = regexp.MustCompile(`(?s) ?[a-zA-Z][a-z]*|.`), regexp.MustCompile(`(?s).`)

func (w *wordList) tokenize(text string, model *gguf.Model) (tokens []int) {
	pieces := wordOrSign
	if probe.Is(model) {
		pieces = eachSign
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, word := range pieces.FindAllString(text, -1) {
		if _, known := w.ids[word]; !known {
			w.ids[word], w.words = len(w.words), append(w.words, word)
		}
		tokens = append(tokens, w.ids[word])
	}
	return tokens
}

func (w *wordList) detokenize(tokens []int) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(w.words[token])
	}
	return text.String()
}

// chatPlainly streams a reply with no field that OpenAI's API lacks, and times it by llamaqual's clock.
func (s *Server) chatPlainly(ctx context.Context, r Request) (Reply, error) {
	body := map[string]any{"messages": chatMessages(r.Messages), "max_tokens": r.Generate, "temperature": 0,
		"stream": true, "stream_options": map[string]any{"include_usage": true}}
	reply := Reply{Sent: time.Now()}
	err := s.post(ctx, "/v1/chat/completions", body, func(body io.Reader) error { return reply.readPlainly(body, s.life.touch) })
	if n := len(reply.Arrivals); n > 0 {
		reply.FirstTokenMS, reply.ReadMS, reply.GenerateMS = reply.Arrivals[0], reply.Arrivals[0], reply.Arrivals[n-1]-reply.Arrivals[0]
	}
	return reply, err
}

func (r *Reply) readPlainly(body io.Reader, alive func()) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if data = bytes.TrimSpace(data); !isData {
			continue
		} else if string(data) == "[DONE]" {
			r.Generated = max(r.Generated, len(r.Arrivals))
			return nil
		}
		alive()
		var event struct {
			chunk
			Usage struct {
				Read      int `json:"prompt_tokens"`
				Generated int `json:"completion_tokens"`
			}
		}
		before := len(r.Text)
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		event.Timings = nil
		if err := r.add(event.chunk); err != nil {
			return err
		}
		if r.Read, r.Generated = max(r.Read, event.Usage.Read), max(r.Generated, event.Usage.Generated); len(r.Text) > before {
			r.Arrivals = append(r.Arrivals, float64(time.Since(r.Sent).Microseconds())/1000)
		}
	}
	return errors.Join(lines.Err(), io.ErrUnexpectedEOF)
}

package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"time"
)

// A Reply is what the engine generated, and how long it took.
type Reply struct {
	// Text is the content, after any reasoning. Control tokens do not show in it.
	Text string `json:"text"`
	// Thought is set if the server told some of Text apart as reasoning.
	Thought bool `json:"thought,omitempty"`
	// Tokens lacks those that ended in mid-character if the reply was streamed or a chat. A fork may leave out more.
	Tokens []int `json:"tokens"`
	// Steps holds the odds at each token, if asked for, with the same gaps.
	Steps []Step `json:"steps,omitempty"`
	// Forced is the log-probability of the token that a request with Odds forced, which Steps need not list.
	Forced float64 `json:"-"`
	// Read is the number of prompt tokens that were really read, and Generated of those made.
	Read      int `json:"read"`
	Generated int `json:"generated"`
	// The engine's own times. The first token comes from reading the prompt.
	ReadMS     float64 `json:"read_ms"`
	GenerateMS float64 `json:"generate_ms"`
	// FirstTokenMS is the client's wait for the first token of a stream.
	FirstTokenMS float64 `json:"first_token_ms,omitempty"`
	// Sent is when the request was, and Arrivals the milliseconds from then to each piece of a stream.
	Sent     time.Time `json:"-"`
	Arrivals []float64 `json:"-"`
	// Drafted tokens were guessed ahead, and Accepted of them were right.
	Drafted  int `json:"drafted,omitempty"`
	Accepted int `json:"accepted,omitempty"`
	// Vectors has one for each input or document of such a request.
	Vectors [][]float64 `json:"vectors,omitempty"`
	// Called is set if the server found a call of a tool in the reply.
	Called bool `json:"called,omitempty"`
	// NaN is set if a log-probability was not a number.
	NaN bool `json:"nan,omitempty"`
	// Invalid is the server's complaint that what it generated was not text.
	Invalid string `json:"invalid,omitempty"`
}

// A Step is one generated token with the likeliest tokens at its place, best first.
type Step struct {
	Token int    `json:"token"`
	Top   []Odds `json:"top"`
}

// Odds is a token's log-probability.
type Odds struct {
	Token   int     `json:"token"`
	LogProb float64 `json:"logprob"`
}

// Generate makes one request. Output that is wrong, or not even text, is a Reply and no error.
func (s *Server) Generate(ctx context.Context, r Request) (Reply, error) {
	if s.Plain() {
		return s.chatPlainly(ctx, r)
	} else if r.Vectors != nil {
		return s.vectors(ctx, r)
	} else if r.Stream && r.AtOnce && !s.engine.dialect.streams {
		return s.completeAtOnce(ctx, r)
	}
	return s.complete(ctx, r)
}

// completeAtOnce streams only a reply that the server refuses, as it then withholds even the text before the invalid bytes.
func (s *Server) completeAtOnce(ctx context.Context, stream Request) (Reply, error) {
	whole := stream
	whole.Stream = false
	reply, err := s.complete(ctx, whole)
	if err != nil || reply.Invalid == "" {
		return reply, err
	}
	again, err := s.complete(ctx, stream)
	if err == nil && again.Invalid == "" {
		return reply, nil // A fault that comes and goes is still one.
	}
	return again, err
}

func (s *Server) complete(ctx context.Context, r Request) (Reply, error) {
	path, body := s.Body(r)
	streamed := r.Stream || s.engine.dialect.streams
	if streamed {
		body["stream"] = true
	}
	var reply Reply
	s.log.forget()
	began := time.Now()
	reply.Sent = began
	err := s.post(ctx, path, body, func(body io.Reader) error {
		if streamed {
			return reply.readStream(body, began, s.life.touch)
		}
		var whole chunk
		if err := json.NewDecoder(body).Decode(&whole); err != nil {
			return err
		}
		return reply.add(whole)
	})
	var failure *Failure
	if errors.As(err, &failure) && failure.Kind == BadReply && notText.MatchString(failure.Cause) {
		reply.Invalid, err = notText.FindString(failure.Cause), nil
	}
	if !r.Odds && r.Messages == nil {
		reply.Steps = nil // A dialect may have asked for odds only to learn the tokens.
	}
	if len(r.Force) == 0 {
		reply.Forced = 0
	}
	if err == nil {
		s.warm.Store(true)
	}
	return reply, err
}

var notText = regexp.MustCompile(`HTTP 500: .*(Failed to parse input at pos \d+|invalid UTF-8 byte|incomplete UTF-8|does not match the expected \S+ format)`)

// A chunk is a whole reply of any API, or one event of a stream.
type chunk struct {
	Content string
	Tokens  []int
	Odds    []wireOdds `json:"completion_probabilities"`
	Choices []struct {
		Text           string
		Message, Delta wireMessage
		Logprobs       struct{ Content []wireOdds }
	}
	Timings *struct {
		PromptN     int     `json:"prompt_n"`
		PromptMS    float64 `json:"prompt_ms"`
		PredictedN  int     `json:"predicted_n"`
		PredictedMS float64 `json:"predicted_ms"`
		Drafted     int     `json:"draft_n"`
		Accepted    int     `json:"draft_n_accepted"`
	}
	Error *refusal
}

type wireMessage struct {
	Content   string
	Reasoning string `json:"reasoning_content"`
	// Thoughts is the same, as vLLM and Ollama name it.
	Thoughts  string `json:"reasoning"`
	ToolCalls []struct {
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type wireOdds struct {
	ID int
	// LogProb is null where the engine had a NaN.
	LogProb *float64
	Top     []wireOdds `json:"top_logprobs"`
}

func (r *Reply) add(c chunk) error {
	if c.Error != nil {
		return c.Error
	}
	r.Text += c.Content
	r.Tokens = append(r.Tokens, c.Tokens...)
	r.addOdds(c.Odds)
	for _, choice := range c.Choices {
		r.Text += choice.Text
		r.addMessage(choice.Message, "\n\n")
		r.addMessage(choice.Delta, "")
		r.addOdds(choice.Logprobs.Content)
		for _, odds := range choice.Logprobs.Content {
			r.Tokens = append(r.Tokens, odds.ID)
		}
	}
	if t := c.Timings; t != nil {
		r.Read, r.ReadMS, r.Generated, r.GenerateMS = t.PromptN, t.PromptMS, t.PredictedN, t.PredictedMS
		r.Drafted, r.Accepted = t.Drafted, t.Accepted
	}
	return nil
}

func (r *Reply) addMessage(m wireMessage, afterReasoning string) {
	if m.Reasoning = cmp.Or(m.Reasoning, m.Thoughts); m.Reasoning != "" {
		r.Text, r.Thought = r.Text+m.Reasoning+afterReasoning, true
	}
	r.Text += m.Content
	for _, call := range m.ToolCalls {
		if call.Function.Name != "" {
			r.Text, r.Called = r.Text+call.Function.Name+" ", true
		}
		r.Text += call.Function.Arguments
	}
}

func (r *Reply) addOdds(all []wireOdds) {
	for _, odds := range all {
		step := Step{Token: odds.ID}
		if slices.ContainsFunc(odds.Top, func(o wireOdds) bool { return o.LogProb == nil }) {
			r.NaN = true
		} else {
			for _, o := range odds.Top[:min(len(odds.Top), topOdds)] {
				step.Top = append(step.Top, Odds{o.ID, *o.LogProb})
			}
		}
		if odds.LogProb != nil {
			r.Forced = *odds.LogProb
		}
		r.Steps = append(r.Steps, step)
	}
}

func (r *Reply) readStream(body io.Reader, began time.Time, alive func()) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		field, data, _ := bytes.Cut(lines.Bytes(), []byte(": "))
		if string(field) == "error" {
			// Older servers send an error as an event of its own kind.
			data = slices.Concat([]byte(`{"error":`), data, []byte("}"))
		} else if string(field) != "data" {
			continue
		}
		alive()
		now := float64(time.Since(began).Microseconds()) / 1000
		if r.FirstTokenMS == 0 {
			r.FirstTokenMS = now
		}
		var event chunk
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		if err := r.add(event); err != nil || event.Timings != nil {
			return err
		}
		r.Arrivals = append(r.Arrivals, now)
	}
	return errors.Join(lines.Err(), io.ErrUnexpectedEOF)
}

package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"
)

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

package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// stream gathers the chunks of a reply. A whole reply is a stream of one chunk.
type stream struct {
	place   string
	parts   []*part
	index   map[int]*part
	running int  // parts that have not stopped
	events  bool // the values are server-sent events, so none is a whole reply
}

// part is one of the completions in a reply.
type part struct {
	output
	index              int
	stopped            bool
	reasoning, content strings.Builder
	arguments          strings.Builder
}

func (p *part) addMessage(m message) {
	p.content.WriteString(m.Content + m.Refusal)
	p.reasoning.WriteString(cmp.Or(m.ReasoningContent, m.Reasoning, m.Thinking))
	for _, call := range m.ToolCalls {
		piece := string(call.Function.Arguments)
		_ = json.Unmarshal(call.Function.Arguments, &piece) // An object stays as it is.
		p.arguments.WriteString(piece)
		p.toolCall = true
	}
}

func (s *stream) part(index int) *part {
	if s.index == nil {
		s.index = map[int]*part{}
	}
	if s.index[index] == nil {
		s.index[index] = &part{index: index}
		s.parts = append(s.parts, s.index[index])
		s.running++
	}
	return s.index[index]
}

func (s *stream) stop(p *part) {
	if !p.stopped {
		p.stopped = true
		s.running--
	}
}

// add takes in one value, and returns the outputs that it completes.
func (s *stream) add(v value) []output {
	var r reply
	if err := json.Unmarshal(v.raw, &r); err != nil {
		return []output{{place: v.place, err: fmt.Errorf("unexpected form of reply: %w", err)}}
	}
	if len(s.parts) == 0 {
		s.place = v.place
	}
	switch {
	case r.Error != nil && badOutput.MatchString(r.Error.Message):
		s.part(0).rejected = shorten(r.Error.Message)
		return s.finish()
	case r.Error != nil:
		err := fmt.Errorf("the server sent an error, not output: %q", shorten(r.Error.Message))
		return append(s.finishPrinted(), output{place: v.place, err: err})
	case v.has("choices"):
		return s.addChoices(r, v.place)
	case r.DoneReason == "load" || r.DoneReason == "unload":
		return []output{{place: v.place, err: errors.New("the reply only tells of loading or unloading a model")}}
	}
	p := s.part(r.Index)
	p.addMessage(message{Content: r.Content + r.Response, Thinking: r.Thinking})
	p.addMessage(r.Message)
	p.prompt, p.rawPrompt = r.Prompt.(string)
	p.predicted = max(p.predicted, r.TokensPredicted, r.Timings.PredictedN, r.EvalCount)
	p.nans += countNaNs(r.Probabilities)
	if stop := cmp.Or(r.Stop, r.Done); stop == nil || *stop {
		s.stop(p)
	}
	if s.running > 0 {
		return nil
	}
	return s.finish()
}

func (s *stream) addChoices(r reply, place string) []output {
	whole := !s.events && !strings.HasSuffix(r.Object, ".chunk")
	if whole && len(r.Choices) == 0 {
		return []output{{place: place, err: errors.New("the reply has no choices")}}
	}
	for _, c := range r.Choices {
		p := s.part(c.Index)
		p.content.WriteString(c.Text)
		p.nans += countNaNs(c.Logprobs.Content)
		for _, m := range []*message{c.Message, c.Delta} {
			if m != nil {
				p.addMessage(*m)
			}
		}
		if c.FinishReason != "" {
			s.stop(p)
		}
		whole = whole && c.Delta == nil
	}
	// The count covers every choice, so it says nothing about one of several.
	if len(s.parts) == 1 {
		s.parts[0].predicted = max(s.parts[0].predicted, r.Usage.CompletionTokens, r.Timings.PredictedN)
	}
	if whole {
		return s.finish()
	}
	return nil
}

func (s *stream) finish() []output {
	var outputs []output
	for _, p := range s.parts {
		o := p.output
		o.place, o.reasoning, o.content = s.place, p.reasoning.String(), p.content.String()
		o.asides = plainOutput(o.content).asides
		if arguments := plainOutput(p.arguments.String()); arguments.envelope {
			o.asides = append(o.asides, arguments.asides...)
		} else if p.toolCall {
			o.asides = append(o.asides, aside{"the tool call", arguments.content})
		}
		if len(s.parts) > 1 {
			o.place += fmt.Sprintf("#%d", p.index)
		}
		outputs = append(outputs, o)
	}
	s.parts, s.index, s.running = nil, nil, 0
	return outputs
}

// end is for the end of the input, where a stream may not have finished.
func (s *stream) end() []output {
	if s.running == 0 {
		return s.finish()
	}
	place := s.place
	if outputs := s.finishPrinted(); len(outputs) > 0 {
		return outputs
	}
	return []output{{place: place, err: errors.New("the stream breaks off before any output")}}
}

// finishPrinted ends a stream that broke off. That its first few tokens printed nothing is no fault of the model's.
func (s *stream) finishPrinted() []output {
	return slices.DeleteFunc(s.finish(), func(o output) bool {
		return o.reasoning+o.content == "" && !o.toolCall && o.nans == 0 && o.predicted <= hiddenTokens
	})
}

func countNaNs(tokens []tokenProbability) int {
	n := 0
	for _, t := range tokens {
		if string(t.Logprob) == "null" || string(t.Prob) == "null" {
			n++
		}
	}
	return n
}

func shorten(message string) string {
	const longest = 160
	runes := []rune(message)
	return string(runes[:min(len(runes), longest)])
}

package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// reply is a whole reply from llama-server, or one chunk of a stream, in the native or the OpenAI style.
type reply struct {
	Index           int
	Content         string
	Prompt          any // a string, unless it was sent as token ids
	Stop            *bool
	TokensPredicted int                `json:"tokens_predicted"`
	Probabilities   []tokenProbability `json:"completion_probabilities"`

	Object  string
	Choices []choice
	Usage   struct {
		CompletionTokens int `json:"completion_tokens"`
	}
	Timings struct {
		PredictedN int `json:"predicted_n"`
	}

	Error *serverError
}

type choice struct {
	Index          int
	Text           string
	Message, Delta *message
	FinishReason   string `json:"finish_reason"`
	Logprobs       struct{ Content []tokenProbability }
}

type message struct {
	Content          string
	ReasoningContent string `json:"reasoning_content"`
	Reasoning        string
	Refusal          string
	ToolCalls        []any `json:"tool_calls"`
}

// tokenProbability keeps its numbers raw, because JSON has no NaN and the server writes null in its place.
type tokenProbability struct{ Logprob, Prob json.RawMessage }

type serverError struct {
	Message string
}

// badOutput matches the errors by which the server refuses what the model wrote. An error in parsing the request
// also comes with status 500, and says parse_error instead.
var badOutput = regexp.MustCompile(`type_error\.316|Failed to parse input at pos|does not match the expected .*format|` +
	`Unexpected empty grammar stack`)

var errorType = regexp.MustCompile(`"type"\s*:\s*"\w+_error"`)

// isReply goes by fields that only a server writes, so that a model's own JSON stays text.
func (v value) isReply() bool {
	if v.has("choices") {
		var r reply
		err := json.Unmarshal(v.raw, &r)
		return strings.Contains(r.Object, "completion") || v.has("usage", "timings") || err == nil &&
			slices.ContainsFunc(r.Choices, func(c choice) bool { return c.Message != nil || c.Delta != nil || c.FinishReason != "" })
	}
	return v.has("content") && v.has("tokens_predicted", "id_slot", "generation_settings", "timings", "stop", "tokens") ||
		len(v.fields) == 1 && errorType.Match(v.fields["error"])
}

// otherEndpoint names the API of a reply that is in neither style, lest it pass as a model's own JSON.
func (v value) otherEndpoint() string {
	switch {
	case v.has("stop_reason") && v.has("content") && v.has("usage"):
		return "/v1/messages"
	case string(v.fields["object"]) == `"response"` && v.has("output"):
		return "/v1/responses"
	}
	return ""
}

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
	}
	p := s.part(r.Index)
	p.content.WriteString(r.Content)
	p.prompt, _ = r.Prompt.(string)
	p.predicted = max(p.predicted, r.TokensPredicted, r.Timings.PredictedN)
	p.nans += countNaNs(r.Probabilities)
	if r.Stop == nil || *r.Stop {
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
				p.content.WriteString(m.Content + m.Refusal)
				p.reasoning.WriteString(cmp.Or(m.ReasoningContent, m.Reasoning))
				p.toolCall = p.toolCall || len(m.ToolCalls) > 0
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
	return slices.DeleteFunc(s.finish(), func(o output) bool { return o.reasoning+o.content == "" && o.nans == 0 && o.predicted <= hiddenTokens })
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

package saved

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// reply is a whole reply or one chunk of a stream, in the style of llama-server, OpenAI or Ollama.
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

	Response, Thinking string
	Message            message
	Done               *bool
	DoneReason         string `json:"done_reason"`
	EvalCount          int    `json:"eval_count"`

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
	Thinking         string
	Refusal          string
	ToolCalls        []toolCall `json:"tool_calls"`
}

// toolCall has its arguments as a string of JSON, perhaps in pieces, or from Ollama as an object.
type toolCall struct {
	Function struct{ Arguments json.RawMessage }
}

// tokenProbability keeps its numbers raw, because JSON has no NaN and the server writes null in its place.
type tokenProbability struct{ Logprob, Prob json.RawMessage }

type serverError struct {
	Message string
}

// UnmarshalJSON also takes Ollama's errors, which are bare strings.
func (e *serverError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	type object serverError
	return json.Unmarshal(data, (*object)(e))
}

// badOutput matches the errors by which the server refuses what the model wrote. An error in parsing the request
// also comes with status 500, and says parse_error instead.
var badOutput = regexp.MustCompile(`type_error\.316|Failed to parse input at pos|does not match the expected .*format|` +
	`Unexpected empty grammar stack`)

// errorForm is Ollama's bare string, or the others' object.
var errorForm = regexp.MustCompile(`^"[^"]|"type"\s*:\s*"\w+_error"`)

// isReply goes by fields that only a server writes, so that a model's own JSON stays text.
func (v value) isReply() bool {
	if v.has("choices") {
		var r reply
		err := json.Unmarshal(v.raw, &r)
		return strings.Contains(r.Object, "completion") || v.has("usage", "timings") || err == nil &&
			slices.ContainsFunc(r.Choices, func(c choice) bool { return c.Message != nil || c.Delta != nil || c.FinishReason != "" })
	}
	return v.has("content") && v.has("tokens_predicted", "id_slot", "generation_settings", "timings", "stop", "tokens") ||
		v.has("done") && v.has("response", "message") && v.has("model", "created_at", "done_reason", "eval_count") ||
		len(v.fields) == 1 && errorForm.Match(v.fields["error"])
}

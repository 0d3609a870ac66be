package engine

import (
	"encoding/base64"
	"net/http"
)

// A Request asks for greedy text, from Tokens or else from Messages through the model's chat template.
type Request struct {
	Tokens   []int     `json:"tokens,omitempty"`
	Messages []Message `json:"messages,omitempty"`
	// Generate is the number of tokens: exactly from Tokens, at most from Messages.
	Generate int `json:"generate"`
	// Think leaves a chat template's thinking as it is by default.
	Think bool `json:"think,omitempty"`
	// Cache lets the engine keep the part of the prompt that it has read before.
	Cache bool `json:"cache,omitempty"`
	// Odds asks for the top log-probabilities at each token. It slows generation by a fifth.
	Odds bool `json:"odds,omitempty"`
	// Stream has the tokens sent as they come, which gives the time to the first.
	Stream bool `json:"stream,omitempty"`
	// AtOnce lets a Stream come in one piece where nothing is lost by that but the times of its tokens. Each piece costs the engine time.
	AtOnce bool `json:"at_once,omitempty"`
	// Vectors, if not nil, is all that is asked for.
	Vectors *VectorRequest `json:"vectors,omitempty"`
	// Tool, if not nil, must be called in reply to Messages.
	Tool *Tool `json:"tool,omitempty"`
	// Force, if not empty, holds a token to generate whatever the odds, which it leaves as they are. The server gives none for a token that is half a character.
	Force []int `json:"force,omitempty"`
}

// A Tool is a function with one parameter, which has one allowed value.
type Tool struct {
	Name      string `json:"name"`
	Parameter string `json:"parameter"`
	Value     string `json:"value"`
}

func (t *Tool) offer() []map[string]any {
	parameters := map[string]any{"type": "object", "required": []string{t.Parameter},
		"properties": map[string]any{t.Parameter: map[string]any{"type": "string", "enum": []string{t.Value}}}}
	return []map[string]any{{"type": "function", "function": map[string]any{"name": t.Name, "description": "Looks up a " + t.Parameter + ".", "parameters": parameters}}}
}

// A Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// Image is a picture file's bytes, shown before Content.
	Image []byte `json:"image,omitempty"`
}

// topOdds is the number of log-probabilities asked for at each token.
const topOdds = 10

// Body returns the path and the JSON body that llama-server is sent.
func (r Request) Body() (path string, body map[string]any) {
	if r.Vectors != nil {
		return r.Vectors.body()
	}
	// With one sampler, no penalty from the model file or the build's arguments applies.
	body = map[string]any{"samplers": []string{"top_k"}, "top_k": 1, "cache_prompt": r.Cache}
	if r.Messages != nil {
		body["messages"], body["max_tokens"] = chatMessages(r.Messages), r.Generate
		// A chat reply tells its token ids only among its odds.
		body["logprobs"], body["top_logprobs"] = true, topOdds
		if !r.Think {
			body["chat_template_kwargs"] = noThinking
		}
		if r.Tool != nil {
			body["tools"], body["tool_choice"] = r.Tool.offer(), "required"
		}
		return "/v1/chat/completions", body
	}
	body["prompt"], body["n_predict"], body["ignore_eos"], body["return_tokens"] = r.Tokens, r.Generate, true, true
	if r.Odds {
		body["n_probs"] = topOdds
	}
	if len(r.Force) > 0 {
		body["logit_bias"] = [][]any{{r.Force[0], 1000}}
	}
	if r.Stream {
		body["stream"] = true
	}
	return "/completion", body
}

func chatMessages(messages []Message) []map[string]any {
	out := make([]map[string]any, len(messages))
	for i, m := range messages {
		out[i] = map[string]any{"role": m.Role, "content": m.Content}
		if m.Image != nil {
			url := "data:" + http.DetectContentType(m.Image) + ";base64," + base64.StdEncoding.EncodeToString(m.Image)
			out[i]["content"] = []map[string]any{
				{"type": "image_url", "image_url": map[string]any{"url": url}},
				{"type": "text", "text": m.Content},
			}
		}
	}
	return out
}

package engine

import "context"

// Tokenize returns the tokens of text. With markup, control tokens that the
// text spells out become those tokens. With start, the model's first token leads.
func (s *Server) Tokenize(ctx context.Context, text string, markup, start bool) ([]int, error) {
	if s.Plain() {
		return words.tokenize(text, s.settings.Model), nil
	}
	var reply struct{ Tokens []int }
	err := s.call(ctx, "/tokenize", map[string]any{"content": text, "parse_special": markup, "add_special": start}, &reply)
	if t := reply.Tokens; start && len(t) > 1 && t[0] == t[1] {
		// The chat template had written the first token already.
		return t[1:], err
	}
	return reply.Tokens, err
}

// Detokenize returns the text of tokens.
func (s *Server) Detokenize(ctx context.Context, tokens []int) (string, error) {
	if s.Plain() {
		return words.detokenize(tokens), nil
	}
	var reply struct{ Content string }
	err := s.call(ctx, "/detokenize", map[string]any{"tokens": tokens}, &reply)
	return reply.Content, err
}

// ApplyTemplate returns the prompt that the model's chat template makes of
// the messages. Without think, the template is asked to leave out the thinking.
func (s *Server) ApplyTemplate(ctx context.Context, messages []Message, think bool) (string, error) {
	if s.Plain() {
		return "", nil
	}
	request := map[string]any{"messages": chatMessages(messages)}
	if !think {
		request["chat_template_kwargs"] = noThinking
	}
	var reply struct{ Prompt string }
	err := s.call(ctx, "/apply-template", request, &reply)
	return reply.Prompt, err
}

var noThinking = map[string]any{"enable_thinking": false}

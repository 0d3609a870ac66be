package recital

import (
	"context"
	"errors"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// These stand for the turns' text when a template is rendered.
const (
	question = "LLAMAQUALMARKER"
	answer   = "LLAMAQUALANSWER"
)

// A frame is what a chat template puts before a user's turn, and between it and the reply's first word.
type frame struct{ Head, Tail string }

// findFrame keeps the first frame that it sees for a model: templates print
// today's date, and builds render them differently.
func findFrame(ctx context.Context, t Tokenizer, model *gguf.Model, hash string) (frame, error) {
	if model.Template == "" || probe.Is(model) {
		return frame{}, nil
	}
	f, err := cache.Value("frames", cache.Key(hash), func() (frame, error) {
		return renderFrame(ctx, t, model.Template)
	})
	return f, unlessRefused(err) // The chat workload will report a template that does not work.
}

func renderFrame(ctx context.Context, t Tokenizer, template string) (frame, error) {
	prompt, err := t.ApplyTemplate(ctx, []engine.Message{{Role: "user", Content: question}}, false)
	head, tail, found := strings.Cut(prompt, question)
	if !found {
		return frame{}, err
	}
	return frame{head, skipThinking(tail, template)}, err
}

func unlessRefused(err error) error {
	if failure, ok := errors.AsType[*engine.Failure](err); ok && failure.Kind == engine.BadReply {
		return nil
	}
	return err
}

// skipThinking extends the start of a reply past an empty thinking block, where the template left that to the model.
func skipThinking(tail, template string) string {
	switch {
	case strings.Contains(tail, "</think>"):
		return tail
	case strings.HasSuffix(strings.TrimSpace(tail), "<think>"):
		return tail + "\n</think>\n\n"
	case strings.Contains(template, "<think>") && strings.Contains(template, "enable_thinking"):
		return tail + "<think>\n\n</think>\n\n"
	case strings.HasSuffix(tail, "<|start|>assistant") && strings.Contains(template, "<|channel|>"):
		return tail + "<|channel|>final<|message|>"
	}
	return tail
}

// findAnswerTail returns the tail that leads to the model's answer, or "" if its frame does that already.
//
// It is read from an earlier turn of a conversation, which the template itself writes without thinking.
// A last turn would not do: the server fills that in by its own guess, with thinking marks that many models lack.
func findAnswerTail(ctx context.Context, t Tokenizer, template, hash string) (string, error) {
	tail, err := cache.Value("frames", cache.Key(hash, "answer"), func() (string, error) {
		// The kept frame may be another build's, and so differ for other reasons.
		f, err := renderFrame(ctx, t, template)
		if err != nil {
			return "", err
		}
		prompt, err := t.ApplyTemplate(ctx, []engine.Message{
			{Role: "user", Content: question}, {Role: "assistant", Content: answer}, {Role: "user", Content: "Go on."},
		}, false)
		_, rest, _ := strings.Cut(prompt, question)
		if earlier, _, found := strings.Cut(rest, answer); found && fallsShort(f.Tail, earlier, template) {
			return earlier, err
		}
		return "", err
	})
	return tail, unlessRefused(err)
}

// fallsShort reports whether a tail leaves the model elsewhere than at its answer, given what leads to an earlier one.
func fallsShort(tail, earlier, template string) bool {
	tail, earlier = withoutBlanks(tail), withoutBlanks(earlier)
	switch {
	case strings.HasSuffix(tail, earlier):
		return false
	case strings.HasPrefix(earlier, tail):
		return true // The model has still to write an empty thinking block, or to choose a channel.
	}
	// The template has begun something that an earlier answer lacks: thinking, unless it was told to close that.
	return !strings.Contains(tail, "</think>") && !strings.Contains(template, "enable_thinking")
}

func withoutBlanks(text string) string { return strings.Join(strings.Fields(text), "") }

package saved

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/workload"
	"github.com/llamaqual/llamaqual/engine"
)

// Score is what a trusted engine made of an output.
type Score struct {
	Tokens     int `json:"tokens"`     // how many it gave odds for
	Unexpected int `json:"unexpected"` // how many of those were not among its ten likeliest
}

const (
	scoringContext = 2048
	// maxScored tokens take as long as it would to write them, which is minutes at best.
	maxScored = 16384
)

// Sampling, another model and a person all stray from a model's ten likeliest tokens, but soon come back to them.
// So an unexpected token adds one to a count, an expected one takes relief off, and tooMany is a finding.
const (
	relief  = 5
	tooMany = 16
)

// A surprise follows that count along a text.
type surprise struct {
	Score
	count, start int
	before       Score // at start
}

// see takes in the odds at a token, and reports whether the count is now too high.
func (s *surprise) see(i int, step engine.Step, token int) bool {
	if len(step.Top) == 0 {
		return false // The server gives no odds where it would itself write half a character.
	}
	if s.count == 0 {
		s.start, s.before = i, s.Score
	}
	s.Tokens++
	if _, listed := check.Gap(step, token); listed {
		s.count = max(0, s.count-relief)
	} else {
		s.count++
		s.Unexpected++
	}
	return s.count >= tooMany
}

// score leads the engine along an output, and adds what comes of it to the result.
func (t *Trusted) score(ctx context.Context, o output, res *Result) error {
	text := o.prose()
	tokens, err := t.server.Tokenize(ctx, text, false, false)
	if err != nil {
		return err
	} else if len(tokens) > maxScored {
		return fmt.Errorf("its %d tokens are more than the limit of %d; split it", len(tokens), maxScored)
	}
	prompt, err := t.prompt(ctx, o)
	if err != nil {
		return err
	}
	s, err := t.follow(ctx, prompt, tokens)
	if res.Score = &s.Score; err != nil {
		return err
	} else if s.count < tooMany && 2*s.Tokens < len(tokens)-tooMany {
		return fmt.Errorf("the engine gave odds for only %d of %d tokens; name a model that knows this script", s.Tokens, len(tokens))
	} else if s.count < tooMany {
		return nil
	}
	good, err := t.server.Detokenize(ctx, tokens[:s.start])
	runes := []rune(text)
	offset := min(utf8.RuneCountInString(good), len(runes))
	res.Findings = append(res.Findings, Finding{Check: "unlikely-text", Offset: offset, Excerpt: check.Clip(string(runes[offset:])),
		Detail: fmt.Sprintf("%d of %d tokens are not among the ten that %s finds likeliest",
			s.Unexpected-s.before.Unexpected, s.Tokens-s.before.Tokens, t.server.Model.Name)})
	return err
}

// follow goes on until the count is too high. A long text is taken in parts, each with what went just before it.
func (t *Trusted) follow(ctx context.Context, prompt, tokens []int) (s surprise, err error) {
	part := min(scoringContext, t.server.Record.Ctx)/2 - 1
	if part < 1 {
		return s, errors.New("the model's context is too small")
	}
	all := slices.Concat(prompt, tokens)
	// A model with no first token of its own has no odds for the text's.
	for at := max(1, len(prompt)); at < len(all) && s.count < tooMany && err == nil; at += part {
		before := all[:at]
		if at > part {
			before = slices.Concat(all[:1], all[at-part+1:at])
		}
		err = workload.Lead(ctx, t.server, before, all[at:min(at+part, len(all))], func(i int, step engine.Step) bool {
			return s.see(at+i-len(prompt), step, all[at+i])
		})
	}
	return s, err
}

// prompt returns the tokens that the model would have had before the output.
func (t *Trusted) prompt(ctx context.Context, o output) (_ []int, err error) {
	text := o.prompt
	if strings.TrimSpace(text) != "" && !o.rawPrompt && t.server.Model.GGUF.Template != "" {
		if text, err = t.server.ApplyTemplate(ctx, []engine.Message{{Role: "user", Content: text}}, false); err != nil {
			return nil, err
		}
	}
	return t.server.Tokenize(ctx, text, true, true)
}

package saved

import (
	"context"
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
	Tokens   int     `json:"tokens"`   // how many it gave odds for
	Surprise float64 `json:"surprise"` // their mean negative log-probability, in nats
}

const (
	scoringContext = 2048
	// maxScored tokens take as long as it would to write them, which is minutes at best.
	maxScored = 16384
)

// Sampling, another model and a person all surprise a model now and then, and garbage does so without pause.
// So each token's surprise beyond the usual is added up, and an excess of tooMuch is a finding. All are in nats.
const (
	usual   = 6.0
	utmost  = 16.0 // so that no one token decides
	tooMuch = 35.0
)

// An excess follows that sum along a text.
type excess struct {
	Score
	nats          float64
	start, tokens int // of the stretch that has gathered them
}

func (e *excess) add(i int, surprise float64) {
	surprise = min(surprise, utmost)
	if e.nats == 0 {
		e.start, e.tokens = i, 0
	}
	e.Tokens++
	e.Surprise += (surprise - e.Surprise) / float64(e.Tokens)
	e.nats, e.tokens = max(0, e.nats+surprise-usual), e.tokens+1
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
	e, err := t.follow(ctx, prompt, tokens)
	switch res.Score = &e.Score; {
	case err != nil:
		return err
	case e.nats < tooMuch && 3*e.Tokens < len(tokens)-1:
		return fmt.Errorf("the engine gave odds for only %d of %d tokens; name a model that knows this script", e.Tokens, len(tokens))
	case e.nats < tooMuch:
		return nil
	}
	good, err := t.server.Detokenize(ctx, tokens[:e.start])
	runes := []rune(text)
	offset := min(utf8.RuneCountInString(good), len(runes))
	res.Findings = append(res.Findings, Finding{Check: "unlikely-text", Offset: offset, Excerpt: check.Clip(string(runes[offset:])),
		Detail: fmt.Sprintf("%d tokens surprise %s by %.1f nats each, where sound text stays under %.0f",
			e.tokens, t.server.Model.Name, usual+e.nats/float64(e.tokens), usual)})
	return err
}

// follow goes on until the excess is too much. A text that fills the context goes on from its last half.
func (t *Trusted) follow(ctx context.Context, prompt, tokens []int) (e excess, err error) {
	room := min(scoringContext, t.server.Record.Ctx) - 2
	before := slices.Clone(prompt)
	for i := 0; i < len(tokens) && e.nats < tooMuch; i++ {
		if len(before) > room {
			before = slices.Delete(before, 1, len(before)-room/2)
		}
		// A model with no first token of its own has no odds for the text's.
		if len(before) > 0 {
			nats, known, err := workload.Surprise(ctx, t.server, before, tokens[i])
			if err != nil {
				return e, err
			} else if known {
				e.add(i, nats)
			}
		}
		before = append(slices.Clip(before), tokens[i])
	}
	return e, nil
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

package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// explain returns a failed attempt with what it takes to repeat it by hand.
func (a *attempt) explain(ctx context.Context, r reference, f results.Finding) (triage.Outcome, error) {
	o, c := triage.Outcome{Finding: f, Recipe: a.launch(f)}, a.cell
	if len(c.Exchanges) == 0 {
		return o, nil
	}
	shown := len(c.Exchanges) - 1
	for i, x := range c.Exchanges {
		if x.Name == f.Request && (hasSymptoms(x) || x.Reply == nil || x.Opinion != nil) {
			shown = i
		}
	}
	x := c.Exchanges[shown]
	a.addSteps(&o.Recipe, shown)
	if o.Recipe.Answer = x.Answer; x.Reply != nil {
		o.Recipe.Got = x.Reply.Text
		for i, token := range a.answers[x] {
			if i < len(x.Reply.Tokens) && x.Reply.Tokens[i] != token {
				o.Onset = x.Length + i
				break
			}
		}
	}
	if x.Opinion != nil && len(x.Opinion.Symptoms) == 0 {
		o.Recipe.Reference = x.Opinion.Reply.Text
	}
	switch {
	case f.Verdict != results.Drift:
	case x.Name == matrix.Image && x.Opinion != nil && len(x.Opinion.Reply.Steps) > 0:
		theirs := x.Opinion.Reply.Steps
		at := farthest(x.Reply.Steps, theirs)
		o.Recipe.Steps[len(o.Recipe.Steps)-1][0].Generate, o.Recipe.Odds = at+1, theirs[at].Top
	default:
		theirs, _, err := r.trace(ctx, c)
		if err != nil {
			return o, err
		}
		o.Recipe.Steps, o.Recipe.Odds = towardsDrift(c, theirs)
	}
	return o, nil
}

func (a *attempt) launch(f results.Finding) triage.Recipe {
	b := a.variant
	recipe := triage.Recipe{Wrapper: engine.RedactArgs(b.Wrapper), Server: b.Server, Model: a.cell.model.GGUF.Files[0], MMProj: a.launched.MMProj,
		Env: a.describeStack(b).Env, Timeout: a.matrix.Timeout, Log: f.LogTail, Args: []string{"--version"}}
	if b.engine != nil {
		command, _ := b.engine.Command(a.launched) // These settings have been run.
		recipe.Args = engine.RedactArgs(command[len(b.Wrapper)+1:])
	}
	if a.session != nil {
		if log, err := os.ReadFile(filepath.Join(a.record.Dir, a.session.record.Log)); err == nil {
			recipe.Log = string(log)
		}
	}
	return recipe
}

// addSteps lists the requests up to the one that showed the fault, and any that was sent with it.
func (a *attempt) addSteps(recipe *triage.Recipe, shown int) {
	all := a.cell.Exchanges
	for i := 0; i <= shown; i++ {
		if all[i].Primed > 0 {
			recipe.Steps = append(recipe.Steps, []engine.Request{all[i].Primer()})
		}
		step := []engine.Request{all[i].Request}
		if recipe.Shown = 0; all[i].Name == matrix.Concurrent && i+1 < len(all) {
			step, recipe.Shown = append(step, all[i+1].Request), shown-i
			i++
		}
		recipe.Steps = append(recipe.Steps, step)
	}
}

// farthest returns the place at which two engines' odds differ most.
func farthest(ours, theirs []engine.Step) (at int) {
	most := 0.0
	for i := range min(len(ours), len(theirs)) {
		if d := check.Compare(check.Trace{Prompt: ours[i : i+1]}, check.Trace{Prompt: theirs[i : i+1]}, false); d != nil && d.Prompt > most {
			at, most = i, d.Prompt
		}
	}
	return at
}

// towardsDrift returns requests whose last token is the place of the most drift, and the reference's odds there.
func towardsDrift(c *cell, theirs *check.Trace) ([][]engine.Request, []engine.Odds) {
	inOrder := func(t *check.Trace) []engine.Step { return slices.Concat(t.Prompt[:1], t.Gen, t.Prompt[1:]) }
	sc, at := c.Script, farthest(inOrder(c.Trace), inOrder(theirs))
	first := sc.Request
	first.Generate = min(at+1, len(sc.Answer))
	steps, tokens := [][]engine.Request{{first}}, slices.Concat(first.Tokens, sc.Answer)
	for _, batch := range sc.Batches[:at+1-first.Generate] {
		tokens = slices.Concat(tokens, batch)
		steps = append(steps, []engine.Request{{Tokens: tokens, Generate: 1, Cache: true, Odds: true}})
	}
	return steps, inOrder(theirs)[at].Top
}

package replay

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// explain returns a failed attempt with what it takes to repeat it by hand.
func (a *attempt) explain(f results.Finding) triage.Outcome {
	o, c := triage.Outcome{Finding: f, Recipe: a.command(f)}, a.cell.Seen
	if a.on != nil {
		a.towardsStop(&o.Recipe, f)
	}
	if len(c.Exchanges) == 0 {
		return o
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
		if right := x.RightTokens(); x.Name == newRecital && right < min(len(x.AnswerTokens), len(x.Reply.Tokens)) {
			o.Onset = x.Length + right
		}
	}
	if x.Opinion != nil && len(x.Opinion.Symptoms) == 0 {
		o.Recipe.Reference = x.Opinion.Reply.Text
	}
	switch {
	case f.Verdict != results.Drift || x.Request.Vectors != nil:
	case x.Name == matrix.Image && x.Opinion != nil && len(x.Opinion.Reply.Steps) > 0:
		theirs := x.Opinion.Reply.Steps
		at := check.Farthest(x.Reply.Steps, theirs)
		o.Recipe.Steps[len(o.Recipe.Steps)-1][0].Generate, o.Recipe.Odds = at+1, theirs[at].Top
	default:
		o.Recipe.Steps, o.Recipe.Odds = towardsDrift(c)
	}
	return o
}

func (a *attempt) command(f results.Finding) triage.Recipe {
	b := a.launch.Build
	recipe := triage.Recipe{Wrapper: engine.RedactArgs(b.Wrapper), Server: b.Server, Subcommand: b.Subcommand(), Model: a.launch.Model.GGUF.Files[0], MMProj: a.launch.Settings.MMProj,
		Env: preflight.Environment(b), Timeout: a.Set.Matrix.Timeout, Log: f.LogTail, Args: []string{"--version"}}
	if b.Engine != nil {
		command, _ := b.Engine.Command(a.launch.Settings) // These settings have been run.
		recipe.Args = engine.RedactArgs(command[len(b.Wrapper)+1+len(recipe.Subcommand):])
	}
	if a.server != nil {
		recipe.Body = a.server.Body
	}
	if ran := cmp.Or(a.on, a.cell).Seen.Record.Engine; ran != nil {
		if log, err := os.ReadFile(filepath.Join(a.record.Dir, ran.Log)); err == nil {
			recipe.Log = string(log)
		}
	}
	return recipe
}

// addSteps lists the requests up to the one that showed the fault, and any that was sent with it.
func (a *attempt) addSteps(recipe *triage.Recipe, shown int) {
	all := a.cell.Seen.Exchanges
	for i := 0; i <= shown; i++ {
		if all[i].Primed > 0 {
			recipe.Steps = append(recipe.Steps, []engine.Request{all[i].Primer()})
		}
		step, first := []engine.Request{all[i].Request}, i
		for ; together(all[first]) && i+1 < len(all) && all[i+1].Name == all[first].Name && len(step) < a.launch.Settings.Slots; i++ {
			step = append(step, all[i+1].Request)
		}
		recipe.Shown = min(shown-first, len(step)-1)
		recipe.Steps = append(recipe.Steps, step)
	}
}

// towardsDrift returns requests whose last token is the place of the most drift, and the reference's odds there.
func towardsDrift(c *evidence.Cell) ([][]engine.Request, []engine.Odds) {
	theirs := c.Reference.Trace.InOrder()
	sc, at := c.Script, check.Farthest(c.Trace.InOrder(), theirs)
	first := sc.Request
	first.Generate = min(at+1, len(sc.Answer))
	steps, tokens := [][]engine.Request{{first}}, slices.Concat(first.Tokens, sc.Answer)
	for _, batch := range sc.Batches[:at+1-first.Generate] {
		tokens = slices.Concat(tokens, batch)
		steps = append(steps, []engine.Request{{Tokens: tokens, Generate: 1, Cache: true, Odds: true}})
	}
	return steps, theirs[at].Top
}

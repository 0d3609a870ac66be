package replay

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	o, c := triage.Outcome{Finding: f, Recipe: a.command()}, a.cell.Seen
	if o.Recipe.Log = a.log(f); a.on != nil {
		a.towardsStop(&o.Recipe, f)
	}
	if f.Verdict == results.Slower {
		towardsSpeed(&o.Recipe, a.origin.Seen)
		return o
	} else if len(c.Exchanges) == 0 {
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
	if x.Opinion != nil && f.Verdict != results.Suspect {
		o.Recipe.Reference = x.Opinion.Reply.Text
	}
	switch {
	case f.Verdict != results.Drift || x.Request.Vectors != nil:
	case x.Name == matrix.Image && x.Opinion != nil && len(x.Opinion.Reply.Steps) > 0:
		theirs := x.Opinion.Reply.Steps
		at := check.FirstFar(x.Reply.Steps, theirs)
		o.Recipe.Steps[len(o.Recipe.Steps)-1][0].Generate, o.Recipe.Odds = at+1, theirs[at].Top
		o.Recipe.Ours = x.Reply.Steps[at].Top
	default:
		towardsDrift(&o.Recipe, c)
	}
	return o
}

func (a *attempt) command() triage.Recipe {
	b := a.launch.Build
	recipe := triage.Recipe{Wrapper: engine.RedactArgs(b.Wrapper), Server: b.Server, Subcommand: b.Subcommand(), Model: a.launch.Model.GGUF.Files[0], MMProj: a.launch.Settings.MMProj,
		Env: preflight.Environment(b), Driver: a.drivers[a.origin.Build], Timeout: a.Set.Matrix.Timeout, Args: []string{"--version"}}
	if b.Engine != nil {
		if a.launch.Settings.Builtin {
			maps.DeleteFunc(recipe.Env, func(name, _ string) bool { return slices.Contains(b.Engine.ModelArgs(), name) })
		}
		command, _ := b.Engine.Command(a.launch.Settings) // These settings have been run.
		recipe.Args = engine.RedactArgs(command[len(b.Wrapper)+1+len(recipe.Subcommand):])
	}
	if a.server != nil {
		recipe.Body = a.server.Body
	}
	return recipe
}

// log returns the engine's whole log, or else the end of it that the finding has.
func (a *attempt) log(f results.Finding) string {
	if ran := cmp.Or(a.on, a.cell).Seen.Record.Engine; ran != nil {
		if log, err := os.ReadFile(filepath.Join(a.record.Dir, ran.Log)); err == nil {
			return string(log)
		}
	}
	return f.LogTail
}

// priming returns the step that fills the cache before an exchange, if it has one.
func priming(x *check.Exchange) [][]engine.Request {
	if x.Primed > 0 {
		return [][]engine.Request{{x.Primer()}}
	}
	return nil
}

// addSteps lists the requests up to the one that showed the fault, and any that was sent with it.
func (a *attempt) addSteps(recipe *triage.Recipe, shown int) {
	all := a.cell.Seen.Exchanges
	for i := 0; i <= shown; i++ {
		recipe.Steps = append(recipe.Steps, priming(all[i])...)
		step, first := []engine.Request{all[i].Request}, i
		for ; together(all[first]) && i+1 < len(all) && all[i+1].Name == all[first].Name && len(step) < a.launch.Settings.Slots; i++ {
			step = append(step, all[i+1].Request)
		}
		recipe.Shown = min(shown-first, len(step)-1)
		recipe.Steps = append(recipe.Steps, step)
	}
}

// towardsDrift lists requests whose last token is the first place of much drift, and both sides' odds there.
// Each token is forced, since another stack's own reply may part from the script at a near tie.
func towardsDrift(recipe *triage.Recipe, c *evidence.Cell) {
	ours, theirs, sc := c.Trace.InOrder(), c.Reference.Trace.InOrder(), c.Script
	at := check.FirstFar(ours, theirs)
	first := sc.Request
	first.Generate = 1
	recipe.Steps, recipe.Shown, recipe.Odds, recipe.Ours = append(priming(c.Scripted()), []engine.Request{first}), 0, theirs[at].Top, ours[at].Top
	for place := 1; place <= at; place++ {
		tokens := slices.Concat(first.Tokens, sc.Answer, slices.Concat(sc.Batches...))[:len(first.Tokens)+sc.TokenAt(place)-1]
		recipe.Steps = append(recipe.Steps, []engine.Request{{Tokens: tokens, Generate: 1, Cache: true, Odds: true}})
	}
}

// towardsSpeed lists one of the timed requests twice, since a process's first is slow.
func towardsSpeed(recipe *triage.Recipe, c *evidence.Cell) {
	i := slices.IndexFunc(c.Exchanges, func(x *check.Exchange) bool { return strings.HasPrefix(x.Name, "timed") })
	for range 2 * min(1, i+1) {
		x := c.Exchanges[i]
		recipe.Steps = slices.Concat(recipe.Steps, priming(x), [][]engine.Request{{x.Request}})
	}
}

package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// launchFor returns how a trial's engine is started. For a sweep, that is with its stand-in.
func (s *subject) launchFor(ctx context.Context, t triage.Trial) (instance.Launch, error) {
	a, err := s.attempt(ctx, t)
	if err != nil {
		return instance.Launch{}, err
	}
	on, err := s.running(a.cell)
	if on != a.cell {
		a.launchOn(on)
	}
	return a.launch, err
}

// Present adds to a recipe its prompts as text, and a stock command if one shows the fault.
func (s *subject) Present(ctx context.Context, t triage.Trial, o triage.Outcome) (triage.Recipe, error) {
	r := o.Recipe
	l, err := s.launchFor(ctx, t)
	if err != nil {
		return r, err
	}
	spelt := map[string]spelling{}
	err = s.Host.With(ctx, l, &evidence.Cell{}, func(server *instance.Server) (err error) {
		for _, request := range slices.Concat(r.Steps...) {
			if key := fmt.Sprint(request.Tokens); err == nil && request.Tokens != nil && spelt[key].text == "" {
				spelt[key], err = spell(ctx, server, request.Tokens)
			}
		}
		return err
	})
	r.Text = func(tokens []int) (string, bool) { s := spelt[fmt.Sprint(tokens)]; return s.text, s.exact }
	if prompt, exact := r.Text(r.Last().Tokens); err == nil && exact && len(r.Steps) == 1 && len(r.Steps[0]) == 1 {
		r.Stock = stock(ctx, l, prompt, o)
	}
	return r, errors.Join(err, ctx.Err())
}

// A spelling is exact if the engine reads the text as the tokens that it came from. The fault is then the same by construction.
type spelling struct {
	text  string
	exact bool
}

func spell(ctx context.Context, s *instance.Server, tokens []int) (spelling, error) {
	// The engine puts a start token before any text, if the model has one.
	start, err := s.Tokenize(ctx, "", true, true)
	if err != nil || len(tokens) <= len(start) {
		return spelling{}, err
	}
	body := tokens
	if slices.Equal(tokens[:len(start)], start) {
		body = tokens[len(start):]
	}
	text, err := s.Detokenize(ctx, body)
	if err != nil {
		return spelling{}, err
	}
	again, err := s.Tokenize(ctx, text, true, false)
	return spelling{text, slices.Equal(slices.Concat(start, again), tokens)}, err
}

// stock returns llama-completion's arguments, if with them it writes the same wrong text, or crashes as the server did.
func stock(ctx context.Context, l instance.Launch, prompt string, o triage.Outcome) []string {
	wrong, crashes := strings.TrimSpace(fmt.Sprintf("%.16s", o.Recipe.Got)), o.Finding.Verdict == results.Crash
	if !crashes && (o.Finding.Verdict != results.Corrupt || wrong == "") {
		return nil
	}
	args, out, err := runTool(ctx, l, "completion", prompt,
		"-n", strconv.Itoa(o.Recipe.Last().Generate), "--top-k", "1", "--ignore-eos", "-no-cnv", "--no-display-prompt")
	if failure := target.AsFailure(err); crashes && failure != nil && failure.Cause != "" && strings.HasPrefix(o.Finding.Detail, failure.Cause) ||
		!crashes && err == nil && strings.Contains(out, wrong) {
		return engine.RedactArgs(args)
	}
	return nil
}

// runTool runs one of llama.cpp's other programs on a prompt. It returns the arguments beside the model and the prompt, and what it printed.
func runTool(ctx context.Context, l instance.Launch, name, prompt string, more ...string) (args []string, printed string, err error) {
	if l.Build.Engine == nil {
		return nil, "", engine.ErrNoTool
	}
	tool, err := l.Build.Engine.ToolRun(ctx, name, l.Settings)
	if err != nil {
		return nil, "", err
	}
	dir, err := os.MkdirTemp("", "llamaqual-")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "prompt.txt")
	// The program drops one line end.
	if err := os.WriteFile(file, []byte(prompt+"\n"), 0o600); err != nil {
		return nil, "", err
	}
	var out strings.Builder
	more = tool.Known(append(more, "--no-escape")...)
	err = tool.Run(ctx, &out, append(more, "-f", file)...)
	return slices.Concat(tool.Args, more), out.String(), err
}

// Nodes runs llama-eval-callback, which reads its whole prompt as one batch.
func (s *subject) Nodes(ctx context.Context, t triage.Trial, prompt string) (string, error) {
	l, err := s.launchFor(ctx, t)
	if err != nil {
		return "", err
	}
	l.Settings.Options["batch"] = strconv.Itoa(max(l.Settings.Number("batch"), l.Settings.Number("ctx")))
	_, out, err := runTool(ctx, l, "eval-callback", prompt)
	return out, err
}

// TestOps runs test-backend-ops on the cell's first GPU.
func (s *subject) TestOps(ctx context.Context, op, params string) (string, error) {
	var out strings.Builder
	err := s.origin.Build.TestOps(ctx, &out, s.origin.GPUs()[0].Name, op, params)
	return out.String(), err
}

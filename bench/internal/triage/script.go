package triage

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results"
)

// A script is what both reproduction scripts are made from.
type script struct {
	Server, Model, MMProj string
	// Bundled is set if the model lies beside the script.
	Bundled                   bool
	Env                       map[string]string
	Wrapper, Subcommand, Args []string
	Steps                     [][]post
	// Reply is the file to judge, after each of Rounds passes through the steps.
	Reply           string
	Rounds, Seconds int
	// Dies is set for a crash or a hang. Otherwise a sound reply has Right in it, or a faulty one Wrong, or Odds are to be compared.
	Dies         bool
	Right, Wrong string
	Odds         string
}

func (b *Bundle) script(files map[string][]byte) (s script, err error) {
	r, verdict := b.shown.Recipe, b.shown.Finding.Verdict
	s = script{
		Server: r.Server, Model: r.Model, MMProj: r.MMProj, Bundled: b.Setup.Model.Builtin, Env: maps.Clone(r.Env),
		Wrapper: withoutSecrets(r.Wrapper), Subcommand: r.Subcommand, Args: withoutSecrets(withoutFlags(r.Args, "-m", "--mmproj", "--host")),
		Reply: fmt.Sprintf("reply-%d.json", r.Shown+1), Rounds: max(1, b.Fault.Rounds, b.needed), Seconds: max(1, int(r.Timeout.Seconds())),
		Dies: verdict == results.Crash || verdict == results.Hang,
	}
	if s.Bundled {
		s.Model = "model.gguf"
	}
	if verdict != results.Hang {
		// The plan's timeout is for silence, and curl's for the whole request.
		s.Seconds = max(s.Seconds, 3600)
	}
	maps.DeleteFunc(s.Env, func(_, value string) bool { return strings.Contains(value, engine.Hidden) })
	for _, o := range r.Odds {
		s.Odds += fmt.Sprintf("%d:%.3f ", o.Token, o.LogProb)
	}
	if s.Right = telling(r.Answer, r.Got); s.Right == "" {
		// With no known answer, a healthy engine may word its reply in many ways.
		if s.Wrong = telling(r.Got, r.Reference); s.Wrong == "" {
			s.Right = telling(r.Reference, r.Got)
		}
	}
	s.Steps, err = posts(r, files)
	return s, err
}

// verbatim matches text that JSON leaves as it is, and that no shell or console recodes.
var verbatim = regexp.MustCompile(`[ !#-\[\]-~]{4,}`)

// telling returns a piece of text that other lacks, or "".
func telling(text, other string) string {
	const size = 24
	for _, run := range verbatim.FindAllString(text, -1) {
		for i := 0; i == 0 || i+size <= len(run); i++ {
			if piece := strings.TrimSpace(run[i:min(len(run), i+size)]); len(piece) >= 4 && !strings.Contains(other, piece) {
				return piece
			}
		}
	}
	return ""
}

func withoutFlags(args []string, flags ...string) (kept []string) {
	for i := 0; i < len(args); i++ {
		if slices.Contains(flags, args[i]) {
			i++
		} else {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// withoutSecrets drops each hidden argument, and the flag that it belongs to.
func withoutSecrets(args []string) (kept []string) {
	for _, arg := range args {
		switch n := len(kept); {
		case !strings.Contains(arg, engine.Hidden):
			kept = append(kept, arg)
		case n > 0 && strings.HasPrefix(kept[n-1], "-") && !strings.HasPrefix(arg, "-"):
			kept = kept[:n-1]
		}
	}
	return kept
}

// aroundHome splits text at the home folder, which a script takes from its own user.
func aroundHome(text string) []string {
	home, err := os.UserHomeDir()
	if err != nil || len(home) < 2 {
		return []string{text}
	}
	const mark = "\x00" // No argument or variable can hold it.
	return strings.Split(regexp.MustCompile(regexp.QuoteMeta(home)+`([/\\:;]|$)`).ReplaceAllString(text, mark+"$1"), mark)
}

func shellWord(text string) string {
	parts := aroundHome(text)
	for i, part := range parts {
		if part != "" || text == "" {
			parts[i] = shellescape.Quote(part)
		}
	}
	return strings.Join(parts, `"$HOME"`)
}

// PowerShell ends a quotation at a typographic quote too.
var powerShellQuote = regexp.MustCompile(`['‘’‚‛]`)

func powerShellWord(text string) string {
	parts := aroundHome(text)
	for i, part := range parts {
		parts[i] = "'" + powerShellQuote.ReplaceAllString(part, "$0$0") + "'"
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, " + $HOME + ") + ")"
}

package writeup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results"
)

// A script is what both reproduction scripts are made from.
type script struct {
	Server, Model, MMProj file
	Wrapper, Subcommand   []string
	// Faulty is the launch that shows the fault. Cured is the same with the toggle named Cure, if that is not empty.
	Faulty, Cured launch
	Cure          string
	// GPUs must be listed by the server, or it would pass on the CPU.
	GPUs  []string
	Steps [][]post
	// Reply is the file to judge, after each of Rounds passes through the steps.
	Reply           string
	Rounds, Seconds int
	sign
}

// A file is looked for by its Name, beside the script or on the PATH, and at the Path that it had, if that is told.
type file struct{ Name, Path string }

type launch struct {
	Env []variable
	// Unset are those that the faulty launch has and this one must not.
	Unset, Args []string
}

// A variable whose value IsPath is set only where that exists: on another machine it would hide the driver.
type variable struct {
	Name, Value string
	IsPath      bool
}

// newScript adds the requests to files. A script that is to be posted names nothing in the cache, and nobody's home folder.
func newScript(e *triage.Exhibit, posted bool, files map[string][]byte) (s script, err error) {
	r, verdict := e.Recipe, e.Finding.Verdict
	locate := func(name, path string) file {
		if posted && inCache(path) {
			path = ""
		}
		return file{name, path}
	}
	s = script{
		Server: locate(filepath.Base(r.Server), r.Server), Model: locate(modelName(e.Setup), r.Model),
		Wrapper: withoutSecrets(r.Wrapper), Subcommand: r.Subcommand, Faulty: newLaunch(r, r), GPUs: e.Setup.GPUs,
		Reply: fmt.Sprintf("reply-%d.json", r.Shown+1), Rounds: e.Rounds, Seconds: max(1, int(r.Timeout.Seconds())), sign: signOf(e),
	}
	if s.Cure = e.Cure; s.Cure != "" {
		s.Cured = newLaunch(e.Cured, r)
	}
	if r.MMProj != "" {
		s.MMProj = locate(filepath.Base(r.MMProj), r.MMProj)
	}
	if e.Setup.Model.Builtin {
		if s.Model = (file{Name: bundledModel}); r.MMProj != "" && inCache(r.MMProj) {
			s.MMProj = file{Name: bundledProjector}
		}
	}
	if verdict != results.Hang {
		// The plan's timeout is for silence, and curl's for the whole request.
		s.Seconds = max(s.Seconds, 3600)
	}
	if posted {
		s.moveHome()
	}
	s.Steps, err = posts(r, files)
	return s, err
}

// moveHome puts what lies in another user's home folder into this user's, which the scripts spell as $HOME.
func (s *script) moveHome() {
	move := func(text *string) { *text = replaceHomes(*text, cmp.Or(ownHome(), "~")) }
	for _, f := range []*file{&s.Server, &s.Model, &s.MMProj} {
		move(&f.Path)
	}
	for _, words := range [][]string{s.Wrapper, s.Faulty.Args, s.Cured.Args} {
		for i := range words {
			move(&words[i])
		}
	}
	for _, env := range [][]variable{s.Faulty.Env, s.Cured.Env} {
		for i := range env {
			move(&env[i].Value)
		}
	}
	s.Cure = replaceHomes(s.Cure, "~")
}

// modelName is the file's own, unless the cache has named it by a hash.
func modelName(s triage.Setup) string {
	if inCache(s.Model.Path) {
		return s.Model.Name + "-" + s.Model.Quant + ".gguf"
	}
	return filepath.Base(s.Model.Path)
}

func inCache(path string) bool {
	dir, err := cache.Dir()
	return err == nil && strings.HasPrefix(path, dir+string(filepath.Separator))
}

func newLaunch(r, faulty triage.Recipe) launch {
	l := launch{Args: withoutSecrets(withoutFlags(r.Args, "-m", "--mmproj", "--host", "--slot-save-path"))}
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		if value := r.Env[name]; !strings.Contains(value, engine.Hidden) {
			_, err := os.Stat(value)
			l.Env = append(l.Env, variable{name, value, filepath.IsAbs(value) && err == nil})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(faulty.Env)) {
		if _, kept := r.Env[name]; !kept {
			l.Unset = append(l.Unset, name)
		}
	}
	return l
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

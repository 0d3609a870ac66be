package matrix

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// A MissingSecret is one that a stored plan had, and that could not be put back.
type MissingSecret struct {
	// Owner is "build NAME" or "a toggle".
	Owner string
	// Variable is its name, and is empty for a secret among the arguments.
	Variable string
}

// Restore returns the plan that a run stored. Each variable that was stored without its secret
// is taken from the environment, or else left unset and listed as missing. A secret among
// the arguments is listed too, and stays [engine.Hidden].
func Restore(stored json.RawMessage) (p *Plan, missing []MissingSecret, err error) {
	if len(stored) == 0 {
		return nil, nil, errors.New("the run holds no plan")
	}
	p = &Plan{}
	if err := json.Unmarshal(stored, p); err != nil {
		return nil, nil, err
	}
	for _, b := range p.Builds {
		args, _, _ := takeClaims(b.Args) // A key that is dropped anyway is not missed.
		missing = append(missing, restoreSecrets("build "+b.Name, b.Env, slices.Concat(args, b.Wrapper))...)
	}
	for _, t := range p.Toggles {
		missing = append(missing, restoreSecrets("a toggle", t.Env, t.Args)...)
	}
	return p, missing, nil
}

func restoreSecrets(owner string, env Table, args []string) (missing []MissingSecret) {
	hidden := func(text string) bool { return strings.Contains(text, engine.Hidden) }
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !hidden(fmt.Sprint(env[name])) {
			continue
		}
		if _, set := os.LookupEnv(name); set {
			// With a default, it is stored as hidden once more, and the plan stays the same.
			env[name] = "${" + name + ":-}"
		} else {
			delete(env, name)
			missing = append(missing, MissingSecret{owner, name})
		}
	}
	if slices.ContainsFunc(args, hidden) {
		missing = append(missing, MissingSecret{Owner: owner})
	}
	return missing
}

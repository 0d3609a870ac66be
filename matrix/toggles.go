package matrix

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// A Toggle is a change that triage tries on a failing cell, beside its own.
type Toggle struct {
	Name string
	Env  map[string]string
	// Options are the engine settings found among its args, and Args the others.
	Options map[string]string
	Args    []string
	// Backend, in lower case, limits it to one backend such as "cuda". If empty, it suits any.
	Backend string
}

var backends = []string{"cpu", "cuda", "rocm", "vulkan", "metal", "sycl", "opencl", "musa", "cann"}

func (p *Plan) toggles() ([]Toggle, error) {
	var toggles []Toggle
	for i, spec := range p.Toggles {
		t, key, err := spec.read()
		if err != nil {
			return nil, p.errorf(at("toggle", i, key), "%w", err)
		}
		if slices.ContainsFunc(toggles, func(u Toggle) bool { return u.Name == t.Name }) {
			return nil, p.errorf(at("toggle", i, "name"), "two toggles are named %q; rename one", t.Name)
		}
		toggles = append(toggles, t)
	}
	return toggles, nil
}

func (spec ToggleSpec) read() (t Toggle, key string, err error) {
	if len(spec.Env)+len(spec.Args) == 0 {
		return t, "", errors.New(`this toggle changes nothing; add env = { NAME = "value" } or args = ["--flag"]`)
	}
	if t.Env, err = environment(spec.Env); err != nil {
		return t, "env", err
	}
	var claims []claim
	if t.Options, t.Args, claims, err = arguments(spec.Args); err != nil {
		return t, "args", err
	} else if claims != nil {
		return t, "args", fmt.Errorf("a toggle cannot have %s, which llamaqual sets itself", claims[0].flag)
	}
	if t.Backend = strings.ToLower(spec.Backend); t.Backend == "hip" {
		t.Backend = "rocm"
	} else if t.Backend != "" && !slices.Contains(backends, t.Backend) {
		return t, "backend", unknownName("backend", spec.Backend, backends)
	}
	if t.Name = spec.Name; t.Name == "" {
		var words []string
		for _, name := range slices.Sorted(maps.Keys(t.Env)) {
			words = append(words, name+"="+engine.RedactValue(name, t.Env[name]))
		}
		t.Name = strings.Join(append(words, redactArgs(spec.Args)...), " ")
	}
	return t, "", nil
}

package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// speculate returns the flags for the settings' speculation. The error is a *Failure if the build does not offer it.
func (e *Engine) speculate(s Settings) (args []string, err error) {
	if s.Speculation == "" {
		return nil, nil
	}
	offered := e.flags.choices("--spec-type")
	// A short name stands for the plainest of the build's types that have it.
	i := slices.IndexFunc(offered, func(kind string) bool { return kind == s.Speculation || kind == s.Speculation+"-simple" })
	if i < 0 {
		i = slices.IndexFunc(offered, func(kind string) bool { return slices.Contains(strings.Split(kind, "-"), s.Speculation) })
	}
	switch {
	case i >= 0:
		args = []string{"--spec-type", offered[i]}
	case s.Draft == "":
		return nil, &Failure{Kind: Declined, Cause: fmt.Sprintf("speculation cannot be %q; this build offers %s", s.Speculation,
			strings.Join(append(slices.DeleteFunc(offered, func(kind string) bool { return kind == "none" }), "a draft model"), ", "))}
	}
	if s.Draft == "" {
		return args, nil
	}
	// Older builds leave a draft model on the CPU, whatever they do with the other.
	layers := 999 * min(s.NGL, 1)
	args = slices.Concat(args, []string{"-md", s.Draft}, e.ifKnown("-ngld", strconv.Itoa(layers)))
	if device := s.Options["device"]; device != "" && device != "auto" {
		args = append(args, e.ifKnown("-devd", device)...)
	}
	return args, nil
}

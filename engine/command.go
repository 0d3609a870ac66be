package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Settings are what one llama-server process is started with.
type Settings struct {
	Model  *gguf.Model
	MMProj string
	// NGL is the number of layers to offload, as for -ngl.
	NGL int
	// Ctx is the context of each slot, unless Options has a "ctx".
	Ctx int
	// Slots is the number of requests served at once. Zero means one.
	Slots int
	// Options holds values from ParseOption by key.
	Options map[string]string
}

// InForce returns the options with the pinned defaults, the context and the layers filled in.
func (s Settings) InForce() map[string]string {
	values := map[string]string{"ctx": strconv.Itoa(s.Ctx), "ngl": strconv.Itoa(s.NGL)}
	for _, o := range options {
		if o.pinned != "" {
			values[o.key] = o.pinned
		}
	}
	maps.Copy(values, s.Options)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// Number returns the value in force of a numeric option, or 0.
func (s Settings) Number(key string) int {
	n, _ := strconv.Atoi(s.InForce()[key])
	return n
}

// Command returns the command line for the settings, without its port.
// The error is a *Failure if this build lacks a flag that they need.
func (e *Engine) Command(s Settings) ([]string, error) {
	args, err := e.arguments(s)
	return slices.Concat(e.Wrapper, []string{e.Server}, args), err
}

func (e *Engine) arguments(s Settings) ([]string, error) {
	values, slots, ctx := s.InForce(), max(1, s.Slots), s.Number("ctx")
	if cache := values["cache_type_v"]; values["flash_attn"] == "off" && strings.Contains(cache, "q") {
		return nil, &Failure{Kind: Declined, Cause: fmt.Sprintf("a %s V cache requires flash_attn", cache)}
	}
	values["ctx"] = strconv.Itoa(ctx * slots)
	args := []string{"-m", s.Model.Files[0], "-ngl", values["ngl"], "-np", strconv.Itoa(slots)}
	for _, o := range options {
		more, err := e.optionArguments(o, values[o.key])
		if err != nil {
			return nil, err
		}
		args = append(args, more...)
	}
	if s.MMProj != "" {
		args = append(args, "--mmproj", s.MMProj)
		if values["device"] == "none" {
			args = append(args, e.ifKnown("--no-mmproj-offload")...)
		}
	}
	if trained := s.Model.TrainedContext; trained > 0 && ctx > trained {
		// Newer servers cut a slot down to the trained context that the file states.
		args = append(args, "--override-kv", fmt.Sprintf("%s.context_length=int:%d", s.Model.Arch, ctx))
	}
	if e.quiet {
		args = append(args, e.ifKnown("-lv", "4")...)
	}
	return slices.Concat(args,
		e.ifKnown("--fit", "off"),
		// A saved prompt would be restored unseen, and saving it takes time between requests.
		e.ifKnown("--cache-ram", "0"),
		e.ifKnown("--no-context-shift"), e.ifKnown("--jinja"), e.ifKnown("--slots"),
		[]string{"--host", "127.0.0.1"}, e.Args), nil
}

// ifKnown returns the flag and its values, unless the build lacks it or its own arguments set it.
func (e *Engine) ifKnown(flag string, values ...string) []string {
	if _, ok := e.flags[flag]; !ok || slices.Contains(e.Args, flag) {
		return nil
	}
	return append([]string{flag}, values...)
}

func (e *Engine) optionArguments(o option, value string) ([]string, error) {
	if value == "" || value == o.unset || o.bare != "" && value != o.bare {
		return nil, nil
	}
	flag := o.flags[0]
	help, known := e.flags[flag]
	switch {
	case !known:
		return nil, &Failure{Kind: Declined, Cause: fmt.Sprintf("this build has no %s flag, which %s = %s needs", flag, o.key, value)}
	case o.bare != "":
		return []string{flag}, nil
	case o.key == "flash_attn" && !strings.Contains(help, "on|off"):
		// It was a plain switch, off by default, until September 2025.
		if value == "on" {
			return []string{flag}, nil
		}
		return nil, nil
	case o.key == "cpu_strict":
		return []string{flag, map[string]string{"on": "1", "off": "0"}[value]}, nil
	}
	return []string{flag, value}, nil
}

package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// These match a flag's long name, or the variable that stands for it, so that one which a later build adds is sorted too.
var (
	// reshaping flags change what a model says.
	reshaping = regexp.MustCompile(`rope-(scal|freq)|yarn-|grp-attn|override-kv|lora|control-vector|expert-reduction|chat-template|` +
		`system-prompt|reasoning|think|logit-bias|grammar|json-schema|mirostat|banned-|allowlist-|reverse-prompt|image-m(in|ax)-tokens`)
	// drafting flags guess its tokens, and must leave them as they are.
	drafting = regexp.MustCompile(`draft|(^|-)(spec|mtp)(-|$)|lookup-cache`)
)

func describesModel(name string) bool {
	return reshaping.MatchString(name) || drafting.MatchString(name)
}

// sortArgs parts a command line into the flags whose name matches, with their values, and the rest.
// One that the build does not know is among the rest, where its first start will refuse it.
func (e *Engine) sortArgs(args []string, matches func(name string) bool) (picked, rest []string) {
	for _, flag := range eachFlag(args) {
		if entry := e.flags[flag[0]]; entry != nil && slices.ContainsFunc(entry.names, matches) {
			picked = append(picked, flag...)
		} else {
			rest = append(rest, flag...)
		}
	}
	return picked, rest
}

// variables returns the names of those in env that stand for a flag whose name matches.
func variables(env map[string]string, matches func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(env)), func(name string) bool {
		return !strayVariable.MatchString(name) || !matches(strings.ToLower(strings.ReplaceAll(name, "_", "-")))
	})
}

// ModelArgs returns the build's arguments and variables that describe a model. Built-in models run without them.
func (e *Engine) ModelArgs() []string {
	args, _ := e.sortArgs(e.Args, describesModel)
	return slices.Concat(args, variables(e.Env, describesModel))
}

// Reshaping returns, in a form to compare, those of some arguments and variables that change what a model says.
func (e *Engine) Reshaping(args []string, env map[string]string) []string {
	picked, _ := e.sortArgs(args, reshaping.MatchString)
	var all []string
	for _, flag := range eachFlag(picked) {
		names := e.flags[flag[0]].names
		all = append(all, strings.Join(slices.Concat(names[len(names)-1:], flag[1:]), " "))
	}
	for _, name := range variables(env, reshaping.MatchString) {
		all = append(all, name+"="+env[name])
	}
	slices.Sort(all)
	return all
}

// buildFor returns the build as it is run for the settings' model.
func (e *Engine) buildFor(s Settings) Build {
	b, unwanted := e.Build, drafting.MatchString
	if s.Builtin {
		unwanted = describesModel
	} else if !s.NoDrafts && s.Speculation == "" {
		return b
	}
	_, b.Args = e.sortArgs(b.Args, unwanted)
	// A built-in model's template needs Jinja.
	b.Args = slices.DeleteFunc(b.Args, func(arg string) bool { return s.Builtin && arg == "--no-jinja" })
	b.Unset = slices.Concat(b.Unset, variables(b.Env, unwanted))
	return b
}

// Drafts reports whether the build is told to guess tokens ahead.
func (e *Engine) Drafts() bool {
	args, _ := e.sortArgs(e.Args, drafting.MatchString)
	return len(args)+len(variables(e.Env, drafting.MatchString)) > 0
}

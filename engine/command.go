package engine

import (
	"cmp"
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
	// Builtin marks a model of llamaqual's own, which does not get the arguments that describe the user's.
	Builtin bool
	// NoDrafts leaves out the arguments for speculation, whose accepted tokens come without odds.
	NoDrafts bool
	// Speculation is "ngram", "mtp", "draft" with a Draft model's file, or one of the build's own types. It is empty for none.
	Speculation, Draft string
	// SlotFolder, if not empty, lets slots be saved there or in a [TemporaryFolder], and lets the engine keep idle prompts in the host's memory.
	SlotFolder string
	// Served is the model as a server that is already running has it. No other setting then has any effect.
	Served *Served
	// Vectors is [Embed] or [Rank] for an engine that gives those, and no text.
	Vectors string
	// WholeBatches keeps the engine from cutting a prompt's last batch to save a checkpoint, as it does for
	// sliding-window and recurrent models. Without checkpoints, such a model reads a changed prompt from its start.
	WholeBatches bool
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
	if e.Remote != nil {
		return []string{e.Server}, nil
	}
	args, err := e.arguments(s)
	return slices.Concat(e.Wrapper, []string{e.Server}, e.Subcommand(), args), err
}

func (e *Engine) arguments(s Settings) ([]string, error) {
	values, slots, ctx := s.InForce(), max(1, s.Slots), s.Number("ctx")
	if cache := values["cache_type_v"]; values["flash_attn"] == "off" && strings.Contains(cache, "q") {
		return nil, &Failure{Kind: Declined, Cause: fmt.Sprintf("a %s V cache requires flash_attn", cache)}
	}
	values["ctx"] = strconv.Itoa(ctx * slots)
	args := []string{"-m", s.Model.Files[0], "-ngl", values["ngl"], "-np", strconv.Itoa(slots)}
	args = append(args, e.vectorArguments(s, values)...)
	chosen, err := e.optionsArguments(values)
	if args = append(args, chosen...); err != nil {
		return nil, err
	}
	if s.MMProj != "" {
		args = append(args, "--mmproj", s.MMProj)
		if values["device"] == "none" {
			args = append(args, e.ifKnown("--no-mmproj-offload")...)
		}
	}
	guessing, err := e.speculate(s)
	if args = append(args, guessing...); err != nil {
		return nil, err
	}
	if trained := s.Model.TrainedContext; trained > 0 && ctx > trained {
		// Newer servers cut a slot down to the trained context that the file states.
		args = append(args, "--override-kv", fmt.Sprintf("%s.context_length=int:%d", s.Model.Arch, ctx))
	}
	return slices.Concat(args, e.pins(s), []string{"--host", "127.0.0.1"}, e.buildFor(s).Args), nil
}

func (e *Engine) optionsArguments(values map[string]string) (args []string, _ error) {
	e.translateLoadMode(values)
	for _, o := range options {
		more, err := e.optionArguments(o, values[o.key])
		if err != nil {
			return nil, err
		}
		args = append(args, more...)
	}
	return args, nil
}

// pins returns the flags that turn off what the engine would do unseen, and turn on what llamaqual reads.
func (e *Engine) pins(s Settings) (args []string) {
	if e.quiet {
		args = e.ifKnown("-lv", "4")
	}
	if s.WholeBatches {
		args = append(args, e.ifKnown(checkpoints, "0")...)
	}
	// A saved prompt would be restored unseen, and saving it takes time between requests.
	saving := e.ifKnown(hostCache, "0")
	if s.SlotFolder != "" {
		saving = []string{slotFolder, s.SlotFolder}
	}
	return slices.Concat(args, e.dialect.pins, e.ifKnown("--fit", "off"), saving,
		e.ifKnown("--no-context-shift"), e.ifKnown("--jinja"), e.ifKnown("--slots"))
}

const checkpoints = "--ctx-checkpoints"

// TurnsOffCheckpoints reports whether a command line does what [Settings.WholeBatches] does.
func TurnsOffCheckpoints(command []string) bool {
	i := slices.Index(command, checkpoints)
	return i >= 0 && i+1 < len(command) && command[i+1] == "0"
}

// ifKnown returns the flag and its values, unless the build lacks it in that form or its own arguments set it.
func (e *Engine) ifKnown(flag string, values ...string) []string {
	if entry := e.flags[flag]; entry == nil || entry.usage == "" && values != nil || e.sets(flag) {
		return nil
	}
	return append([]string{flag}, values...)
}

// sets reports whether the build's own arguments have the flag, in any of its spellings.
func (e *Engine) sets(flag string) bool {
	return e.flags.has(flag) && slices.ContainsFunc(e.Args, func(arg string) bool { return e.flags[arg] == e.flags[flag] })
}

func (e *Engine) optionArguments(o option, value string) ([]string, error) {
	if flag, own := e.dialect.switches[o.key+"="+value]; own {
		return strings.Fields(flag), nil
	}
	flag := o.flags[0]
	switch entry := e.flags[flag]; {
	case value == "" || value == o.unset || o.bare != "" && value != o.bare:
		return nil, nil
	case entry == nil && (value == o.standard || o.key == "device" && value == "none"):
		return nil, nil
	case entry == nil:
		return nil, &Failure{Kind: Declined, Cause: fmt.Sprintf("this build has no %s flag, which %s = %s needs", flag, o.key, value)}
	case o.bare != "":
		return []string{flag}, nil
	case o.key == "flash_attn" && entry.usage == "":
		// It was a plain switch, off by default, until September 2025.
		if value == "on" {
			return []string{flag}, nil
		}
		return nil, nil
	case o.key == "cpu_strict":
		return []string{flag, map[string]string{"on": "1", "off": "0"}[value]}, nil
	}
	spelt, err := e.spell(o, value)
	return []string{flag, spelt}, err
}

// spell returns a value as the build writes it. The error is a *Failure if the build's help lists others only.
func (e *Engine) spell(o option, value string) (string, error) {
	if !o.listed {
		return value, nil
	}
	choices := e.flags.choices(o.flags[0])
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, value) }); i >= 0 {
		return choices[i], nil
	} else if choices == nil || e.dialect.partialHelp {
		return cmp.Or(e.dialect.spellings[value], value), nil
	}
	return "", &Failure{Kind: Declined, Cause: fmt.Sprintf("%s cannot be %q; this build offers %s", o.key, value, strings.Join(choices, ", "))}
}

// CheckValue says why the build cannot take a setting's value, if its help lists the values and this is not among them.
func (e *Engine) CheckValue(key, value string) (err error) {
	if i := slices.IndexFunc(options, func(o option) bool { return o.key == key }); i >= 0 {
		_, err = e.spell(options[i], value)
	}
	return err
}

// translateLoadMode puts how the file is read in the form that the build takes: -lm replaced --no-mmap and -dio.
func (e *Engine) translateLoadMode(values map[string]string) {
	mode := values["load_mode"]
	if !e.flags.has("-lm") {
		if older, ok := olderLoadModes[mode]; ok {
			delete(values, "load_mode")
			maps.Copy(values, older)
		}
		return
	}
	switch {
	case mode != "":
	case values["direct_io"] == "on":
		values["load_mode"] = "dio"
	case values["mmap"] == "off":
		values["load_mode"] = "none"
	case values["mmap"] == "on":
		values["load_mode"] = "mmap" // Left to itself, the engine does not map files for an integrated GPU.
	}
	delete(values, "mmap")
	delete(values, "direct_io")
}

var olderLoadModes = map[string]map[string]string{"auto": {}, "mmap": {"mmap": "on"}, "none": {"mmap": "off"}, "dio": {"mmap": "off", "direct_io": "on"}}

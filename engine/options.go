package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An option is an engine setting that a plan can vary.
type option struct {
	key string
	// flags are its spellings. The first is the one passed.
	flags []string
	// pinned is its value when the plan gives none. Empty leaves it to the engine.
	pinned string
	// bare is set for a flag that takes no value: the setting that the flag stands for.
	bare string
	// unset is the value that means "as if not given", and so needs no flag.
	unset string
	// automatic holds the values with which a command line leaves the setting to the engine.
	automatic []string
	// standard is the value that a build without the flag has.
	standard string
	// listed is set if the values are those that the build's help lists.
	listed bool
	parse  func(string) (string, error)
}

var options = []option{
	{key: "device", flags: []string{"-dev", "--device"}, unset: "auto", parse: deviceList},
	{key: "ctx", flags: []string{"-c", "--ctx-size"}, automatic: []string{"0"}, parse: between(1, 1<<24)},
	{key: "flash_attn", flags: []string{"-fa", "--flash-attn"}, pinned: "on", parse: onOffAuto},
	{key: "cache_type_k", flags: []string{"-ctk", "--cache-type-k"}, pinned: "f16", listed: true, parse: word},
	{key: "cache_type_v", flags: []string{"-ctv", "--cache-type-v"}, pinned: "f16", listed: true, parse: word},
	{key: "batch", flags: []string{"-b", "--batch-size"}, pinned: "2048", parse: between(1, 1<<20)},
	{key: "ubatch", flags: []string{"-ub", "--ubatch-size"}, pinned: "512", parse: between(1, 1<<20)},
	{key: "threads", flags: []string{"-t", "--threads"}, automatic: []string{"-1", "0"}, parse: between(1, 512)},
	{key: "split_mode", flags: []string{"-sm", "--split-mode"}, listed: true, parse: word},
	{key: "tensor_split", flags: []string{"-ts", "--tensor-split"}, unset: "0", parse: shares},
	{key: "override_tensor", flags: []string{"-ot", "--override-tensor"}, unset: "none", parse: overrides},
	{key: "n_cpu_moe", flags: []string{"-ncmoe", "--n-cpu-moe"}, unset: "0", parse: between(0, 4096)},
	{key: "main_gpu", flags: []string{"-mg", "--main-gpu"}, parse: between(0, 127)},
	{key: "no_kv_offload", flags: []string{"-nkvo", "--no-kv-offload"}, bare: "on", parse: onOff},
	{key: "no_op_offload", flags: []string{"--no-op-offload"}, bare: "on", parse: onOff},
	{key: "no_host", flags: []string{"--no-host"}, bare: "on", parse: onOff},
	{key: "mmap", flags: []string{"--no-mmap"}, bare: "off", parse: onOff},
	{key: "direct_io", flags: []string{"-dio", "--direct-io"}, bare: "on", parse: onOff},
	{key: "load_mode", flags: []string{"-lm", "--load-mode"}, listed: true, parse: word},
	{key: "lazy_mode", flags: []string{"-lzm", "--lazy-mode"}, unset: "auto", standard: "off", listed: true, parse: word},
	{key: "repack", flags: []string{"--no-repack", "-nr"}, bare: "off", parse: onOff},
	{key: "poll", flags: []string{"--poll"}, parse: between(0, 100)},
	{key: "cpu_mask", flags: []string{"-C", "--cpu-mask"}, unset: "0x0", parse: hexMask},
	{key: "cpu_strict", flags: []string{"--cpu-strict"}, parse: onOff},
	{key: "numa", flags: []string{"--numa"}, listed: true, parse: word},
	{key: "prio", flags: []string{"--prio"}, parse: between(-1, 3)},
}

// OptionKeys returns the plan keys of the engine's settings.
func OptionKeys() []string {
	keys := make([]string, len(options))
	for i, o := range options {
		keys[i] = o.key
	}
	return keys
}

// OnCPU returns the options that keep an engine off every GPU, when laid over any others.
func OnCPU() map[string]string {
	// An engine with no device refuses a main GPU, and an override could send tensors to one.
	return map[string]string{"device": "none", "override_tensor": "", "split_mode": "", "main_gpu": "", "tensor_split": ""}
}

// ParseOption checks a setting's value and returns it in its one spelling.
func ParseOption(key, value string) (string, error) {
	i := slices.IndexFunc(options, func(o option) bool { return o.key == key })
	if i < 0 {
		return "", fmt.Errorf("unknown setting %q", key)
	}
	parsed, err := options[i].parse(strings.TrimSpace(value))
	if err != nil {
		return "", fmt.Errorf("%s cannot be %q; %w", key, value, err)
	}
	return parsed, nil
}

// LiftOptions takes the settings that llamaqual manages out of a build's
// arguments, so that they are pinned, recorded and checked like the plan's own.
func LiftOptions(args []string) (lifted map[string]string, rest []string, err error) {
	lifted = map[string]string{}
	for i := 0; i < len(args); i++ {
		at := slices.IndexFunc(options, func(o option) bool { return slices.Contains(o.flags, args[i]) })
		if at < 0 {
			rest = append(rest, args[i])
			continue
		}
		o, value := options[at], options[at].bare
		switch last := i+1 == len(args); {
		case o.bare != "":
		case o.key == "flash_attn" && (last || strings.HasPrefix(args[i+1], "-")):
			value = "on"
		case last:
			return nil, nil, fmt.Errorf("%s needs a value after it", args[i])
		default:
			i++
			value = args[i]
		}
		if slices.Contains(o.automatic, value) {
			continue
		}
		if earlier := lifted[o.key]; o.key == "override_tensor" && earlier != "" {
			value = earlier + "," + value
		}
		if lifted[o.key], err = ParseOption(o.key, value); err != nil {
			return nil, nil, err
		}
	}
	return lifted, rest, nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if s = strings.ToLower(s); slices.Contains(choices, s) {
			return s, nil
		}
		return "", fmt.Errorf("use one of %s", strings.Join(choices, ", "))
	}
}

func between(low, high int) func(string) (string, error) {
	return func(s string) (string, error) {
		if n, err := strconv.Atoi(s); err == nil && n >= low && n <= high {
			return strconv.Itoa(n), nil
		}
		return "", fmt.Errorf("use a whole number from %d to %d", low, high)
	}
}

func onOff(s string) (string, error) {
	switch strings.ToLower(s) {
	case "on", "true", "1", "yes", "enabled":
		return "on", nil
	case "off", "false", "0", "no", "disabled":
		return "off", nil
	}
	return oneOf("on", "off")(s)
}

func onOffAuto(s string) (string, error) {
	if value, err := onOff(s); err == nil {
		return value, nil
	} else if s == "-1" {
		return "auto", nil
	}
	return oneOf("on", "off", "auto")(s)
}

func matching(pattern, fix string) func(string) (string, error) {
	re := regexp.MustCompile(pattern)
	return func(s string) (string, error) {
		if !re.MatchString(s) {
			return "", fmt.Errorf("write it as %s", fix)
		}
		return s, nil
	}
}

var (
	hexMask      = matching(`^(0[xX])?[[:xdigit:]]+$`, "a hexadecimal mask, such as 0xff")
	plainWord    = matching(`^[a-z][\w+-]{0,31}$`, "one word, as the build's --help lists it")
	shareList    = matching(`^\d*\.?\d+(,\d*\.?\d+)*$`, `one share for each GPU, such as "3,1"`)
	deviceNames  = matching(`^[^,\s-][^,\s]*(,[^,\s]+)*$`, `llama.cpp's names, such as "CUDA0" or "Vulkan0,Vulkan1", or "none"`)
	overrideList = matching(`^(none|[^,]+=[^,=]+(,[^,]+=[^,=]+)*)$`, `PATTERN=BUFFER, such as "exps=CPU", or "none"`)
	// llama-bench separates the parts of one value with "/", and llama-server with ",".
	separator = regexp.MustCompile(` *[/,] *`)
)

func word(s string) (string, error) { return plainWord(strings.ToLower(s)) }

func withCommas(s string) string { return strings.TrimSuffix(separator.ReplaceAllString(s, ","), ",") }

func shares(s string) (string, error) { return shareList(withCommas(s)) }

func deviceList(s string) (string, error) {
	if lower := strings.ToLower(s); lower == "none" || lower == "auto" {
		return lower, nil
	}
	return deviceNames(withCommas(s))
}

func overrides(s string) (string, error) {
	if s == "" || strings.EqualFold(s, "none") {
		return "none", nil
	}
	return overrideList(strings.TrimSuffix(strings.ReplaceAll(s, ";", ","), ","))
}

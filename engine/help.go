package engine

import (
	"regexp"
	"slices"
	"strings"
)

// help is what a program says of its flags, by each of their spellings.
type help map[string]*helpEntry

type helpEntry struct {
	names []string
	// usage shows the flag's value, as in "{none,layer}". It is empty for a switch.
	usage string
	// text is the description, with its lines trimmed.
	text string
}

const flagName = `--?[A-Za-z][\w.-]*`

var (
	// Descriptions are indented much further than flags. Some forks show a value after each spelling.
	helpHead   = regexp.MustCompile(`^ {0,12}(` + flagName + `(?:(?: [A-Z]+)?, *` + flagName + `)*)(?: (\S+(?: \S+)*))?(.*)`)
	flagInHead = regexp.MustCompile(flagName)
)

func parseHelp(text string) help {
	flags := help{}
	var last *helpEntry
	for line := range strings.Lines(text) {
		if m := helpHead.FindStringSubmatch(strings.TrimRight(line, "\r\n")); m != nil {
			last = &helpEntry{names: flagInHead.FindAllString(m[1], -1), usage: m[2], text: strings.TrimSpace(m[3])}
			for _, name := range last.names {
				flags[name] = last
			}
		} else if last != nil && strings.HasPrefix(line, " ") {
			last.text += "\n" + strings.TrimSpace(line)
		} else if strings.TrimSpace(line) != "" {
			last = nil
		}
	}
	return flags
}

func (h help) has(flag string) bool { return h[flag] != nil }

var (
	setInUsage = regexp.MustCompile(`^[{<\[(]?([\w+-]+(?:[,|][\w+-]+)+)[}>\])]?$`)
	setInText  = regexp.MustCompile(`allowed values:\s*([\w+-]+(?:,\s*[\w+-]+)*)`)
	bullet     = regexp.MustCompile(`(?m)^- ([\w+-]+)(?: \(default\))?:`)
	choiceWord = regexp.MustCompile(`[\w+-]+`)
	defaultIs  = regexp.MustCompile(`default:\s+'?([\w-]+)`)
)

// choices returns the values that the help lists for a flag, or nil if it lists none.
func (h help) choices(flag string) (values []string) {
	entry := h[flag]
	if entry == nil {
		return nil
	}
	lists := slices.Concat(setInUsage.FindAllStringSubmatch(entry.usage, -1), setInText.FindAllStringSubmatch(entry.text, -1),
		bullet.FindAllStringSubmatch(entry.text, -1))
	for _, m := range lists {
		for _, value := range choiceWord.FindAllString(m[1], -1) {
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	return values
}

// standard returns the default that the help states for a flag, or "".
func (h help) standard(flag string) string {
	if entry := h[flag]; entry != nil {
		if m := defaultIs.FindStringSubmatch(entry.usage + " " + entry.text); m != nil {
			return m[1]
		}
	}
	return ""
}

var looksLikeFlag = regexp.MustCompile(`^` + flagName + `$`)

// eachFlag cuts a command line into its flags, each with the values that follow it.
func eachFlag(args []string) (flags [][]string) {
	for _, arg := range args {
		if last := len(flags) - 1; last >= 0 && !looksLikeFlag.MatchString(arg) {
			flags[last] = append(flags[last], arg)
		} else {
			flags = append(flags, []string{arg})
		}
	}
	return flags
}

package matrix

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// A Selector picks cells by their fields. Every field that it names must have one of its values.
type Selector struct {
	fields axes
	// id, if not empty, is the id or key that a cell must have.
	id string
}

var nameKeys = []string{"build", "model", "quant", "case"}

func selectorKeys() []string { return slices.Concat(nameKeys, axisKeys()) }

var comparison = regexp.MustCompile(`^([<>]=?) *(\w+)$`)

// parsePattern checks a selector's value: a glob for a name, or an axis's value, or a comparison such as ">4096".
func parsePattern(key, value string) (string, error) {
	if slices.Contains(nameKeys, key) {
		if _, err := path.Match(value, ""); err != nil {
			return "", fmt.Errorf("%s cannot be %q; close its [, or use only * and ? as wildcards", key, value)
		}
		return strings.ToLower(value), nil
	}
	if m := comparison.FindStringSubmatch(strings.TrimSpace(value)); m != nil {
		n, err := parseLength(m[2])
		return m[1] + strconv.Itoa(n), err
	}
	return parseValue(key, value)
}

// selector reads a table that selects cells, and refuses names that are nowhere in the plan.
func (p *Plan) selector(where string, table Table, m *Matrix) (Selector, error) {
	fields, err := p.readTable(where, table, selectorKeys(), parsePattern)
	if err != nil {
		return Selector{}, err
	} else if len(fields) == 0 {
		return Selector{}, p.errorf(where, `this selects every cell; name a field, such as build = "nightly"`)
	}
	s := Selector{fields: fields}
	return s, cmp.Or(p.checkNames(where, s, "build", buildNames(m.Builds)), p.checkNames(where, s, "model", modelNames(m.Files)),
		p.checkNames(where, s, "case", p.caseNames()))
}

func (p *Plan) checkNames(where string, s Selector, key string, names []string) error {
	for _, pattern := range s.fields[key] {
		if !slices.ContainsFunc(names, func(name string) bool { return matchName(pattern, name) }) {
			return p.errorf(at(where, key), "%w", unknownName(key, pattern, names))
		}
	}
	return nil
}

var selectorTerm = regexp.MustCompile(`^\s*([\w-]+)\s*(?:=|([<>]))(.*)$`)

// ParseSelector reads a cell's id or key, or fields such as "build=nightly,prompt>4096,quant=Q4_K_M,Q8_0".
func ParseSelector(text string) (Selector, error) {
	if text = strings.TrimSpace(text); !selectorTerm.MatchString(text) {
		if !strings.Contains(text, "/") {
			return Selector{}, fmt.Errorf(`%q selects no cell; give a cell's id, or fields such as "build=nightly,prompt=8192"`, text)
		}
		return Selector{id: text}, nil
	}
	table, key := Table{}, ""
	var values []string
	for piece := range strings.SplitSeq(text, ",") {
		switch m := selectorTerm.FindStringSubmatch(piece); {
		case m != nil && (key != "override_tensor" || slices.Contains(selectorKeys(), plainKey(m[1]))):
			if key, values = plainKey(m[1]), []string{strings.TrimSpace(m[2] + m[3])}; table[key] != nil {
				return Selector{}, fmt.Errorf("%s is given twice; keep one of them", key)
			}
		case key == "tensor_split" || key == "device" || key == "override_tensor":
			// One value of these has commas of its own.
			values[0] += "," + piece
		default:
			values = append(values, strings.TrimSpace(piece))
		}
		table[key] = values
	}
	fields, err := new(Plan).readTable("", table, selectorKeys(), parsePattern)
	return Selector{fields: fields}, err
}

// String returns the selector as ParseSelector reads it.
func (s Selector) String() string {
	var terms []string
	for _, key := range selectorKeys() {
		if values := s.fields[key]; values != nil {
			terms = append(terms, key+"="+strings.Join(values, ","))
		}
	}
	return s.id + strings.Join(terms, ",")
}

// Matches reports whether the selector picks the cell.
func (s Selector) Matches(c Cell) bool {
	if s.id != "" {
		return strings.EqualFold(s.id, c.ID()) || strings.EqualFold(s.id, c.Key())
	}
	for key, patterns := range s.fields {
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return c.matches(key, pattern) }) {
			return false
		}
	}
	return true
}

func (c Cell) matches(key, pattern string) bool {
	value := c.field(key)
	if slices.Contains(nameKeys, key) {
		return value != "" && matchName(pattern, value)
	}
	if m := comparison.FindStringSubmatch(pattern); m != nil {
		n, err := strconv.Atoi(value)
		bound, _ := strconv.Atoi(m[2])
		return err == nil && (n == bound && len(m[1]) == 2 || n < bound && m[1][0] == '<' || n > bound && m[1][0] == '>')
	}
	if key == "ngl" && pattern == "all" {
		return value == strconv.Itoa(c.File.GGUF.Layers+1)
	}
	return pattern == value || pattern == c.Settings[key]
}

func matchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, strings.ToLower(name))
	return matched
}

// field returns the value in force of one of the cell's fields.
func (c Cell) field(key string) string {
	switch key {
	case "build":
		return c.Build.Name
	case "model":
		return c.File.Name
	case "quant":
		return c.File.Quant
	case "case":
		if c.Case == nil {
			return ""
		}
		return c.Case.Name
	case "ngl":
		n, _ := c.Layers()
		return strconv.Itoa(n)
	case usersKey:
		return strconv.Itoa(c.Users())
	case speculationKey, embeddingsKey:
		return cmp.Or(c.Settings[key], "off")
	case "ctx":
		return c.Options()[key]
	case "depth", "prompt", "gen":
		if c.Case != nil && key != "gen" {
			return ""
		}
		return strconv.Itoa([]int{c.Depth, c.Prompt, c.Gen}[slices.Index(lengthKeys, key)])
	}
	return engine.Settings{Options: c.Options()}.InForce()[key]
}

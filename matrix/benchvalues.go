package matrix

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxValues limits the values of one flag, ranges included.
const maxValues = 4096

var errTooManyValues = fmt.Errorf("this gives more than the limit of %d values; use a larger step, as in 0-8192+1024", maxValues)

type setter = func(l *benchLine, value string) error

// splitList allows the comma that a shell loop leaves at the end.
func splitList(value string) []string { return strings.Split(strings.TrimSuffix(value, ","), ",") }

// list reads a flag whose values, with commas between them, make an axis.
func list(key string) setter {
	return func(l *benchLine, value string) error { return l.add(key, splitList(value)) }
}

// numbers is list for a flag that takes ranges.
func numbers(key string) setter {
	return func(l *benchLine, value string) error {
		for _, item := range splitList(value) {
			values, err := expandRange(item)
			if err == nil {
				err = l.add(key, values)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (l *benchLine) add(key string, values []string) error {
	for _, value := range values {
		if key == "tensor_split" {
			value = strings.ReplaceAll(value, ";", "/")
		}
		value, err := parseValue(key, value)
		if err != nil {
			return err
		}
		// llama-bench's ways to say all.
		if key == "ngl" && strings.Trim(value, "9") == "" && value != "9" {
			value = "all"
		}
		if l.lists[key], l.flags[key] = append(l.lists[key], value), l.flag; len(l.lists[key]) > maxValues {
			return errTooManyValues
		}
	}
	return nil
}

var rangeForm = regexp.MustCompile(`^(\d{1,9})-(\d{1,9})(?:([+*])(\d{1,9}))?$`)

// expandRange lists the numbers of first-last, first-last+step or first-last*factor. Other text is one value.
func expandRange(item string) ([]string, error) {
	m := rangeForm.FindStringSubmatch(strings.TrimSpace(item))
	if m == nil {
		return []string{item}, nil
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64)
		return n
	}
	first, last := number(m[1]), number(m[2])
	next := func(n int64) int64 {
		switch m[3] {
		case "*":
			return n * number(m[4])
		case "+":
			return n + number(m[4])
		}
		return n + 1
	}
	if last < first || next(first) <= first {
		return nil, fmt.Errorf("the range %s does not go upward; write it as 0-8, 0-4096+1024 or 128-4096*2", item)
	}
	var values []string
	for n := first; n <= last; n = next(n) {
		if values = append(values, strconv.FormatInt(n, 10)); len(values) > maxValues {
			return nil, errTooManyValues
		}
	}
	return values, nil
}

func addPair(l *benchLine, value string) error {
	parts := strings.Split(value, ",")
	if len(parts) != 2 {
		return fmt.Errorf("%q is not two lengths; write it as 512,128, and repeat the flag for more", value)
	}
	test := Table{}
	for i, key := range []string{"prompt", "gen"} {
		length, err := parseValue(key, parts[i])
		if err != nil {
			return err
		}
		test[key] = length
	}
	if test["prompt"] != "0" || test["gen"] != "0" {
		l.pairs = append(l.pairs, test)
	}
	return nil
}

// loadModes are those that have older settings, under which cells keep their ids.
var loadModes = map[string]Table{"auto": {}, "mmap": {"mmap": "on"}, "none": {"mmap": "off"}, "dio": {"mmap": "off", "direct_io": "on"}}

func addLoadModes(l *benchLine, value string) error {
	for _, written := range splitList(value) {
		name, err := parseValue("load_mode", written)
		if err != nil {
			return err
		}
		mode, older := loadModes[name]
		if !older {
			mode = Table{"load_mode": name}
		}
		if slices.ContainsFunc(l.loadModes, func(given Table) bool { return maps.Equal(given, mode) }) {
			continue
		} else if len(l.loadModes) == maxValues {
			return errTooManyValues
		}
		l.loadModes = append(l.loadModes, mode)
	}
	return nil
}

// addLazyModes makes no axis of the default alone, so that cells keep their ids.
func addLazyModes(l *benchLine, value string) error {
	if value == "auto" && l.lists["lazy_mode"] == nil {
		return nil
	}
	return list("lazy_mode")(l, value)
}

// words reads a flag whose values, with commas between them, are names.
func words(field func(*benchLine) *[]string) setter {
	return func(l *benchLine, value string) error {
		all := field(l)
		for _, word := range splitList(value) {
			switch {
			case word == "":
				return errors.New("a name is empty; check for a stray comma or a variable that is not set")
			case len(*all) == maxValues:
				return fmt.Errorf("this gives more than the limit of %d names; split them between runs", maxValues)
			case all != &l.models || !slices.Contains(*all, word):
				*all = append(*all, word)
			}
		}
		return nil
	}
}

func toggle(field func(*benchLine) *bool) setter {
	return func(l *benchLine, _ string) error {
		*field(l) = true
		return nil
	}
}

// fixed reads an engine setting that has one value for the whole run.
func fixed(key string) setter {
	return func(l *benchLine, value string) (err error) {
		l.fixed["--"+key], err = parseValue(key, value)
		return err
	}
}

// rule reads one of the plan's top-level settings.
func rule[T any](key string, field func(*Plan) *any, parse func(string) (T, error)) setter {
	return func(l *benchLine, value string) error {
		if _, err := parse(value); err != nil {
			return fmt.Errorf("it cannot be %q; %w", value, err)
		}
		*field(l.plan) = value
		l.plan.FromFlag(key, l.flag)
		return nil
	}
}

// standard reads the baseline or the reference.
func standard(key string, field func(*Plan) *string) setter {
	return func(l *benchLine, value string) error {
		*field(l.plan) = value
		l.plan.FromFlag(key, l.flag)
		return nil
	}
}

func format(field func(*benchLine) *string) setter {
	return func(l *benchLine, value string) error {
		known := []string{"md", "csv", "json", "jsonl", "sql", "none"}
		name, ok := find(known, value)
		if !ok {
			return unknownName("format", value, known)
		} else if name == "none" {
			name = ""
		}
		*field(l) = name
		return nil
	}
}

func setDelay(l *benchLine, value string) error {
	seconds, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return fmt.Errorf("it cannot be %q; give a whole number of seconds, up to 65535", value)
	}
	l.options.Delay = time.Duration(seconds) * time.Second
	return nil
}

package matrix

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// axes maps matrix keys to their checked values.
type axes map[string][]string

var lengthKeys = []string{"depth", "prompt", "gen"}

func axisKeys() []string {
	return slices.Concat([]string{"ngl"}, lengthKeys, engine.OptionKeys(), servingKeys)
}

func isAxis(name string) bool {
	_, ok := find(axisKeys(), plainKey(name))
	return ok
}

// parseValue checks one value of an axis and returns it in its one spelling.
func parseValue(key, value string) (string, error) {
	switch {
	case key == "ngl":
		return parseNGL(value)
	case key == usersKey:
		return parseUsers(value)
	case key == embeddingsKey:
		return parseEmbeddings(value)
	case key == speculationKey:
		return parseSpeculation(value)
	case slices.Contains(lengthKeys, key), key == "ctx":
		n, err := parseLength(value)
		if err != nil {
			return "", fmt.Errorf("%s: %w", key, err)
		} else if value = strconv.Itoa(n); key != "ctx" {
			return value, nil
		}
	}
	return engine.ParseOption(key, value)
}

// readTable checks a table's keys against known, and passes each value through parse.
func (p *Plan) readTable(where string, table Table, known []string, parse func(key, value string) (string, error)) (axes, error) {
	result := axes{}
	for _, written := range slices.Sorted(maps.Keys(table)) {
		key, values, err := readEntry(written, table[written], known, parse)
		if err == nil && result[key] != nil {
			err = fmt.Errorf("%s is given twice; keep one of them", key)
		}
		if err != nil {
			return nil, p.errorf(at(where, plainKey(written)), "%w", err)
		}
		result[key] = values
	}
	return result, nil
}

func readEntry(written string, value any, known []string, parse func(key, value string) (string, error)) (key string, values []string, err error) {
	key, ok := find(known, plainKey(written))
	switch {
	case !ok && isTopKey(written):
		return "", nil, fmt.Errorf("%q does not belong in this table; move it to the top of the file", written)
	case !ok && strings.EqualFold(written, "quants") && !slices.Contains(known, "quant"):
		return "", nil, fmt.Errorf("%q does not belong in this table; move it under [[model]]", written)
	case !ok:
		return "", nil, unknownName("key", written, known)
	}
	all, err := texts(value)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", key, err)
	} else if len(all) == 0 {
		return "", nil, fmt.Errorf("%s is empty; give it a value, or remove it", key)
	} else if list, ok := value.([]any); ok && key == "tensor_split" && len(list) > 1 && !slices.ContainsFunc(list, isText) {
		return "", nil, fmt.Errorf("this would be %d splits of one share each; write one split in quotes, as in %q", len(list), strings.Join(all, ","))
	}
	seen := map[string]bool{}
	for _, value := range all {
		if value, err = parse(key, value); err != nil {
			return "", nil, err
		} else if !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	return key, values, nil
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

// size returns the number of points that the axes cross to.
func (a axes) size() float64 {
	size := 1.0
	for _, values := range a {
		size *= float64(len(values))
	}
	return size
}

// settings crosses the engine's axes.
func (a axes) settings() []map[string]string {
	points := []map[string]string{{}}
	for _, key := range axisKeys() {
		if len(a[key]) == 0 || slices.Contains(lengthKeys, key) {
			continue
		}
		var crossed []map[string]string
		for _, point := range points {
			for _, value := range a[key] {
				next := maps.Clone(point)
				// These are what a cell without the setting has, and its id must stay.
				if (key != usersKey || value != "1") && (key != embeddingsKey || value != "off") {
					next[key] = value
				}
				crossed = append(crossed, next)
			}
		}
		points = crossed
	}
	return points
}

// lengths returns an axis of lengths, or its default, shortest first.
func (a axes) lengths(key string, standard ...int) []int {
	if a[key] == nil {
		return standard
	}
	lengths := make([]int, len(a[key]))
	for i, value := range a[key] {
		lengths[i], _ = strconv.Atoi(value)
	}
	slices.Sort(lengths)
	return lengths
}

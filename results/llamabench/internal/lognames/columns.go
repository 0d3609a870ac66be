package lognames

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Log is a name, with what the log's rows tell.
type Log struct {
	Name
	// Tests identify what was measured. There are none in a log that failed at once.
	Tests []string
	// Backend and GPU are empty where the log does not tell.
	Backend, GPU string
}

// A Place is a log's column, and the words of its name that stand for its tests.
type Place struct{ Column, Test string }

type column struct {
	given, words, backend, gpu string
	// shared are the words that all its logs have.
	shared []string
	logs   []int
}

// Columns sorts logs by stack. A word names a stack if some test was run both with it and without it;
// any other word says what was run. With alone set, a failed log is taken to be of the others' stack, if they have but one.
func Columns(logs []Log, alone bool) []Place {
	stack := stackWords(logs)
	var columns []*column
	for _, failed := range []bool{false, true} {
		known := slices.Clone(columns)
		ofTests := testWords(logs, known)
		for i, l := range logs {
			if (len(l.Tests) == 0) != failed {
				continue
			}
			words := keep(l.Words, func(word string) bool { return stack[word] })
			if failed && l.Column == "" {
				if c := home(known, l, words, alone); c != nil {
					c.logs = append(c.logs, i)
					continue
				}
				words = keep(l.Words, func(word string) bool { return !ofTests[word] })
			}
			columns = join(columns, l, i, words)
		}
	}
	return places(logs, columns)
}

func keep(words []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !wanted(word) })
}

// testWords are those that only some logs of a column have.
func testWords(logs []Log, columns []*column) map[string]bool {
	words := map[string]bool{}
	for _, c := range columns {
		for _, i := range c.logs {
			for _, word := range logs[i].Words {
				words[word] = words[word] || !slices.Contains(c.shared, word)
			}
		}
	}
	return words
}

func agree(a, b string) bool { return a == b || a == "" || b == "" }

// join adds a log to the column of its stack, which may be new.
func join(columns []*column, l Log, index int, words []string) []*column {
	id := strings.Join(words, " ")
	at := slices.IndexFunc(columns, func(c *column) bool {
		return c.given == l.Column && (c.given != "" || c.words == id && agree(c.backend, l.Backend) && agree(c.gpu, l.GPU))
	})
	if at < 0 {
		at, columns = len(columns), append(columns, &column{given: l.Column, words: id, shared: l.Words})
	}
	c := columns[at]
	c.backend, c.gpu, c.logs = cmp.Or(c.backend, l.Backend), cmp.Or(c.gpu, l.GPU), append(c.logs, index)
	c.shared = keep(c.shared, func(word string) bool { return slices.Contains(l.Words, word) })
	return columns
}

// home returns the column for a log with no rows: the one whose logs it is named like. It may have more words than they do,
// or lack some that name no stack if it has some that do.
func home(columns []*column, l Log, stack []string, alone bool) *column {
	if alone && len(columns) == 1 {
		return columns[0]
	}
	var best *column
	most := -1
	for _, c := range columns {
		common := len(keep(c.shared, func(word string) bool { return slices.Contains(l.Words, word) }))
		named := c.words == strings.Join(stack, " ") && (len(stack) > 0 || common == len(c.shared))
		if c.given == "" && named && (l.Backend == "" || c.backend == "" || strings.Contains(c.backend, l.Backend)) && common > most {
			best, most = c, common
		}
	}
	return best
}

func places(logs []Log, columns []*column) []Place {
	ofTests := testWords(logs, columns)
	everywhere := func(word string) bool {
		return !slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(c.shared, word) })
	}
	found, taken := make([]Place, len(logs)), map[string]bool{}
	for _, c := range columns {
		taken[c.given] = true
	}
	for _, c := range columns {
		name := c.given
		if name == "" {
			name = c.name(keep(c.shared, func(word string) bool { return !ofTests[word] && !everywhere(word) }), taken)
		}
		for _, i := range c.logs {
			found[i] = Place{name, strings.Join(keep(logs[i].Words, func(word string) bool { return ofTests[word] }), " ")}
		}
	}
	return found
}

// name takes the first of the column's words, its backend and its GPU that is free.
func (c *column) name(words []string, taken map[string]bool) string {
	// A folder's name often stands again in those of its files.
	words = keep(words, func(word string) bool {
		return len(word) < 4 || !slices.ContainsFunc(words, func(other string) bool { return other != word && strings.Contains(other, word) })
	})
	own := strings.Join(slices.Compact(words), " ")
	choices := []string{own, own + " " + c.backend, own + " " + c.gpu}
	for n := 0; ; n++ {
		name := cmp.Or(own, c.backend, "logs")
		if n < len(choices) {
			name = strings.TrimSpace(choices[n])
		} else if n > len(choices) {
			name += "-" + strconv.Itoa(n-len(choices)+1)
		}
		if name != "" && !taken[name] {
			taken[name] = true
			return name
		}
	}
}

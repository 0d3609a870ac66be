package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// These axes say how a server is used, and are no single flag of the engine's.
const usersKey, speculationKey, embeddingsKey = "users", "speculation", "embeddings"

var servingKeys = []string{usersKey, speculationKey, embeddingsKey}

// maxUsers is the most sequences that llama.cpp takes.
const maxUsers = 256

func parseUsers(s string) (string, error) {
	if n, err := strconv.Atoi(strings.TrimSpace(s)); err == nil && n >= 1 && n <= maxUsers {
		return strconv.Itoa(n), nil
	}
	return "", fmt.Errorf("users cannot be %q; use a whole number from 1 to %d", s, maxUsers)
}

// Users returns the number of requests that the cell makes at once.
func (c Cell) Users() int {
	n, _ := strconv.Atoi(c.Settings[usersKey])
	return max(1, n)
}

func parseEmbeddings(s string) (string, error) {
	if value, err := engine.ParseOption("mmap", s); err == nil {
		return value, nil
	}
	return "", fmt.Errorf("embeddings cannot be %q; use one of on, off", s)
}

// Vectors returns what the cell's engine gives in place of text, as [engine.Settings] takes it, or "".
func (c Cell) Vectors() string {
	switch {
	case c.File.GGUF.Ranks():
		return engine.Rank
	case c.File.GGUF.Embeds() || c.Settings[embeddingsKey] == "on":
		return engine.Embed
	}
	return ""
}

// addVectorCells leaves out the settings and lengths that are about writing text.
func (m *Matrix) addVectorCells(c Cell, a axes) {
	if c.Users() > 1 || cmp.Or(c.Settings[speculationKey], "off") != "off" {
		return
	}
	c.Settings = maps.Clone(c.Settings)
	delete(c.Settings, speculationKey)
	for _, c.Prompt = range a.lengths("prompt", min(512, m.Room(c)-1)) {
		if c.Prompt > 0 {
			m.Cells = append(m.Cells, c)
		}
	}
}

// HasCrowds reports whether any cell has several users.
func (m *Matrix) HasCrowds() bool {
	return slices.ContainsFunc(m.Cells, func(c Cell) bool { return c.Users() > 1 })
}

const draftPrefix = "draft:"

var speculationWord = regexp.MustCompile(`^[a-z][a-z\d-]{0,31}$`)

// namedDraft returns the file that a value of the axis names, or "".
func namedDraft(value string) string {
	if file := strings.TrimPrefix(strings.TrimSpace(value), draftPrefix); strings.EqualFold(filepath.Ext(file), ".gguf") {
		return file
	}
	return ""
}

// parseSpeculation names a draft model by its file's name alone, since a cell's key has no path.
func parseSpeculation(s string) (string, error) {
	if file := namedDraft(s); file != "" {
		return draftPrefix + unfitForName.ReplaceAllString(fileEnding.ReplaceAllString(filepath.Base(file), ""), "-"), nil
	}
	switch word := strings.ToLower(strings.TrimSpace(s)); {
	case word == "none" || word == "false":
		return "off", nil
	case word == "n-gram":
		return "ngram", nil
	case strings.HasPrefix(word, draftPrefix) && checkName(word[len(draftPrefix):]) == nil:
		return strings.TrimSpace(s), nil // as a selector names one
	case word != "draft" && speculationWord.MatchString(word):
		return word, nil
	}
	return "", fmt.Errorf("speculation cannot be %q; use off, ngram, mtp, the path of a draft model's .gguf file, or a type that the build's --spec-type offers", s)
}

// findDrafts checks the draft models that the plan names, and writes their paths back.
func (m *Matrix) findDrafts() error {
	p := m.Plan
	m.drafts = map[string]string{}
	for i, table := range append([]Table{p.Matrix}, p.Groups...) {
		where := at("group", i-1, speculationKey)
		if i == 0 {
			where = at("matrix", speculationKey)
		}
		for key, written := range table {
			values, err := texts(written)
			if plainKey(key) != speculationKey || err != nil {
				continue // Reading the axes says what is wrong.
			}
			for j := range values {
				if values[j], err = m.findDraft(values[j], strings.HasPrefix(p.origin(where), "--")); err != nil {
					return p.errorf(where, "%w", err)
				}
			}
			table[key] = values
		}
	}
	return nil
}

func (m *Matrix) findDraft(value string, fromFlag bool) (string, error) {
	file, base := namedDraft(value), m.Plan.dir()
	switch {
	case file == "" && strings.HasPrefix(value, draftPrefix):
		return "", fmt.Errorf("%s names no .gguf file; give the draft model's path", value)
	case file == "":
		return value, nil
	case fromFlag:
		base = "."
	}
	file = absolute(base, file)
	name, _ := parseSpeculation(file)
	if other := m.drafts[name]; other != "" && other != file {
		return "", fmt.Errorf("%s and %s would both be called %s; rename one", other, file, name)
	}
	m.drafts[name] = file
	_, err := openModel(file)
	return file, err
}

// Speculation returns how a cell guesses tokens ahead, as [engine.Settings] takes it. Both are empty if it does not.
func (m *Matrix) Speculation(c Cell) (kind, draft string) {
	switch kind = c.Settings[speculationKey]; {
	case kind == "off":
		return "", ""
	case m.drafts[kind] != "":
		return "draft", m.drafts[kind]
	}
	return kind, ""
}

// OnSpeculationAxis reports whether the plan says of the cell that it speculates, or that it does not.
func (c Cell) OnSpeculationAxis() bool { return c.Settings[speculationKey] != "" && c.Case == nil }

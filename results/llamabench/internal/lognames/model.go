// Package lognames reads what people put in the names of their logs: the model,
// the stack and the tests, as in gpt-oss-20b-mxfp4__vulkan_radv__longctx.log.
//
// No naming scheme is assumed. What the logs hold tells which words are which.
package lognames

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Label is what people call a model file. It is zero if the name does not tell.
type Label struct{ Model, Quant string }

// A File is a log, with what its rows say of its model.
type File struct {
	Path string
	// Model is the same for logs of one type and size of model, and empty if no row tells.
	Model, Quant string
	// Several is set if the rows are of more than one model.
	Several bool
}

// A Name is a log's name taken apart.
type Name struct {
	Label
	// Column is what the user's pattern found, if it did.
	Column string
	// Words are the rest.
	Words []string
	// marked is set if the name sets its parts off with "__".
	marked bool
}

var (
	extensions = regexp.MustCompile(`(?i)(?:\.(?:log|txt|md|csv|tsv|jsonl?|sql|(?:std)?out|(?:std)?err))+$`)
	fileParts  = regexp.MustCompile(`(?i)-\d{5}-of-\d{5}|\.gguf\b`)
	quantWord  = regexp.MustCompile(`(?i)(?:^|[-_. ])((?:UD-)?(?:[IT]?Q\d(?:_(?:[01K]|K[STL]|KSS|X{0,2}[SML]|NL|R\d+|[48]))*|B?F16|FP?(?:16|32)|(?:MX|NV)FP\d(?:_MOE)?))(?:$|[-_. ])`)
	digits     = regexp.MustCompile(`\d+`)
	fieldBreak = regexp.MustCompile(`__+|/`)
	wordBreak  = regexp.MustCompile(`[-_ ]+`)
	// These say what a file is, and not which model.
	noModel = regexp.MustCompile(`(?i)^(?:sha256-|b?\d[\d.-]*$|(?:ggml-)?model$)`)
)

// Stem returns a log's path without extensions, which a file of standard error shares with its results.
func Stem(name string) string {
	return extensions.ReplaceAllString(strings.ReplaceAll(name, `\`, "/"), "")
}

// HasLogExtension reports whether a file is named as logs and results are.
func HasLogExtension(name string) bool { return extensions.MatchString(name) || path.Ext(name) == "" }

// OfModelFile returns the label in the path of a GGUF file.
func OfModelFile(file string) Label {
	name := fileParts.ReplaceAllString(path.Base(strings.ReplaceAll(file, `\`, "/")), "")
	label, rest := cutQuant(name, "")
	if label.Quant == "" {
		label.Model = name
	} else if rest != "" && label.Model != "" {
		label.Model += "-" + rest
	}
	if len(label.Model) < 2 || noModel.MatchString(label.Model) {
		return Label{}
	}
	return label
}

// cutQuant splits a name at its quant. One with other bits than the rows' is something else, such as the cache's type.
func cutQuant(name, logged string) (label Label, rest string) {
	bits := digits.FindString(logged)
	for _, m := range quantWord.FindAllStringSubmatchIndex(name, -1) {
		if quant := name[m[2]:m[3]]; bits == "" || digits.FindString(quant) == bits {
			return Label{name[:m[0]], strings.ToUpper(quant)}, name[m[1]:]
		}
	}
	return Label{}, name
}

// Read takes the names apart. The first group of the pattern, which may be nil, is a log's column.
func Read(files []File, pattern *regexp.Regexp) []Name {
	names := make([]Name, len(files))
	for i, f := range files {
		rest := strings.ReplaceAll(f.Path, `\`, "/")
		names[i].marked = strings.Contains(rest, "__")
		names[i].Column, rest = cutColumn(rest, pattern)
		names[i].read(f, fileParts.ReplaceAllString(Stem(rest), ""))
	}
	moveLeadingWords(files, names)
	takeFirstParts(files, names)
	return names
}

// cutColumn tries the file's own name before its whole path.
func cutColumn(name string, pattern *regexp.Regexp) (column, rest string) {
	for _, from := range []int{strings.LastIndex(name, "/") + 1, 0} {
		if pattern == nil {
			break
		}
		if m := pattern.FindStringSubmatchIndex(name[from:]); m != nil && m[2] < m[3] {
			return name[from+m[2] : from+m[3]], name[:from+m[2]] + "/" + name[from+m[3]:]
		}
	}
	return "", name
}

func (n *Name) read(f File, stem string) {
	fields := fieldBreak.Split(stem, -1)
	for i, field := range slices.Backward(fields) {
		label, rest := cutQuant(strings.Trim(field, "-_. "), f.Quant)
		// A model's name has a version or a size in it, unlike "before" or "cuda".
		if !f.Several && label.Model != "" && !noModel.MatchString(label.Model) && (n.marked || digits.MatchString(label.Model)) {
			n.Label, fields[i] = label, rest
			break
		}
	}
	for _, field := range fields {
		if field = strings.Trim(field, "-_. "); n.marked {
			n.Words = append(n.Words, field)
		} else {
			n.Words = append(n.Words, wordBreak.Split(field, -1)...)
		}
	}
	n.Words = slices.DeleteFunc(n.Words, func(word string) bool { return word == "" })
}

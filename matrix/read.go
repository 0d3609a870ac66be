package matrix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTextBytes limits a plan and a case's text. A million tokens take about 4 MB.
const maxTextBytes = 16 << 20

// Read reads a plan file. Its values are checked by Expand.
func Read(file string) (*Plan, error) {
	if strings.HasSuffix(strings.ToLower(file), ".gguf") {
		return nil, fmt.Errorf("%s is a model, not a plan; give it with -m", file)
	}
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	return parse(file, []byte(text))
}

// readText reads a text file as people save it: with a byte-order mark, in UTF-16, or with CRLF.
func readText(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", missing(file, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	if len(data) > maxTextBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", file, maxTextBytes>>20)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func missing(file string, err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s: %w; check the path", file, os.ErrNotExist)
	}
	return err
}

func parse(file string, text []byte) (*Plan, error) {
	if bytes.ContainsRune(text, 0) || !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", file)
	}
	p := &Plan{file: file}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(p)
	var unknown *toml.StrictMissingError
	var malformed *toml.DecodeError
	switch {
	case errors.As(err, &unknown):
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s:%d: %s", file, line, explainUnknown(unknown.Errors[0].Key()))
	case errors.As(err, &malformed):
		line, _ := malformed.Position()
		return nil, fmt.Errorf("%s:%d: %s", file, line, explainMalformed(malformed, bytes.Split(text, []byte("\n"))[line-1]))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if p.origins, err = locate(file, text); err != nil {
		return nil, err
	}
	return p, nil
}

var tableTypes = map[string]any{"": Plan{}, "build": BuildSpec{}, "model": ModelSpec{}, "toggle": ToggleSpec{}, "case": CaseSpec{}, "case.messages": MessageSpec{}}

func explainUnknown(key toml.Key) string {
	table, name := strings.ToLower(strings.Join(key[:len(key)-1], ".")), key[len(key)-1]
	if _, ok := tableTypes[table]; !ok {
		table, name = "", key[0]
	}
	switch {
	case table != "" && isTopKey(name):
		return fmt.Sprintf("%q does not belong in [[%s]]; move it to the top of the file", name, table)
	case isAxis(name):
		return fmt.Sprintf("%q does not belong here; move it under [matrix]", name)
	}
	return unknownName("key", name, keysOf(tableTypes[table])).Error()
}

func keysOf(table any) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeOf(table)) {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// isTopKey reports whether name is one of the settings that stand above every table.
func isTopKey(name string) bool {
	keys := keysOf(Plan{})
	_, ok := find(keys[:slices.Index(keys, "build")], name)
	return ok
}

const backslashFix = `a backslash in "double quotes" starts an escape; put a Windows path in single quotes, as in 'C:\models\new.gguf'`

var wrongType = regexp.MustCompile(`into struct field \S+\.(\w+) of type (\S+)`)

var typeAdvice = map[string]string{
	"string": "text in quotes", "[]string": `a list of quoted words, such as ["--flag", "value"]`,
	"bool": "true or false, without quotes", "int": "a whole number", "matrix.Table": `a table, such as { NAME = "value" }`,
}

func explainMalformed(err error, line []byte) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if m := wrongType.FindStringSubmatch(message); m != nil && typeAdvice[m[2]] != "" {
		return "this value has the wrong type; write " + typeAdvice[m[2]]
	}
	switch header := bytes.TrimSpace(line); {
	case bytes.ContainsAny(line, "\u00a0“”‘’"):
		return "this line has a no-break space or a curly quote, as text copied from a page may; type it again"
	case bytes.Contains(line, []byte(`\`)) && bytes.Contains(line, []byte(`"`)):
		return message + ": " + backslashFix
	case bytes.HasPrefix(header, []byte("[")) && strings.Contains(message, "cannot"):
		return message + "; write [matrix] with single brackets, and [[build]], [[model]] and the others with double ones"
	case bytes.Contains(line, []byte("=")) && !bytes.ContainsAny(line, `"'`):
		return message + `; text needs "quotes"`
	}
	return message
}

func isList(key string) bool {
	return key != "matrix" && !isTopKey(key) && slices.Contains(keysOf(Plan{}), key)
}

// locate returns the file and line of each table and key of a valid document.
func locate(file string, text []byte) (map[string]string, error) {
	origins, counts, spellings := map[string]string{}, map[string]int{}, map[string]string{}
	var parser unstable.Parser
	parser.Reset(text)
	table, line, counted := "", 1, 0
	for parser.NextExpression() {
		node := parser.Expression()
		var key string
		if node.Kind == unstable.KeyValue {
			key = table
		}
		for keys := node.Key(); keys.Next(); {
			offset, written := int(keys.Node().Raw.Offset), string(keys.Node().Data)
			line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
			isVariable := strings.HasSuffix(key, ".env")
			key = strings.TrimPrefix(key+"."+plainKey(written), ".")
			// The decoder ignores letter case, but would let the second spelling wipe out the first.
			if first, seen := spellings[key]; seen && first != written && !isVariable {
				return nil, fmt.Errorf("%s:%d: %q is written as %q above; use one spelling", file, line, written, first)
			}
			spellings[key] = written
			// The decoder takes a lone [build] for [[build]].
			if keys.IsLast() && (node.Kind == unstable.ArrayTable || node.Kind == unstable.Table && isList(key)) {
				counts[key]++
			}
			if counts[key] > 0 {
				key = at(key, counts[key]-1)
			}
		}
		if node.Kind != unstable.KeyValue {
			table = key
		}
		origins[key] = fmt.Sprintf("%s:%d", file, line)
	}
	return origins, nil
}

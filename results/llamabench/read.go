package llamabench

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/llamaqual/llamaqual/results"
)

// maxBytes is room for some 15,000 rows of JSON.
const maxBytes = 16 << 20

// Terminals add colours to what is saved from them, and web pages their own spaces and dashes.
var (
	colourCode = regexp.MustCompile(`\x1b\[[\d;]*m`)
	typography = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u2013", "-", "\u2014", "-")
)

// A record is one row of a file, by the field names of llama-bench's CSV.
type record struct {
	line   int
	values map[string]string
}

// A lineError says what is wrong at one line.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.err) }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}

// Read reads up to 16 MiB of llama-bench's Markdown, CSV, JSON, JSON Lines or
// SQL, and passes over any log lines and prose. The name is for messages, and
// for a build that the file does not name.
//
// Each row is an unchecked cell whose Median is llama-bench's mean, so that
// all formats agree. A row that llamaqual exported as failed keeps its verdict.
func Read(name string, r io.Reader) (*results.Run, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is over %d MiB, the limit for a llama-bench file", name, maxBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	run, err := parse(name, typography.Replace(colourCode.ReplaceAllString(string(data), "")))
	if _, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return run, nil
}

// parse takes the richest format in the text, since -o and -oe can print the same rows twice.
func parse(name, text string) (*results.Run, error) {
	if strings.HasPrefix(text, "SQLite format 3") {
		return nil, errors.New(`this is an SQLite database; export it with: sqlite3 -json FILE "SELECT * FROM llama_bench"`)
	}
	var records []record
	for _, scan := range []func(string) ([]record, error){scanJSON, scanSQL, scanCSV, scanMarkdown} {
		found, err := scan(text)
		switch {
		case err != nil:
			return nil, err
		case records == nil:
			records = found
		case found != nil && !slices.EqualFunc(found, records, sameTest):
			return nil, errorAt(found[0].line, "these rows are in another format than those at line %d, and are not the same tests; keep each format in a file of its own", records[0].line)
		}
	}
	if records != nil {
		return assemble(name, records)
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("this is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")
	}
	return nil, errors.New(`no llama-bench results: expected a Markdown table with "test" and "t/s" columns, or CSV, JSON or SQL rows with "avg_ts"`)
}

// sameTest reports whether two records have one speed, to the two decimals of Markdown.
func sameTest(a, b record) bool {
	x, _ := number(a.values["avg_ts"])
	y, _ := number(b.values["avg_ts"])
	return math.Abs(x-y) < 0.01
}

// fieldName returns the field that a heading of any format stands for.
func fieldName(heading string) string {
	name := strings.Join(strings.Fields(strings.ToLower(strings.Trim(heading, " \t*`\""))), "_")
	for _, f := range fields {
		if name != "" && name == f.Heading {
			return f.Name
		}
	}
	return name
}

func newRecord(line int, names, values []string) record {
	r := record{line, map[string]string{}}
	for i, name := range names {
		if name != "" {
			r.values[name] = strings.TrimSpace(values[i])
		}
	}
	return r
}

// Three digits after a separator could be thousands or thousandths.
var (
	decimalComma   = regexp.MustCompile(`^\d+,(\d{1,2}|\d{4,})$`)
	thousandsPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

func number(s string) (float64, error) {
	plain := s
	if decimalComma.MatchString(s) {
		plain = strings.Replace(s, ",", ".", 1)
	}
	v, err := strconv.ParseFloat(plain, 64)
	if err != nil || math.IsNaN(v) || math.Abs(v) > 1e15 {
		return 0, fmt.Errorf("%q is not a plain number such as 1234.5", s)
	}
	return v, nil
}

func count(s string) (int64, error) {
	v, err := number(s)
	if err != nil || v != math.Trunc(v) || thousandsPoint.MatchString(s) {
		return 0, fmt.Errorf("%q is not a plain whole number such as 1024", s)
	}
	return int64(v), nil
}

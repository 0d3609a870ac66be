package llamabench

import (
	"cmp"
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
	"github.com/llamaqual/llamaqual/results/llamabench/internal/lognames"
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
	// settings are those of another tool's row that llama-bench has no field for.
	settings map[string]string
	// samples is set for a speed that was put together from several lines.
	samples []float64
	// failure is set for the record that stands for the end of a process.
	failure *results.Finding
	label   lognames.Label
	source  results.Source
	// greeted names the GPUs in the log's greeting. It describes a build, and never tells two apart.
	greeted string
	// column names the build, for a record that was gathered with those of other files.
	column string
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
// SQL, and passes over any log lines and prose. It also reads what
// llama-batched-bench, llama-sweep-bench and llama-benchy print, and a server's
// timing lines. The name is for messages and labels, and for a build that the
// file does not name.
//
// Each row is an unchecked cell whose Median is llama-bench's mean, so that
// all formats agree. A row that llamaqual exported as failed keeps its verdict,
// and a process that the log shows to have failed is a cell with no test.
func Read(name string, r io.Reader) (*results.Run, error) {
	text, err := decode(r)
	if err != nil {
		return nil, about(name, err)
	}
	l, err := readLog(name, text)
	if err != nil {
		return nil, about(name, err)
	}
	if !l.hasRows() && !l.engine {
		return nil, about(name, noResults(text))
	}
	l.setLabel(lognames.Read([]lognames.File{l.file()}, nil)[0].Label)
	run, err := assemble(name, l.records)
	return run, about(name, err)
}

// about puts a file's name before an error, as compilers do.
func about(name string, err error) error {
	if _, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var errTooLarge = fmt.Errorf("it is over %d MiB, the limit for a llama-bench file", maxBytes>>20)

func decode(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", errTooLarge
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return typography.Replace(colourCode.ReplaceAllString(string(data), "")), err
}

func noResults(text string) error {
	switch {
	case strings.HasPrefix(text, "SQLite format 3"):
		return errors.New(`this is an SQLite database; export it with: sqlite3 -json FILE "SELECT * FROM llama_bench"`)
	case strings.ContainsRune(text, 0):
		return errors.New("this is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")
	}
	return errors.New(`no llama-bench results: expected a Markdown table with "test" and "t/s" or with "S_PP t/s" columns, CSV, JSON or SQL rows with "avg_ts", or a server's timing lines`)
}

// scan takes the richest format in the text, since -o and -oe can print the same rows twice.
func scan(text string) ([]record, error) {
	if strings.HasPrefix(text, "SQLite format 3") {
		return nil, nil
	}
	var records []record
	for _, format := range []func(string) ([]record, error){scanJSON, scanBenchyJSON, scanSQL, scanCSV, scanMarkdown} {
		found, err := format(text)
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
		return records, readTests(records)
	}
	records, err := scanBatches(text)
	if records == nil && err == nil {
		// The other tools end with such lines too, which then sum up all their rows.
		return scanTimings(text)
	}
	return records, err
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
	return cmp.Or(benchyNames[name], name)
}

func newRecord(line int, names, values []string) record {
	r := record{line: line, values: map[string]string{}}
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
	if strings.Contains(s, ",") && decimalComma.MatchString(s) {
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
	if err != nil || v != math.Trunc(v) || strings.Contains(s, ".") && thousandsPoint.MatchString(s) {
		return 0, fmt.Errorf("%q is not a plain whole number such as 1024", s)
	}
	return int64(v), nil
}

package llamabench

import (
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	jsonField = regexp.MustCompile(`"(?:build_commit|avg_ts)"\s*:`)
	jsonStart = regexp.MustCompile(`\{\s*"`)
)

// scanJSON decodes each row's object alone. That reads JSON Lines too, and an
// array that has log lines between its rows or that a crash left open.
func scanJSON(text string) ([]record, error) {
	var records []record
	for line := 1; ; {
		field := jsonField.FindStringIndex(text)
		if field == nil {
			return records, nil
		}
		start := field[0]
		if starts := jsonStart.FindAllStringIndex(text[:field[1]], -1); starts != nil {
			start = starts[len(starts)-1][0]
		}
		line += strings.Count(text[:start], "\n")
		var object map[string]json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[start:]))
		if err := decoder.Decode(&object); err != nil {
			return nil, errorAt(line, "the JSON row that starts here is damaged or cut off: %w", err)
		}
		records = append(records, jsonRecord(line, object))
		end := start + int(decoder.InputOffset())
		line += strings.Count(text[start:end], "\n")
		text = text[end:]
	}
}

func jsonRecord(line int, object map[string]json.RawMessage) record {
	r := newRecord(line, nil, nil)
	for name, raw := range object {
		var value string // A null leaves it empty.
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		r.values[fieldName(name)] = strings.TrimSpace(value)
	}
	return r
}

var (
	sqlInsert  = regexp.MustCompile(`(?i)\bINSERT\s+INTO\s+"?(?:test|llama_bench)\b"?`)
	sqlColumns = regexp.MustCompile(`(?i)^\s*\(([^()]*)\)\s*VALUES\s*\(`)
	// llama-bench does not double the quote in a path such as "Ann's models".
	sqlValue = regexp.MustCompile(`^\s*(?:'((?:''|[^']|'[^,)'\s])*)'|(?i:NULL)|([\w.+-]+))\s*([,)])`)
)

func scanSQL(text string) ([]record, error) {
	if !strings.Contains(strings.ToLower(text), "insert") {
		return nil, nil // The pattern is slow on a long log.
	}
	var records []record
	line, done := 1, 0
	for _, insert := range sqlInsert.FindAllStringIndex(text, -1) {
		if insert[0] < done {
			continue // These words were inside a value.
		}
		line += strings.Count(text[done:insert[0]], "\n")
		columns := sqlColumns.FindStringSubmatch(text[insert[1]:])
		if columns == nil {
			return nil, errorAt(line, "this INSERT does not name its columns, as llama-bench's do")
		}
		names := fieldNames(strings.Split(columns[1], ","))
		values, rest := sqlValues(text[insert[1]+len(columns[0]):])
		if len(values) != len(names) {
			return nil, errorAt(line, "this INSERT is damaged or cut off: it does not have a value for each of its %d columns", len(names))
		}
		records = append(records, newRecord(line, names, values))
		done = len(text) - len(rest)
		line += strings.Count(text[insert[0]:done], "\n")
	}
	return records, nil
}

// sqlValues reads up to the closing bracket, and returns nothing if there is none.
func sqlValues(text string) (values []string, rest string) {
	for {
		m := sqlValue.FindStringSubmatch(text)
		if m == nil {
			return nil, text
		}
		values, text = append(values, strings.ReplaceAll(m[1], "''", "'")+m[2]), text[len(m[0]):]
		if m[3] == ")" {
			return values, text
		}
	}
}

func fieldNames(headings []string) []string {
	names := make([]string, len(headings))
	for i, heading := range headings {
		names[i] = fieldName(heading)
	}
	return names
}

var csvHeading = regexp.MustCompile(`(?i)\b(?:avg[_ ]ts|t[_ ]s[_ ]mean)\b`)

// scanCSV goes line by line, so that a stray quote in a log line swallows no row.
func scanCSV(text string) ([]record, error) {
	var records []record
	var names []string
	var comma rune
	for i, line := range strings.Split(text, "\n") {
		if header, separator := csvHeader(line); header != nil {
			names, comma = header, separator
			continue
		}
		if names == nil {
			continue
		}
		values := csvFields(line, comma)
		filled := len(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return strings.TrimSpace(v) == "" }))
		switch {
		case filled < 2, filled < len(names)/2 && !strings.HasPrefix(line, `"`) && (len(values) < len(names) || !slices.Contains(names, "test")):
			// A log line, a title or a blank row.
		case len(values) < len(names), strings.TrimSpace(strings.Join(values[len(names):], "")) != "":
			return nil, errorAt(i+1, "this row has %d fields, and the header has %d", len(values), len(names))
		default:
			records = append(records, newRecord(i+1, names, values))
		}
	}
	return records, nil
}

func csvHeader(line string) (names []string, comma rune) {
	if !strings.ContainsAny(line, ",;\t") || !csvHeading.MatchString(line) {
		return nil, 0
	}
	for _, comma := range ",;\t" {
		if names := fieldNames(csvFields(line, comma)); len(names) > 1 && slices.Contains(names, "avg_ts") {
			for names[len(names)-1] == "" {
				names = names[:len(names)-1]
			}
			return names, comma
		}
	}
	return nil, 0
}

func csvFields(line string, comma rune) []string {
	if !strings.ContainsRune(line, comma) {
		return nil
	}
	reader := csv.NewReader(strings.NewReader(strings.TrimRight(line, " ")))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = comma, true, comma != '\t'
	values, _ := reader.Read() // With lazy quotes, one line cannot fail.
	return values
}

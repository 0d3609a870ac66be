package llamabench

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	buildLine    = regexp.MustCompile(`(?i)\bbuild:\s*([\w.\\-]+)\s+\((\d+)\)[\s*` + "`" + `]*$`)
	ruleLine     = regexp.MustCompile(`^[\s>|:]*-[\s:-]*\|[\s|:-]*$`)
	markdownCell = regexp.MustCompile(`((?:\\.|[^|])*)\|`)
	rowLike      = regexp.MustCompile(`(?i)\|[\s*]*(?:(?:pp|tg)\s*\d|ctx_(?:pp|tg))|\d [GM]iB\s*\|\s*[\d.]+ [BM]\s*\|`)
	// Consoles turn the ± into all manner of things, so anything may stand between the numbers.
	speedPattern = regexp.MustCompile(`^([\d.,]+)(?:\s*[^\d.,\s]+\s*([\d.,]+))?$`)
	escaped      = regexp.MustCompile(`\\([[:punct:]])`)
)

// scanMarkdown reads each table that has "test" and "t/s" columns. A build
// line belongs to the rows above it.
func scanMarkdown(text string) ([]record, error) {
	var records []record
	var names []string
	unsigned, closed := 0, false
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if m := closingLine(line); m != nil {
			for _, r := range records[unsigned:] {
				r.values["build_commit"], r.values["build_number"] = unescape(m[1]), m[2]
			}
			unsigned = len(records)
		}
		if !strings.Contains(line, "|") || ruleLine.MatchString(line) {
			continue
		}
		cells := markdownCells(line)
		switch header := fieldNames(cells); {
		case isBenchHeader(header):
			names, closed = header, endsInBar(line)
		case i+1 < len(lines) && ruleLine.MatchString(lines[i+1]):
			names = nil // Some other table starts.
		case names != nil && (rowLike.MatchString(line) || len(cells) == len(names) && strings.Contains(line, "±")):
			if closed && !endsInBar(line) {
				return nil, errorAt(i+1, "this row is cut off: it does not end in | as the header does")
			}
			r, err := markdownRecord(i+1, names, cells)
			if err != nil {
				return nil, err
			}
			records = append(records, r)
		}
	}
	return records, nil
}

func isBenchHeader(names []string) bool {
	return slices.Contains(names, "test") && slices.Contains(names, "t/s")
}

// closingLine returns the commit and the number in the line that llama-bench ends with, or nil.
func closingLine(line string) []string {
	if !strings.Contains(line, ")") || !strings.Contains(strings.ToLower(line), "build:") {
		return nil // The pattern is slow on a long log.
	}
	return buildLine.FindStringSubmatch(line)
}

func endsInBar(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), "|") }

func markdownCells(line string) []string {
	if endsInBar(line) || strings.HasPrefix(strings.TrimSpace(line), "|") {
		// A time stamp, a quote mark or an unfinished log line can stand before the row.
		_, line, _ = strings.Cut(line, "|")
	}
	var cells []string
	for _, m := range markdownCell.FindAllStringSubmatch(strings.TrimSuffix(strings.TrimSpace(line), "|")+"|", -1) {
		cells = append(cells, m[1])
	}
	return cells
}

func markdownRecord(line int, names, cells []string) (record, error) {
	// llama-bench does not escape the bars in a pattern such as "ffn_(up|down)".
	if at, extra := slices.Index(names, "tensor_buft_overrides"), len(cells)-len(names); at >= 0 && extra > 0 {
		cells = slices.Replace(cells, at, at+extra+1, strings.Join(cells[at:at+extra+1], "|"))
	}
	if len(cells) != len(names) {
		return record{}, errorAt(line, "this row has %d columns, and the header has %d", len(cells), len(names))
	}
	r := newRecord(line, names, cells)
	v := r.values
	if _, ours := v["verdict"]; ours {
		for name, value := range v {
			v[name] = unescape(value)
		}
	}
	v["avg_ts"] = strings.Trim(strings.ReplaceAll(v["t/s"], "*", ""), "` ")
	if m := speedPattern.FindStringSubmatch(v["avg_ts"]); m != nil {
		v["avg_ts"], v["stddev_ts"] = m[1], m[2]
	}
	v["model_type"] = strings.Trim(v["model_type"], "*`")
	v["model_size"], v["model_n_params"] = unscale(v["model_size"]), unscale(v["model_n_params"])
	return r, nil
}

func unescape(s string) string {
	return strings.ReplaceAll(html.UnescapeString(escaped.ReplaceAllString(s, "$1")), "\u2060", "")
}

var units = map[string]float64{"mib": 1 << 20, "gib": 1 << 30, "m": 1e6, "b": 1e9}

// unscale turns "3.56 GiB" or "6.74 B" into a count, and anything else into unknown.
func unscale(s string) string {
	digits, unit, _ := strings.Cut(s, " ")
	v, err := number(digits)
	if err != nil {
		return ""
	}
	return strconv.FormatFloat(v*units[strings.ToLower(strings.TrimSpace(unit))], 'f', 0, 64)
}

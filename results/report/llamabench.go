package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/llamabench"
)

// spellRow returns a row's values in order. One that is missing is null, and
// so is one that should be a number and is not.
func spellRow(row llamabench.Row, null string, spell func(llamabench.Field, string) string) []string {
	var values []string
	for _, f := range llamabench.Fields() {
		value, ok := row.Values[f.Name]
		if _, err := strconv.ParseFloat(value, 64); !ok || f.Kind != llamabench.Text && (err != nil || !json.Valid([]byte(value))) {
			values = append(values, null)
		} else {
			values = append(values, spell(f, value))
		}
	}
	return values
}

func benchFieldNames() []string {
	var names []string
	for _, f := range llamabench.Fields() {
		names = append(names, f.Name)
	}
	return names
}

func writeBenchCSV(w io.Writer, run *results.Run) error {
	var b strings.Builder
	b.WriteString(strings.Join(benchFieldNames(), ",") + "\n")
	for _, row := range llamabench.Rows(run) {
		values := spellRow(row, `""`, func(f llamabench.Field, value string) string {
			if f.Kind == llamabench.Text {
				value = spreadsheet(value)
			}
			return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		})
		b.WriteString(strings.Join(values, ",") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

var sqlTypes = map[llamabench.Kind]string{llamabench.Text: "TEXT", llamabench.Int: "INTEGER", llamabench.Bool: "INTEGER", llamabench.Real: "REAL"}

func writeBenchSQL(w io.Writer, run *results.Run) error {
	var columns []string
	for _, f := range llamabench.Fields() {
		columns = append(columns, "  "+f.Name+" "+sqlTypes[f.Kind])
	}
	var b strings.Builder
	fmt.Fprintf(&b, "CREATE TABLE IF NOT EXISTS llama_bench (\n%s\n);\n\n", strings.Join(columns, ",\n"))
	names := strings.Join(benchFieldNames(), ", ")
	for _, row := range llamabench.Rows(run) {
		values := spellRow(row, "NULL", func(_ llamabench.Field, value string) string {
			return "'" + strings.ReplaceAll(Plain(value), "'", "''") + "'"
		})
		fmt.Fprintf(&b, "INSERT INTO llama_bench (%s) VALUES (%s);\n", names, strings.Join(values, ", "))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func writeBenchJSON(w io.Writer, run *results.Run) error {
	var objects []string
	for _, row := range llamabench.Rows(run) {
		objects = append(objects, "  {\n    "+strings.Join(jsonMembers(row), ",\n    ")+"\n  }")
	}
	_, err := io.WriteString(w, "[\n"+strings.Join(objects, ",\n")+"\n]\n")
	return err
}

func writeBenchJSONL(w io.Writer, run *results.Run) error {
	var b strings.Builder
	for _, row := range llamabench.Rows(run) {
		b.WriteString("{" + strings.Join(jsonMembers(row), ", ") + "}\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// jsonMembers is by hand because the order of the fields is part of the format.
func jsonMembers(row llamabench.Row) []string {
	members := spellRow(row, "null", jsonValue)
	for i, name := range benchFieldNames() {
		members[i] = strconv.Quote(name) + ": " + members[i]
	}
	var speeds []float64
	if row.Speed != nil {
		speeds = row.Speed.Samples
	}
	return slices.Insert(members, slices.Index(benchFieldNames(), "stddev_ts")+1,
		`"samples_ns": `+jsonList("%.0f", row.Nanoseconds()), `"samples_ts": `+jsonList("%.6g", speeds))
}

func jsonValue(f llamabench.Field, value string) string {
	switch {
	case f.Kind == llamabench.Text:
		quoted, _ := json.Marshal(value) // A string always encodes.
		return plainJSON(quoted)
	case f.Kind == llamabench.Bool && value != "-1":
		return strconv.FormatBool(value != "0")
	}
	return value
}

func jsonList(format string, values []float64) string {
	if len(values) == 0 {
		return "[]"
	}
	var items []string
	for _, v := range values {
		items = append(items, fmt.Sprintf(format, v))
	}
	return "[ " + strings.Join(items, ", ") + " ]"
}

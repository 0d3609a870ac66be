package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// writers holds the ways to write one kind of value, by the format's name.
type writers[T any] map[string]func(io.Writer, T) error

func (all writers[T]) names() []string { return slices.Sorted(maps.Keys(all)) }

func (all writers[T]) write(w io.Writer, value T, format string) error {
	write, ok := all[strings.ToLower(format)]
	if !ok {
		return fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(all.names(), ", "))
	}
	return write(w, value)
}

// JSON writes any value as all JSON reports are written.
func JSON(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = fmt.Fprintln(w, plainJSON(data))
	}
	return err
}

// JSONLine writes a value as one line.
func JSONLine(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(w, plainJSON(data))
	}
	return err
}

func asJSON[T any](w io.Writer, value T) error { return JSON(w, value) }

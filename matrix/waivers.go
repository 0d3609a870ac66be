package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Waiver accepts a known failure of the cells that it selects.
type Waiver struct {
	Selector
	Reason string
	// Until is the last moment of its last day, in UTC, or zero if it has no end.
	Until time.Time
	// Verdicts are those that it accepts. If empty, it accepts any.
	Verdicts []string
	// Where names it in messages, as in "plan.toml:40".
	Where string
}

var waivable = []string{"crash", "hang", "fallback", "corrupt", "drift", "slower", "error", "suspect", "skipped", "hardware"}

func (p *Plan) waivers(m *Matrix) ([]Waiver, error) {
	var waivers []Waiver
	for i, table := range p.Waivers {
		where := at("waive", i)
		w, fields := Waiver{Where: cmp.Or(p.origins[where], fmt.Sprint("waiver ", i+1))}, Table{}
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if err := w.set(key, table[key], fields); err != nil {
				return nil, p.errorf(at(where, plainKey(key)), "%w", err)
			}
		}
		if len(fields) > 0 || len(w.Verdicts) == 0 {
			var err error
			if w.Selector, err = p.selector(where, fields, m); err != nil {
				return nil, err
			}
		}
		if strings.TrimSpace(w.Reason) == "" {
			return nil, p.errorf(at(where, "reason"), `this waiver has no reason; add reason = "why the failure is accepted"`)
		}
		waivers = append(waivers, w)
	}
	return waivers, nil
}

// set reads one key of a waiver, and adds it to fields if it selects cells.
func (w *Waiver) set(key string, value any, fields Table) (err error) {
	switch plain := plainKey(key); {
	case plain == "reason":
		w.Reason, err = text(value)
	case plain == "until":
		w.Until, err = parseUntil(value)
	case plain == "verdict":
		_, w.Verdicts, err = readEntry(key, value, []string{plain}, parseVerdict)
	case slices.Contains(selectorKeys(), plain) || isTopKey(key):
		fields[key] = value
	default:
		err = unknownName("key", key, append([]string{"reason", "until", "verdict"}, selectorKeys()...))
	}
	return err
}

func parseVerdict(_, written string) (string, error) {
	if verdict, ok := find(waivable, strings.TrimSpace(written)); ok {
		return verdict, nil
	}
	return "", unknownName("verdict", written, waivable)
}

// parseUntil takes text or a TOML date, which prints as it is written.
func parseUntil(value any) (time.Time, error) {
	written, err := substitute(fmt.Sprint(value))
	if err != nil {
		return time.Time{}, err
	}
	day, err := time.Parse(time.DateOnly, strings.TrimSpace(written))
	if err != nil {
		return time.Time{}, errors.New("until must be a day, without a time; write it as year-month-day, such as 2027-03-31")
	}
	return day.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
}

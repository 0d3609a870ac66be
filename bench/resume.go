package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/results"
)

var errOtherRun = errors.New("start a new run in another folder")

// resume takes up the cells of an earlier attempt at the same plan.
func (r *run) resume(earlier *results.Run) error {
	manifest := &r.ledger.manifest
	var plan bytes.Buffer
	same := json.Compact(&plan, earlier.Plan) == nil && bytes.Equal(plan.Bytes(), manifest.Plan) &&
		reflect.DeepEqual(earlier.Shard, manifest.Shard) &&
		slices.EqualFunc(earlier.Cells, r.set.Cells, func(a results.Cell, b *target.Cell) bool { return a.ID == b.ID() })
	if !same {
		return fmt.Errorf("%s was begun with another plan, other flags or another download (%s); repeat its command, or %w",
			r.options.Out, strings.Join(differingKeys(plan.Bytes(), manifest.Plan), ", "), errOtherRun)
	}
	manifest.Started, manifest.Finished, manifest.Strict = earlier.Started, earlier.Finished, manifest.Strict || earlier.Strict
	for i, b := range r.set.Builds {
		b.Record.Findings = earlier.Builds[i].Findings
	}
	past.KeepEditions(r.set.Models, past.Index(earlier, len(r.set.Builds)))
	// The cells of one model file are judged together, so one with work left opens them all again.
	open := map[*target.Model]bool{}
	for i, c := range r.set.Cells {
		stuck := func(f results.Finding) bool { return f.Check == string(evidence.Stuck) }
		if r.ledger.results[c] = earlier.Cells[i]; earlier.Cells[i].Pending || slices.ContainsFunc(earlier.Cells[i].Findings, stuck) {
			open[c.Model] = true
		}
	}
	for _, c := range r.set.Cells {
		if !open[c.Model] {
			c.Seen.Measured, c.Seen.Record.Pending = true, false
		} else if e, err := evidence.Read(r.options.Out, c.ID()); err == nil {
			c.Seen = e
			e.Reopen()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// differingKeys names the top-level keys in which two stored plans differ.
func differingKeys(a, b []byte) (keys []string) {
	var then, now map[string]json.RawMessage
	_, _ = json.Unmarshal(a, &then), json.Unmarshal(b, &now) // One that cannot be read differs in every key.
	for _, key := range slices.Concat(slices.Collect(maps.Keys(then)), slices.Collect(maps.Keys(now))) {
		if !bytes.Equal(then[key], now[key]) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []string{"its shard or its cells"}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// checkStacks refuses to mix cells from two stacks in one run.
func (r *run) checkStacks(earlier *results.Run) error {
	if len(unmeasured(r.set.Cells)) == len(r.set.Cells) {
		return nil
	}
	for i, b := range r.set.Builds {
		then := earlier.Builds[i]
		var changed []string
		for _, d := range preflight.Changes(then.Stack, b) {
			// An engine that died in its probe has not shown what it loads.
			unseen := len(b.Record.Findings) > 0 && slices.Contains(d.Values, "") && (strings.HasPrefix(d.Fact, "library ") || strings.HasPrefix(d.Fact, "file "))
			if !unseen {
				changed = append(changed, d.Fact)
			}
		}
		if len(changed) > 0 {
			return fmt.Errorf("the stack of %s has changed since %s was begun (%s); %w", b.Name, r.options.Out, strings.Join(changed, ", "), errOtherRun)
		}
	}
	return nil
}

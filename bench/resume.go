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

	"github.com/llamaqual/llamaqual/results"
)

var errChanged = errors.New("start a new run in another folder")

// resume takes up the cells of an earlier attempt at the same plan.
func (j *Job) resume(earlier *results.Run) error {
	var plan bytes.Buffer
	same := json.Compact(&plan, earlier.Plan) == nil && bytes.Equal(plan.Bytes(), j.manifest.Plan) &&
		reflect.DeepEqual(earlier.Shard, j.manifest.Shard) &&
		slices.EqualFunc(earlier.Cells, j.cells, func(a results.Cell, b *cell) bool { return a.ID == b.Record.ID })
	if !same {
		return fmt.Errorf("%s was begun with another plan, other flags or another download (%s); repeat its command, or %w",
			j.options.Out, strings.Join(differingKeys(plan.Bytes(), j.manifest.Plan), ", "), errChanged)
	}
	j.manifest.Started, j.manifest.Finished = earlier.Started, earlier.Finished
	j.manifest.Strict = j.manifest.Strict || earlier.Strict
	for i, b := range j.builds {
		b.record.Findings = earlier.Builds[i].Findings
	}
	j.journal.open(j.store, j.options.Out)
	for i, c := range j.cells {
		e, err := readEvidence(j.options.Out, c.Record.ID)
		// A device that was stuck may have been reset since.
		if errors.Is(err, fs.ErrNotExist) || results.Worst(e.Record.Findings).Check == stuckCheck {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", evidenceFile(c.Record.ID), err)
		}
		// The evidence is written first, and the attempt may have ended before its result was.
		if c.evidence = e; earlier.Cells[i].Pending {
			if err := j.store.Append(c.result()); err != nil {
				return err
			}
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
func (j *Job) checkStacks(earlier *results.Run) error {
	if earlier == nil || len(unmeasured(j.cells)) == len(j.cells) {
		return nil
	}
	for i, b := range j.builds {
		then := earlier.Builds[i]
		var changed []string
		for _, d := range results.DiffStacks(then.Stack, b.record.Stack) {
			// An engine that died in its probe has not shown what it loads.
			unseen := len(b.record.Findings) > 0 && slices.Contains(d.Values, "") && (strings.HasPrefix(d.Fact, "library ") || strings.HasPrefix(d.Fact, "file "))
			if !unseen {
				changed = append(changed, d.Fact)
			}
		}
		if len(changed) > 0 {
			return fmt.Errorf("the stack of %s has changed since %s was begun (%s); %w", b.Name, j.options.Out, strings.Join(changed, ", "), errChanged)
		}
	}
	return nil
}

package results

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// joinCommon returns the times, hosts and models of them all.
func joinCommon(shards []*Run) Manifest {
	m := shards[0].Manifest
	m.Shard, m.Builds, m.Models, m.Notes = nil, nil, nil, nil
	var hosts []string
	for _, r := range shards {
		if r.Started.Before(m.Started) {
			m.Started = r.Started
		}
		if r.Finished.After(m.Finished) {
			m.Finished = r.Finished
		}
		if r.Host != "" {
			hosts = append(hosts, r.Host)
		}
		for _, model := range r.Models {
			if !slices.ContainsFunc(m.Models, func(o Model) bool { return o.Name == model.Name && o.Quant == model.Quant }) {
				m.Models = append(m.Models, model)
			}
		}
	}
	slices.Sort(hosts)
	m.Host = strings.Join(slices.Compact(hosts), ",")
	return m
}

func joinManifests(shards []*Run) Manifest {
	if shards[0].IsSoak() {
		return joinSoaks(shards)
	}
	m := joinCommon(shards)
	if m.Notes = gaps(shards); len(m.Notes) > 0 {
		m.Finished = time.Time{}
	}
	m.Notes = append(m.Notes, joinNotes(shards, func(r *Run) []string { return r.Notes })...)
	if i := slices.IndexFunc(shards, func(r *Run) bool { return !bytes.Equal(r.Plan, m.Plan) }); i >= 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("Shards %d and %d have the same cells, but their plans differ in paths or settings; the former's is stored.",
			shards[0].Shard.Index, shards[i].Shard.Index))
	}
	for i := range shards[0].Builds {
		b, differences := joinBuild(shards, i)
		m.Builds, m.Notes = append(m.Builds, b), append(m.Notes, differences...)
	}
	return m
}

// gaps says which shards are missing or unfinished.
func gaps(shards []*Run) (notes []string) {
	count, next := shards[0].Shard.Count, 1
	missingBefore := func(index int) {
		if index == next+1 {
			notes = append(notes, fmt.Sprintf("Shard %d/%d is missing.", next, count))
		} else if index > next {
			notes = append(notes, fmt.Sprintf("Shards %d/%d to %d/%[2]d are missing.", next, count, index-1))
		}
		next = index + 1
	}
	for _, r := range shards {
		if missingBefore(r.Shard.Index); r.Finished.IsZero() {
			notes = append(notes, fmt.Sprintf("Shard %d/%d did not finish; resume it, and merge again.", r.Shard.Index, count))
		}
	}
	missingBefore(count + 1)
	return notes
}

// nameShards gives "shard 2 on gpu7" or "shards 1, 3".
func nameShards(shards []*Run) string {
	var numbers []string
	for _, r := range shards {
		numbers = append(numbers, strconv.Itoa(r.Shard.Index))
	}
	switch {
	case len(shards) > 1:
		return "shards " + strings.Join(numbers, ", ")
	case shards[0].Host != "":
		return "shard " + numbers[0] + " on " + shards[0].Host
	}
	return "shard " + numbers[0]
}

// gather returns each item once, in order, with the shards that have it.
func gather[T comparable](shards []*Run, of func(*Run) []T) (items []T, owners map[T][]*Run) {
	owners = map[T][]*Run{}
	for _, r := range shards {
		for _, item := range of(r) {
			if owners[item] == nil {
				items = append(items, item)
			}
			if !slices.Contains(owners[item], r) {
				owners[item] = append(owners[item], r)
			}
		}
	}
	return items, owners
}

func joinNotes(shards []*Run, of func(*Run) []string) []string {
	notes, owners := gather(shards, of)
	for i, note := range notes {
		if len(owners[note]) < len(shards) {
			notes[i] = "In " + nameShards(owners[note]) + ": " + note
		}
	}
	return notes
}

// joinBuild keeps every shard's findings, and returns notes on where their stacks differ.
func joinBuild(shards []*Run, index int) (Build, []string) {
	// A shard that ended early may not have read its whole stack.
	finished := slices.DeleteFunc(slices.Clone(shards), func(r *Run) bool { return r.Finished.IsZero() })
	b := append(finished, shards...)[0].Builds[index]
	b.Verdict, b.Notes = "", joinNotes(shards, func(r *Run) []string { return r.Builds[index].Notes })
	findings, owners := gather(shards, func(r *Run) []Finding { return r.Builds[index].Findings })
	for i, f := range findings {
		if len(owners[f]) < len(shards) {
			findings[i].Detail += " (" + nameShards(owners[f]) + ")"
		}
	}
	b.Findings, b.Stack.Models = findings, map[string]string{}
	for _, r := range slices.Backward(shards) {
		maps.Copy(b.Stack.Models, r.Builds[index].Stack.Models)
	}
	return b, stackNotes(shards, index)
}

func stackNotes(shards []*Run, index int) (notes []string) {
	stacks := make([]Stack, len(shards))
	for i, r := range shards {
		stacks[i] = r.Builds[index].Stack
	}
	for _, d := range DiffStacks(stacks...) {
		values, owners := gather(shards, func(r *Run) []string {
			value := d.Values[slices.Index(shards, r)]
			// A shard hashes only the models that it runs.
			if value == "" && (strings.HasPrefix(d.Fact, "model ") || r.Finished.IsZero()) {
				return nil
			}
			return []string{value}
		})
		for i, value := range values {
			values[i] = fmt.Sprintf("%s in %s", cmp.Or(ShortHash(value), "absent"), nameShards(owners[value]))
		}
		if len(values) > 1 {
			notes = append(notes, fmt.Sprintf("The stack of %s differs between shards: %s is %s.", shards[0].Builds[index].Name, d.Fact, strings.Join(values, "; ")))
		}
	}
	return notes
}

// ShortHash cuts a SHA-256 to the length that people compare, and leaves any other value whole.
func ShortHash(value string) string {
	if len(value) == 64 && strings.Trim(value, "0123456789abcdef") == "" {
		return value[:12]
	}
	return value
}

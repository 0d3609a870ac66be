package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// soaksAsShards makes shards of whole soaks, each with builds of its own that are named after its machine.
func soaksAsShards(soaks []*Run) ([]*Run, error) {
	shards, taken := make([]*Run, len(soaks)), map[string]bool{}
	for i, r := range soaks {
		if !r.IsSoak() {
			return nil, fmt.Errorf("%s is not a soak, and merge joins soaks only with each other", r.Dir)
		} else if j := slices.IndexFunc(soaks[:i], func(o *Run) bool { return o.Host == r.Host && o.Started.Equal(r.Started) }); j >= 0 {
			return nil, fmt.Errorf("%s and %s are the same soak; leave one out", soaks[j].Dir, r.Dir)
		}
		shard := *r
		shard.Shard, shard.Builds, shard.Cells = &Shard{Index: i + 1, Count: len(soaks)}, slices.Clone(r.Builds), slices.Clone(r.Cells)
		names := map[string]string{}
		for j, b := range r.Builds {
			name := b.Name
			if !strings.Contains(name, "@") {
				name += "@" + cmp.Or(r.Host, "unknown")
			}
			for n, plain := 2, name; taken[name]; n++ {
				name = fmt.Sprint(plain, "-", n)
			}
			taken[name], names[b.Name], shard.Builds[j].Name, shard.Builds[j].Verdict = true, name, name, ""
		}
		for j, c := range r.Cells {
			shard.Cells[j].Build, shard.Cells[j].ID = names[c.Build], names[c.Build]+"/"+c.Key
		}
		shards[i] = &shard
	}
	return shards, nil
}

// joinSoaks keeps every machine's builds. One soak that did not finish leaves its own cells unjudged, and the whole unfinished.
func joinSoaks(shards []*Run) Manifest {
	m := joinCommon(shards)
	for _, r := range shards {
		if m.Builds, m.Strict = append(m.Builds, r.Builds...), m.Strict || r.Strict; r.Finished.IsZero() {
			m.Finished = time.Time{}
		}
	}
	m.Notes = joinNotes(shards, func(r *Run) []string { return r.Notes })
	return m
}

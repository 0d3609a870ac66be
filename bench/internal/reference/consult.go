// Package reference gets second opinions on a cell's output, within a budget:
// from a trusted build, from a stored run, or from the build's own CPU.
//
// The budget goes first to cells that look wrong, and last to slips; a slice has a budget of its own. Answers are cached by
// the model's hash, the request and the reference's stack. A reference never speculates. One whose arguments make another
// model of the file, as another --rope-scale does, is not asked, and the build's CPU stands in.
//
// A stored run cannot be led along tokens. The build's CPU is led along both replies instead, and an unlikely token in
// either makes the cell corrupt. If the stored reply was right and cannot be followed, a miss is suspect. A stored run hands
// on its noise; where it has none for the whole model, none is measured, as that would cost the CPU a whole run.
package reference

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/judge"
	"github.com/llamaqual/llamaqual/bench/internal/past"
	"github.com/llamaqual/llamaqual/bench/internal/preflight"
	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// Unavailable is why a reference has no answer. It ends the sentence "not judged, as ...".
type Unavailable string

func (u Unavailable) Error() string { return string(u) }

// A Reference answers questions about the cells of one model file.
type Reference struct {
	// live answers about the file itself, and standIn about the model that is swept for it.
	live, standIn live
	// stored is nil unless an earlier run of the same file is trusted.
	stored *past.Run
}

// New returns the reference for a model file. trusted may be nil.
func New(p preflight.Prober, m *target.Model, trusted *past.Run) *Reference {
	r := &Reference{live: newLive(p, m), standIn: newLive(p, nil)}
	if trusted != nil && trusted.HasFile(m) {
		r.stored = trusted
	}
	return r
}

// Exempt returns why the cell's output, where it shows no symptom, has nothing to be held against, or "".
func (r *Reference) Exempt(c *target.Cell) string {
	if r.stored != nil && r.stored.Trusts(c) {
		return ""
	}
	return exempt(c)
}

// Consult adds the reference's answers to the cells' evidence. Its time goes first to one doubt in each cell
// that looks wrong, then to the other doubts, then to the numbers and the noise, and last to replies that are nearly right.
func (r *Reference) Consult(ctx context.Context, cells []*target.Cell) error {
	defer r.live.close()
	cells = slices.Clone(cells)
	// Cells with the same setup stand together, and the short ones, which cost least, come first.
	slices.SortStableFunc(cells, func(a, b *target.Cell) int {
		return cmp.Or(cmp.Compare(setupFor(a).name, setupFor(b).name), cmp.Compare(cacheTypes(a), cacheTypes(b)), a.Length()-b.Length())
	})
	for _, c := range cells {
		c.Seen.Exempt = r.Exempt(c)
	}
	wrong := func(x *check.Exchange) bool { return len(x.Symptoms) > 0 }
	for _, step := range []func(*target.Cell) error{
		func(c *target.Cell) error { return r.settle(ctx, c, 1, wrong) },
		func(c *target.Cell) error { return r.settle(ctx, c, len(c.Seen.Exchanges), wrong) },
		func(c *target.Cell) error { return r.takeNumbers(ctx, c) },
		func(c *target.Cell) error { return r.takeNoise(ctx, c) },
		func(c *target.Cell) error {
			return r.settle(ctx, c, len(c.Seen.Exchanges), func(*check.Exchange) bool { return true })
		},
	} {
		for _, c := range cells {
			if err := step(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func cacheTypes(c *target.Cell) string {
	return c.Spec.Options()["cache_type_k"] + c.Spec.Options()["cache_type_v"]
}

// settle gets opinions on up to n of the cell's doubts that match.
func (r *Reference) settle(ctx context.Context, c *target.Cell, n int, match func(*check.Exchange) bool) (err error) {
	for ; n > 0; n-- {
		doubts := judge.Doubts(c.Seen)
		i := slices.IndexFunc(doubts, match)
		if i < 0 {
			break
		}
		x := doubts[i]
		x.Opinion, err = r.opinion(ctx, c, x)
		if err := excused(err, &x.Unasked); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reference) takeNumbers(ctx context.Context, c *target.Cell) (err error) {
	if judge.WantsNumbers(c.Seen) {
		c.Seen.Reference, err = r.trace(ctx, c)
	}
	return excused(err, &c.Seen.Uncompared)
}

func (r *Reference) takeNoise(ctx context.Context, c *target.Cell) (err error) {
	if judge.WantsNoise(c.Seen, c.Rules) {
		c.Seen.Noise, err = r.noise(ctx, c)
	}
	return excused(err, &c.Seen.Unvaried)
}

// excused keeps in why the reason for which a reference has no answer, and passes any other error on.
func excused(err error, why *string) error {
	var u Unavailable
	if errors.As(err, &u) {
		*why = string(u)
		return nil
	}
	return err
}

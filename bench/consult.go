package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results"
)

// consult asks the reference about the cells. Its time goes first to one doubt
// in each cell that looks wrong, then to the other doubts, then to the numbers.
func (j *Job) consult(ctx context.Context, r reference, cells []*cell) error {
	defer r.close()
	cells = slices.Clone(cells)
	// Cells with the same deputy stand together, and the short ones, which cost least, come first.
	slices.SortStableFunc(cells, func(a, b *cell) int {
		return cmp.Or(cmp.Compare(r.name(a), r.name(b)), cmp.Compare(a.cacheTypes(), b.cacheTypes()), a.length()-b.length())
	})
	for _, step := range []func(*cell) error{
		func(c *cell) error { return excused(settle(ctx, r, c, 1), &c.Unasked) },
		func(c *cell) error { return excused(settle(ctx, r, c, len(c.Exchanges)), &c.Unasked) },
		func(c *cell) error { return excused(j.compareNumbers(ctx, r, c), &c.Uncompared) },
		func(c *cell) error { return excused(j.compareImage(ctx, r, c), &c.Uncompared) },
	} {
		for _, c := range cells {
			if err := step(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// excused keeps a reference's excuse in why, and passes any other error on.
func excused(err error, why *string) error {
	var e excuse
	if errors.As(err, &e) {
		*why = string(e)
		return nil
	}
	return err
}

func (c *cell) cacheTypes() string { return c.Options()["cache_type_k"] + c.Options()["cache_type_v"] }

// convicted reports whether the cell's output has been found corrupt for good.
func (c *cell) convicted() bool {
	settled, _ := c.rulings("")
	return results.Worst(settled).Verdict == results.Corrupt
}

// settle gets the reference's opinion on up to n of the cell's doubts, the visible ones first.
func settle(ctx context.Context, r reference, c *cell, n int) error {
	for ; n > 0 && !c.convicted(); n-- {
		open := func(x *check.Exchange) bool { return check.Rule(x, "").Open }
		i := slices.IndexFunc(c.Exchanges, func(x *check.Exchange) bool { return open(x) && x.Visible() })
		if i < 0 {
			i = slices.IndexFunc(c.Exchanges, open)
		}
		if i < 0 {
			break
		}
		opinion, err := r.opinion(ctx, c, c.Exchanges[i])
		if err != nil {
			return err
		}
		c.Exchanges[i].Opinion = opinion
	}
	return nil
}

// limits returns the drift at which a cell gets a warning, and that at which it is rejected.
func (j *Job) limits(c *cell) (warn, reject float64) {
	switch {
	case !c.tightly():
		return check.TrainedWarn, cmp.Or(j.matrix.MaxDrift, check.TrainedLimit)
	case c.model.quantized() || c.model.Quant == "BF16":
		reject = check.ProbeWeightsLimit
	case strings.Contains(c.cacheTypes(), "q") || strings.Contains(c.cacheTypes(), "bf16"):
		reject = check.ProbeCacheLimit
	default:
		reject = check.ProbeLimit
	}
	return reject, reject
}

func (j *Job) compareNumbers(ctx context.Context, r reference, c *cell) error {
	if c.Trace == nil || c.Record.Numeric != nil || c.convicted() {
		return nil
	}
	theirs, whose, err := r.trace(ctx, c)
	if err != nil {
		return err
	}
	d := check.Compare(*c.Trace, *theirs, !c.tightly())
	if d == nil {
		return excuse("too few log-probabilities could be compared")
	}
	warn, limit := j.limits(c)
	n := &results.Numeric{Reference: whose, PromptPath: d.Prompt, GenPath: d.Gen, Limit: limit, Positions: d.Places}
	if n.Figure() > warn && theirs.Wrong && len(c.scripted().Symptoms) == 0 {
		return excuse("the reference's own output is wrong there, and this build's is not")
	}
	if c.Record.Numeric = n; n.Figure() > limit {
		path := "prompt"
		if n.Figure() > d.Prompt {
			path = "generation"
		}
		c.drifted(c.Exchanges[0], fmt.Sprintf("log-probabilities differ from those of %s by %.3f nats on the %s path, from token %d; the limit is %g",
			n.Reference, n.Figure(), path, d.First, limit))
	} else if n.Figure() > warn {
		c.note("the drift is above %g, which is high for a healthy backend; max_drift makes such a figure reject", warn)
	}
	return nil
}

func (c *cell) drifted(x *check.Exchange, detail string) {
	c.Record.Findings = append(c.Record.Findings, results.Finding{
		Check: "drift", Verdict: results.Drift, Request: x.Name, Length: x.Length, Excerpt: fmt.Sprintf("%.64s", x.Reply.Text),
		Detail: fmt.Sprintf("%s (%s request, %d-token prompt)", detail, x.Name, x.Length),
	})
}

// compareImage holds the probe's odds after a picture against the reference's, which is how a faulty image encoder shows.
func (j *Job) compareImage(ctx context.Context, r reference, c *cell) error {
	i := slices.IndexFunc(c.Exchanges, func(x *check.Exchange) bool {
		return x.Name == matrix.Image && x.Exact && x.Reply != nil && len(x.Symptoms) == 0 && x.Opinion == nil
	})
	if i < 0 || c.Record.Numeric == nil || len(c.Record.Findings) > 0 {
		return nil
	}
	x := c.Exchanges[i]
	var err error
	if x.Opinion, err = r.opinion(ctx, c, x); err != nil || len(x.Opinion.Symptoms) > 0 {
		c.note("the image's log-probabilities were not compared")
		return err
	}
	_, limit := j.limits(c)
	if d := check.Compare(check.Trace{Prompt: x.Reply.Steps}, check.Trace{Prompt: x.Opinion.Reply.Steps}, false); d != nil && d.Prompt > limit {
		c.drifted(x, fmt.Sprintf("after an image, log-probabilities differ from those of %s by %.3f nats; the limit is %g", c.Record.Numeric.Reference, d.Prompt, limit))
	}
	return nil
}

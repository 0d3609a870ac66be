package triage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/triage/kernel"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// A locator looks for the operation that the fault lies in.
type locator struct{ *Inquiry }

const flashAttention = "FLASH_ATTN_EXT"

// offloaded is the number of layers that the search moves back from. All of a built-in model fit, and show most.
// A cell with none reached the device through large batches.
func (q locator) offloaded() int {
	if q.Setup.Model.Builtin || q.Setup.NGL == 0 {
		return q.Setup.Model.Layers
	}
	return q.Setup.NGL
}

func (q locator) parts() []kernel.Part {
	return kernel.Parts(q.Setup.File, q.offloaded(), q.Setup.Options["cache_type_k"])
}

// cheapLength is the longest prompt that costs a built-in model little more than its start.
const cheapLength = 512

// tryKeeping tries the exhibit with only some parts on the device, and more options.
// One part does less harm than all, and may show it on another prompt, so the run's own is tried too where that is cheap.
func (q locator) tryKeeping(ctx context.Context, name string, kept []kernel.Part, more options) answer {
	t := q.keeping(kept)
	maps.Copy(t.Change.Options, more)
	a, _ := q.experiment(ctx, "kernel", name, t, q.needed)
	if a == passes && t.Length > 0 && q.Setup.Model.Builtin && q.Setup.Length <= cheapLength {
		t.Length, t.Brief, t.Workload = 0, false, false
		a, _ = q.experiment(ctx, "kernel", name, t, q.needed)
	}
	return a
}

// keeping returns the exhibit's trial with only some parts on the device.
func (q locator) keeping(kept []kernel.Part) Trial {
	t := q.Shown.trial
	t.Change.Options = kernel.Keeping(q.parts(), kept, q.Setup.Options)
	t.NGL, t.Numbers, t.Alike = new(q.offloaded()), true, true
	return t
}

// cpuFails is false too where the CPU could not be judged, as when it is itself the reference for drift.
func (q locator) cpuFails() bool {
	return slices.Contains(named(q.Fault, "control", isFailure), theCPU)
}

// findKernel names the operation by what must stay on the device, and then by the first node that is wrong.
func (q locator) findKernel(ctx context.Context) {
	f := q.Fault
	switch {
	case q.Setup.File == nil:
		return
	case len(q.Setup.GPUs) == 0:
		f.NoCulprit = "the cell ran on the CPU, so no work could be moved off a device"
	case q.cpuFails():
		f.NoCulprit = "no kind of tensor on the device explains a fault that the CPU has too"
	default:
		q.kernel = kernel.Search(q.parts(), func(name string, kept []kernel.Part) (_, known bool) {
			a := q.tryKeeping(ctx, name, kept, nil)
			return a == fails, a != unknown
		})
		if q.err != nil {
			return
		}
		f.Culprit, f.NoCulprit = q.blame(ctx)
	}
	q.save()
	if q.findNode(ctx); f.Culprit != nil {
		f.NoCulprit = ""
		q.say("%s", culprit(f))
	}
}

// blame turns the search's finding into a culprit, or says why there is none.
func (q locator) blame(ctx context.Context) (*results.Culprit, string) {
	k := q.kernel
	if k.Why != "" {
		return nil, k.Why
	} else if k.Parts[0].Op == kernel.Attention {
		return q.blameAttention(ctx)
	}
	c := &results.Culprit{Op: k.Parts[0].Op, Tensors: kernel.Kinds(k.Parts), Together: k.Together && !k.Unsure, Type: strings.Join(kernel.Types(k.Parts), ", ")}
	if c.Shape = q.Setup.File.Shape(k.Least[0].Tensors[0]); !k.Together {
		c.Least = k.Least[0].Tensors
	} else if k.Unsure {
		q.note("it is not known whether one kind of tensor shows the fault alone, as some tries could not be judged")
	}
	return c, ""
}

// blameAttention tells flash attention from the rest of the work on the cache, by its switch.
func (q locator) blameAttention(ctx context.Context) (*results.Culprit, string) {
	const seen = "it shows with only attention and its cache on the device"
	try := func(name string, options map[string]string) answer {
		return q.tryKeeping(ctx, "only attention, with "+name, q.kernel.Parts, options)
	}
	if q.Setup.Options["flash_attn"] == "off" {
		return nil, seen + ", where flash attention is off"
	}
	// Plain attention takes no quantized values, so those must be cleared first.
	if v := q.Setup.Options["cache_type_v"]; v != "f16" {
		switch try("-ctv f16", options{"cache_type_v": "f16"}) {
		case passes:
			return nil, seen + ", and needs values of type " + v + ", so it lies in writing those or in flash attention's reading them"
		case unknown:
			return nil, seen
		}
	}
	switch try("-fa off", options{"flash_attn": "off", "cache_type_v": "f16"}) {
	case passes:
		return q.flashCulprit(), ""
	case fails:
		return nil, seen + ", and flash attention is not the cause"
	}
	return nil, seen
}

func (q locator) flashCulprit() *results.Culprit {
	types := slices.Compact([]string{q.Setup.Options["cache_type_k"], q.Setup.Options["cache_type_v"]})
	c := &results.Culprit{Op: flashAttention, Tensors: []string{"cache_k", "cache_v"}, Type: strings.Join(types, ", ")}
	if size := q.Setup.File.HeadSize; size > 0 {
		c.Shape = []int64{int64(size)}
	}
	return c
}

// findNode compares what llama-eval-callback prints on the device with what it does on a sound CPU.
func (q locator) findNode(ctx context.Context) {
	r, ours, theirs := q.Shown.Recipe, q.Shown.trial, q.Shown.trial
	if verdict := q.Shown.Finding.Verdict; r.Text == nil || len(r.Last().Tokens) == 0 || verdict == results.Crash || verdict == results.Hang {
		return
	}
	switch theirs.Change.Options = engine.OnCPU(); {
	case q.kernel.Anyway || q.kernel.Parts != nil:
		// With so little on the device, all that goes before is the same on both sides.
		ours = q.keeping(q.kernel.Parts)
		theirs.Change.Options = Overlaid(ours.Change.Options, engine.OnCPU())
	case len(q.Setup.GPUs) > 0 && !q.cpuFails():
	case q.Setup.Reference != "":
		theirs.Build = q.Setup.Reference
	default:
		return
	}
	prompt, _ := r.Text(r.Last().Tokens)
	q.say("comparing each node of the graph, with llama-eval-callback")
	var nodes [2][]kernel.Node
	for i, t := range []Trial{ours, theirs} {
		text, err := q.Nodes(ctx, t, prompt)
		if q.toolFailed(ctx, "llama-eval-callback", err) {
			return
		}
		nodes[i] = kernel.ReadNodes(text)
	}
	q.weighNode(kernel.FirstWrong(nodes[0], nodes[1], q.noise()))
}

// noise returns the share by which a healthy backend's node may differ from the CPU's.
func (q locator) noise() float64 {
	types := append(kernel.Types(q.parts()), q.Setup.Options["cache_type_v"])
	switch {
	case slices.ContainsFunc(types, func(t string) bool { return t != "f32" && t != "f16" }):
		return 0.03 // Each backend rounds a quantized matrix's input to eight bits in its own way.
	case q.Fault.Culprit == nil:
		return 0.01 // A node that is named on no other evidence needs more.
	}
	return 0.003
}

// toolFailed puts a tool's failure in a note. One that the build lacks needs none.
func (q locator) toolFailed(ctx context.Context, tool string, err error) bool {
	if q.err = cmp.Or(q.err, ctx.Err()); err != nil && q.err == nil && !errors.Is(err, engine.ErrNoTool) {
		q.note("%s could not be used: %v", tool, err)
	}
	return err != nil
}

func (q locator) weighNode(wrong *kernel.Node, compared int) {
	f := q.Fault
	switch {
	case compared == 0:
		q.note("llama-eval-callback printed no node that could be compared")
		return
	case wrong == nil:
		q.note("llama-eval-callback, which only reads the prompt, shows none of %d nodes to be wrong", compared)
		return
	case f.Culprit != nil && f.Culprit.Op == wrong.Op:
	case f.Culprit != nil && !wrong.Follows(q.kernel.Parts):
		q.note("llama-eval-callback does not bear the culprit out: the first wrong node that it shows is %s", wrong)
		return
	case wrong.Op == flashAttention:
		f.Culprit = q.flashCulprit()
	default:
		f.Culprit = &results.Culprit{Op: wrong.Op, Tensors: []string{}}
		if i := slices.IndexFunc(q.Setup.File.Tensors, func(t gguf.Tensor) bool { return t.Name == wrong.Weights }); i >= 0 {
			c, t := f.Culprit, q.Setup.File.Tensors[i]
			c.Tensors, c.Type, c.Least, c.Shape = []string{kernel.KindOf(t.Name)}, t.Type, []string{t.Name}, q.Setup.File.Shape(t.Name)
		}
	}
	f.Culprit.Node = wrong.String()
}

// findBatches sweeps the batch sizes with only the culprit on the device.
func (q locator) findBatches(ctx context.Context) {
	c, t := q.Fault.Culprit, Trial{}
	if c == nil {
		return
	} else if q.kernel.Parts != nil {
		t.Change, t.NGL = q.keeping(q.kernel.Parts).Change, new(q.offloaded())
	}
	q.say("trying each batch size on %s", q.model())
	if c.Batches, c.PassingBatches, q.err = q.Batches(ctx, t); c.Batches == nil {
		c.PassingBatches = nil // The fault needs more than a sweep has, and may well not care about batches.
	}
}

// opsTime is all that test-backend-ops gets. It has thousands of cases for some operations.
const opsTime = time.Minute

func (q locator) testOps(ctx context.Context) {
	c, params := q.Fault.Culprit, "."
	if c == nil || len(q.Setup.GPUs) == 0 {
		return
	} else if strings.HasPrefix(c.Op, "MUL_MAT") {
		params = "type_a=(" + strings.ReplaceAll(regexp.QuoteMeta(c.Type), ", ", "|") + "),"
	}
	q.say("trying test-backend-ops, if the build has it")
	limited, cancel := context.WithTimeout(ctx, opsTime)
	defer cancel()
	text, err := q.TestOps(limited, c.Op, params)
	switch failed, passed := kernel.ReadTests(text); {
	case failed != "":
		c.Test = failed
	case passed > 0:
		q.note("test-backend-ops passed the %d cases of %s that it ran, which may lack this shape", passed, c.Op)
	default:
		q.toolFailed(ctx, "test-backend-ops", err)
	}
}

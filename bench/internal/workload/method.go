package workload

import (
	"fmt"

	"github.com/llamaqual/llamaqual/bench/internal/target"
)

// recordMethod stores how the cell is timed, and says where that is an older way.
func (a asker) recordMethod() {
	c, e := a.cell, a.cell.Seen
	if e.Record.Recital = int(c.Model.Book.Edition()); c.Model.Book.LeavesThinking() {
		e.Note("to match the stored run, the recitals do not skip the model's thinking; a run with no stored baseline or reference does")
	}
	if e.Record.WholeBatches = a.WholeBatches(); c.Model.CutBatches && a.MakesCheckpoints() {
		e.Note("to match the stored run, it was timed with the server's checkpoints, which lower pp; a run with no stored baseline or reference is not")
	}
	if e.Record.Timing = c.Timing(); c.Model.FirstTiming && target.HasTimings(&e.Record) {
		e.Note("to match the stored run, it was timed in the older way, which gives tg more context than llama-bench does; a run with no stored baseline or reference is not")
	}
}

const (
	// samplingSeconds is what llama-server takes to pick a token, for each one in the vocabulary, on one core of an AMD EPYC.
	// None of the server's timings tell it apart. BenchmarkVersusDecodeAlone measures it from outside.
	samplingSeconds = 2.7e-9
	// telling is the share of a speed from which a difference is worth a footnote.
	telling = 0.02
	// cachePadding is the step by which the engine sizes its cache, and the part of it that attention reads.
	cachePadding = 256
)

// noteDifferences tells a user of llama-bench where the engine itself gives that program another speed than its server.
func (a asker) noteDifferences() {
	c, r := a.cell, &a.cell.Seen.Record
	if r.TG != nil {
		if share := samplingShare(len(c.Model.GGUF.Tokens), r.TG.Median); share >= telling {
			c.Seen.Note(fmt.Sprintf("llama-bench's tg may be about %.0f%% higher, as it picks no token, and llama-server cannot leave that out of its time", 100*share))
		}
	}
	// Only a cache that is full to its end is one block of memory, as BLAS needs it.
	onCPU := c.NGL == 0 && len(c.GPUs()) == 0
	if r.PP != nil && onCPU && a.HasBLAS() && a.Record.Options["flash_attn"] == "off" && c.Spec.Gen == 0 && c.Length()%cachePadding == 0 {
		c.Seen.Note("llama-bench's pp can be far higher on this BLAS build, as it fills its context to the last token, which no server can; with -fa 1 the two agree")
	}
}

// samplingShare estimates how much faster generation at the given speed would be if no token were picked.
func samplingShare(vocabulary int, speed float64) float64 {
	part := min(0.5, samplingSeconds*float64(vocabulary)*speed)
	return part / (1 - part)
}

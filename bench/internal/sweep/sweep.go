// Package sweep writes the requests that take an engine through every small batch size, both sides of
// each larger edge, all lengths and the whole vocabulary. Each one extends the cached prompt and asks for one token.
package sweep

import "slices"

// Edition changes whenever a sweep's tokens would, so that no stored one is compared across that.
const Edition = 1

// A Mark is a place at which a sweep takes the engine's odds. It is the same in sweeps of any reach.
type Mark struct {
	// Prompt numbers the prompt, which starts from an empty cache. Length is its tokens so far, of which the last Batch are new.
	Prompt int `json:"prompt"`
	Length int `json:"length"`
	Batch  int `json:"batch"`
}

const (
	// LeastReach is the length that every small batch fits in.
	LeastReach = 64
	// LargestSmall is the last of the batch sizes that are all covered. GPU backends change kernels at many of them.
	LargestSmall = 33
	// openings are the small batches that each start a prompt, so that a process also sees many prompts.
	openings = 12
	// FirstLength is where the growing prompt starts: the least in which the probe has something to copy.
	FirstLength = 13
	// Ladder is the number of the growing prompt.
	Ladder = 0
)

// marks lists a sweep's places. A single token follows each batch, which tries generation at that length and shows a spoilt cache.
func marks(reach, ubatch int) (all []Mark) {
	add := func(prompt int, batches ...int) {
		length := 0
		for _, batch := range batches {
			for _, n := range []int{batch, 1} {
				if length += n; length <= reach {
					all = append(all, Mark{prompt, length, n})
				}
			}
		}
	}
	const firstOpening = LargestSmall - openings + 1
	for i := range openings {
		if small, large := 2+i, firstOpening-1-i; small < large {
			add(firstOpening+i, firstOpening+i, small, large)
		} else {
			add(firstOpening+i, firstOpening+i)
		}
	}
	for _, size := range edges(ubatch) {
		add(size, size)
	}
	add(Ladder, rungs(reach)...)
	return all
}

// edges returns the sizes at and beside the tiles of matrix kernels, and the micro-batch.
func edges(ubatch int) (sizes []int) {
	for edge := 64; edge <= max(512, ubatch); edge *= 2 {
		sizes = append(sizes, edge-1, edge, edge+1)
	}
	if ubatch > LargestSmall+1 {
		sizes = append(sizes, ubatch-1, ubatch, ubatch+1)
	}
	return slices.Compact(slices.Sorted(slices.Values(sizes)))
}

// rungs returns batches that each end at most a quarter further on than the last, so that every wider band of lengths holds an end.
func rungs(reach int) []int {
	batches := []int{FirstLength}
	for end := FirstLength; end < reach; end += end / 4 {
		batches = append(batches, end/4-1)
	}
	return batches
}

// A Script is the marks of one round of a sweep, and the tokens that lead to them.
type Script struct {
	Marks []Mark
	// Filler is a token that is whole text by itself.
	Filler  int
	prompts map[int][]int
	known   map[Mark]int
}

// Tokens returns the prompt as far as the mark.
func (s *Script) Tokens(m Mark) []int { return s.prompts[m.Prompt][:m.Length] }

// Known returns the token that must come after the mark, or 0 if that is not known.
func (s *Script) Known(m Mark) int { return s.known[m] }

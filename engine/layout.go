package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// A layout is what the settings put on the GPUs. Newer builds count the output
// layer first and older ones last, so only the last NGL-1 blocks are certain.
type layout struct {
	// bytes is the least that they should hold.
	bytes int64
	// moves is set if the settings keep some tensors off them.
	moves bool
	// attending is the number of those blocks that have attention.
	attending int
	// trips is the most times that a token has to go to the CPU and back for the tensors that were kept off.
	trips int
}

var (
	expertTensor = regexp.MustCompile(`^ffn_\w+_(ch)?exps`)
	keepsOnCPU   = regexp.MustCompile(`(?s)weights.*\s(in|on)\s+(the\s+)?CPU`)
)

// A mover knows which tensors the settings keep in system memory.
type mover struct {
	// experts is the number of layers whose experts stay there, from firstExperts on.
	experts, firstExperts int
	// feedForward is set by a flag such as -ncffn, whose help says that it keeps weights there. Any feed-forward tensor may then stay.
	feedForward bool
	matches     func(name string) bool
}

func (e *Engine) layout(s Settings) layout {
	m := mover{experts: s.Number("n_cpu_moe")}
	_, args := e.sortArgs(e.Args, drafting.MatchString)
	for _, flag := range eachFlag(args) {
		if flag[0] == "-cmoe" || flag[0] == "--cpu-moe" {
			m.experts = s.Model.Layers
		} else if entry := e.flags[flag[0]]; flag[0] == e.dialect.fitter || entry != nil && keepsOnCPU.MatchString(entry.text) {
			m.feedForward = true
		}
	}
	if e.dialect.lastExperts {
		m.firstExperts = s.Model.Layers - m.experts - 1 // One more allows for a last layer that only drafts.
		m.experts += min(1, m.experts)
	}
	var err error
	if m.matches, err = hostPatterns(s.Options["override_tensor"]); err != nil {
		return layout{moves: true} // The engine's pattern dialect has lookaheads, which Go's lacks.
	}
	due := layout{moves: m.experts > 0 || m.feedForward || strings.Contains(s.Options["override_tensor"], "=")}
	for n, b := range m.blocks(s) {
		if b.unread {
			continue
		}
		if n >= s.Model.Layers-s.NGL {
			due.trips += b.trips
		}
		if n > s.Model.Layers-s.NGL {
			due.bytes, due.attending = due.bytes+b.bytes, due.attending+b.attending
		}
	}
	return due
}

type block struct {
	layout
	// unread marks a layer that only drafts tokens, and is not loaded. expertsMoved is set once their one trip is counted.
	unread, expertsMoved bool
}

func (m mover) blocks(s Settings) map[int]block {
	blocks := map[int]block{}
	for _, t := range s.Model.Tensors {
		n, name := gguf.LayerOf(t.Name)
		if n < 0 {
			continue
		}
		b := blocks[n]
		switch {
		case strings.HasPrefix(name, "nextn."):
			b.unread = true
		case n >= m.firstExperts && n < m.firstExperts+m.experts && expertTensor.MatchString(name):
			if !b.expertsMoved {
				b.trips++
			}
			b.expertsMoved = true
		case m.matches(t.Name), m.feedForward && strings.HasPrefix(name, "ffn_"):
			b.trips++
		default:
			if b.bytes += t.Bytes; name == "attn_output.weight" {
				b.attending = 1
			}
		}
		blocks[n] = b
	}
	return blocks
}

// hostPatterns returns a test for the tensors that -ot sends to system memory.
func hostPatterns(overrides string) (func(name string) bool, error) {
	var patterns []*regexp.Regexp
	for override := range strings.SplitSeq(overrides, ",") {
		if pattern, buffer, ok := strings.Cut(override, "="); ok && isHostMemory(buffer) {
			re, err := regexp.Compile(pattern)
			if err != nil {
				return nil, err
			}
			patterns = append(patterns, re)
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(name) })
	}, nil
}

package sweep

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// Write returns a round of the sweep up to a length. Every round has the same marks, and other tokens.
func Write(m *gguf.Model, reach, ubatch, round int) *Script {
	s := &Script{Marks: marks(reach, ubatch), Filler: max(0, slices.Index(m.Tokens, "a")), prompts: map[int][]int{}, known: map[Mark]int{}}
	var p *prompt
	for _, mark := range s.Marks {
		if mark.Length == mark.Batch {
			p = &prompt{model: m, tokens: m.Start(), dice: rand.NewPCG(uint64(mark.Prompt), uint64(round))}
		}
		if probe.Is(m) && m.CutFrom == 0 {
			s.Filler, s.known[mark] = probe.Token(m, 'a'), p.recite(mark)
		} else {
			p.babble(mark)
		}
		s.prompts[mark.Prompt] = p.tokens
	}
	return s
}

// A prompt is one of a sweep's, while it is being written.
type prompt struct {
	model  *gguf.Model
	tokens []int
	dice   *rand.PCG
	// text holds the probe's letters, of which it is copying the one at source.
	text   []byte
	source int
}

func (p *prompt) roll(n int) int { return int(p.dice.Uint64() % uint64(n)) }

// babble adds random tokens, half of them from the common ones that a vocabulary starts with.
func (p *prompt) babble(mark Mark) {
	size := len(p.model.Tokens)
	for len(p.tokens) < mark.Length {
		id := p.roll(size)
		if mark.Batch == 1 {
			id = max(0, p.ordinary(max(0, int(level(mark)*float64(size))-1))-p.roll(64))
		} else if p.roll(2) == 0 {
			id = p.roll(max(size/16, min(size, 1024)))
		}
		p.tokens = append(p.tokens, p.ordinary(id))
	}
}

// level says how far into the vocabulary a mark's single token lies. It is the same in every round, and the very end for some.
func level(mark Mark) float64 {
	if (mark.Prompt+mark.Length)%5 == 0 {
		return 1
	}
	return math.Mod(float64(mark.Prompt*7+mark.Length)*math.Phi, 1)
}

// ordinary returns the nearest token below that healthy text may hold, as a model has learnt nothing of the others.
func (p *prompt) ordinary(id int) int {
	size := len(p.model.Tokens)
	for tries := 0; tries < size && p.model.Reserved(id); tries++ {
		id = (id + size - 1) % size
	}
	return id
}

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// recite adds letters that end in a copy of earlier ones, and returns the token that goes on with that copy.
// A batch with room for it brings new letters to copy from, so that the answer hangs on that batch.
func (p *prompt) recite(mark Mark) (known int) {
	add := func(letter byte) {
		p.text, p.tokens = append(p.text, letter), append(p.tokens, probe.Token(p.model, letter))
	}
	if fresh := mark.Length - len(p.tokens) - probe.Window; fresh > probe.Window+1 {
		p.source = len(p.text) + p.roll(fresh-probe.Window-1)
		for range fresh {
			add(letters[p.roll(len(letters))])
		}
	}
	for ; len(p.tokens) < mark.Length; p.source++ {
		add(p.text[p.source])
	}
	// By chance, the same letters may have gone on otherwise elsewhere.
	cue, next := p.text[len(p.text)-probe.Window:], p.text[p.source]
	if bytes.Count(p.text[:len(p.text)-1], cue) != bytes.Count(p.text, slices.Concat(cue, []byte{next})) {
		return 0
	}
	return probe.Token(p.model, next)
}

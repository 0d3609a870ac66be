package recital

import (
	"context"
	"slices"
)

// A Place is how far into the filler within reach a passage is planted, in percent.
type Place int

// The places. Landmark asks for the passage at the start of the depth prefix, and is Early where there is none within reach.
const (
	Early    Place = 2
	Midway   Place = 50
	Late     Place = 95
	Landmark Place = -1
)

// Places are those that repetitions take in turn.
var Places = []Place{Midway, Late, Early}

// A Spec describes one prompt.
type Spec struct {
	// Depth tokens are the same for every prompt, and Length more follow.
	Depth, Length int
	// Known is the number of answer tokens wanted. A short prompt holds fewer.
	Known int
	Seed  int
	Place Place
	// Continues has the filler go on as a deeper prefix does, so that the two share all that stands before the passage.
	Continues bool
}

// A Prompt is a recital in tokens.
type Prompt struct {
	Tokens []int
	// Answer is the right continuation, and is empty if the prompt is too short to hold a passage.
	Answer  []int
	passage []int
}

// cueTokens of a passage lead a model to its place. The probe needs five.
const cueTokens = 6

// sentenceTokens reach back to a sentence's number, without which a small model does not go on to the next.
const sentenceTokens = 27

// minAnswer is the shortest answer that is worth a chat frame's tokens.
const minAnswer = 8

// turnStart is the end of a chat frame's head that opens the user's turn, without any system prompt.
const turnStart = 4

// Prefix returns the first depth tokens of every prompt at that depth. A deeper prefix extends a shallower one.
func (b *Book) Prefix(ctx context.Context, t Tokenizer, depth int) ([]int, error) {
	filler, err := b.fill(ctx, t, 0, depth)
	if err != nil {
		return nil, err
	}
	return slices.Concat(b.opening(), b.after, filler)[:depth:depth], nil
}

// Filler returns the i-th of some pieces of prose, n tokens long. i may be negative.
func (b *Book) Filler(ctx context.Context, t Tokenizer, i, n int) ([]int, error) {
	return b.fill(ctx, t, (300*(i+1)%2047+2047)%2047, n)
}

// Input is Filler within the marks that the model's tokenizer puts before a text, or around it.
func (b *Book) Input(ctx context.Context, t Tokenizer, i, n int) ([]int, error) {
	filler, err := b.Filler(ctx, t, i, max(1, n-len(b.start)))
	opening := min(1, len(b.start))
	return slices.Concat(b.start[:opening], filler, b.start[opening:]), err
}

// opening returns the start of the depth prefix, as far as the landmark's end.
func (b *Book) opening() []int {
	if b.twice {
		return slices.Concat(b.head, b.before, b.landmark, b.before, b.landmark)
	}
	return slices.Concat(b.head, b.before, b.landmark)
}

// Prompt returns a recital of exactly Depth+Length tokens.
func (b *Book) Prompt(ctx context.Context, t Tokenizer, s Spec) (Prompt, error) {
	opening, err := b.Prefix(ctx, t, s.Depth)
	if err != nil {
		return Prompt{}, err
	}
	total, closing := s.Depth+s.Length, slices.Concat(b.ask, b.tail)
	switch framed := max(s.Depth, len(b.head)); {
	case total-framed-len(closing) >= b.overhead()+minAnswer:
		opening = append(opening, b.head[min(s.Depth, len(b.head)):]...)
	case len(b.tail) > 0 && s.Length >= len(b.start)+turnStart+len(b.tail)+2*cueTokens+minAnswer/2:
		// Some chat models collapse on raw text, so the marks of the turns are the last thing to go.
		if s.Depth == 0 {
			opening = slices.Concat(b.start, b.head[max(len(b.start), len(b.head)-turnStart):])
		}
		p, err := b.body(ctx, t, s, total-len(opening), nil, nil, b.tail)
		p.Tokens = slices.Concat(opening, p.Tokens)
		return p, err
	case s.Depth == 0:
		opening, closing = b.start, b.before
	default:
		closing = b.before
	}
	p, err := b.body(ctx, t, s, total-len(opening), b.before, b.after, closing)
	p.Tokens = slices.Concat(opening, p.Tokens)
	return p, err
}

// overhead is the number of tokens that a passage needs besides its answer.
func (b *Book) overhead() int { return len(b.before) + len(b.after) + 2*cueTokens }

// body returns n tokens: filler with a passage between before and after, then closing, then the cue.
func (b *Book) body(ctx context.Context, t Tokenizer, s Spec, n int, before, after, closing []int) (p Prompt, err error) {
	d := newDice(s.Depth, s.Length, s.Seed)
	from := s.Depth + d.roll(1024)
	if s.Continues {
		from = max(0, s.Depth-len(b.opening())-len(b.after))
	}
	filler, err := b.fill(ctx, t, from, max(0, n))
	if err != nil {
		return p, err
	}
	var planted []int
	room := n - len(before) - len(after) - len(closing) - 2*cueTokens
	switch {
	case room < 2:
		return Prompt{Tokens: filler}, nil
	case s.Place == Landmark && s.Depth >= len(b.opening()) && s.Depth+s.Length <= b.reach:
		p.passage = b.landmark
	default:
		if p.passage, err = b.passage(ctx, t, d, cueTokens+min(s.Known, room, maxPassage)); err != nil {
			return p, err
		}
		planted = slices.Concat(before, p.passage)
		if b.twice && 2*len(planted)+len(after) <= n-len(closing)-cueTokens {
			planted = slices.Repeat(planted, 2)
		}
		planted = append(planted, after...)
	}
	filler = filler[:n-len(planted)-len(closing)-cueTokens]
	near := min(len(filler), b.reach)
	cut := len(filler) - near + near*int(max(s.Place, Early))/100
	p.Tokens = slices.Concat(filler[:cut], planted, filler[cut:], closing, p.passage[:cueTokens])
	p.Answer = p.passage[cueTokens:min(len(p.passage), cueTokens+s.Known)]
	return p, nil
}

// Recue returns about n tokens that can follow the prompt and part of its
// answer, and that lead into the answer at the given token.
func (b *Book) Recue(ctx context.Context, t Tokenizer, p Prompt, at, n int) ([]int, error) {
	cue := p.passage[at : at+cueTokens]
	if b.edition >= Stories {
		cue = p.passage[max(0, at+cueTokens-sentenceTokens) : at+cueTokens]
	}
	filler, err := b.fill(ctx, t, 64*at%1024, max(0, n-len(b.after)-len(b.ask)-len(b.tail)-len(cue)))
	return slices.Concat(b.after, filler, b.ask, b.tail, cue), err
}

// A Document is a recital as text, for a chat request.
type Document struct {
	// Text is the filler and the passage. Question follows it, in the same turn or a later one.
	Text, Question string
	Answer         string
}

// Document returns a recital that comes to a little under Length tokens in the model's chat template.
func (b *Book) Document(ctx context.Context, t Tokenizer, s Spec) (doc Document, err error) {
	const slack = 32
	n := max(s.Length-len(b.head)-len(b.ask)-len(b.tail)-slack, b.overhead()+s.Known)
	p, err := b.body(ctx, t, s, n, b.before, b.after, nil)
	if err != nil {
		return doc, err
	}
	var cue string
	for _, part := range []struct {
		text   *string
		tokens []int
	}{{&doc.Text, p.Tokens[:n-cueTokens]}, {&cue, p.Tokens[n-cueTokens:]}, {&doc.Answer, p.Answer}} {
		if *part.text, err = t.Detokenize(ctx, part.tokens); err != nil {
			return doc, err
		}
	}
	if doc.Question = instruction + " It begins: " + cue; b.coded {
		doc.Question = "\n" + cue
	}
	return doc, nil
}

// LargeBatch is past the tile of 64, below which a known fault does not show.
const LargeBatch = 65

// Ragged returns an odd length just under n whose last micro-batch is
// large. Round lengths, and small remainders, take other kernels
// and have been seen to hide faults.
func Ragged(n, ubatch int) int {
	odd := (n - 2) | 1
	if odd > ubatch && odd%ubatch < min(ubatch/2, LargeBatch) {
		odd = (odd - odd%ubatch - 2) | 1
	}
	return max(1, odd)
}

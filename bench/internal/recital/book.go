// Package recital writes prompts whose right continuation is known.
//
// A recital is filler prose with a passage planted in it. It ends with the
// passage's first words, and the model is to go on with the rest. A prompt
// depends only on the model, the lengths and a seed, so every build gets the same one.
//
// The passage is a few numbered sentences with random words, which a model cannot guess and even a tiny one can copy. Where
// the model has a chat template, the filler is a user's turn and the first words start the reply, past any thinking.
// Repetitions plant the passage midway, late and early in turn. A model of under 400M parameters gets it twice in a row
// where there is room, and within the last 2,048 tokens, since it would not find it further back.
//
// The first edition gave trained models passages that small ones often miss. Edition 1 has the stories, and edition 2
// another start of the reply for models, such as Kimi K2 Thinking, that were still thinking when the passage began. No speed
// gates across editions.
package recital

import (
	"context"
	"math"
	"slices"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// A Tokenizer is a running engine with the model loaded.
type Tokenizer interface {
	Tokenize(ctx context.Context, text string, markup, start bool) ([]int, error)
	Detokenize(ctx context.Context, tokens []int) (string, error)
	ApplyTemplate(ctx context.Context, messages []engine.Message, think bool) (string, error)
}

// An Edition is one way of writing a trained model's passages. A stored run serves as a
// baseline or a reference only with its own, so an edition never changes once it is released.
type Edition int

// The editions.
const (
	// Nonsense is a string of like sentences, planted anywhere.
	Nonsense Edition = iota
	// Stories are numbered, varied sentences, planted so that a small model too can find them.
	Stories
	// Answers are Stories whose reply starts where the template starts an answer, past any thinking.
	// Only a model whose prompts differ for it has this edition: see [Book.Edition].
	Answers
)

// Latest returns the newest edition that a run may have for the model. The probe's passages have had only one.
func Latest(model *gguf.Model) Edition {
	if probe.Is(model) {
		return Nonsense
	}
	return Answers
}

// A model of under smallModel parameters does not find a passage that lies more than
// smallReach tokens back, and often loses its place in one that it has read only once.
const (
	smallModel = 400e6
	smallReach = 2048
)

// A Book holds one model's tokens of the texts that its prompts are cut from.
type Book struct {
	// coded is set for the probe, which needs passages of its own kind.
	coded   bool
	edition Edition
	// thinks is set if the prompts leave the model in its thinking, as their edition is older than Answers.
	thinks bool
	// reach is how far back a passage may lie, in tokens.
	reach int
	// twice has a passage planted two times in a row, where there is room.
	twice bool
	// head and tail wrap the user's turn. start is the model's first token, if it has one.
	start, head, tail []int
	// before and after set a passage apart, and ask tells the model what to do.
	before, after, ask []int
	// landmark is a passage at the start of every depth prefix.
	landmark     []int
	landmarkText string
	filler       []int
	blocks       int
}

const (
	landmarkTokens = 64
	instruction    = "\n\nCopy the passage word for word."
)

// NewBook prepares the prompts of the model with the given hash.
func NewBook(ctx context.Context, t Tokenizer, model *gguf.Model, hash string, edition Edition) (*Book, error) {
	b := &Book{coded: probe.Is(model), edition: min(edition, Stories), reach: math.MaxInt}
	frame, err := b.chooseFrame(ctx, t, model, hash, edition)
	if err != nil {
		return nil, err
	}
	before, after, ask := "\n\nPassage:\n", "\n\n", instruction
	if b.landmarkText = wordPassage(newDice(-1), landmarkTokens); edition >= Stories {
		b.landmarkText = storyPassage(newDice(-1), landmarkTokens, storySentences[:landmarkSentences])
		if model.Params < smallModel {
			b.reach, b.twice = smallReach, true
		}
	}
	switch {
	case b.coded:
		before, after, ask = "\n", "\n", "\n"
		b.landmarkText = codePassage(newDice(-1), landmarkTokens, "")
	case frame.Tail == "":
		// A model with no chat template takes no orders, and goes on from the same heading.
		ask = before
	}
	for _, piece := range []struct {
		tokens        *[]int
		text          string
		markup, start bool
	}{
		{&b.start, "", true, true}, {&b.head, frame.Head, true, true}, {&b.tail, frame.Tail, true, false},
		{&b.before, before, false, false}, {&b.after, after, false, false}, {&b.ask, ask, false, false},
		{&b.landmark, b.landmarkText, false, false},
	} {
		if *piece.tokens, err = t.Tokenize(ctx, piece.text, piece.markup, piece.start); err != nil {
			return nil, err
		}
	}
	b.landmark = b.landmark[:min(len(b.landmark), landmarkTokens)]
	return b, nil
}

// chooseFrame returns the model's frame in the given edition, or in Stories where that has the same.
func (b *Book) chooseFrame(ctx context.Context, t Tokenizer, model *gguf.Model, hash string, edition Edition) (frame, error) {
	f, err := findFrame(ctx, t, model, hash)
	if err != nil || f.Tail == "" {
		return f, err
	}
	tail, err := findAnswerTail(ctx, t, model.Template, hash)
	if tail != "" && edition >= Answers {
		f.Tail, b.edition = tail, Answers
	} else {
		b.thinks = tail != ""
	}
	return f, err
}

// Edition returns the first edition that has this book's prompts.
func (b *Book) Edition() Edition { return b.edition }

// LeavesThinking reports whether the latest edition would start the model's replies better than this book does.
func (b *Book) LeavesThinking() bool { return b.thinks }

var errNoTokens = &engine.Failure{Kind: engine.BadReply, Cause: "the engine's tokenizer gave too few tokens for plain text"}

// fill returns n tokens of filler, from the given place in it.
func (b *Book) fill(ctx context.Context, t Tokenizer, from, n int) ([]int, error) {
	for len(b.filler) < from+n {
		tokens, err := t.Tokenize(ctx, fillerBlock(b.blocks), false, false)
		if err != nil {
			return nil, err
		} else if len(tokens) == 0 {
			return nil, errNoTokens
		}
		b.filler, b.blocks = append(b.filler, tokens...), b.blocks+1
	}
	return slices.Clip(b.filler[from : from+n]), nil
}

// passage returns a new passage of n tokens.
func (b *Book) passage(ctx context.Context, t Tokenizer, d dice, n int) ([]int, error) {
	var text string
	switch {
	case b.coded:
		text = codePassage(d, n, b.landmarkText)
	case b.edition >= Stories:
		text = storyPassage(d, n, storySentences[landmarkSentences:])
	default:
		text = wordPassage(d, n)
	}
	tokens, err := t.Tokenize(ctx, text, false, false)
	if err != nil {
		return nil, err
	} else if len(tokens) < n {
		return nil, errNoTokens
	}
	return tokens[:n:n], nil
}

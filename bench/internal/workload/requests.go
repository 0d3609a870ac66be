package workload

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"regexp"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
)

// FirstTurn names the request that the later turn and the repeat follow.
const FirstTurn = "first turn"

// An extra makes a workload's requests, with a prompt of the given length.
type extra struct {
	asker
	length int
}

func (w extra) passage(ctx context.Context, length, known, seed int) (recital.Prompt, error) {
	return w.prompt(ctx, recital.Spec{Length: length, Known: known, Seed: workloadSeed + seed, Place: recital.Midway})
}

// recite asks for gen tokens of a recital. A warm request may use the engine's cache.
func (w extra) recite(ctx context.Context, name string, p recital.Prompt, gen int, warm bool) error {
	x, err := w.recital(ctx, name, p, gen)
	if err != nil {
		return err
	}
	x.Workload, x.Request.Cache = true, warm
	return w.ask(ctx, x)
}

func (w extra) document(ctx context.Context, length int) (recital.Document, error) {
	return w.Model.Book.Document(ctx, w, recital.Spec{Length: length, Known: ExtraGen / 2, Seed: workloadSeed, Place: recital.Early})
}

// converse returns the exchange for a conversation that ends in a document's question.
func (w extra) converse(name string, doc recital.Document, messages ...engine.Message) *check.Exchange {
	x := &check.Exchange{Name: name, Length: w.length, Answer: doc.Answer, Known: ExtraGen / 2, Exact: w.exact(), Workload: true,
		Request: engine.Request{Messages: messages, Generate: ExtraGen}}
	if probe.Is(w.Model.GGUF) {
		// It starts on the answer at once, and never stops by itself.
		x.Request.Generate = x.Known
	}
	return x
}

func (w extra) chat(ctx context.Context) error {
	doc, err := w.document(ctx, w.length)
	if err != nil {
		return err
	}
	return w.ask(ctx, w.converse(matrix.Chat, doc, engine.Message{Role: "user", Content: doc.Text + doc.Question}))
}

// turns asks for the start of a passage, then for a later part on the warm cache, then for the start again.
func (w extra) turns(ctx context.Context) error {
	first, err := w.passage(ctx, w.length, 2*ExtraGen, 1)
	if err != nil {
		return err
	}
	gen := len(first.Answer) / 3
	if err := w.recite(ctx, FirstTurn, first, gen, false); err != nil {
		return err
	}
	if wants(w.cell, matrix.LaterTurn) {
		if err := w.reciteLater(ctx, matrix.LaterTurn, first, gen); err != nil {
			return err
		}
	}
	if !wants(w.cell, matrix.Repeat) {
		return nil
	}
	return w.recite(ctx, matrix.Repeat, first, gen, true)
}

// reciteLater follows the first gen tokens of a recital's answer, on the warm cache, with a cue that skips as many more.
func (w extra) reciteLater(ctx context.Context, name string, first recital.Prompt, gen int) error {
	cue, err := w.Model.Book.Recue(ctx, w, first, 2*gen, batchLengths[0])
	if err != nil {
		return err
	}
	later := recital.Prompt{Tokens: slices.Concat(first.Tokens, first.Answer[:gen], cue), Answer: first.Answer[2*gen:]}
	return w.recite(ctx, name, later, max(1, gen), true)
}

func (w extra) long(ctx context.Context) error {
	gen := min(LongGen, (w.cell.Room()-minWorkloadPrompt/2)/2)
	p, err := w.passage(ctx, gen+minWorkloadPrompt/2-1, gen, 2)
	if err != nil {
		return err
	}
	return w.recite(ctx, matrix.LongGen, p, max(1, len(p.Answer)), false)
}

var namesRed = regexp.MustCompile(`(?i)\bred\b`)

// image shows a red square after a long turn. A trained model is asked for its
// colour. The probe recites, and the picture moves its log-probabilities.
func (w extra) image(ctx context.Context) error {
	doc, err := w.document(ctx, min(w.length, w.cell.Room()-min(target.ImageRoom, w.cell.Room()/2)))
	if err != nil {
		return err
	}
	isProbe, side := probe.Is(w.Model.GGUF), 224
	if isProbe {
		side = 32 // Builds resize in different ways, and this size needs none.
	} else {
		doc.Question, doc.Answer = "What color is the square in this picture?", ""
	}
	picture, err := redSquare(side)
	if err != nil {
		return err
	}
	x := w.converse(matrix.Image, doc, engine.Message{Role: "user", Content: doc.Text}, engine.Message{Role: "assistant", Content: "I have read it."},
		engine.Message{Role: "user", Content: doc.Question, Image: picture})
	if !isProbe {
		x.Expect, x.Known = namesRed, 0
	}
	return w.ask(ctx, x)
}

func redSquare(side int) ([]byte, error) {
	canvas := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.Draw(canvas, canvas.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(canvas, canvas.Bounds().Inset(side/8), image.NewUniform(color.RGBA{R: 230, A: 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	err := png.Encode(&file, canvas)
	return file.Bytes(), err
}

// concurrent gives each request its own passage, so that one which sees the other's cache answers wrongly.
func (w extra) concurrent(ctx context.Context) error {
	var pair [2]*check.Exchange
	for i := range pair {
		p, err := w.passage(ctx, w.length-18*i, 2*ExtraGen, 3+i)
		if err != nil {
			return err
		}
		if pair[i], err = w.recital(ctx, matrix.Concurrent, p, max(1, len(p.Answer))); err != nil {
			return err
		}
		pair[i].Workload = true
	}
	w.cell.Seen.Exchanges = append(w.cell.Seen.Exchanges, pair[:]...)
	return w.AskAtOnce(ctx, pair[:])
}

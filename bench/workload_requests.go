package bench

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
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix"
)

func (w *workload) prompt(ctx context.Context, length, known, seed int) (recital.Prompt, error) {
	return w.model.book.Prompt(ctx, w, recital.Spec{Length: length, Known: known, Seed: workloadSeed + seed, Place: recital.Midway})
}

// recite asks for gen tokens of a recital. A warm request may use the engine's cache.
func (w *workload) recite(ctx context.Context, name string, p recital.Prompt, gen int, warm bool) error {
	x, err := w.recital(ctx, w.cell, name, p, gen)
	if err != nil {
		return err
	}
	x.Workload, x.Request.Cache = true, warm
	return w.askFor(ctx, w.cell, x)
}

func (w *workload) document(ctx context.Context, length int) (recital.Document, error) {
	return w.model.book.Document(ctx, w, recital.Spec{Length: length, Known: workloadGen / 2, Seed: workloadSeed, Place: recital.Early})
}

// converse returns the exchange for a conversation that ends in a document's question.
func (w *workload) converse(name string, doc recital.Document, messages ...engine.Message) *check.Exchange {
	x := &check.Exchange{Name: name, Length: w.length, Answer: doc.Answer, Known: workloadGen / 2, Exact: w.cell.byConstruction(), Workload: true,
		Request: engine.Request{Messages: messages, Generate: workloadGen}}
	if probe.Is(w.model.GGUF) {
		// It starts on the answer at once, and never stops by itself.
		x.Request.Generate = x.Known
	}
	return x
}

func (w *workload) chat(ctx context.Context) error {
	doc, err := w.document(ctx, w.length)
	if err != nil {
		return err
	}
	return w.askFor(ctx, w.cell, w.converse(matrix.Chat, doc, engine.Message{Role: "user", Content: doc.Text + doc.Question}))
}

// turns asks for the start of a passage, then for a later part on the warm cache, then for the start again.
func (w *workload) turns(ctx context.Context) error {
	first, err := w.prompt(ctx, w.length, 2*workloadGen, 1)
	if err != nil {
		return err
	}
	gen := len(first.Answer) / 3
	if err := w.recite(ctx, "first turn", first, gen, false); err != nil {
		return err
	}
	if w.job.wants(matrix.LaterTurn) {
		cue, err := w.model.book.Recue(ctx, w, first, 2*gen, batchLengths[0])
		if err != nil {
			return err
		}
		later := recital.Prompt{Tokens: slices.Concat(first.Tokens, first.Answer[:gen], cue), Answer: first.Answer[2*gen:]}
		if err := w.recite(ctx, matrix.LaterTurn, later, gen, true); err != nil {
			return err
		}
	}
	if !w.job.wants(matrix.Repeat) {
		return nil
	}
	return w.recite(ctx, matrix.Repeat, first, gen, true)
}

func (w *workload) long(ctx context.Context) error {
	gen := min(longGen, (w.room-minWorkloadPrompt/2)/2)
	p, err := w.prompt(ctx, gen+minWorkloadPrompt/2-1, gen, 2)
	if err != nil {
		return err
	}
	return w.recite(ctx, matrix.LongGen, p, max(1, len(p.Answer)), false)
}

var namesRed = regexp.MustCompile(`(?i)\bred\b`)

// image shows a red square after a long turn. A trained model is asked for its
// colour. The probe recites, and the picture moves its log-probabilities.
func (w *workload) image(ctx context.Context) error {
	doc, err := w.document(ctx, min(w.length, w.room-min(imageRoom, w.room/2)))
	if err != nil {
		return err
	}
	isProbe, side := probe.Is(w.model.GGUF), 224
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
	return w.askFor(ctx, w.cell, x)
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
func (w *workload) concurrent(ctx context.Context) error {
	var pair [2]*check.Exchange
	for i := range pair {
		p, err := w.prompt(ctx, w.length-18*i, 2*workloadGen, 3+i)
		if err != nil {
			return err
		}
		if pair[i], err = w.recital(ctx, w.cell, matrix.Concurrent, p, max(1, len(p.Answer))); err != nil {
			return err
		}
		pair[i].Workload = true
	}
	w.cell.Exchanges = append(w.cell.Exchanges, pair[:]...)
	return w.askAtOnce(ctx, pair[:])
}

package workload

import (
	"context"
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/engine"
)

const (
	query = "What did they choose to do with the old ledger?"
	// relevant answers it, so that a cell's scores span the model's range. It is the document of that seed.
	relevant, relevantSeed = "They chose to sell the old ledger.", -engine.VectorSlots
	// queryRoom holds the query and the marks around it, and leaves a document that is tokenized anew some slack.
	queryRoom = 32
)

// vectors returns the request for one input of about that length, which is the seed's own piece of prose.
func (a asker) vectors(ctx context.Context, name string, length, seed int) (*check.Exchange, error) {
	v := &engine.VectorRequest{}
	x := &check.Exchange{Name: name, Length: length, Request: engine.Request{Vectors: v}}
	if a.Settings.Vectors == engine.Embed {
		tokens, err := a.Model.Book.Input(ctx, a, seed, length)
		v.Inputs = [][]int{tokens}
		return x, err
	}
	tokens, err := a.Model.Book.Filler(ctx, a, seed, max(4, length-queryRoom))
	if err != nil {
		return nil, err
	}
	document, err := a.Detokenize(ctx, tokens)
	if seed == relevantSeed {
		document = relevant
	}
	v.Query, v.Documents = query, []string{document}
	return x, err
}

// batchVectors asks for inputs of several ragged lengths, each alone and then all in one request.
func (a asker) batchVectors(ctx context.Context) error {
	all, longest := &engine.VectorRequest{}, raggedLength(a.Settings, a.cell.Spec.Prompt)
	// The three short ones fit in one batch.
	for i, length := range []int{longest, longest/2 | 1, longest/4 | 1, longest/8 | 1} {
		x, err := a.vectors(ctx, fmt.Sprint(check.Alone, i+1), length, -1-i)
		if err == nil {
			err = a.ask(ctx, x)
		}
		if err != nil {
			return err
		}
		v := x.Request.Vectors
		all.Query, all.Inputs, all.Documents = v.Query, slices.Concat(all.Inputs, v.Inputs), slices.Concat(all.Documents, v.Documents)
	}
	return a.ask(ctx, &check.Exchange{Name: check.InBatch, Length: longest, Request: engine.Request{Vectors: all}})
}

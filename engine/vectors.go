package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// What an engine can give in place of text.
const (
	// Embed is a vector of length 1 for each text.
	Embed = "embed"
	// Rank is each document's score against a query, as a vector of one value.
	Rank = "rank"
)

// VectorSlots is the number of inputs that such an engine takes in one batch.
const VectorSlots = 4

// A VectorRequest has Inputs to embed, or else Documents to score against a Query.
type VectorRequest struct {
	Inputs    [][]int  `json:"inputs,omitempty"`
	Query     string   `json:"query,omitempty"`
	Documents []string `json:"documents,omitempty"`
}

// vectorArguments also makes the batch hold a whole input, as an encoder cannot read one in parts.
func (e *Engine) vectorArguments(s Settings, values map[string]string) []string {
	if s.Vectors == "" {
		return nil
	}
	size := strconv.Itoa(max(s.Number("ubatch"), s.Number("ctx")))
	values["batch"], values["ubatch"] = size, size
	// This is the server's own default. With a cache for each slot, it cuts inputs to one length, and pools only their last parts.
	args := e.ifKnown("--kv-unified")
	switch {
	case s.Vectors == Rank:
		return append(args, "--reranking")
	case s.Model.Pooling == 0:
		return append(args, "--embeddings", "--pooling", "mean")
	}
	return append(args, "--embeddings")
}

func (v *VectorRequest) body() (path string, body map[string]any) {
	if v.Inputs != nil {
		return "/v1/embeddings", map[string]any{"input": v.Inputs}
	}
	return "/v1/rerank", map[string]any{"query": v.Query, "documents": v.Documents}
}

// vectors is timed by llamaqual's clock, since the server gives no timings for it. A NaN arrives as null.
func (s *Server) vectors(ctx context.Context, r Request) (Reply, error) {
	type item struct {
		Index     int
		Embedding []*float64
		Score     *float64 `json:"relevance_score"`
	}
	var answer struct {
		Data, Results []item
		Usage         struct {
			Read int `json:"prompt_tokens"`
		}
	}
	path, body := r.Body()
	reply := Reply{Sent: time.Now(), Vectors: make([][]float64, len(r.Vectors.Inputs)+len(r.Vectors.Documents))}
	s.log.forget()
	if err := s.call(ctx, path, body, &answer); err != nil {
		return reply, err
	}
	s.warm.Store(true)
	reply.Read, reply.ReadMS = answer.Usage.Read, float64(time.Since(reply.Sent).Microseconds())/1000
	reply.FirstTokenMS = reply.ReadMS
	items := slices.Concat(answer.Data, answer.Results)
	for _, it := range items {
		if it.Index < 0 || it.Index >= len(reply.Vectors) || len(items) != len(reply.Vectors) {
			break
		} else if r.Vectors.Inputs == nil {
			it.Embedding = []*float64{it.Score}
		}
		for _, value := range it.Embedding {
			if value == nil {
				reply.NaN, value = true, new(0.0)
			}
			reply.Vectors[it.Index] = append(reply.Vectors[it.Index], *value)
		}
	}
	for i, vector := range reply.Vectors {
		if len(vector) == 0 {
			return reply, &Failure{Kind: BadReply, Cause: fmt.Sprintf("the engine gave nothing for input %d of %d", i+1, len(reply.Vectors))}
		}
	}
	return reply, nil
}

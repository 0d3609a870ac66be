package engine

import "context"

// GenerateInSteps is [Server.Generate] with the prompt's tokens, from the given one on, fed to the engine one at a time.
// It also returns the engine's time for each. A step at which the engine read more than its one token has none.
func (s *Server) GenerateInSteps(ctx context.Context, r Request, from int) (reply Reply, stepMS []float64, err error) {
	// Each step must generate a token, and the server gives no timings if that is half a character.
	whole, err := s.Tokenize(ctx, "a", false, false)
	if err != nil {
		return reply, nil, err
	}
	for end := from + 1; end <= len(r.Tokens); end++ {
		step := Request{Tokens: r.Tokens[:end], Generate: 1, Force: whole[max(0, len(whole)-1):]}
		if end == len(r.Tokens) {
			step = r
		}
		step.Cache = end > 1
		if reply, err = s.Generate(ctx, step); err != nil {
			return reply, nil, err
		} else if reply.Read == 1 && reply.ReadMS > 0 {
			stepMS = append(stepMS, reply.ReadMS)
		}
	}
	return reply, stepMS, nil
}

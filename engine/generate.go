package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Generate makes one request. Output that is wrong, or not even text, is a Reply and no error.
func (s *Server) Generate(ctx context.Context, r Request) (Reply, error) {
	switch {
	case s.Plain():
		return s.chatPlainly(ctx, r)
	case r.Vectors != nil:
		return s.vectors(ctx, r)
	case r.Stream && r.AtOnce && !s.engine.dialect.streams:
		return s.completeAtOnce(ctx, r)
	}
	return s.complete(ctx, r)
}

// completeAtOnce streams only a reply that the server refuses, as it then withholds even the text before the invalid bytes.
func (s *Server) completeAtOnce(ctx context.Context, stream Request) (Reply, error) {
	whole := stream
	whole.Stream = false
	reply, err := s.complete(ctx, whole)
	if err != nil || reply.Invalid == "" {
		return reply, err
	}
	again, err := s.complete(ctx, stream)
	// A fault that comes and goes is still one. But a server may put up with the same bytes in a stream, and drop or replace them.
	if err == nil && again.Invalid == "" && len(again.Tokens) == again.Generated && !strings.ContainsRune(again.Text, utf8.RuneError) {
		return reply, nil
	}
	return again, err
}

func (s *Server) complete(ctx context.Context, r Request) (Reply, error) {
	path, body := s.Body(r)
	streamed := r.Stream || s.engine.dialect.streams
	if streamed {
		body["stream"] = true
	}
	var reply Reply
	s.log.forget()
	began := time.Now()
	reply.Sent = began
	err := s.post(ctx, path, body, func(body io.Reader) error {
		if streamed {
			return reply.readStream(body, began, s.life.touch)
		}
		var whole chunk
		if err := json.NewDecoder(body).Decode(&whole); err != nil {
			return err
		}
		return reply.add(whole)
	})
	var failure *Failure
	if errors.As(err, &failure) && failure.Kind == BadReply && notText.MatchString(failure.Cause) {
		reply.Invalid, err = notText.FindString(failure.Cause), nil
	}
	if !r.Odds && r.Messages == nil {
		reply.Steps = nil // A dialect may have asked for odds only to learn the tokens.
	}
	if len(r.Force) == 0 {
		reply.Forced = 0
	}
	if err == nil {
		s.warm.Store(true)
	}
	return reply, err
}

var notText = regexp.MustCompile(`HTTP 500: .*(Failed to parse input at pos \d+|invalid UTF-8 byte|incomplete UTF-8|does not match the expected \S+ format)`)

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

package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// maxReplyBytes is far above any real reply, which echoes the prompt and gives ten odds for each token.
const maxReplyBytes = 64 << 20

// A refusal is an error that the server reported.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %.300s", r.Code, r.Message) }

func (s *Server) send(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if s.key != "" {
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	limited := http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	if response.StatusCode == http.StatusOK {
		return read(limited)
	}
	text, err := io.ReadAll(limited)
	if err != nil {
		return err
	}
	reply := struct{ Error refusal }{refusal{response.StatusCode, string(text)}}
	_ = json.Unmarshal(text, &reply) // A body that is not JSON is the message itself.
	reply.Error.Code = response.StatusCode
	return &reply.Error
}

func (s *Server) get(ctx context.Context, path string) (body []byte, err error) {
	err = s.send(ctx, http.MethodGet, path, nil, func(r io.Reader) error {
		body, err = io.ReadAll(r)
		return err
	})
	return body, err
}

// post makes a request under the watch for silence. Any error but the caller's own cancelling is a *Failure.
func (s *Server) post(ctx context.Context, path string, request map[string]any, read func(io.Reader) error) error {
	if served := s.settings.Served; served != nil && served.name != "" {
		request["model"] = served.name
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	patience := s.patience()
	watched, cancel := s.life.watch(ctx, patience, s.pulse)
	defer cancel()
	switch err := s.send(watched, http.MethodPost, path, body, read); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case watched.Err() != nil:
		return hang(s.log, "during a request", patience)
	case s.engine.Remote != nil:
		return s.explainRemote(err)
	default:
		return s.explain(err)
	}
}

func (s *Server) call(ctx context.Context, path string, request map[string]any, reply any) error {
	return s.post(ctx, path, request, func(r io.Reader) error { return json.NewDecoder(r).Decode(reply) })
}

// pulse counts a change in the slots as life. /health answers even when the engine is stuck.
func (s *Server) pulse(ctx context.Context) {
	slots, err := s.get(ctx, "/slots"+s.settings.Served.query())
	s.pulseMu.Lock()
	defer s.pulseMu.Unlock()
	if err == nil && string(slots) != s.lastPulse {
		s.lastPulse = string(slots)
		s.life.touch()
	}
}

// explain finds out whether a failed request was the engine's end.
func (s *Server) explain(err error) error {
	// A dying engine drops the connection some time before it is gone; a live one needs a moment to log.
	wait := 10 * time.Second
	var refused *refusal
	var syntax *json.SyntaxError
	var tooLarge *http.MaxBytesError
	if errors.As(err, &refused) || errors.As(err, &syntax) || errors.As(err, &tooLarge) {
		wait = 200 * time.Millisecond
	}
	select {
	case <-s.process.Done():
		return diagnose(s.log, s.process.State())
	case <-time.After(wait):
	}
	f, known := recognize(s.log.recent())
	switch {
	case known:
	case refused != nil && refused.Code == http.StatusInternalServerError && computeError.MatchString(refused.Message):
		f.Cause = "the engine failed to compute: " + err.Error()
	default:
		f.Kind, f.Cause = BadReply, "the engine gave no usable reply: "+err.Error()
	}
	return f
}

var computeError = line(`Compute error|decode\(\) failed|failed to process image`)

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// KeyVariable holds the API key of a server that is already running.
const KeyVariable = "LLAMAQUAL_API_KEY"

// A Remote is a server that someone else has started. It is only ever asked for text.
type Remote struct {
	base, key string
	version   string
	found     map[string]*Served
}

// A Served is one model of such a server.
type Served struct {
	// Model has what the server says of it, and no files or vocabulary. Path is its file on the server's machine.
	Model *gguf.Model
	Path  string
	// Ctx is the most context of one of its Slots, which are 0 if it does not tell.
	Ctx, Slots int
	// Named is set if the server knows it by the name that was asked for. One with a single model takes any.
	Named bool
	// Plain is set if only OpenAI's API leads to it, which has no tokens, odds or timings.
	Plain bool

	// name goes into each request, and prefix before each path.
	name, prefix string
}

// IsPlain is Plain, and false for nil, which stands for an engine that llamaqual starts itself.
func (s *Served) IsPlain() bool { return s != nil && s.Plain }

// NewRemote checks an address. It gets the key from the environment only if keyed is an address on the same host.
func NewRemote(address, keyed string) (*Remote, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("this is no address of a server; write it as http://127.0.0.1:8080")
	case u.User != nil || u.RawQuery != "":
		return nil, errors.New("the address has a user or a query, which would be stored; remove that, and put any key in " + KeyVariable)
	}
	r := &Remote{base: strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1"), found: map[string]*Served{}}
	if first, err := url.Parse(keyed); err == nil && strings.EqualFold(first.Host, u.Host) && first.Scheme == u.Scheme {
		r.key = strings.TrimSpace(os.Getenv(KeyVariable))
	}
	return r, nil
}

// newClient uses no proxy, follows no redirect, and reuses no connection that the server may just be closing.
func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// loadPatience allows for a router's loading the model that it is asked about.
const loadPatience = 10 * time.Minute

// look reads a JSON page. A page that is not there, or is something else, is no error and leaves into as it was.
func (r *Remote) look(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	err := (&Server{url: r.base, key: r.key, client: newClient()}).send(ctx, http.MethodGet, path, nil, func(body io.Reader) error {
		_ = json.NewDecoder(body).Decode(into)
		return nil
	})
	refused, answered := errors.AsType[*refusal](err)
	switch {
	case err == nil:
	case !answered:
		return fmt.Errorf("nothing answers at %s (%w); start the server, or correct the address", r.base, cmp.Or(errors.Unwrap(err), err))
	case refused.Code == http.StatusUnauthorized || refused.Code == http.StatusForbidden:
		return r.wrongKey()
	case refused.Code == http.StatusServiceUnavailable:
		return fmt.Errorf("%s is not ready, and may still be loading; try again when it is", r.base)
	}
	return nil
}

func (r *Remote) wrongKey() error {
	if r.key == "" {
		return fmt.Errorf("%s wants an API key; put it in %s, which goes only to the first server's host", r.base, KeyVariable)
	}
	return fmt.Errorf("%s does not accept the key in %s; correct it", r.base, KeyVariable)
}

type serverProps struct {
	Path     string `json:"model_path"`
	Template string `json:"chat_template"`
	Build    string `json:"build_info"`
	Slots    int    `json:"total_slots"`
	Slot     struct {
		Ctx int `json:"n_ctx"`
	} `json:"default_generation_settings"`
}

type modelList struct{ Data []listedModel }

type listedModel struct {
	ID   string
	Ctx  int `json:"max_model_len"`
	Meta struct {
		Size   int64
		Params int64 `json:"n_params"`
		Tokens int   `json:"n_vocab"`
	}
}

// plainCtx stands for a context that the server does not tell. It is Ollama's default.
const plainCtx = 4096

// Find describes the model of that name. With no name, the server must be a llama-server with one model, so that none is loaded unasked.
func (r *Remote) Find(ctx context.Context, name string) (_ *Served, err error) {
	if r.found[name] != nil {
		return r.found[name], nil
	}
	s, props := &Served{name: name}, serverProps{}
	// These are llama-server, alone or as a router, and then llama-swap.
	err = r.look(ctx, "/props"+s.query(), &props)
	if err == nil && props.Slot.Ctx == 0 && name != "" {
		if err = r.look(ctx, "/upstream/"+url.PathEscape(name)+"/props", &props); props.Slot.Ctx > 0 {
			s.prefix = "/upstream/" + url.PathEscape(name)
		}
	}
	var list modelList
	if err == nil {
		err = r.look(ctx, s.prefix+"/v1/models", &list)
	}
	if s.Plain = props.Slot.Ctx == 0; err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list.Data, func(m listedModel) bool { return m.ID == name || !s.Plain && len(list.Data) == 1 })
	if i < 0 {
		return nil, r.lacks(name, list)
	}
	listed := list.Data[i]
	s.Model = &gguf.Model{Template: props.Template, Params: listed.Meta.Params, Bytes: listed.Meta.Size, Name: probe.Recognize(props.Template, listed.Meta.Tokens)}
	file := props.Path[1+strings.LastIndexAny(props.Path, `/\`):]
	s.Slots, s.Named = props.Slots, s.prefix != "" || slices.Contains([]string{listed.ID, props.Path, file, strings.TrimSuffix(file, ".gguf")}, name)
	s.Path, s.Ctx, r.version, r.found[name] = props.Path, cmp.Or(props.Slot.Ctx, listed.Ctx, plainCtx), cmp.Or(props.Build, r.version), s
	return s, nil
}

func (r *Remote) lacks(name string, list modelList) error {
	var names []string
	for _, m := range list.Data[:min(len(list.Data), 12)] {
		names = append(names, m.ID)
	}
	switch {
	case names == nil:
		return fmt.Errorf("%s lists no model, as llama-server or as OpenAI's API does; correct the address", r.base)
	case name == "":
		return fmt.Errorf("%s has models by name, and llamaqual asks only for one that you name; add -m with one of %s", r.base, strings.Join(names, ", "))
	}
	return fmt.Errorf("%s has no model %q; use one of %s", r.base, name, strings.Join(names, ", "))
}

func (s *Served) query() string {
	if s == nil || s.name == "" {
		return ""
	}
	return "?model=" + url.QueryEscape(s.name)
}

// limits say what cannot be checked.
func (r *Remote) limits() []string {
	notes := []string{"It was already running, so its devices, driver, settings and placement are unknown, and neither the probe, a sweep nor a saved slot was tried on it."}
	for _, s := range r.found {
		if s.Plain {
			return append(notes, "It speaks only OpenAI's API, so only its text was checked, lengths are rough, and speeds are by llamaqual's clock, which a prompt cache flatters.")
		}
	}
	return notes
}

// An attached process is one that never ends as far as llamaqual can tell, and that it never stops.
type attached struct{}

func (attached) Pid() int                { return 0 }
func (attached) Done() <-chan struct{}   { return nil }
func (attached) State() *os.ProcessState { return nil }
func (attached) Stop()                   {}

// busyWait is how long other clients are waited for.
const busyWait = 5 * time.Second

func (e *Engine) attach(ctx context.Context, settings Settings, logTo io.Writer) (*Server, error) {
	r, served := e.Remote, settings.Served
	s := &Server{engine: e, settings: settings, process: attached{}, url: r.base + served.prefix, key: r.key, client: newClient()}
	s.log = newLog(logTo, nil, s.life.touch)
	for began := time.Now(); s.Busy(ctx); time.Sleep(busyWait / 20) {
		if time.Since(began) > busyWait {
			return nil, &Failure{Kind: BadReply, Cause: "the server is busy with other clients, whose work would be in every figure; try again when it is idle"}
		}
	}
	return s, ctx.Err()
}

// Busy reports whether a server that was already running says that it is at work on a request.
func (s *Server) Busy(ctx context.Context) bool {
	if s.settings.Served == nil || s.Plain() {
		return false
	}
	var slots []struct {
		Busy bool `json:"is_processing"`
	}
	ctx, cancel := context.WithTimeout(ctx, s.engine.timeout)
	defer cancel()
	text, _ := s.get(ctx, "/slots"+s.settings.Served.query()) // It may keep its slots to itself.
	_ = json.Unmarshal(text, &slots)
	for _, slot := range slots {
		if slot.Busy {
			return true
		}
	}
	return false
}

// explainRemote tells a server that has died from one that only failed a request.
func (s *Server) explainRemote(err error) error {
	refused, answered := errors.AsType[*refusal](err)
	if answered && s.key != "" {
		refused.Message = strings.ReplaceAll(refused.Message, s.key, Hidden)
	}
	switch {
	case answered && (refused.Code == http.StatusUnauthorized || refused.Code == http.StatusForbidden):
		return s.engine.Remote.wrongKey()
	case answered && refused.Code == http.StatusTooManyRequests:
		return &Failure{Kind: BadReply, Cause: "the server is busy with other clients: " + err.Error()}
	case answered && computeError.MatchString(refused.Message):
		return &Failure{Kind: Crash, Cause: "the engine failed to compute: " + err.Error()}
	case !answered:
		time.Sleep(time.Second) // A dying server drops the connection before it stops listening.
		ctx, cancel := context.WithTimeout(context.Background(), busyWait)
		defer cancel()
		if _, again := s.get(ctx, "/health"); again != nil && !errors.As(again, &refused) {
			return &Failure{Kind: Crash, Cause: "the server has died, or can no longer be reached: " + err.Error()}
		}
	}
	return &Failure{Kind: BadReply, Cause: "the engine gave no usable reply: " + err.Error()}
}

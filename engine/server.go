package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/llamaqual/llamaqual/engine/awake"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// A Server is a running llama-server with its model loaded. Its requests may be made concurrently.
type Server struct {
	// LoadTime runs from the start of the process until it was ready.
	LoadTime time.Duration
	// Placement is nil if the log does not tell.
	Placement *Placement

	engine   *Engine
	settings Settings
	process  process
	life     life
	log      *log
	url, key string
	// temporary is a folder that goes when the process does.
	temporary string
	endpoint  endpoint
	// stateful is set if the model cannot roll its cache back without a checkpoint.
	stateful bool
	// blas is set if the engine has opened a BLAS backend.
	blas   bool
	client *http.Client
	// warm is set once a generation has been answered.
	warm atomic.Bool

	pulseMu   sync.Mutex
	lastPulse string
}

// Start runs the engine on loopback and waits until its model is loaded.
// Its output goes to logTo. The caller must call Stop.
func (e *Engine) Start(ctx context.Context, settings Settings, logTo io.Writer) (s *Server, err error) {
	if e.Remote != nil {
		return e.attach(ctx, settings, logTo)
	} else if settings.SlotFolder != TemporaryFolder {
		return e.start(ctx, settings, logTo)
	}
	if settings.SlotFolder, err = os.MkdirTemp("", "llamaqual-slots-"); err != nil {
		return nil, err
	}
	if s, err = e.start(ctx, settings, logTo); err != nil {
		return nil, errors.Join(err, os.RemoveAll(settings.SlotFolder))
	}
	s.temporary = settings.SlotFolder
	return s, nil
}

func (e *Engine) start(ctx context.Context, settings Settings, logTo io.Writer) (*Server, error) {
	args, err := e.arguments(settings)
	if err != nil {
		return nil, err
	}
	var unexplained *Failure
	for tries := 1; ; tries++ {
		s := &Server{engine: e, settings: settings, key: rand.Text()}
		err := s.start(ctx, args, logTo)
		var failure *Failure
		switch {
		case err == nil && unexplained != nil:
			s.Stop()
			return nil, unexplained // A crash that comes and goes is still one.
		case err == nil:
			return s, nil
		case !errors.As(err, &failure) || tries == startTries:
			return nil, err
		case strings.Contains(failure.Tail, "couldn't bind"):
			// Another program took the port between our finding it free and the engine's binding it.
		case failure.unexplained:
			// Some builds die of a signal right after a failed allocation, often before their logging thread has said so.
			unexplained = failure
		default:
			return nil, err
		}
	}
}

const startTries = 4

func (s *Server) start(ctx context.Context, args []string, logTo io.Writer) (err error) {
	s.client = newClient()
	s.log = newLog(logTo, append(s.engine.secrets(), s.key), s.life.touch)
	loading := awake.Start()
	if flag := s.engine.dialect.keyFlag; flag != "" {
		args = slices.Concat(args, []string{flag, s.key})
	}
	if s.process, s.url, err = s.engine.buildFor(s.settings).launcher().serve(args, s.key, s.log); err != nil {
		return err
	}
	if err := s.awaitReady(ctx); err != nil {
		s.Stop()
		return err
	}
	s.LoadTime = loading.Elapsed()
	text := s.loadLog()
	if found := otherSplit.FindString(text); found != "" {
		s.Stop()
		return &Failure{Kind: Declined, Cause: fmt.Sprintf("the engine declines this split mode for the model (%s)", quoteLine(found)), Tail: tail(text)}
	}
	s.readLoad(text)
	return nil
}

var (
	otherSplit   = line(`changing split mode to`)
	stateTensor  = regexp.MustCompile(`\.(ssm_|time_mix_|shortconv\.)`)
	statefulLine = regexp.MustCompile(`creating +SWA KV cache|RS buffer size`)
	blasLine     = regexp.MustCompile(`- BLAS +:|BLAS compute buffer`)
	endList      = regexp.MustCompile(`printing all EOG tokens:\n((?:.* - \d+ \('.*\n)+)`)
	endToken     = regexp.MustCompile(` - (\d+) \('`)
)

func (s *Server) readLoad(text string) {
	s.Placement = s.engine.place(text, s.settings)
	s.stateful = statefulLine.MatchString(text) || slices.ContainsFunc(s.settings.Model.Tensors, func(t gguf.Tensor) bool { return stateTensor.MatchString(t.Name) })
	s.blas = blasLine.MatchString(text)
	s.endpoint.projector = s.settings.MMProj != ""
	for _, m := range endToken.FindAllStringSubmatch(endList.FindString(text), -1) {
		token, _ := strconv.Atoi(m[1])
		s.endpoint.ends = append(s.endpoint.ends, token)
	}
}

// WholeBatches reports whether that setting is in force, on a model whose speed it changes.
func (s *Server) WholeBatches() bool {
	return s.settings.WholeBatches && s.stateful && !s.engine.sets(checkpoints)
}

// MakesCheckpoints reports whether the engine may cut prompts to save checkpoints.
func (s *Server) MakesCheckpoints() bool {
	return s.stateful && s.engine.flags.has(checkpoints) && !s.WholeBatches()
}

// HasBLAS reports whether the engine may hand large products on the CPU to a BLAS library.
func (s *Server) HasBLAS() bool { return s.blas }

// Body is [Request.Body] in the form that this engine takes.
func (s *Server) Body(r Request) (path string, body map[string]any) {
	return s.engine.dialect.body(r, s.endpoint)
}

func (s *Server) awaitReady(ctx context.Context) error {
	began, patience := awake.Start(), s.patience()
	watched, cancel := s.life.watch(ctx, patience, nil)
	defer cancel()
	for {
		if _, err := s.get(watched, "/health"); err == nil {
			return nil
		}
		select {
		case <-s.process.Done():
			return diagnoseLoad(s.log, s.process.State())
		case <-watched.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return hang(s.log, "while loading", patience)
		// This times a load to about 2%.
		case <-time.After(5*time.Millisecond + began.Elapsed()/50):
		}
	}
}

// loadLog returns the log of the load. The engine logs from a thread of its
// own, so the last lines may come a moment after it is ready.
func (s *Server) loadLog() string {
	for range 50 {
		if strings.Contains(s.log.peek(), s.engine.dialect.ready) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return s.log.head()
}

// shaderTime allows for a driver's compiling its kernels, in silence, when they are first used.
const shaderTime = 5 * time.Minute

func (s *Server) patience() time.Duration {
	if !s.warm.Load() && len(s.engine.Devices) > 0 && s.settings.Options["device"] != "none" {
		return max(s.engine.timeout, shaderTime)
	}
	return s.engine.timeout
}

// Pid returns the engine's process id.
func (s *Server) Pid() int { return s.process.Pid() }

// Stop ends the engine and everything that it started.
func (s *Server) Stop() {
	s.process.Stop()
	_ = os.RemoveAll(s.temporary) // The system clears what is left.
	s.log.recent()                // This passes on an unfinished last line.
}

package main

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

const serverKey = "sesame-opens-it"

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// running starts a llama-server as a user would, and returns its address.
func running(t *testing.T, fault string, args ...string) string {
	t.Helper()
	address := freeAddress(t)
	cmd := exec.CommandContext(t.Context(), filepath.Join(enginetest.Build(t, "b9222"), "bin", "llama-server"),
		append(args, "--port", strings.Split(address, ":")[1], "-t", "1", "-c", "4096", "--api-key", serverKey)...)
	cmd.Env = append(os.Environ(), "LLAMA_CACHE="+t.TempDir(), "HF_HUB_CACHE="+t.TempDir())
	for name, value := range enginetest.Fault(t, cmp.Or(fault, noFault)) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// A router passes that on to the servers that it has started.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 1000 {
		if response, err := http.Get("http://" + address + "/health"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return "http://" + address
		}
		time.Sleep(30 * time.Millisecond)
	}
	t.Fatal("the server did not start")
	return ""
}

func attach(t *testing.T, code int, key, address string, flags ...string) ran {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	cmd := program(t, append([]string{"run", "--server", address, "--prompt", "256", "--gen", "24", "-r", "1", "--out", dir}, flags...)...)
	cmd.Env = append(cmd.Env, "LLAMAQUAL_API_KEY="+key)
	o := finish(t, cmd)
	if o.code != code {
		t.Fatalf("%v: want exit %d, got %s", flags, code, o)
	} else if code == 2 {
		return ran{outcome: o}
	}
	return openRun(t, dir, o)
}

// A front stands before a server as a proxy does, and keeps the requests that it passed on.
type front struct {
	mu    sync.Mutex
	paths []string
}

// before passes on the paths that start with prefix, without cut. It hides where the model's file is.
func (f *front) before(t *testing.T, address, prefix, cut string) string {
	t.Helper()
	target, _ := url.Parse(address)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.URL.Path == "/props" {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("/mine-"), []byte("/MINE-"))))
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.paths = append(f.paths, r.Method+" "+r.URL.Path)
		f.mu.Unlock()
		if strings.HasPrefix(r.URL.Path, prefix) {
			http.StripPrefix(cut, proxy).ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestARunningServerQualifies(t *testing.T) {
	t.Parallel()
	address, proxy := running(t, "", "-m", pathOf(ownModel(t)), "--slot-save-path", t.TempDir()), &front{}
	r := attach(t, 0, serverKey, "mine="+proxy.before(t, address, "/", ""), "--users", "1,3", "--workloads", "chat,later-turn,restore,swap")
	if wantText(t, r.stdout, "mine is qualified: 2 of 2", "its devices, driver, settings and placement are unknown"); r.Cells[0].PP == nil || r.Builds[0].Stack.Version == "" {
		t.Error(r.outcome)
	}
	if slices.ContainsFunc(proxy.paths, func(p string) bool { return strings.HasPrefix(p, "POST /slots") || strings.HasPrefix(p, "POST /props") }) {
		t.Error("it changed the server:", proxy.paths)
	}
	_ = filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(serverKey)) {
			t.Error("the key is in", path)
		}
		return nil
	})
	wantText(t, llamaqual(t, 2, "triage", r.dir).stderr, "was already running")

	swapped := attach(t, 0, serverKey, proxy.before(t, address, "/upstream/wren/", "/upstream/wren"), "-m", "wren", "--workloads", "none")
	if strings.Contains(swapped.stdout, "OpenAI") {
		t.Error("it did not find the server behind llama-swap's path:", swapped.stdout)
	}
	wantText(t, attach(t, 2, serverKey, address, "-m", "another.gguf").stderr, `has no model "another.gguf"`)
	wantText(t, attach(t, 2, serverKey, address, "-m", "a", "-m", "a").stderr, "two models are named a")
	wantText(t, attach(t, 2, serverKey, address, "--users", "5").stderr, "has 4 slots")
	wantText(t, attach(t, 2, "wrong", address).stderr, "does not accept the key")
	wantText(t, attach(t, 2, "", address).stderr, "wants an API key")
	wantText(t, attach(t, 2, serverKey, address, "--flash-attn", "off").stderr, "--flash-attn: flash_attn needs a restart")
	wantText(t, attach(t, 2, serverKey, address, "--prompt", "5000").stderr, "holds 4096 tokens")
	wantText(t, attach(t, 2, serverKey, "http://"+freeAddress(t)).stderr, "nothing answers at")
}

func TestARunningServerThatFails(t *testing.T) {
	t.Parallel()
	model := pathOf(ownModel(t))
	for fault, want := range map[string]struct {
		verdict results.Verdict
		text    string
	}{"spam token=309": {results.Corrupt, "reserved-tokens"}, "spam token=70 from=260": {results.Corrupt, ""}, "crash request=2": {results.Crash, "the server has died"}} {
		address := running(t, fault, "-m", model)
		if want.verdict == results.Corrupt {
			address = (&front{}).before(t, address, "/", "") // so that the model is a stranger's
		}
		attach(t, 1, serverKey, address, "--workloads", "none").want(want.verdict, want.text, "server")
	}
}

func TestARunningServerThatIsBusy(t *testing.T) {
	t.Parallel()
	address := running(t, "slow ms=100", "-m", pathOf(ownModel(t)))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/completion", strings.NewReader(`{"prompt": "a", "n_predict": 2000, "ignore_eos": true, "stream": true}`))
	request.Header.Set("Authorization", "Bearer "+serverKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	attach(t, 3, serverKey, address).want(results.Error, "busy with other clients", "server")
}

func TestARouterIsAskedOnlyForTheModelThatWasNamed(t *testing.T) {
	t.Parallel()
	address := running(t, "", "--models-dir", filepath.Dir(pathOf(ownModel(t))))
	wantText(t, attach(t, 2, serverKey, address).stderr, "add -m with one of mine-F16")
	wantText(t, attach(t, 2, serverKey, address, "-m", "yours").stderr, `has no model "yours"`)
	if r := attach(t, 0, serverKey, address, "-m", "mine-F16", "--workloads", "chat"); strings.Contains(r.stdout, "OpenAI") {
		t.Error(r.stdout)
	}
}

func TestAServerThatSpeaksOnlyOpenAIsAPI(t *testing.T) {
	t.Parallel()
	for fault, code := range map[string]int{"": 0, "spam token=70": 1} {
		address := (&front{}).before(t, running(t, fault, "-m", pathOf(ownModel(t)), "--alias", "probe"), "/v1/", "")
		r := attach(t, code, serverKey, address+"/v1", "-m", "probe", "--users", "1,2")
		if wantText(t, r.stdout, "only OpenAI's API"); r.Cells[0].TG == nil || r.Cells[1].Serving == nil {
			t.Error(fault, r.outcome)
		}
	}
}

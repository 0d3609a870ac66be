package matrix

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/cache"
)

// A mirror serves files by name, both at its root and as the Hub's repository owner/repo.
type mirror struct {
	url   string
	mu    sync.Mutex
	files map[string][]byte
	sent  []string
}

func newMirror(t *testing.T, files map[string][]byte) *mirror {
	m := &mirror{files: files}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	m.url = server.URL
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if name := path.Base(r.URL.Path); m.files[name] != nil {
		m.sent = append(m.sent, name+r.Header.Get("Authorization"))
		_, _ = w.Write(m.files[name])
		return
	} else if r.URL.Path != "/api/models/owner/repo" {
		http.NotFound(w, r)
		return
	}
	var siblings []any
	for name, data := range m.files {
		siblings = append(siblings, map[string]any{"rfilename": name, "size": len(data), "lfs": map[string]any{"sha256": fmt.Sprintf("%x", sha256.Sum256(data))}})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"sha": "c0ffee", "siblings": siblings})
}

// wantSent checks the files that were downloaded since it was last called.
func (m *mirror) wantSent(t *testing.T, want ...string) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(m.sent, want) {
		t.Errorf("sent %q, want %q", m.sent, want)
	}
	m.sent = nil
}

func zippedBuild(t *testing.T) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range []string{"llama-server", "llama-server.exe"} {
		_, err := archive.Create("some/folder/" + name)
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

func TestBuildsFromArchivesAndURLs(t *testing.T) {
	workspace(t)
	data := zippedBuild(t)
	write(t, "local.zip", data)
	site := newMirror(t, map[string][]byte{"night.zip": data})
	plan := fmt.Sprintf("[[build]]\npath = 'local.zip'\nsha256 = 'sha256:%X'\n[[build]]\nurl = '%s/night.zip?auth=hunter2'\n[matrix]\n", sha256.Sum256(data), site.url)
	_, err := load(t, plan+"ngl = 'some'")
	wantError(t, err, "plan.toml:7: ", "ngl cannot be")
	site.wantSent(t)

	m := expand(t, plan+"prompt = 8")
	wantIDs(t, m.Cells, "local/probe/F16/d0/p8/g128 night/probe/F16/d0/p8/g128")
	text, again := stored(t, m.Plan)
	if b := again.Builds[1]; strings.Contains(text, "hunter2") || !strings.HasPrefix(b.URL, site.url) || b.SHA256 != again.Builds[0].SHA256 {
		t.Errorf("stored as %s", text)
	}
	wantRoundTrip(t, m)
	site.wantSent(t, "night.zip")
	_, err = cache.Prune(time.Nanosecond, 0)
	must(t, err)
	wantError(t, again.Fetch(t.Context(), nil), site.url, "run the plan file again")

	m, _, err = bench(t, "-n 0 --build a=local.zip --build b="+site.url+"/night.zip?x=y")
	must(t, err)
	wantIDs(t, m.Cells, "a/probe/F16/d0/p512/g0 b/probe/F16/d0/p512/g0")
	_, _, err = bench(t, "--build "+site.url+"/absent.zip")
	wantError(t, err, "--build: ", "404")
}

func newRepo(t *testing.T) *mirror {
	model, projector := probeFiles(t)
	return newMirror(t, map[string][]byte{
		"ggml-model-f16.gguf": model, "tiny-Q4_K_M.gguf": model, "tiny-UD-Q4_K_XL.gguf": model, "a-Q2_K.gguf": model, "b-Q2_K.gguf": model,
		"mmproj-BF16.gguf": projector, "mmproj-F16.gguf": projector, "imatrix.gguf": projector,
	})
}

func TestModelsFromTheHub(t *testing.T) {
	workspace(t)
	site := newRepo(t)
	const plan = "[matrix]\nprompt = 8\n[[model]]\nhf = 'owner/repo'\n"
	p, err := parse("plan.toml", []byte(plan+"quants = ['q4_k_m', 'Q4_K_XL', 'Q8_0', 'Q5_0']"))
	must(t, err)
	preview, err := p.Preview(t.Context())
	must(t, err)
	site.wantSent(t)
	must(t, p.Fetch(t.Context(), nil))
	m, err := p.Expand()
	must(t, err)
	site.wantSent(t, "tiny-Q4_K_M.gguf", "tiny-UD-Q4_K_XL.gguf", "ggml-model-f16.gguf", "mmproj-F16.gguf")
	for _, m := range []*Matrix{preview, m, wantRoundTrip(t, m)} {
		wantIDs(t, m.Cells, "b9222/tiny/Q4_K_M/d0/p8/g128 b9222/tiny/UD-Q4_K_XL/d0/p8/g128 b9222/tiny/Q8_0/d0/p8/g128 b9222/tiny/Q5_0/d0/p8/g128")
		if m.Files[1].ToMake || !m.Files[2].ToMake || !strings.HasSuffix(m.Files[0].MMProj, "mmproj-F16.gguf") {
			t.Errorf("got %+v", m.Files)
		}
	}
	must(t, os.Remove(m.Files[0].GGUF.Files[0]))
	wantRoundTrip(t, m)
	site.wantSent(t, "tiny-Q4_K_M.gguf")
	for written, want := range map[string]string{"none": ".", "mmproj-bf16.gguf": "mmproj-BF16.gguf", "models/mmproj-tiny.gguf": "mmproj-tiny.gguf"} {
		if m := expand(t, plan+"mmproj = '"+written+"'"); len(m.Files) != 1 || m.Files[0].Quant != "Q4_K_M" || path.Base(m.Files[0].MMProj) != want {
			t.Errorf("%s gives %+v", written, m.Files[0])
		}
	}
}

func TestDefaultQuantMayHaveAPrefix(t *testing.T) {
	workspace(t)
	model, _ := probeFiles(t)
	site := newMirror(t, map[string][]byte{"M-BF16.gguf": model, "M-UD-Q4_K_M.gguf": model})
	expand(t, "[[model]]\nhf = 'owner/repo'")
	site.wantSent(t, "M-UD-Q4_K_M.gguf")
}

func TestHubRefusalsCostNoDownload(t *testing.T) {
	workspace(t)
	site := newRepo(t)
	for line, fix := range map[string]string{
		"quants = 'Q4_KM'": "choose from", "quants = 'Q2_K'": "name one with hf_file", "hf_file = 'c-Q2_K.gguf'": "did you mean",
		"mmproj = 'absent.gguf'": "does not exist", "name = 'a/b'": "use letters",
	} {
		_, err := load(t, "[[model]]\nhf = 'owner/repo'\n"+line)
		wantError(t, err, "plan.toml:3: ", fix)
	}
	_, err := load(t, "[[model]]\nhf = 'owner/absent'")
	wantError(t, err, "plan.toml:2: ", "check its name")
	site.wantSent(t)
}

func TestBenchFromTheHub(t *testing.T) {
	workspace(t)
	site := newRepo(t)
	for _, test := range [][2]string{
		{"-hf owner/repo:q4_k_xl", "tiny/UD-Q4_K_XL"}, {"-hf owner/repo:Q8_0 -hff b-Q2_K.gguf", "b/Q2_K"}, {"-hf owner/repo:Q4_K_XL --offline", "tiny/UD-Q4_K_XL"},
	} {
		m, _, err := bench(t, "-n 0 -hft hunter2 "+test[0])
		must(t, err)
		wantIDs(t, m.Cells, "b9222/"+test[1]+"/d0/p512/g0")
		if text, _ := stored(t, m.Plan); strings.Contains(text, "hunter2") {
			t.Errorf("stored as %s", text)
		}
	}
	_, _, err := bench(t, "-hf owner/repo --offline")
	wantError(t, err, "-hf: ", "without --offline")
	site.wantSent(t, "tiny-UD-Q4_K_XL.ggufBearer hunter2", "b-Q2_K.ggufBearer hunter2")
}

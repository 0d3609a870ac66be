package fetch

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// hub serves the repository owner/repo as the Hub does: its listing, and a redirect to store for each file.
func hub(t *testing.T, store *site, files map[string]string) *site {
	var siblings []any
	for name, content := range files {
		siblings = append(siblings, map[string]any{"rfilename": name, "size": len(content), "lfs": map[string]any{"sha256": hashOf([]byte(content))}})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/models/owner/repo", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"sha": "c0ffee", "siblings": siblings})
	})
	mux.HandleFunc("/owner/repo/resolve/c0ffee/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, store.URL+"/"+files[r.PathValue("file")], http.StatusFound)
	})
	s := serve(t, mux.ServeHTTP)
	t.Setenv("HF_ENDPOINT", s.URL+"/")
	return s
}

func echoPath(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.URL.Path[1:])) }

func TestSplitModelAndToken(t *testing.T) {
	c, store := newClient(t), serve(t, echoPath)
	t.Setenv("HF_TOKEN", "hf_hunter2\n")
	s := hub(t, store, map[string]string{
		"Q8 #0/m-00002-of-00002.gguf": "second", "Q8 #0/m-00001-of-00002.gguf": "first", "README.md": "text", "../out.gguf": "x",
	})
	for _, c.Offline = range []bool{false, false, true} {
		files, err := c.List(t.Context(), "owner/repo")
		if err != nil || len(files) != 1 || files[0].Bytes != 11 {
			t.Fatalf("got %+v, %v", files, err)
		}
		path, err := c.Model(t.Context(), files[0])
		must(t, err)
		wantContent(t, path, "first")
		wantContent(t, filepath.Join(filepath.Dir(path), "m-00002-of-00002.gguf"), "second")
	}
	const bearer = "Bearer hf_hunter2"
	s.wantHeader(t, "Authorization", bearer, bearer, bearer, bearer)
	store.wantHeader(t, "Authorization", "", "")
	must(t, filepath.WalkDir(os.Getenv("LLAMAQUAL_CACHE"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(path+string(content), "hunter2") {
			t.Errorf("%s has the token", path)
		}
		return err
	}))
}

func TestBadModelIsNotKept(t *testing.T) {
	c := newClient(t)
	hub(t, serve(t, whole([]byte("wrong")), echoPath), map[string]string{"a.gguf": "right", "b-00001-of-00002.gguf": "half"})
	files, err := c.List(t.Context(), "owner/repo")
	must(t, err)
	_, err = c.Model(t.Context(), files[0])
	wantError(t, err, "owner/repo/a.gguf", "SHA-256")
	path, err := c.Model(t.Context(), files[0])
	must(t, err)
	wantContent(t, path, "right")
	_, err = c.Model(t.Context(), files[1])
	wantError(t, err, "only 1 of the parts")
}

func TestHubRefusals(t *testing.T) {
	for _, test := range []struct {
		client  Client
		handler http.HandlerFunc
		want    string
	}{
		{Client{}, status(401), "if it is private or gated, set HF_TOKEN"},
		{Client{Token: "hunter2"}, status(403), "accepted the model's terms"},
		{Client{}, status(404), "404 Not Found; check its name"},
		{Client{pause: 1}, status(429), "gave up after 5 tries"},
		{Client{}, echoPath, "check HF_ENDPOINT"},
		{Client{Offline: true}, echoPath, "without --offline"},
	} {
		newClient(t)
		t.Setenv("HF_ENDPOINT", serve(t, test.handler).URL)
		_, err := test.client.List(t.Context(), "owner/repo")
		wantError(t, err, "owner/repo: ", test.want)
	}
}

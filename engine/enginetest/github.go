package enginetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A GitHub serves releases on loopback as GitHub's REST API is documented to. Each download redirects to a second host.
type GitHub struct {
	// URL is for GITHUB_API_URL.
	URL string

	mu       sync.Mutex
	store    string
	releases []Release
	mishaps  []mishap
	seen     []string
}

// A Release is one that a GitHub has, in ggml-org/llama.cpp unless Repo is set.
type Release struct {
	Repo, Tag string
	Files     map[string][]byte
	// Digests replaces the true digests of some files. An empty one is null.
	Digests map[string]string
	Draft   bool
}

type mishap struct {
	part    string
	handler http.HandlerFunc
}

// githubPage is small, so that a few releases need paging.
const githubPage = 3

// NewGitHub starts one that has the releases, the oldest first.
func NewGitHub(t testing.TB, releases ...Release) *GitHub {
	g := &GitHub{}
	mux := http.NewServeMux()
	mux.HandleFunc("/repos/{owner}/{repo}/releases", g.list)
	mux.HandleFunc("/repos/{owner}/{repo}/releases/tags/{tag}", g.one)
	mux.HandleFunc("/download/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, g.store+"/store/"+r.PathValue("file")+"?signature=hunter2", http.StatusFound)
	})
	mux.HandleFunc("/store/{index}/{name}", g.file)
	api, store := httptest.NewServer(g.watch("api", mux)), httptest.NewServer(g.watch("store", mux))
	t.Cleanup(api.Close)
	t.Cleanup(store.Close)
	g.URL, g.store = api.URL, store.URL
	g.Publish(releases...)
	return g
}

// Publish adds newer releases.
func (g *GitHub) Publish(releases ...Release) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range releases {
		if r.Repo == "" {
			r.Repo = "ggml-org/llama.cpp"
		}
		g.releases = append(g.releases, r)
	}
}

// Once has the handler answer the next request whose address has part in it.
func (g *GitHub) Once(part string, handler http.HandlerFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mishaps = append(g.mishaps, mishap{part, handler})
}

// Requests returns those since it was last called, a line each: "api" or "store", the path and query, and any Authorization and Range.
func (g *GitHub) Requests() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := strings.Join(g.seen, "\n")
	g.seen = nil
	return seen
}

func (g *GitHub) watch(host string, usual http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.seen = append(g.seen, strings.Join(strings.Fields(fmt.Sprintln(host, r.URL, r.Header.Get("Authorization"), r.Header.Get("Range"))), " "))
		handler := usual
		if i := slices.IndexFunc(g.mishaps, func(m mishap) bool { return strings.Contains(r.URL.String(), m.part) }); i >= 0 {
			handler = g.mishaps[i].handler
			g.mishaps = slices.Delete(g.mishaps, i, i+1)
		}
		handler.ServeHTTP(w, r)
	}
}

// answers describes the releases of the repository asked for, the newest first.
func (g *GitHub) answers(r *http.Request) (all []map[string]any) {
	for i, release := range slices.Backward(g.releases) {
		if release.Repo != r.PathValue("owner")+"/"+r.PathValue("repo") {
			continue
		}
		assets := []map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(release.Files)) {
			asset := map[string]any{
				"name": name, "state": "uploaded", "size": len(release.Files[name]), "digest": fmt.Sprintf("sha256:%x", sha256.Sum256(release.Files[name])),
				"browser_download_url": fmt.Sprintf("%s/download/%d/%s", g.URL, i, name),
			}
			if digest, replaced := release.Digests[name]; digest != "" {
				asset["digest"] = digest
			} else if replaced {
				asset["digest"] = nil
			}
			assets = append(assets, asset)
		}
		all = append(all, map[string]any{"tag_name": release.Tag, "draft": release.Draft, "prerelease": strings.HasPrefix(release.Tag, "b"), "assets": assets})
	}
	return all
}

func (g *GitHub) list(w http.ResponseWriter, r *http.Request) {
	all := g.answers(r)
	if all == nil {
		notFound(w)
		return
	}
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	page = max(page, 1)
	link := func(page int, relation string) string {
		return fmt.Sprintf(`<%s%s?page=%d>; rel=%q`, g.URL, r.URL.Path, page, relation)
	}
	if page*githubPage < len(all) {
		w.Header().Set("Link", link(1, "first")+", "+link(page+1, "next")+", "+link((len(all)+githubPage-1)/githubPage, "last"))
	}
	_ = json.NewEncoder(w).Encode(all[min(len(all), (page-1)*githubPage):min(len(all), page*githubPage)])
}

func (g *GitHub) one(w http.ResponseWriter, r *http.Request) {
	for _, answer := range g.answers(r) {
		if answer["tag_name"] == r.PathValue("tag") && answer["draft"] == false {
			_ = json.NewEncoder(w).Encode(answer)
			return
		}
	}
	notFound(w)
}

func notFound(w http.ResponseWriter) {
	http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
}

func (g *GitHub) file(w http.ResponseWriter, r *http.Request) {
	i, _ := strconv.Atoi(r.PathValue("index"))
	data := g.releases[i].Files[r.PathValue("name")]
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// AssetName returns the name of a Linux release's archive for this processor. The CPU's flavour is empty.
func AssetName(tag, flavour string) string {
	arch := strings.ReplaceAll(runtime.GOARCH, "amd64", "x64")
	return fmt.Sprintf("llama-%s-bin-ubuntu-%s.tar.gz", tag, strings.TrimPrefix(flavour+"-"+arch, "-"))
}

// Launcher returns a script that execs a program of an installed engine, after running the shell commands in first.
func Launcher(t testing.TB, engine, program, first string) string {
	t.Helper()
	return fmt.Sprintf("#!/bin/sh\n%s\nexec '%s/bin/%s' \"$@\"\n", first, Build(t, engine), program)
}

// Archive returns a .tar.gz file of executable files, given by path and text.
func Archive(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var data bytes.Buffer
	stream := gzip.NewWriter(&data)
	archive := tar.NewWriter(stream)
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		failures = append(failures, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		failures = append(failures, err)
	}
	if err := errors.Join(append(failures, archive.Close(), stream.Close())...); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

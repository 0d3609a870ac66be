package fetch

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/enginetest"
)

const upstream = "ggml-org/llama.cpp"

type files = map[string][]byte

func newGitHub(t *testing.T, releases ...enginetest.Release) (*Client, *enginetest.GitHub) {
	g := enginetest.NewGitHub(t, releases...)
	t.Setenv("GITHUB_API_URL", g.URL+"/")
	t.Setenv("GITHUB_TOKEN", "sesame")
	return newClient(t), g
}

func listTags(t *testing.T, c *Client) (tags []string, err error) {
	for page, err := range c.Releases(t.Context(), upstream) {
		if err != nil {
			return tags, err
		}
		for _, r := range page {
			tags = append(tags, r.Tag)
		}
	}
	return tags, nil
}

func fetchTag(t *testing.T, c *Client, tag string) (string, []Asset, error) {
	r, err := c.Release(t.Context(), upstream, tag)
	if err != nil {
		return "", nil, err
	}
	return c.ReleaseBuild(t.Context(), upstream, r)
}

func wantRequests(t *testing.T, g *enginetest.GitHub, want ...string) {
	t.Helper()
	if got := g.Requests(); got != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestReleasesArePaged(t *testing.T) {
	c, g := newGitHub(t, []enginetest.Release{{Tag: "b1"}, {Tag: "b2"}, {Tag: "b3", Draft: true}, {Tag: "\x1b[2J"}, {Tag: "../b4"}, {Tag: "b5"}, {Tag: "v1.0"}}...)
	if tags, err := listTags(t, c); err != nil || !slices.Equal(tags, []string{"v1.0", "b5", "b2", "b1"}) {
		t.Errorf("got %q, %v", tags, err)
	}
	const list = "api /repos/" + upstream + "/releases?"
	wantRequests(t, g, list+"per_page=100 Bearer sesame", list+"page=2 Bearer sesame", list+"page=3 Bearer sesame")
	g.Once("page=3", status(http.StatusUnprocessableEntity))
	if tags, err := listTags(t, c); err != nil || len(tags) != 3 {
		t.Errorf("a list that GitHub ends gives %q, %v", tags, err)
	}
}

func TestTheTokenStaysWithTheAPI(t *testing.T) {
	c, g := newGitHub(t, enginetest.Release{Tag: "b1"})
	other := serve(t, whole([]byte(`[{"tag_name": "b0"}]`)))
	g.Once("per_page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+other.URL+`/more>; rel="next"`)
		fmt.Fprint(w, "[]")
	})
	g.Once("per_page", status(http.StatusMovedPermanently, "Location", other.URL))
	for range 2 {
		if tags, err := listTags(t, c); err != nil || !slices.Equal(tags, []string{"b0"}) {
			t.Errorf("got %q, %v", tags, err)
		}
	}
	other.wantHeader(t, "Authorization", "", "")
	// A repository that was renamed redirects within the API.
	g.Requests()
	g.Once("old/name", status(http.StatusMovedPermanently, "Location", "/repos/"+upstream+"/releases/tags/b1"))
	_, err := c.Release(t.Context(), "old/name", "b1")
	must(t, err)
	wantRequests(t, g, "api /repos/old/name/releases/tags/b1 Bearer sesame", "api /repos/"+upstream+"/releases/tags/b1 Bearer sesame")
}

func TestACutReleaseResumesAndIsKept(t *testing.T) {
	data := nightly(t, "one")
	c, g := newGitHub(t, enginetest.Release{Tag: "b1", Files: files{"a.tar.gz": data}})
	g.Once("/store/", begin(data, false))
	server, assets, err := fetchTag(t, c, "b1")
	must(t, err)
	wantContent(t, server, "one")
	const ask, download, store = "api /repos/" + upstream + "/releases/tags/b1 Bearer sesame", "api /download/0/a.tar.gz", "store /store/0/a.tar.gz?signature=hunter2"
	wantRequests(t, g, ask, download, store, download+" bytes=5000-", store+" bytes=5000-")
	if again, _, err := fetchTag(t, c, "b1"); err != nil || again != server || assets[0].SHA256 != hashOf(data) || assets[0].NoDigest {
		t.Errorf("got %s, %+v, %v", again, assets, err)
	}
	wantRequests(t, g, ask)

	c.Offline = true
	if again, _, err := fetchTag(t, c, "b1"); err != nil || again != server {
		t.Errorf("offline: %s, %v", again, err)
	}
	must(t, os.Remove(server))
	if _, _, err := fetchTag(t, c, "b1"); !errors.Is(err, ErrNoRelease) {
		t.Errorf("a build that has left the cache gives %v", err)
	}
	wantRequests(t, g)
}

func TestDigests(t *testing.T) {
	data := nightly(t, "one")
	c, g := newGitHub(t,
		enginetest.Release{Tag: "b1", Files: files{"a.tar.gz": data}, Digests: map[string]string{"a.tar.gz": "sha256:" + hashOf(nil)}},
		enginetest.Release{Tag: "b2", Files: files{"a.tar.gz": data}, Digests: map[string]string{"a.tar.gz": ""}})
	_, _, err := fetchTag(t, c, "b1")
	wantError(t, err, "a.tar.gz: its SHA-256 is "+hashOf(data))
	_, assets, err := fetchTag(t, c, "b2")
	if err != nil || !assets[0].NoDigest || assets[0].SHA256 != hashOf(data) {
		t.Fatalf("got %+v, %v", assets, err)
	}
	if tags, err := listTags(t, &Client{Offline: true}); err != nil || !slices.Equal(tags, []string{"b2"}) {
		t.Errorf("the cache has %q, %v", tags, err)
	}
	// The recorded hash holds when the build is fetched again.
	_, err = cache.Prune(time.Nanosecond, 0)
	must(t, err)
	g.Publish(enginetest.Release{Tag: "b2", Files: files{"a.tar.gz": nightly(t, "two")}})
	assets[0].URL = ""
	_, _, err = c.ReleaseBuild(t.Context(), upstream, Release{"b2", assets})
	wantError(t, err, "not "+hashOf(data))
	_, _, err = c.ReleaseBuild(t.Context(), upstream, Release{"b3", assets})
	wantError(t, err, "no longer has it")
}

func TestTheRuntimeGoesBesideTheServer(t *testing.T) {
	build := tarOf(t, entry{"top/" + serverName(), "server", 0o755})
	c, g := newGitHub(t,
		enginetest.Release{Tag: "b1", Files: files{"a.tar.gz": build}},
		enginetest.Release{Tag: "b2", Files: files{"a.tar.gz": build, "cudart.tar.gz": tarOf(t, entry{"other/lib/libcudart.so.12.8", "cuda", 0o644},
			entry{"other/libcudart.so.12", "../other/lib/libcudart.so.12.8", symlink}, entry{"other/up", "..", symlink}, entry{serverName(), "impostor", 0o755})}},
		enginetest.Release{Tag: "b3", Files: files{"a.tar.gz": build, "cudart.zip": zipOf(t, entry{"../out", "x", 0o644})}})
	bare, _, err := fetchTag(t, c, "b1")
	must(t, err)
	g.Once("/store/1/cudart", status(http.StatusNotFound))
	_, _, err = fetchTag(t, c, "b2")
	wantError(t, err, "its runtime cudart", "404")
	g.Requests()
	server, _, err := fetchTag(t, c, "b2")
	must(t, err)
	if asked := g.Requests(); strings.Contains(asked, "/a.tar.gz") || server == bare {
		t.Errorf("%s was made by\n%s", server, asked)
	}
	wantContent(t, server, "server")
	wantContent(t, filepath.Join(filepath.Dir(server), "libcudart.so.12"), "cuda")
	if beside, _ := os.ReadDir(filepath.Dir(server)); len(beside) != 3 {
		t.Errorf("got %v", beside)
	}
	_, _, err = fetchTag(t, c, "b3")
	wantError(t, err, "its runtime cudart", "leads outside")
}

func TestGitHubRefusals(t *testing.T) {
	c, g := newGitHub(t, enginetest.Release{Tag: "b1"})
	says := func(code int, message string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"message": "`+message+`"}`, code) }
	}
	spent := []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(time.Now().Add(40*time.Minute + 50*time.Second).Unix())}
	for _, test := range []struct {
		handler http.HandlerFunc
		want    string
	}{
		{status(403, spent...), "rate limit is reached; try again in 40m"},
		{status(429, spent...), "try again in 40m"},
		{status(403, "Retry-After", "90"), "try again in 1m30s"},
		{status(429), "try again in 1m0s"},
		{says(403, "You have exceeded a secondary rate limit."), "try again in 1m0s"},
		{says(403, `sesame is barred\u001b[2J`), `403 Forbidden: "GITHUB_TOKEN is barred\x1b[2J"`},
		{says(401, "Bad credentials"), "check GITHUB_TOKEN"},
		{whole([]byte("<html>")), "check GITHUB_API_URL"},
		{whole([]byte("{}")), "check GITHUB_API_URL"},
	} {
		g.Once("/tags/", test.handler)
		_, err := c.Release(t.Context(), upstream, "b1")
		wantError(t, err, test.want)
	}
	t.Setenv("GITHUB_TOKEN", "")
	g.Once("/releases", status(403, spent...))
	_, err := listTags(t, c)
	wantError(t, err, "set GITHUB_TOKEN")

	g.Once("/tags/", status(502))
	g.Once("/tags/", status(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(time.Now().Unix())))
	_, err = c.Release(t.Context(), upstream, "b1")
	must(t, err)
	if _, err := c.Release(t.Context(), upstream, "b2"); !errors.Is(err, ErrNoRelease) {
		t.Errorf("a missing tag gives %v", err)
	}
	_, err = c.Release(t.Context(), upstream, "../latest")
	wantError(t, err, "not a release's tag")
	_, err = c.Release(t.Context(), "../../user", "b1")
	wantError(t, err, "owner/repo")
}

func TestOnlyPlainAndWholeAssetsAreOffered(t *testing.T) {
	c, g := newGitHub(t)
	const at = `"browser_download_url": "https://example.invalid/a"`
	g.Once("/tags/", whole([]byte(`{"tag_name": "b1", "assets": [{"name": "../a.zip", `+at+`}, {"name": "a\u001b.zip", `+at+`},
		{"name": "half.zip", "state": "open", `+at+`}, {"name": "local.zip", "browser_download_url": "/etc/passwd"},
		{"name": "good.zip", "digest": "sha256:../..", `+at+`}]}`)))
	if r, err := c.Release(t.Context(), upstream, "b1"); err != nil || len(r.Assets) != 1 || r.Assets[0].Name != "good.zip" || r.Assets[0].SHA256 != "" {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestTheNextLinkIsFoundAmongAnyOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	current, _ := url.Parse("https://api.invalid/releases")
	for range 200 {
		var links []string
		want := "<nil>"
		for _, i := range random.Perm(4)[:random.IntN(5)] {
			relation, address := []string{"next", "prev", "first", "last"}[i], fmt.Sprintf("https://api.invalid/r?page=%d&x=a,b", random.IntN(99))
			if links = append(links, fmt.Sprintf(`<%s>;%srel=%q`, address, " "[:random.IntN(2)], relation)); relation == "next" {
				want = address
			}
		}
		if got := fmt.Sprint(nextPage(current, links)); got != want {
			t.Fatalf("%q gives %s", links, got)
		}
	}
	if next := nextPage(current, []string{`<http://api.invalid/r>; rel="next"`}); next != nil {
		t.Errorf("it leaves https for %s", next)
	}
}

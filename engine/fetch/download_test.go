package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// nightly returns an archive of some 20 kB whose server holds text.
func nightly(t *testing.T, text string) []byte {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(text))).Read(noise)
	return tarOf(t, entry{"lib", string(noise), 0o644}, entry{serverName(), text, 0o755})
}

// A site answers each request with its next handler, and then goes on with the last.
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []http.Header
}

func serve(t *testing.T, handlers ...http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen = append(s.seen, r.Header)
		handler := handlers[min(len(s.seen), len(handlers))-1]
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) wantHeader(t *testing.T, name string, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	for _, header := range s.seen {
		got = append(got, header.Get(name))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s was %q, want %q", name, got, want)
	}
}

func tagOf(data []byte) string { return `"` + hashOf(data)[:8] + `"` }

func whole(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tagOf(data))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// begin sends the first 5000 bytes. It then cuts the connection, or holds it in silence.
func begin(data []byte, hold bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tagOf(data))
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data[:5000])
		w.(http.Flusher).Flush()
		if hold {
			<-r.Context().Done()
		}
	}
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func wantBuild(t *testing.T, c *Client, s *site, sum, text string) {
	t.Helper()
	server, got, err := c.Build(t.Context(), s.URL+"/latest.tar.gz", sum)
	if err != nil || got != hashOf(nightly(t, text)) {
		t.Errorf("got %s, %v", got, err)
	}
	wantContent(t, server, text)
}

func TestDownloadResumes(t *testing.T) {
	data := nightly(t, "one")
	for _, sum := range []string{"", hashOf(data)} {
		for _, silent := range []bool{false, true} {
			c, s := newClient(t), serve(t, begin(data, silent), whole(data))
			var last [2]int64
			c.stall, c.Progress = 500*time.Millisecond, func(_ string, done, total int64) { last = [2]int64{done, total} }
			wantBuild(t, c, s, sum, "one")
			s.wantHeader(t, "Range", "", "bytes=5000-")
			if n := int64(len(data)); last != [2]int64{n, n} {
				t.Errorf("progress ended at %v of %d", last, n)
			}
		}
	}
}

func TestLaterRunResumes(t *testing.T) {
	data := nightly(t, "one")
	c, s := newClient(t), serve(t, begin(data, true), whole(data))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := Client{Progress: func(_ string, done, _ int64) {
		if done == 5000 {
			interrupt()
		}
	}}
	if _, _, err := first.Build(ctx, s.URL+"/latest.tar.gz", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantBuild(t, c, s, "", "one")
	s.wantHeader(t, "Range", "", "bytes=5000-")
}

func TestResumeNeverJoinsTwoFiles(t *testing.T) {
	one, two := nightly(t, "one"), nightly(t, "two")
	ignoring := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			r.Header.Del(name)
			whole(two)(w, r)
		}
	}
	for _, sum := range []string{"", hashOf(two)} {
		for _, then := range []http.HandlerFunc{whole(two), ignoring("Range"), ignoring("If-Range")} {
			wantBuild(t, newClient(t), serve(t, begin(one, false), then), sum, "two")
		}
	}
}

func TestLatestIsRevalidated(t *testing.T) {
	one, two := nightly(t, "one"), nightly(t, "two")
	c, s := newClient(t), serve(t, whole(one), whole(one), whole(two), whole(one), status(404))
	for _, text := range []string{"one", "one", "two", "one"} {
		wantBuild(t, c, s, "", text)
	}
	wantBuild(t, &Client{Offline: true}, s, "", "one")
	s.wantHeader(t, "If-None-Match", "", tagOf(one), tagOf(one), tagOf(two))
	_, _, err := c.Build(t.Context(), s.URL+"/latest.tar.gz", "")
	wantError(t, err, "404")
}

func TestPinnedIsDownloadedOnceForAll(t *testing.T) {
	data := nightly(t, "one")
	c, s := newClient(t), serve(t, whole(data))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { wantBuild(t, c, s, hashOf(data), "one") })
	}
	group.Wait()
	s.wantHeader(t, "Range", "")
}

func TestDownloadRefusals(t *testing.T) {
	data := nightly(t, "one")
	for want, test := range map[string]struct {
		handler http.HandlerFunc
		tries   int
	}{
		"SHA-256 is " + hashOf(data):             {whole(data), 1},
		"401 Unauthorized; check the address":    {status(401), 1},
		"404 Not Found; check the address":       {status(404), 1},
		"429 Too Many Requests; gave up after 5": {status(429), 5},
		"asks for a wait of 1h0m0s":              {status(429, "Retry-After", "3600"), 1},
		"asks for a wait of 15m0s":               {status(429, "RateLimit", `"api";r=0;t=900`), 1},
		"the connection was cut; gave up":        {begin(data, false), 5},
		"larger than the limit":                  {status(200, "Content-Length", "99000000000"), 1},
		"redirects more than 10 times":           {status(302, "Location", "/again?key=hunter2"), 10},
	} {
		s := serve(t, test.handler)
		address := strings.Replace(s.URL, "://", "://me:hunter2@", 1) + "/b.zip?pass=hunter2"
		_, _, err := newClient(t).Build(t.Context(), address, hashOf(nil))
		if wantError(t, err, want, "/b.zip"); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the secret is in %v", err)
		}
		s.wantHeader(t, "Referer", make([]string, test.tries)...)
	}
}

func TestBacksOffAndGoesOn(t *testing.T) {
	wantBuild(t, newClient(t), serve(t, status(429, "Retry-After", "0"), status(503), whole(nightly(t, "one"))), "", "one")
}

func TestSilentServerIsGivenUp(t *testing.T) {
	c, s := newClient(t), serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c.stall = 20 * time.Millisecond
	_, _, err := c.Build(t.Context(), s.URL+"/b.zip", "")
	wantError(t, err, "nothing came for 20ms")
}

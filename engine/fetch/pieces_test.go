package fetch

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const hugeModel = "0123456789abcdefghijKLMNO"

// bounded serves data as the Hub serves a huge file: it refuses to send more than a piece at once.
func bounded(data string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err != nil || last < first || last-first >= pieceBytes {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		whole([]byte(data))(w, r)
	}
}

// listHuge lists a repository whose one file, of three pieces, lies in the store.
func listHuge(t *testing.T, c *Client, store *site) HubFile {
	t.Helper()
	usual := pieceBytes
	pieceBytes = 10
	t.Cleanup(func() { pieceBytes = usual })
	hub(t, store, map[string]string{"m.gguf": hugeModel})
	files, err := c.List(t.Context(), "owner/repo")
	must(t, err)
	return files[0]
}

func TestHugeFileComesInPieces(t *testing.T) {
	good := bounded(hugeModel)
	cut := func(w http.ResponseWriter, r *http.Request) {
		status(http.StatusPartialContent, "Content-Range", "bytes 10-19/25", "Content-Length", "10")(w, r)
		_, _ = w.Write([]byte(hugeModel[10:13]))
	}
	for name, test := range map[string]struct {
		handlers []http.HandlerFunc
		ranges   string
	}{
		"plain":         {[]http.HandlerFunc{good}, "bytes=0-9 bytes=10-19 bytes=20-24"},
		"cut":           {[]http.HandlerFunc{good, cut, good}, "bytes=0-9 bytes=10-19 bytes=13-22 bytes=23-24"},
		"busy":          {[]http.HandlerFunc{good, status(503), good}, "bytes=0-9 bytes=10-19 bytes=10-19 bytes=20-24"},
		"has no ranges": {[]http.HandlerFunc{good, echoPath}, "bytes=0-9 bytes=10-19"},
	} {
		for _, hashed := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", hashed), func(t *testing.T) {
				c, store := newClient(t), serve(t, test.handlers...)
				f := listHuge(t, c, store)
				if !hashed {
					f.parts[0].LFS.SHA256 = ""
				}
				c.Progress = func(_ string, _, total int64) {
					if total != f.Bytes {
						t.Errorf("progress gave a total of %d", total)
					}
				}
				path, err := c.Model(t.Context(), f)
				must(t, err)
				wantContent(t, path, hugeModel)
				store.wantHeader(t, "Range", strings.Fields(test.ranges)...)
			})
		}
	}
}

func TestLaterRunAsksOnlyForMissingPieces(t *testing.T) {
	for kept, ranges := range map[string]string{
		hugeModel[:17]: "bytes=17-24", hugeModel: "", "damaged in the cache": "bytes=20-24 bytes=0-9 bytes=10-19 bytes=20-24",
	} {
		t.Run(kept, func(t *testing.T) {
			c, store := newClient(t), serve(t, bounded(hugeModel), status(404), bounded(hugeModel))
			f := listHuge(t, c, store)
			_, err := c.Model(t.Context(), f)
			wantError(t, err, "404")
			partials, err := filepath.Glob(filepath.Join(os.Getenv("LLAMAQUAL_CACHE"), "hub", "*", "*.partial"))
			must(t, err)
			must(t, os.WriteFile(partials[0], []byte(kept), 0o600))
			path, err := c.Model(t.Context(), f)
			must(t, err)
			wantContent(t, path, hugeModel)
			store.wantHeader(t, "Range", strings.Fields("bytes=0-9 bytes=10-19 "+ranges)...)
		})
	}
}

func TestBadPiecesEndTheDownload(t *testing.T) {
	for want, test := range map[string]struct {
		handler http.HandlerFunc
		ranges  string
	}{
		"SHA-256":      {bounded(strings.ToUpper(hugeModel)), "bytes=0-9 bytes=10-19 bytes=20-24"},
		"sent nothing": {status(http.StatusPartialContent, "Content-Range", "bytes 0-9/25"), strings.Repeat("bytes=0-9 ", maxTries)},
	} {
		t.Run(want, func(t *testing.T) {
			c, store := newClient(t), serve(t, test.handler)
			_, err := c.Model(t.Context(), listHuge(t, c, store))
			wantError(t, err, want)
			store.wantHeader(t, "Range", strings.Fields(test.ranges)...)
		})
	}
}

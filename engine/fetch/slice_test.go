package fetch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

const layerBytes = 1 << 18

// splitModel returns two parts, with layers 0 to 3 and the embeddings in the first, and layers 4 to 7 and the head in the second.
func splitModel(t *testing.T) map[string][]byte {
	parts := map[string][]byte{}
	for i, extra := range []string{"token_embd", "output"} {
		fields := []gguf.Field{{Key: "split.no", Value: uint16(i)}, {Key: "split.count", Value: uint16(2)}, {Key: "general.architecture", Value: "llama"},
			{Key: "llama.block_count", Value: uint32(8)}, {Key: "tokenizer.ggml.tokens", Value: []string{"a"}}}
		var tensors []gguf.Weights
		for layer := range 5 {
			w := gguf.Weights{Name: fmt.Sprintf("blk.%d.ffn_up.weight", 4*i+layer), Shape: []int{layerBytes / 4}, Values: make([]float32, layerBytes/4)}
			if w.Values[0] = float32(4*i + layer); layer == 4 {
				w.Name = extra + ".weight"
			}
			tensors = append(tensors, w)
		}
		var file bytes.Buffer
		must(t, gguf.Write(&file, fields, tensors))
		parts[fmt.Sprintf("m-Q8_0-%05d-of-00002.gguf", i+1)] = file.Bytes()
	}
	return parts
}

// sliceFrom lists the parts on a hub, and has send answer for each.
func sliceFrom(t *testing.T, c *Client, parts map[string][]byte, send func(http.ResponseWriter, *http.Request, []byte)) (string, error) {
	var siblings []any
	for name, data := range parts {
		siblings = append(siblings, map[string]any{"rfilename": name, "size": len(data)})
	}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if name, isFile := strings.CutPrefix(r.URL.Path, "/owner/repo/resolve/c0ffee/"); isFile {
			send(w, r, parts[name])
		} else {
			_ = json.NewEncoder(w).Encode(map[string]any{"sha": "c0ffee", "siblings": siblings})
		}
	})
	t.Setenv("HF_ENDPOINT", s.URL)
	files, err := c.List(t.Context(), "owner/repo")
	must(t, err)
	return c.Slice(t.Context(), files[0])
}

func ranged(w http.ResponseWriter, r *http.Request, data []byte) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func TestOnlyTheHeadersAndTheSliceAreFetched(t *testing.T) {
	c, parts := newClient(t), splitModel(t)
	var asked, requests atomic.Int64
	for range 2 {
		path, err := sliceFrom(t, c, parts, func(w http.ResponseWriter, r *http.Request, data []byte) {
			var from, to int64
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
			if requests.Add(1) == 3 {
				// The connection ends halfway through the first tensors.
				w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, to, len(data)))
				w.WriteHeader(http.StatusPartialContent)
				_, _ = w.Write(data[from : from+layerBytes])
				asked.Add(layerBytes)
				return
			}
			asked.Add(to - from + 1)
			ranged(w, r, data)
		})
		must(t, err)
		if m, err := gguf.Open(path); err != nil || m.Layers != 2 || m.Bytes != 4*layerBytes || !strings.HasSuffix(path, "m-Q8_0.gguf") {
			t.Fatalf("%s is %+v (%v)", path, m, err)
		}
	}
	if want := int64(4*layerBytes + 2*16<<10); asked.Load() != want {
		t.Errorf("%d bytes were asked for, want %d", asked.Load(), want)
	}
}

func TestASliceOfWhatIsNotAsListedIsRefused(t *testing.T) {
	for want, send := range map[string]func(http.ResponseWriter, *http.Request, []byte){
		"only whole files": func(w http.ResponseWriter, _ *http.Request, data []byte) { _, _ = w.Write(data) },
		"is truncated":     func(w http.ResponseWriter, r *http.Request, data []byte) { ranged(w, r, data[:len(data)/2]) },
		"not a GGUF file":  func(w http.ResponseWriter, r *http.Request, data []byte) { ranged(w, r, make([]byte, len(data))) },
		"set HF_TOKEN":     func(w http.ResponseWriter, _ *http.Request, _ []byte) { w.WriteHeader(http.StatusUnauthorized) },
	} {
		t.Setenv("HF_TOKEN", "")
		_, err := sliceFrom(t, newClient(t), splitModel(t), send)
		wantError(t, err, "owner/repo", want)
	}
}

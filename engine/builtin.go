package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// Probe returns the probe model, from the cache.
func Probe() (*gguf.Model, error) {
	path, err := generated("probe-F16", probe.Write)
	if err != nil {
		return nil, err
	}
	return gguf.Open(path)
}

// ProbeProjector returns the path of the probe's image projector, in the cache.
func ProbeProjector() (string, error) { return generated("probe-mmproj", probe.WriteProjector) }

// generated names the file by its content, so that no release is served another's.
func generated(name string, write func(io.Writer) error) (string, error) {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return "", err
	}
	sum := sha256.Sum256(content.Bytes())
	return cache.File("models", fmt.Sprintf("%s-%x.gguf", name, sum[:8]), func(path string) error {
		return os.WriteFile(path, content.Bytes(), 0o644)
	})
}

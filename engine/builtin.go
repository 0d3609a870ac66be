package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// Probe returns the plain probe model, from the cache.
func Probe() (*gguf.Model, error) { return Builtin("probe") }

// Builtin returns a member of the probe's family, from the cache.
func Builtin(name string) (*gguf.Model, error) {
	path, err := generated(name+"-F16", ".gguf", func(w io.Writer) error { return probe.WriteNamed(w, name) })
	if err != nil {
		return nil, err
	}
	return gguf.Open(path)
}

// Ballast returns the model of about that many bytes which fills a device's memory, from the cache.
func Ballast(size int64) (*gguf.Model, error) {
	// The smallest stands for the recipe, as it would take long to hash a large one before writing it.
	sum := sha256.New()
	if err := probe.WriteBallast(sum, probe.MinBallast); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-%s-%x.gguf", probe.Ballast, probe.BallastShape(size), sum.Sum(nil)[:8])
	path, err := cache.File("models", name, func(path string) error {
		return writeFile(path, func(w io.Writer) error { return probe.WriteBallast(w, size) })
	})
	if err != nil {
		return nil, err
	}
	return gguf.Open(path)
}

// ProbeProjector returns the path of the probe's image projector, in the cache.
func ProbeProjector() (string, error) {
	return generated("probe-mmproj", ".gguf", probe.WriteProjector)
}

// Imatrix returns the path of a built-in model's importance matrix, in the cache.
func Imatrix(name string) (string, error) {
	return generated(name+"-imatrix", ".dat", func(w io.Writer) error { return probe.WriteImatrix(w, name) })
}

// generated names the file by its content, so that no release is served another's.
func generated(name, extension string, write func(io.Writer) error) (string, error) {
	sum := sha256.New()
	if err := write(sum); err != nil {
		return "", err
	}
	return cache.File("models", fmt.Sprintf("%s-%x%s", name, sum.Sum(nil)[:8], extension), func(path string) error { return writeFile(path, write) })
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}

package engine

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// sliceEdition changes whenever the same model would be cut in another way.
const sliceEdition = 1

// Slice returns the path of a model's slice, from the cache. The error is [gguf.Uncuttable] if it can have none.
func Slice(m *gguf.Model) (string, error) {
	var stamps []string
	for _, path := range m.Files {
		stamp, err := cache.Stamp(path)
		if err != nil {
			return "", err
		}
		stamps = append(stamps, stamp)
	}
	return KeepSlice(filepath.Base(m.Files[0]), stamps, func() (*gguf.Slice, error) {
		sources, err := m.Sources()
		if err != nil {
			return nil, err
		}
		return gguf.Cut(sources)
	})
}

var partNumber = regexp.MustCompile(`(?i)-\d{5}-of-\d{5}(\.gguf)$`)

// KeepSlice returns the path of the cached slice of the model that content stands for, and calls cut if there is none.
// The file keeps the model's name, which tells its quant.
func KeepSlice(name string, content []string, cut func() (*gguf.Slice, error)) (string, error) {
	name = partNumber.ReplaceAllString(name, "$1")
	dir, err := cache.File("slices", cache.Key(sliceEdition, name, content), func(dir string) error {
		slice, err := cut()
		if err != nil {
			return err
		} else if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return writeFile(filepath.Join(dir, name), slice.Write)
	})
	return filepath.Join(dir, name), err
}

package matrix

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

func openModel(path string) (*gguf.Model, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; give the path of a GGUF file", path)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; give a GGUF file, or a glob such as %s", path, filepath.Join(path, "*.gguf"))
	}
	return gguf.Open(path)
}

// matchFiles opens the models that a path or glob names, leaving out projectors and later parts.
func matchFiles(pattern string) ([]*ModelFile, error) {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
		if paths, err = glob(pattern); err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		paths = slices.DeleteFunc(paths, gguf.IsLaterPart)
	}
	var files []*ModelFile
	for _, path := range paths {
		model, err := openModel(path)
		if err != nil {
			return nil, err
		}
		// A glob is for the models that write text.
		if model.Generates() && model.Pooling == 0 || model.Embeds() && path == pattern {
			name, quant := describeFile(path, model.Quant)
			files = append(files, &ModelFile{Name: name, Quant: quant, GGUF: model})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s matches no language model; give a GGUF file, and any projector as mmproj", pattern)
	}
	return files, nil
}

// glob takes the folders that exist as they are, since one may have brackets in its name.
func glob(pattern string) ([]string, error) {
	dir := filepath.Dir(pattern)
	for _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	rest, err := filepath.Rel(dir, pattern)
	if err != nil {
		return nil, err
	}
	paths, err := fs.Glob(os.DirFS(dir), filepath.ToSlash(rest))
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths, err
}

var (
	fileEnding = regexp.MustCompile(`(?i)(-\d{5}-of-\d{5})?\.gguf$`)
	quantLabel = regexp.MustCompile(`(?i)^(.*?)(?:^|[-._])((?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]{1,3}){1,3}|(?:BF16|MXFP4)(?:_R\d+)?|FP?16|FP?32|F8_E\dM\d|MXFP4_MOE|NVFP4))($|[-.].*)`)
)

// describeFile takes the quant from the file's name where it has one: Q4_K_L
// and Q4_K_XL both call themselves Q4_K_M in their headers.
func describeFile(path, stated string) (name, quant string) {
	name, quant = fileEnding.ReplaceAllString(filepath.Base(path), ""), stated
	if m := quantLabel.FindStringSubmatch(name); m != nil {
		// In model-f16-Q4_K_M, the first label says what the file was made from.
		if later := quantLabel.FindStringSubmatch(m[3]); later != nil && !strings.ContainsAny(m[2], "Qq4") {
			m = []string{name, strings.TrimSuffix(name, m[3]) + later[1], later[2], later[3]}
		}
		name, quant = m[1]+m[3], strings.ToUpper(m[2])
		if bits, ok := strings.CutPrefix(quant, "FP"); ok {
			quant = "F" + bits
		}
	}
	if name = nameFrom(name); name == "" {
		name = "model"
	}
	if quant == "" {
		quant = "unknown"
	}
	return name, quant
}

package apps

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A Model is one that Ollama holds. Projector is empty if it has none.
type Model struct{ Name, File, Projector string }

// ollamaStores returns the folders that may hold Ollama's models: the user's, and then that of the Linux service.
func ollamaStores() (dirs []string) {
	if dir := strings.Trim(os.Getenv("OLLAMA_MODELS"), `"' `); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			dir = abs
		}
		return []string{dir}
	}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = []string{filepath.Join(home, ".ollama", "models")}
	}
	if runtime.GOOS == "linux" {
		dirs = append(dirs, "/usr/share/ollama/.ollama/models")
	}
	return dirs
}

// OllamaModel finds a model by the name that `ollama list` shows. The name is compared with those
// of the manifests and never made into a path, so that letter case counts as little as it does in Ollama.
func OllamaModel(name string) (Model, error) {
	stores := ollamaStores()
	var held []string
	for _, store := range stores {
		manifests, _ := fs.Glob(os.DirFS(store), "manifests/*/*/*/*") // The pattern is sound.
		for _, manifest := range manifests {
			parts := strings.Split(manifest, "/")
			own := shortName(strings.Join(parts[1:4], "/") + ":" + parts[4])
			if strings.EqualFold(own, shortName(name)) {
				return readManifest(store, manifest, own)
			}
			held = append(held, own)
		}
	}
	if len(held) > 0 {
		slices.Sort(held)
		return Model{}, fmt.Errorf("unknown Ollama model %q; use one of %s", name, strings.Join(slices.Compact(held), ", "))
	}
	for _, store := range stores {
		if _, err := os.ReadDir(filepath.Join(store, "manifests")); errors.Is(err, fs.ErrPermission) {
			return Model{}, fmt.Errorf("%w; run as a user who may read Ollama's models, such as one in the group ollama", err)
		}
	}
	return Model{}, fmt.Errorf("there is no model in %s; pull one with Ollama, or set OLLAMA_MODELS to the folder that it uses", strings.Join(stores, " or "))
}

// shortName leaves out the default registry, namespace and tag.
func shortName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "registry.ollama.ai/"), "library/"), ":latest")
}

var blobDigest = regexp.MustCompile(`^sha256[:-]([0-9a-fA-F]{64})$`)

func readManifest(store, path, name string) (Model, error) {
	var manifest struct {
		Layers []struct{ MediaType, Digest string }
	}
	path = filepath.Join(store, path)
	data, err := os.ReadFile(path)
	if err != nil {
		return Model{}, err
	}
	damaged := func(what string) error { return fmt.Errorf("%s %s; pull %s again", path, what, name) }
	if json.Unmarshal(data, &manifest) != nil {
		return Model{}, damaged("is not a manifest")
	}
	m := Model{Name: name}
	fields := map[string]*string{"application/vnd.ollama.image.model": &m.File, "application/vnd.ollama.image.projector": &m.Projector}
	for _, layer := range manifest.Layers {
		field, digest := fields[layer.MediaType], blobDigest.FindStringSubmatch(layer.Digest)
		if field == nil {
			continue
		} else if digest == nil {
			return Model{}, damaged("has a malformed digest")
		}
		if *field = cmp.Or(*field, filepath.Join(store, "blobs", "sha256-"+digest[1])); !exists(*field) {
			return Model{}, damaged("names a blob that is missing")
		}
	}
	if m.File == "" {
		return Model{}, fmt.Errorf("%s has no GGUF file, as a cloud or MLX model has none; choose another", name)
	}
	return m, nil
}

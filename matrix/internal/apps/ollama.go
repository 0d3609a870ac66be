package apps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

// ollamaFolders returns where Ollama may keep its server: near the ollama on PATH, and then where its installers put it.
func ollamaFolders() (dirs []string) {
	if program, err := exec.LookPath("ollama"); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			dir := filepath.Dir(program)
			if dirs = []string{filepath.Join(dir, "..", "lib", "ollama"), filepath.Join(dir, "lib", "ollama")}; runtime.GOOS == "darwin" {
				dirs = append(dirs, dir)
			}
		}
	}
	switch runtime.GOOS {
	case "windows":
		return append(dirs, filepath.Join(os.Getenv("LOCALAPPDATA"), "Programs", "Ollama", "lib", "ollama"))
	case "darwin":
		const app = "/Applications/Ollama.app/Contents/Resources"
		return append(dirs, app, os.Getenv("HOME")+app)
	}
	return append(dirs, "/usr/local/lib/ollama", "/usr/lib/ollama")
}

func ollamaEngines(dirs []string) ([]Engine, error) {
	i := slices.IndexFunc(dirs, func(dir string) bool { return serverIn(dir) != "" })
	if i < 0 {
		return nil, fmt.Errorf("there is no llama-server in %s; it comes with Ollama 0.30 and later, so install that, or put its ollama on PATH", strings.Join(dirs, " or "))
	}
	dir, own := dirs[i], "cpu"
	if runtime.GOOS == "darwin" && runtime.GOARCH == "arm64" {
		own = "metal"
	}
	engines := []Engine{{Offer: flavour.Offer{Flavour: own}, Server: serverIn(dir), Libraries: []string{dir}}}
	for _, name := range namesIn(dir) {
		folder := filepath.Join(dir, name)
		files := namesIn(folder)
		if i := slices.IndexFunc(files, isGPUBackend); i >= 0 {
			engines = append(engines, Engine{
				Offer:  flavour.Offer{Flavour: flavour.Plain(name), Targets: rocblasTargets(folder)},
				Server: serverIn(dir), Libraries: []string{dir, folder}, Backend: filepath.Join(folder, files[i]),
			})
		}
	}
	return engines, nil
}

var backendFile = regexp.MustCompile(`^(?:lib)?ggml-([a-z]+)[\w-]*\.(?:so[.\d]*|dll|dylib)$`)

func isGPUBackend(name string) bool {
	m := backendFile.FindStringSubmatch(strings.ToLower(name))
	return m != nil && m[1] != "base" && m[1] != "cpu"
}

var gfxTarget = regexp.MustCompile(`gfx[0-9a-f]+`)

// rocblasTargets returns the GPUs that a bundled ROCm has kernels for. It aborts on any other.
func rocblasTargets(folder string) []string {
	targets := gfxTarget.FindAllString(strings.Join(namesIn(filepath.Join(folder, "rocblas", "library")), " "), -1)
	slices.Sort(targets)
	return slices.Compact(targets)
}

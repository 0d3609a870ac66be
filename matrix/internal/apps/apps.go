// Package apps finds the llama-server that Ollama or LM Studio has installed, and the models that Ollama holds.
// It only reads their folders, and never starts them.
//
// Ollama's layout is taken from its source: lib/ollama near the program, under /usr/local, /usr or
// %LOCALAPPDATA%\Programs\Ollama, or inside Ollama.app. LM Studio's is taken from its users' scripts: extensions/backends in
// ~/.lmstudio, or where ~/.lmstudio-home-pointer leads. The app's folders go on the library path before the user's own.
package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

// An Engine is an app's llama-server with one of its backends.
type Engine struct {
	flavour.Offer
	Server string
	// Libraries are the folders that its library path must start with.
	Libraries []string
	// Backend is the library that GGML_BACKEND_PATH must name, if any.
	Backend string
}

var known = map[string]struct {
	title   string
	engines func() ([]Engine, error)
}{
	"ollama":   {"Ollama", func() ([]Engine, error) { return ollamaEngines(ollamaFolders()) }},
	"lmstudio": {"LM Studio", lmStudioEngines},
}

// Names are those that Find takes.
var Names = []string{"ollama", "lmstudio"}

// Find returns the app's engine of the flavour asked for, or the one for the GPUs, and a sentence about that choice.
func Find(name, asked string, gpus []flavour.GPU) (e Engine, note string, err error) {
	app := known[name]
	engines, err := app.engines()
	if err != nil {
		return e, "", err
	}
	offers := make([]flavour.Offer, len(engines))
	for i, e := range engines {
		offers[i] = e.Offer
	}
	i, why := flavour.Choose(offers, asked, gpus)
	if i < 0 {
		return e, "", fmt.Errorf("%s has %s", app.title, flavour.Lacking(offers, asked, gpus))
	}
	e = engines[i]
	return e, fmt.Sprintf("It is %s's llama-server in %s, with the flavour %s, %s.", app.title, filepath.Dir(e.Server), e.Flavour, why), nil
}

// LibraryVariable names the system's library path.
func LibraryVariable() string {
	switch runtime.GOOS {
	case "windows":
		return "PATH"
	case "darwin":
		return "DYLD_LIBRARY_PATH"
	}
	return "LD_LIBRARY_PATH"
}

// serverIn returns the llama-server that lies right in dir, or "".
func serverIn(dir string) string {
	server := filepath.Join(dir, "llama-server")
	if runtime.GOOS == "windows" {
		server += ".exe"
	}
	if !exists(server) {
		return ""
	}
	return server
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// namesIn lists a folder. One that cannot be read has nothing to offer.
func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

// lmStudioRuntime matches a folder such as llama.cpp-linux-x86_64-nvidia-cuda12-avx2-2.25.2.
var lmStudioRuntime = regexp.MustCompile(`^llama\.cpp-[a-z]+-\w+-(?:(.*)-)?(\d+(?:\.\d+)*)$`)

// lmStudioEngines returns its runtimes that have a server, the newest first.
func lmStudioEngines() (engines []Engine, err error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	backends := filepath.Join(lmStudioHome(home), "extensions", "backends")
	names := namesIn(backends)
	slices.SortStableFunc(names, func(a, b string) int { return slices.Compare(runtimeVersion(b), runtimeVersion(a)) })
	for _, name := range names {
		dir := filepath.Join(backends, name)
		if m := lmStudioRuntime.FindStringSubmatch(name); m != nil && serverIn(dir) != "" {
			engines = append(engines, lmStudioEngine(dir, m[1]))
		}
	}
	if len(engines) == 0 {
		return nil, fmt.Errorf("%s has no llama.cpp runtime with a llama-server; install LM Studio, or update its runtimes", backends)
	}
	return engines, nil
}

// lmStudioHome follows the file by which LM Studio finds a home that was moved.
func lmStudioHome(home string) string {
	pointer, _ := os.ReadFile(filepath.Join(home, ".lmstudio-home-pointer")) // Most homes have none.
	if moved := strings.TrimSpace(string(pointer)); filepath.IsAbs(moved) && exists(moved) {
		return moved
	}
	return filepath.Join(home, ".lmstudio")
}

func runtimeVersion(name string) (numbers []int) {
	for part := range strings.SplitSeq(name[strings.LastIndex(name, "-")+1:], ".") {
		n, _ := strconv.Atoi(part)
		numbers = append(numbers, n)
	}
	return numbers
}

// padding is what a runtime's name says besides its backend.
var padding = regexp.MustCompile(`\b(nvidia|amd|apple|avx\d*|advsimd)\b`)

func lmStudioEngine(dir, kind string) Engine {
	var manifest struct {
		Vendors []string `json:"vendor_lib_package_names"`
		GPU     struct{ Targets []string }
	}
	// A runtime without a manifest may need nothing more, and the engine says so if it does.
	data, _ := os.ReadFile(filepath.Join(dir, "backend-manifest.json"))
	_ = json.Unmarshal(data, &manifest)
	e := Engine{Server: serverIn(dir), Libraries: []string{dir}}
	e.Flavour, e.Targets = cmp.Or(flavour.Plain(padding.ReplaceAllString(kind, "")), "cpu"), manifest.GPU.Targets
	for _, name := range manifest.Vendors {
		vendor := filepath.Join(filepath.Dir(dir), "vendor", name)
		for _, folder := range []string{vendor, filepath.Join(vendor, "bin")} {
			if filepath.IsLocal(name) && exists(folder) {
				e.Libraries = append(e.Libraries, folder)
			}
		}
	}
	return e
}

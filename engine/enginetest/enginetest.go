// Package enginetest gives tests real llama.cpp builds, models and Vulkan
// drivers, as installed by .ci/install, and injects faults into them.
package enginetest

import (
	"os"
	"path/filepath"
	"testing"
)

// Build returns the folder of an installed tool, such as "b9222". Its programs
// are in bin/.
func Build(t testing.TB, name string) string {
	t.Helper()
	return installed(t, name, "make test")
}

// TrainedModel returns the F16 GGUF file of SmolLM2-135M-Instruct.
func TrainedModel(t testing.TB) string {
	t.Helper()
	return installed(t, "models/smollm2-135m-instruct-F16.gguf", "make test-real")
}

// OlderModel returns the F16 GGUF file of DistilGPT2, which has LayerNorm and learnt positions.
func OlderModel(t testing.TB) string {
	t.Helper()
	return installed(t, "models/distilgpt2-F16.gguf", "make test-real")
}

// VisionModel returns the F16 GGUF file of SmolVLM-256M-Instruct and its projector.
func VisionModel(t testing.TB) (model, mmproj string) {
	t.Helper()
	return installed(t, "models/smolvlm-256m-F16.gguf", "make test-real"),
		installed(t, "models/smolvlm-256m-mmproj.gguf", "make test-real")
}

// Encoders returns the F16 GGUF files of all-MiniLM-L6-v2, which embeds, and ms-marco-MiniLM-L6-v2, which ranks.
func Encoders(t testing.TB) (embedder, reranker string) {
	t.Helper()
	return installed(t, "models/all-minilm-l6-v2-F16.gguf", "make test-real"), installed(t, "models/ms-marco-minilm-l6-v2-F16.gguf", "make test-real")
}

// Mesa26 returns the environment that makes Mesa 26's software driver the only
// Vulkan device.
func Mesa26(t testing.TB) map[string]string {
	t.Helper()
	env := lavapipe(filepath.Join(Build(t, "mesa26"), "share"))
	if env == nil {
		t.Fatal("mesa26 has no lavapipe driver: delete its folder and run `make test`")
	}
	return env
}

// SystemMesa is Mesa26 for the operating system's own software driver, whatever
// its version. `make test` cannot install that one, so without it the test is skipped.
func SystemMesa(t testing.TB) map[string]string {
	t.Helper()
	env := lavapipe("/usr/share")
	if env == nil {
		t.Skip("the system has no lavapipe driver: install mesa-vulkan-drivers")
	}
	return env
}

// NoVulkan returns the environment that hides every Vulkan driver.
func NoVulkan() map[string]string {
	return map[string]string{"VK_DRIVER_FILES": "/nonexistent/no-driver.json"}
}

func lavapipe(share string) map[string]string {
	for _, name := range []string{"lvp_icd.x86_64.json", "lvp_icd.aarch64.json", "lvp_icd.json"} {
		manifest := filepath.Join(share, "vulkan", "icd.d", name)
		if exists(manifest) {
			// llama.cpp ignores a software device unless it is asked for by number.
			return map[string]string{"VK_DRIVER_FILES": manifest, "GGML_VK_VISIBLE_DEVICES": "0"}
		}
	}
	return nil
}

func installed(t testing.TB, name, remedy string) string {
	t.Helper()
	path := filepath.Join(toolsDir(t), name)
	if !exists(path) || exists(path+".partial") {
		t.Fatalf("%s is not installed: run `%s`", path, remedy)
	}
	return path
}

// The folder is fixed at start-up, before any test points HOME or
// XDG_CACHE_HOME somewhere of its own.
var tools, errTools = findTools()

func toolsDir(t testing.TB) string {
	t.Helper()
	if errTools != nil {
		t.Fatalf("set LLAMAQUAL_TOOLS: %v", errTools)
	}
	return tools
}

// findTools follows .ci/install, which uses ~/.cache on every system.
func findTools() (string, error) {
	if dir := os.Getenv("LLAMAQUAL_TOOLS"); dir != "" {
		return filepath.Abs(dir)
	}
	if cache := os.Getenv("XDG_CACHE_HOME"); cache != "" {
		return filepath.Join(cache, "llamaqual-dev"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "llamaqual-dev"), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// UnderTest returns the build that `make test-build` or `make test-gpu` was given, and whether
// it is to run on a GPU. Otherwise it is build 9222 on the CPU, with the environment for that.
func UnderTest(t testing.TB) (path string, env map[string]string, gpu bool) {
	t.Helper()
	if path := os.Getenv("LLAMAQUAL_TEST_BUILD"); path != "" {
		return path, nil, os.Getenv("LLAMAQUAL_TEST_GPU") != ""
	}
	return Build(t, "b9222"), NoVulkan(), false
}

package engine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A Build is a llama-server with the environment and arguments that it is run with.
type Build struct {
	// Server is the path of llama-server, or of llama.
	Server string
	Env    map[string]string
	// Args follow llamaqual's own arguments.
	Args []string
	// Wrapper is a command that execs the engine, such as numactl.
	Wrapper []string
	// Unset names variables that the engine is not to get, whether inherited or in Env.
	Unset []string
	// Image, if not nil, holds Server. Remote, if not nil, is already running, and Server is only its address.
	Image  *Image
	Remote *Remote

	background bool
}

// FindServer returns the llama-server that path names or holds, or else the one program llama, which has all the tools in it.
func FindServer(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("%s does not exist; give a folder with llama-server in it or in bin/", path)
	}
	if !info.IsDir() {
		if !strings.Contains(strings.ToLower(filepath.Base(path)), "server") && !isLone(path) {
			return "", fmt.Errorf("%s is not llama-server; give the folder that holds it", path)
		}
		return executable(path)
	}
	for _, name := range []string{"llama-server", "llama"} {
		for _, dir := range []string{".", "bin", "build/bin", "bin/Release", "build/bin/Release"} {
			if server := filepath.Join(path, dir, programName(name)); isFile(server) {
				return executable(server)
			}
		}
	}
	return "", fmt.Errorf("%s has no %s in it or in bin/; give the folder of a llama.cpp build", path, programName("llama-server"))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isLone(server string) bool {
	return strings.EqualFold(filepath.Base(server), programName("llama"))
}

// Subcommand returns what must follow Server, before any flag.
func (b Build) Subcommand() []string {
	if isLone(b.Server) {
		return []string{"serve"}
	}
	return nil
}

// IsLocal reports whether the build's programs and libraries are files of this machine.
func (b Build) IsLocal() bool { return b.Image == nil && b.Remote == nil }

// tool returns how to start another of the build's tools, such as "quantize", if it has that one.
func (b Build) tool(name string) (program string, args []string, ok bool) {
	if !b.IsLocal() {
		return "", nil, false
	} else if isLone(b.Server) {
		return b.Server, []string{name}, true
	}
	program, ok = b.beside("llama-" + name)
	return program, nil, ok
}

// beside returns the path of a program in the server's folder, and whether it is there.
func (b Build) beside(name string) (string, bool) {
	program := filepath.Join(filepath.Dir(b.Server), programName(name))
	return program, b.IsLocal() && isFile(program)
}

func executable(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath(path); err != nil {
		return "", fmt.Errorf("%s cannot be run; make it executable (chmod +x)", path)
	}
	return path, nil
}

func programName(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// Environment returns the variables that the engine is run with. Inherited
// LLAMA_ARG_* variables would set flags unseen, so only the build's own pass.
func (b Build) Environment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if name != "" && !strayVariable.MatchString(name) && !strings.EqualFold(name, KeyVariable) && b.IsLocal() {
			env[variableName(name)] = value
		}
	}
	for name, value := range b.Env {
		env[variableName(name)] = value
	}
	for _, name := range b.Unset {
		delete(env, variableName(name))
	}
	return env
}

var strayVariable = regexp.MustCompile(`(?i)^LLAMA_(ARG_|LOG_|API_KEY|CHAT_TEMPLATE)`)

func variableName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

var libraryName = regexp.MustCompile(`(?i)^(lib)?(ggml|llama|mtmd)[\w.-]*\.(so[.\d]*|dll|dylib)$`)

// IsEngineLibrary reports whether path names one of llama.cpp's own libraries.
func IsEngineLibrary(path string) bool { return libraryName.MatchString(filepath.Base(path)) }

// Files returns the build's program, its wrapper, and the llama.cpp libraries that lie with it or with the backend that it is told to load.
func (b Build) Files() []string {
	if !b.IsLocal() {
		return nil
	}
	server, err := filepath.EvalSymlinks(b.Server)
	if err != nil {
		server = b.Server
	}
	files := []string{server}
	if len(b.Wrapper) > 0 {
		if wrapper, err := exec.LookPath(b.Wrapper[0]); err == nil {
			files = append(files, wrapper)
		}
	}
	home := filepath.Dir(server)
	dirs := []string{home, filepath.Join(home, "../lib"), filepath.Join(home, "../lib64")}
	if backend := b.Environment()["GGML_BACKEND_PATH"]; backend != "" && !slices.Contains(dirs, filepath.Dir(backend)) {
		dirs = append(dirs, filepath.Dir(backend))
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // Most builds have only one of these folders.
		for _, entry := range entries {
			if entry.Type().IsRegular() && IsEngineLibrary(entry.Name()) {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return files
}

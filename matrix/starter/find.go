// Package starter writes a first plan from the builds and models on a machine.
package starter

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/matrix"
)

const (
	// searchDepth reaches builds/NAME/build/bin.
	searchDepth = 4
	// searchFolders keeps a search from a home or root folder short.
	searchFolders = 5000
)

// search returns the llama-servers and GGUF files in dir and a few levels
// below it, nearest first. It follows links, as models often lie on another disk.
func search(dir string) (servers, models []string) {
	seen, level := map[string]bool{}, []string{dir}
	for range searchDepth + 1 {
		var next []string
		for _, folder := range level {
			if len(seen) >= searchFolders || !isNew(seen, folder) {
				continue
			}
			entries, _ := os.ReadDir(folder) // A folder that cannot be read has nothing to offer.
			for _, e := range entries {
				switch name, path := strings.ToLower(e.Name()), filepath.Join(folder, e.Name()); {
				case strings.HasPrefix(name, "."), name == "node_modules":
				case leadsTo(e, path).IsDir():
					next = append(next, path)
				case name == "llama-server", name == "llama-server.exe":
					servers = append(servers, path)
				case strings.HasSuffix(name, ".gguf") && leadsTo(e, path).IsRegular() && !gguf.IsLaterPart(path):
					models = append(models, path)
				}
			}
		}
		level = next
	}
	return servers, models
}

func leadsTo(e fs.DirEntry, path string) fs.FileMode {
	if e.Type()&fs.ModeSymlink != 0 {
		if info, err := os.Stat(path); err == nil {
			return info.Mode()
		}
	}
	return e.Type()
}

// isNew reports whether no earlier path led to the same place.
func isNew(seen map[string]bool, path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || seen[target] {
		return false
	}
	seen[target] = true
	return true
}

// usableBuilds returns the servers that a plan accepts, each once and under a name of its own.
func usableBuilds(servers []string) (builds []matrix.BuildSpec) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if server, err := engine.FindServer(dir); err == nil && filepath.Dir(server) == filepath.Clean(dir) {
			servers = append(servers, server)
			break
		}
	}
	seen, taken := map[string]bool{}, names{}
	for _, server := range servers {
		plan := &matrix.Plan{}
		plan.AddBuild(server)
		if _, err := plan.Expand(); err == nil && isNew(seen, server) {
			builds = append(builds, matrix.BuildSpec{Name: taken.claim(plan.Builds[0].Name, ""), Path: filepath.Dir(server)})
		}
	}
	return builds
}

// usableModels returns the files that can generate text, smallest first.
func usableModels(paths []string) (models []model) {
	seen := map[string]bool{}
	for _, path := range paths {
		if header, err := gguf.Open(path); err == nil && header.Generates() && isNew(seen, path) {
			models = append(models, model{ModelSpec: matrix.ModelSpec{Path: path}, bytes: header.Bytes})
		}
	}
	slices.SortStableFunc(models, func(a, b model) int { return cmp.Compare(a.bytes, b.bytes) })
	return models
}

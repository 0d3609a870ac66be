package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
)

// A Build is a checked [[build]].
type Build struct {
	engine.Build
	Name string
	// Options are the engine settings that the build fixes: its device, and those found among its args.
	Options       map[string]string
	AllowSoftware bool
	// Notes tell the user what was chosen for the build, or left out of it. They go on its record.
	Notes []string

	// ownEnv is Env without what an app adds to it, and is nil for any other build.
	ownEnv map[string]string
}

func buildNames(builds []*Build) []string {
	names := make([]string, len(builds))
	for i, b := range builds {
		names[i] = b.Name
	}
	return names
}

func (p *Plan) builds(pending *downloads) ([]*Build, error) {
	var builds []*Build
	for i := range p.Builds {
		if spec := p.Builds[i]; spec.Path+spec.URL+spec.Image+spec.Server == "" && !spec.isNamed() && p.origins[at("build", i, "path")] == "--build" {
			return nil, p.errorf(at("build", i, "path"), "the path is empty; check for a variable that is not set")
		}
		b, key, err := p.build(&p.Builds[i], pending)
		if err != nil {
			return nil, p.errorf(at("build", i, key), "%w%s", err, p.otherSources(i, key))
		}
		if _, taken := find(buildNames(builds), b.Name); taken {
			return nil, p.errorf(at("build", i, "name"), "two builds are named %q; give each its own name, as in --build NAME=PATH", b.Name)
		}
		builds = append(builds, b)
	}
	return builds, nil
}

// otherSources adds to the complaint about a path that is not there, since it may be a slip for a name.
func (p *Plan) otherSources(i int, key string) string {
	switch path := p.Builds[i].Path; {
	case key != "path" || path == "" || isOnDisk(absolute(p.dir(), filledIn(path))):
	case p.origin(at("build", i, key)) == "--build":
		return ", or a name: latest, a release such as b9222, ollama or lmstudio"
	case isRelease(path):
		return fmt.Sprintf(", or write release = %q to fetch it", path)
	}
	return ""
}

// build checks one build and writes its name and path back. key is the one at fault.
func (p *Plan) build(spec *BuildSpec, pending *downloads) (b *Build, key string, err error) {
	b = &Build{AllowSoftware: spec.AllowSoftware, Notes: slices.Clone(p.notes)}
	if spec.Image+spec.Server != "" {
		key, err = p.elsewhere(spec, b)
	} else {
		b.Server, key, err = p.program(spec, pending)
	}
	if err != nil {
		return nil, key, err
	}
	b.Name = spec.Name
	if err := checkName(b.Name); err != nil {
		return nil, "name", err
	}
	if b.Env, err = environment(spec.Env); err != nil {
		return nil, "env", err
	}
	if spec.Resolved != nil {
		b.Notes = append(b.Notes, spec.Resolved.notes()...)
		b.addLibraries(spec.Resolved)
	}
	if b.Wrapper, err = p.wrapper(spec.Wrapper); err != nil {
		return nil, "wrapper", err
	}
	if len(b.Wrapper) > 0 {
		spec.Wrapper[0] = b.Wrapper[0]
	}
	if err := p.readArgs(b, spec.Args); err != nil {
		return nil, "args", err
	}
	if spec.Device != "" {
		if spec.Device, err = substitute(spec.Device); err == nil {
			b.Options["device"], err = engine.ParseOption("device", spec.Device)
		}
	}
	return b, "device", err
}

// program returns a build's llama-server or, while that is pending, a stand-in.
func (p *Plan) program(spec *BuildSpec, pending *downloads) (server, key string, err error) {
	source, key, err := p.archive(spec)
	switch {
	case err != nil:
	case spec.isNamed():
		server, err = p.namedServer(spec, pending)
	case source == "":
		if server, err = p.server(spec.Path); err == nil {
			spec.Name, spec.Path = cmp.Or(spec.Name, nameOfBuild(server)), server
		}
	case isFetched(spec.Fetched):
		server, err = engine.FindServer(spec.Fetched)
	case pending != nil:
		server = fetch.Redact(source)
	default:
		err = notFetched(fetch.Redact(source))
	}
	return server, key, err
}

func (p *Plan) server(written string) (string, error) {
	if written == "" && len(p.Builds) > 1 {
		return "", errors.New(`this build has no path; add path = "FOLDER", url = "ADDRESS" or release = "latest"`)
	} else if written == "" {
		return serverOnPath()
	}
	path, err := p.path(written)
	if err != nil {
		return "", err
	}
	return engine.FindServer(path)
}

func serverOnPath() (string, error) {
	for _, name := range []string{"llama-server", "llama"} {
		if server, err := exec.LookPath(name); err == nil {
			return engine.FindServer(server)
		}
	}
	return "", errors.New("there is no llama-server on PATH; name a llama.cpp build with --build FOLDER, or have one fetched with --build latest")
}

// nameOfBuild names a build after its own folder, above any bin or build.
func nameOfBuild(server string) string {
	dir := filepath.Dir(server)
	for slices.Contains([]string{"bin", "build", "Release"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	if name := nameFrom(filepath.Base(dir)); name != "" && name != "usr" && name != "local" {
		return name
	}
	return "system"
}

func environment(written Table) (map[string]string, error) {
	env := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		var err error
		if env[name], err = text(written[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(env[name], "\x00") {
			return nil, fmt.Errorf(`%q cannot be set in an environment; write NAME = "value"`, name)
		}
	}
	return env, nil
}

func substituteAll(written []string) ([]string, error) {
	words := make([]string, len(written))
	for i, word := range written {
		var err error
		if words[i], err = substitute(word); err != nil {
			return nil, err
		}
	}
	return words, nil
}

func (p *Plan) wrapper(written []string) ([]string, error) {
	words, err := substituteAll(written)
	if err != nil || len(words) == 0 {
		return nil, err
	}
	if err := checkPath(words[0]); err != nil {
		return nil, err
	}
	if strings.ContainsAny(words[0], `/\`) {
		words[0] = absolute(p.dir(), words[0])
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, fmt.Errorf("the wrapper %q cannot be run; give a program, and each of its arguments as an item of its own", words[0])
	}
	return words, nil
}

package results

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Stack is everything that a build's results hold for. It has no secrets.
type Stack struct {
	// Version and Compiler are what the build says of itself; only Files identify it.
	Version  string `json:"version,omitempty"`
	Compiler string `json:"compiler,omitempty"`
	// Backends are the GPU backends that the build has, working or not.
	Backends []string `json:"backends,omitempty"`
	// Files maps the engine's program and libraries, by file name, to their SHA-256.
	Files map[string]string `json:"files,omitempty"`
	// Libraries does so for the GPU runtime and driver libraries that the process loaded.
	Libraries map[string]string `json:"libraries,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Wrapper   []string          `json:"wrapper,omitempty"`
	// Image is the id of the container image that holds the build, and ImageDigests its names in registries.
	Image        string   `json:"image,omitempty"`
	ImageDigests []string `json:"image_digests,omitempty"`
	// Server is the address of a server that was already running. The machine's facts are then unknown.
	Server string `json:"server,omitempty"`
	// Device is the plan's choice among Devices, as for llama.cpp's -dev.
	Device      string   `json:"device,omitempty"`
	Devices     []Device `json:"devices,omitempty"`
	OS          string   `json:"os,omitempty"`
	Kernel      string   `json:"kernel,omitempty"`
	CPU         string   `json:"cpu,omitempty"`
	MemoryBytes int64    `json:"memory_bytes,omitempty"`
	// Models maps "model/quant" to the file's SHA-256.
	Models map[string]string `json:"models,omitempty"`
}

// A Device is a GPU as one build sees it, joined with what the probes know of it.
type Device struct {
	// Name is llama.cpp's: CUDA0, ROCm0, Vulkan1.
	Name        string `json:"name"`
	Description string `json:"description"`
	PCI         string `json:"pci,omitempty"`
	Arch        string `json:"arch,omitempty"`
	Driver      string `json:"driver,omitempty"`
	Runtime     string `json:"runtime,omitempty"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	Software    bool   `json:"software,omitempty"`
}

// A Difference is one fact on which stacks disagree.
type Difference struct {
	Fact string `json:"fact"`
	// Values has one entry for each stack, empty where it lacks the fact.
	Values []string `json:"values"`
}

// DiffStacks returns the facts on which the stacks disagree, by name.
func DiffStacks(stacks ...Stack) []Difference {
	values := map[string][]string{}
	for i, s := range stacks {
		for fact, value := range s.facts() {
			if values[fact] == nil {
				values[fact] = make([]string, len(stacks))
			}
			values[fact][i] = value
		}
	}
	var diffs []Difference
	for _, fact := range slices.Sorted(maps.Keys(values)) {
		if v := values[fact]; slices.Min(v) != slices.Max(v) {
			diffs = append(diffs, Difference{fact, v})
		}
	}
	return diffs
}

func (s Stack) facts() map[string]string {
	facts := map[string]string{
		"version": s.Version, "compiler": s.Compiler, "backends": strings.Join(s.Backends, ","),
		"args": strings.Join(s.Args, " "), "wrapper": strings.Join(s.Wrapper, " "), "device": s.Device,
		"os": s.OS, "kernel": s.Kernel, "cpu": s.CPU, "image": s.Image, "server": s.Server,
	}
	if s.MemoryBytes > 0 {
		// The kernel's total moves by a few pages from one boot to the next.
		facts["memory"] = strconv.FormatInt((s.MemoryBytes+1<<29)>>30, 10) + " GiB"
	}
	for kind, named := range map[string]map[string]string{"file": unversioned(s.Files), "library": s.Libraries, "env": s.Env, "model": s.Models} {
		for name, value := range named {
			// An empty variable is not an absent one: it can hide every GPU.
			if value == "" {
				value = `""`
			}
			facts[kind+" "+name] = value
		}
	}
	for _, d := range s.Devices {
		facts[d.Name] = strings.TrimSpace(d.Description + " " + d.Arch)
		facts[d.Name+" driver"] = d.Driver
		facts[d.Name+" runtime"] = d.Runtime
	}
	return facts
}

var libraryVersion = regexp.MustCompile(`\.so[.\d]+$`)

// unversioned lets libggml.so.0.9.4 pair with libggml.so.0.12.0, unless one build has both.
func unversioned(files map[string]string) map[string]string {
	plain := map[string]string{}
	for name, hash := range files {
		plain[libraryVersion.ReplaceAllString(name, ".so")] = hash
	}
	if len(plain) < len(files) {
		return files
	}
	return plain
}

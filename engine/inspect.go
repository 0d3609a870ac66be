package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// An Engine is a build that has been asked what it can do.
type Engine struct {
	Build
	// Version and Compiler are as stated. Packaged builds often state a wrong number.
	Version, Compiler string
	// Devices are the GPUs that the build lists.
	Devices []Device
	// Backends are the GPU backends that it was built with, whether or not they found a device.
	Backends []string
	// Complaint is what a GPU backend said on failing to start, if anything.
	Complaint string

	// timeout is the longest silence that is not a hang.
	timeout time.Duration
	// flags maps each flag to its line of help.
	flags map[string]string
	// quiet is set for builds that log placement only at -lv 4. On the others that level logs every token.
	quiet bool
}

// A Device is a GPU as llama.cpp names it.
type Device struct {
	Name, Description string
	// PCI is known only once a model has been loaded, and only from newer builds.
	PCI string
	// Arch is the gfx target or compute capability that the backend printed at a load. HSA_OVERRIDE_GFX_VERSION changes it.
	Arch        string
	MemoryBytes int64
}

// minStartTime allows for loading large GPU libraries from a cold disk, however short the plan's timeout.
const minStartTime = 30 * time.Second

// Inspect learns a build's flags, version and devices, and loads the small
// trial model once to see how it logs. The error is a *Failure if the program
// cannot even list its flags.
func Inspect(ctx context.Context, b Build, trial *gguf.Model, timeout time.Duration) (*Engine, error) {
	e := &Engine{Build: b, timeout: timeout}
	var output [3]string
	for i, flag := range []string{"--help", "--version", "--list-devices"} {
		var err error
		if output[i], err = b.run(ctx, max(timeout, minStartTime), b.Server, flag); err != nil {
			return nil, err
		}
		if e.flags = parseHelp(output[0]); e.flags["--list-devices"] == "" {
			return nil, fmt.Errorf("%s does not answer --help as a llama-server of 2025 or later does", b.Server)
		}
	}
	if m := versionLine.FindStringSubmatch(output[1]); m != nil {
		e.Version, e.Compiler = m[1], m[2]
	}
	e.Devices = parseDevices(output[2])
	e.Backends = findBackends(b.Files(), output[2])
	e.Complaint = backendComplaint.FindString(output[2])
	return e, e.tryLoad(ctx, trial)
}

// tryLoad finds whether the build hides its load lines, which neither its help nor its version tells.
func (e *Engine) tryLoad(ctx context.Context, trial *gguf.Model) error {
	s, err := e.Start(ctx, Settings{Model: trial, Ctx: 256, Options: map[string]string{"device": "none", "threads": "1"}}, io.Discard)
	var failure *Failure
	switch {
	case err == nil:
		s.Stop()
		e.quiet = s.Placement == nil
	case !errors.As(err, &failure):
		return err
	case failure.Kind == BadArguments:
		return fmt.Errorf("%s; correct the build's args", failure.Cause)
	default:
		// The cells will meet the same failure and record it, unless it comes and goes.
		e.quiet = !failure.sawLoad
	}
	return nil
}

var (
	helpLine         = regexp.MustCompile(`(?m)^(-[\w-]+(?:, *-[\w-]+)*).*`)
	versionLine      = regexp.MustCompile(`version: ([^\r\n]+)\s+built with ([^\r\n]+)`)
	deviceLine       = regexp.MustCompile(`(?m)^\s+(\S+): (.*) \((\d+) MiB, (\d+) MiB free\)`)
	backendComplaint = regexp.MustCompile(`failed to initialize (CUDA|ROCm)[^\r\n]*|ggml_vulkan: (No devices found|Error)[^\r\n]*|no usable GPU found|failed to load [^\r\n]*ggml-[^\r\n]*`)
)

func parseHelp(help string) map[string]string {
	flags := map[string]string{}
	for _, m := range helpLine.FindAllStringSubmatch(help, -1) {
		for flag := range strings.SplitSeq(m[1], ",") {
			flags[strings.TrimSpace(flag)] = m[0]
		}
	}
	return flags
}

func parseDevices(listing string) []Device {
	_, listing, _ = strings.Cut(listing, "Available devices:")
	var devices []Device
	for _, m := range deviceLine.FindAllStringSubmatch(listing, -1) {
		if !isHostMemory(m[1]) {
			devices = append(devices, Device{Name: m[1], Description: m[2], MemoryBytes: mebibytes(m[3])})
		}
	}
	return devices
}

func mebibytes(number string) int64 {
	mib, _ := strconv.ParseFloat(number, 64)
	return int64(mib * (1 << 20))
}

// A backend shows as a library or, in a static build, by its devices or its complaint.
var backendSigns = map[string]*regexp.Regexp{
	"CUDA":   regexp.MustCompile(`ggml-cuda|initialize CUDA|\bCUDA\d+:`),
	"ROCm":   regexp.MustCompile(`ggml-hip|initialize ROCm|\bROCm\d+:`),
	"Vulkan": regexp.MustCompile(`ggml[-_]vulkan|\bVulkan\d+:`),
	"SYCL":   regexp.MustCompile(`ggml[-_]sycl|\bSYCL\d+:`),
	"OpenCL": regexp.MustCompile(`ggml[-_]opencl|\bGPUOpenCL:`),
	"Metal":  regexp.MustCompile(`ggml[-_]metal|\b(Metal|MTL\d+):`),
}

func findBackends(files []string, listing string) []string {
	for _, file := range files {
		listing += "\n" + filepath.Base(file)
	}
	var backends []string
	for name, sign := range backendSigns {
		if sign.MatchString(listing) {
			backends = append(backends, name)
		}
	}
	slices.Sort(backends)
	return backends
}

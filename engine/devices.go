package engine

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Device is a GPU as llama.cpp names it.
type Device struct {
	Name, Description string
	// PCI is known only once a model has been loaded, and only from newer builds.
	PCI string
	// Arch is the gfx target or compute capability that the backend printed at a load. HSA_OVERRIDE_GFX_VERSION changes it.
	Arch        string
	MemoryBytes int64
	// FreeBytes is what was free when the build listed it.
	FreeBytes int64
}

// BackendOf returns "Vulkan" for the device "Vulkan0".
func BackendOf(device string) string { return strings.TrimRight(device, "0123456789") }

var (
	deviceLine       = regexp.MustCompile(`(?m)^\s+(\S+): (.*) \((\d+) MiB, (\d+) MiB free\)`)
	backendComplaint = regexp.MustCompile(`failed to initialize (CUDA|ROCm)[^\r\n]*|ggml_vulkan: (No devices found|Error)[^\r\n]*|no usable GPU found|failed to load [^\r\n]*ggml-[^\r\n]*`)
)

func parseDevices(listing string) []Device {
	_, listing, _ = strings.Cut(listing, "Available devices:")
	var devices []Device
	for _, m := range deviceLine.FindAllStringSubmatch(listing, -1) {
		if !isHostMemory(m[1]) {
			devices = append(devices, Device{Name: m[1], Description: m[2], MemoryBytes: mebibytes(m[3]), FreeBytes: mebibytes(m[4])})
		}
	}
	return devices
}

var (
	usingDevice = regexp.MustCompile(`using device (\S+)(?: \((.*?)\))?(?: \(([[:xdigit:]]+:[[:xdigit:]:.]+(?:-v\d+)?|unknown id)\))? - \d+ MiB free`)
	// A tensor split opens one device that stands for these.
	memberDevice = regexp.MustCompile(`(?m): - device \d+: (\S+)(?: \((.*)\))?()\r?$`)
	// The backends announce their devices by number as they start.
	cudaBanner   = regexp.MustCompile(`Device (\d+): (.*?), (?:(gfx\w+)|compute capability ([\d.]+))`)
	vulkanBanner = regexp.MustCompile(`ggml_vulkan: (\d+) = (.*) \([^()]*\) \| uma`)
)

// openedDevices returns the GPUs that a load's log tells of.
func openedDevices(text string) (devices []Device) {
	for _, m := range slices.Concat(memberDevice.FindAllStringSubmatch(text, -1), usingDevice.FindAllStringSubmatch(text, -1)) {
		if !isHostMemory(m[1]) && !isShared(m[1]) {
			devices = slices.DeleteFunc(devices, func(d Device) bool { return d.Name == m[1] })
			devices = append(devices, Device{Name: m[1], Description: m[2], PCI: strings.TrimPrefix(m[3], "unknown id")})
		}
	}
	cuda, vulkan := cudaBanner.FindAllStringSubmatch(text, -1), vulkanBanner.FindAllStringSubmatch(text, -1)
	for i := range devices {
		d := &devices[i]
		for _, m := range cuda {
			if d.Name == "CUDA"+m[1] || d.Name == "ROCm"+m[1] {
				d.Description, d.Arch = cmp.Or(d.Description, m[2]), m[3]+m[4]
			}
		}
		for _, m := range vulkan {
			if d.Name == "Vulkan"+m[1] {
				d.Description = cmp.Or(d.Description, m[2])
			}
		}
	}
	return devices
}

func isHostMemory(name string) bool {
	return strings.HasPrefix(name, "CPU") || strings.HasSuffix(name, "_Host") || name == "BLAS" || name == "AMX"
}

// isShared reports whether a device or buffer is a tensor split's, whose size is that of the largest share.
func isShared(name string) bool { return strings.HasPrefix(name, "Meta(") }

// RoundsToFourBits reports whether the device may round activations to four bits where weights are MXFP4 or NVFP4,
// as NVIDIA's do from Blackwell on. One whose compute capability is unknown may.
func (d Device) RoundsToFourBits() bool {
	capability, err := strconv.ParseFloat(d.Arch, 64)
	return strings.HasPrefix(d.Name, "CUDA") && (err != nil || capability >= 10)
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

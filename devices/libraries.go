package devices

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/devices/internal/proc"
)

// LoadedLibraries returns the sorted paths of the shared libraries in a process.
// On Linux a file that was replaced since it was loaded has " (deleted)" after
// its path, so that its successor is not hashed in its place. On macOS the error
// is errors.ErrUnsupported.
func LoadedLibraries(pid int) ([]string, error) {
	paths, err := proc.Libraries(pid)
	if err != nil {
		return nil, fmt.Errorf("listing the libraries of process %d: %w", pid, err)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// gpuLibrary matches the start of a file name, in lower case and without "lib".
var gpuLibrary = regexp.MustCompile(`^(` + strings.Join([]string{
	// NVIDIA
	`cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|nvidia-|(glx|egl)_nvidia`,
	`nv(cuda|rtc|jitlink|ptxjit|fatbin|ml\.|api|oglv|gpucomp|vm|dxgdmal|wgf2um)`,
	// AMD
	`amdhip|hip(blas|rtc|sparse|solver|fft|rand)|roc(blas|solver|sparse|fft|rand|roller|m[_-]|profiler|tx)|rccl`,
	`hsa-|hsakmt|amd_comgr|amdvlk|amdocl|amdxc|atiadl`,
	// Intel
	`sycl|ze_|ur_(loader|adapter)|pi_(level_zero|opencl)|mkl_sycl|dnnl|igc(64)?[.-]|igd|igvk`,
	// Any vendor
	`vulkan|moltenvk|vk_swiftshader|vklayer_|opencl|mesaopencl|rusticlopencl|gallium|llvm[-.]|drm[._]|d3d12|dxcore`,
}, "|") + `)`)

// IsGPULibrary reports whether a library belongs to a GPU's runtime or driver.
// The engine's own libraries, such as ggml-cuda, do not.
func IsGPULibrary(path string) bool {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return gpuLibrary.MatchString(strings.TrimPrefix(name, "lib"))
}

package devices

import (
	"strings"
	"testing"
)

func TestIsGPULibrary(t *testing.T) {
	for want, names := range map[bool]string{
		true: `libcuda.so.580.1 libcudart.so.12 libcublasLt.so.12 libnvidia-glvkspirv.so.580.1 libGLX_nvidia.so.0 nvcuda64.dll cublas64_12.dll
			libamdhip64.so.7 amdhip64_7.dll librocblas.so.5 libhipblaslt.so.1 libhsa-runtime64.so.1 libamd_comgr.so.3 amdvlk64.dll
			libvulkan.so.1 vulkan-1.dll libvulkan_radeon.so libLLVM-15.so.1 libLLVM.so.23.1 libdrm.so.2 libdrm_amdgpu.so.1
			libze_loader.so.1 libsycl.so.8 libOpenCL.so.1 OpenCL.DLL igvk64.dll`,
		false: `libggml-cuda.so ggml-vulkan.dll libggml-hip.so libllama.so libc.so.6 libcurl.so.4 libzstd.so.1 libopenblas.so.0 librocksdb.so kernel32.dll`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsGPULibrary("/opt/cuda/lib/"+name) != want || IsGPULibrary(`C:\vulkan\`+name) != want {
				t.Errorf("IsGPULibrary(%q) is not %v", name, want)
			}
		}
	}
}

func TestNoProcessHasNoLibraries(t *testing.T) {
	if paths, err := LoadedLibraries(1 << 30); err == nil {
		t.Errorf("got %v", paths)
	}
}

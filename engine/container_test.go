package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAnImageGetsTheGPUsOfItsBackend(t *testing.T) {
	const all = "/dev/nvidiactl /dev/dri /dev/kfd"
	for _, c := range []struct{ runtime, ref, env, present, want, unwanted string }{
		{"podman", "llama.cpp:server-cuda13", "", all, "--device nvidia.com/gpu=all", "/dev/dri"},
		{"docker", "mine", "CUDA_VERSION=12.8", all, "--gpus all", "nvidia.com"},
		{"podman", "rocm/toolboxes:vulkan-radv", "ROCM_PATH=/opt", "/dev/dri /dev/kfd", "--device /dev/dri --group-add keep-groups", "kfd"},
		{"docker", "llama.cpp:server-rocm", "", all, "--device /dev/dri --device /dev/kfd", "gpus"},
		{"podman", "llama.cpp:server-rocm", "", "", "", "--device"},
	} {
		image := &Image{Runtime: "/usr/bin/" + c.runtime, Backend: backendOf(c.ref, []string{c.env})}
		got := strings.Join(image.gpuFlags(func(path string) bool { return strings.Contains(c.present, path) }), " ")
		if !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("%+v gets %s", c, got)
		}
	}
}

func TestAContainerGetsOnlyTheFilesThatAreNamed(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "a b.jinja")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	mounts, args := mountFiles([]string{"--chat-template-file", file, "--path", dir, slotFolder, dir})
	if !slices.Equal(mounts, []string{"--volume", file + ":/llamaqual/1/a b.jinja:ro", "--volume", dir + ":/llamaqual/5/"}) || args[1] != "/llamaqual/1/a b.jinja" {
		t.Errorf("%q, %q", mounts, args)
	}
}

func TestOnlyADeadRunOfThisMachineLeavesOrphans(t *testing.T) {
	host, _ := os.Hostname()
	for label, want := range map[string]bool{
		owner(): false, "": false, "2147483646 5 elsewhere": false, "2147483646 5 " + host: true, fmt.Sprint(os.Getpid(), " 5 ", host): true,
	} {
		if orphaned(label) != want {
			t.Errorf("%q: want %v", label, want)
		}
	}
}

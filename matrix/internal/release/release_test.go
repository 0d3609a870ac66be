package release

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

func TestAssetNames(t *testing.T) {
	for name, want := range map[string]string{
		"llama-b1-bin-ubuntu-x64.tar.gz": "linux/amd64 cpu", "llama-b1-bin-ubuntu-vulkan-arm64.tar.gz": "linux/arm64 vulkan",
		"llama-b1-bin-ubuntu-26.04-s390x.tar.gz": "linux/s390x cpu", "llama-b1-bin-ubuntu-sycl-fp16-x64.tar.gz": "linux/amd64 sycl-fp16",
		"llama-b1-bin-macos-arm64.tar.gz": "darwin/arm64 metal", "llama-b1-bin-macos-x64.zip": "darwin/amd64 cpu",
		"llama-b1-bin-win-cpu-x64.zip": "windows/amd64 cpu", "llama-b1-bin-win-cuda-cu12.4-x64.zip": "windows/amd64 cuda-12.4",
		"cudart-llama-bin-win-cuda-13.3-x64.zip": "windows/amd64 cuda-13.3", "llama-b1-bin-win-hip-radeon-x64.zip": "windows/amd64 rocm-radeon",
		"llama-b1-windows-rocm-gfx110X-x64.zip": "windows/amd64 rocm-gfx110x",
		"llama-b1-bin-android-arm64.tar.gz":     "", "llama-b1-xcframework.zip": "", "nightly-tag.txt": "", "llama-b1-bin-ubuntu-x64.tar.gz.sig": "",
	} {
		got := ""
		if system, kind, ok := parseName(name); ok {
			got = fmt.Sprint(system, " ", kind)
		}
		if got != want {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestAnyToolkitsNameIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 3))
	pick := func(from string) string { all := strings.Fields(from); return all[random.IntN(len(all))] }
	for range 500 {
		os, arch, kind := pick("ubuntu linux win windows"), pick("x64 x86_64 arm64"), fmt.Sprintf("%s-%d.%d", pick("cuda rocm"), 1+random.IntN(30), random.IntN(20))
		middle := []string{kind + "-" + arch, arch + "-" + kind}[random.IntN(2)]
		name := fmt.Sprintf("%s-b%d%s%s-%s.%s", pick("llama cudart-llama fork"), random.IntN(99999), pick("- -bin-"), os, middle, pick("zip tar.gz"))
		if system, got, ok := parseName(name); !ok || got != kind || system != (System{systemWords[os], archWords[arch]}) {
			t.Fatalf("%s gives %s %s", name, system, got)
		}
	}
}

// published takes a tag and its flavours for Windows. A runtime is written as cudart-12.4.
func published(line string) enginetest.Release {
	words := strings.Fields(line)
	r := enginetest.Release{Tag: words[0], Files: map[string][]byte{"llama-" + words[0] + "-ui.tar.gz": nil}}
	for _, kind := range words[1:] {
		if version, ok := strings.CutPrefix(kind, "cudart-"); ok {
			r.Files["cudart-llama-bin-win-cuda-"+version+"-x64.zip"] = nil
		} else {
			r.Files["llama-"+r.Tag+"-bin-win-"+kind+"-x64.zip"] = nil
		}
	}
	return r
}

func TestFind(t *testing.T) {
	const (
		cuda = " cpu vulkan cuda-12.4 cudart-12.4"
		long = "b90 cpu sycl, b92 cpu, b94 cpu, b96 cpu, b98 cpu, b100 cpu, b102 cpu, b104 cpu"
	)
	nvidia := []flavour.GPU{{Name: "RTX", Vendor: "NVIDIA", Runtime: "CUDA 12.9"}}
	for _, test := range []struct {
		// releases are the oldest first.
		releases, asked string
		gpus            []flavour.GPU
		want            string
		requests        int
	}{
		{"b100 cpu, b99 cpu, b98 cpu, v1.0.0", "latest", nil, "b100-bin-win-cpu", 2},
		{long, "latest", nil, "b104-bin-win-cpu", 2},
		{long, "latest:sycl", nil, "newest release, b104, lacks", 3},
		{long, "latest:vulcan", nil, `has no flavour "vulcan"; name one of cpu`, 3},
		{"b1" + cuda + ", b2 cpu vulkan", "latest", nvidia, "b1-bin-win-cuda-12.4-x64.zip cudart-llama-bin-win-cuda-12.4", 1},
		{"b1" + cuda + ", b2 cuda-12.4", "latest", nvidia, "b1-bin-win-cuda-12.4", 1},
		{"b1" + cuda + ", b2 cuda-12.1 cudart-12.1 cuda-12.8 cudart-12.8", "latest", nvidia, "b2-bin-win-cuda-12.8-x64.zip cudart-llama-bin-win-cuda-12.8", 1},
		{"b1" + cuda + ", " + long, "latest", nvidia, "release b104 of ggml-org/llama.cpp, in the flavour cpu, since no other suits the RTX", 2},
		{"v2 cpu, v1 cpu", "latest", nil, "v1-bin-win-cpu", 1},
		{"b1 cuda-12.4", "b1", nvidia, "no archive of CUDA's runtime", 1},
		{"b1" + cuda, "b1:rocm", nil, "release b1 of ggml-org/llama.cpp has no flavour \"rocm\"; name one of cpu, cuda-12.4, vulkan", 1},
		{"v1.0.0", "v1.0.0", nil, "no archive for windows/amd64", 1},
		{long, "b103", nil, "has no release b103; the nearest are b102 and b104", 2},
		{long, "b999", nil, "the newest is b104", 2},
		{long, "b5", nil, "not every number has one", 2},
	} {
		g := enginetest.NewGitHub(t)
		for line := range strings.SplitSeq(test.releases, ",") {
			g.Publish(published(line))
		}
		t.Setenv("GITHUB_API_URL", g.URL)
		t.Setenv("GITHUB_TOKEN", "")
		tag, asked, _ := strings.Cut(test.asked, ":")
		c, err := Finder{&fetch.Client{}, Upstream, asked, System{"windows", "amd64"}, test.gpus}.Find(t.Context(), tag)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(c.Notes, " ")
			for _, a := range c.Assets {
				got += " " + a.Name
			}
		}
		if requests := strings.Count(g.Requests(), "api "); !strings.Contains(got, test.want) || requests != test.requests {
			t.Errorf("%+v: after %d requests, got %s", test, requests, got)
		}
	}
}

package engine

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSignatures(t *testing.T) {
	for want, lines := range map[string][]string{
		"crash: device lost":            {"what():  vk::Queue::submit: ErrorDeviceLost", "ggml_vulkan: device lost on Vulkan0", "UR_RESULT_ERROR_DEVICE_LOST"},
		"crash: no kernel for this GPU": {"ROCm error: invalid device function", "rocBLAS error: Cannot read /opt/TensileLibrary.dat"},
		"crash: GPU memory fault":       {"Memory access fault by GPU node-1 on address 0x0"},
		"crash: GPU runtime error":      {"CUDA error: unspecified launch failure\nggml-cuda.cu:88: GGML_ASSERT(false) failed", "error loading model: vk::PhysicalDevice::createDevice: ErrorExtensionNotPresent"},
		"crash: assertion failed":       {"GGML_ASSERT(cur_p->size > 0) failed", "GGML_ASSERT: ggml.c:12: false"},
		"out-of-memory: out of memory": {
			"cudaMalloc failed: out of memory", "CUDA error: out of memory\nGGML_ASSERT(false) failed", "error loading model: unable to allocate ROCm0 buffer",
			"ggml_vulkan: Device memory allocation of size 1 failed.", "vk::Device::allocateMemory: ErrorOutOfDeviceMemory", "failed to allocate compute pp buffers",
		},
		"declined: the engine does not know": {"error loading model architecture: unknown model architecture: 'gemma9'"},
		"crash: assertion":                   {"failed to allocate 512 MiB of pinned memory: out of memory\nGGML_ASSERT(x) failed"},
	} {
		for _, line := range lines {
			if f, _ := recognize("main: loading\n" + line + "\nbye\n"); !strings.HasPrefix(string(f.Kind)+": "+f.Cause, want) {
				t.Errorf("%q is read as %s: %s, want %s", line, f.Kind, f.Cause, want)
			}
		}
	}
}

func TestWindowsExitCodes(t *testing.T) {
	for code, want := range map[uint32]string{3221226505: "0xC0000409 (abort)", 3221225781: "0xC0000135 (a DLL is missing)", 0xE06D7363: "0xE06D7363", 1: "status 1"} {
		if got := describeCode(code); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRedactArgs(t *testing.T) {
	got := RedactArgs([]string{"--api-key", "s1", "-hft", "s2", "--hf-token=s3", "AWS_SECRET_ACCESS_KEY=s4", "https://me:s5@host/x?a=1&sig=s6",
		"--api-key-file", "keys.txt", "--image-max-tokens", "64", "-ot", "exps=CPU", "GPU_MAX_HW_QUEUES=1", "tokenizer.ggml.add_bos_token=bool:false"})
	want := []string{"--api-key", Hidden, "-hft", Hidden, "--hf-token=" + Hidden, "AWS_SECRET_ACCESS_KEY=" + Hidden, "https://" + Hidden + "@host/x?a=1&sig=" + Hidden,
		"--api-key-file", "keys.txt", "--image-max-tokens", "64", "-ot", "exps=CPU", "GPU_MAX_HW_QUEUES=1", "tokenizer.ggml.add_bos_token=bool:false"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestLogHidesASecretHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var out bytes.Buffer
		l := newLog(&out, []string{"hunter2"}, func() {})
		for rest := []byte("key hunter2 given\nand hunter2"); len(rest) > 0; {
			n := 1 + random.IntN(len(rest))
			_, _ = l.Write(rest[:n])
			rest = rest[n:]
		}
		if want := "key [hidden] given\nand [hidden]"; l.recent() != want || out.String() != want {
			t.Fatalf("got %q", out.String())
		}
	}
}

type countingWriter int

func (c *countingWriter) Write(p []byte) (int, error) {
	*c += countingWriter(len(p))
	return len(p), nil
}

func TestEndlessLogIsBoundedAndNoSignOfLife(t *testing.T) {
	var stored countingWriter
	lives := false
	l := newLog(&stored, nil, func() { lives = true })
	l.size = maxLogBytes - 2*headBytes
	for block := bytes.Repeat([]byte("x"), 1<<20); l.size < maxLogBytes+headBytes; {
		_, _ = l.Write(block)
	}
	lives = false
	_, _ = l.Write([]byte("still here\n"))
	if stored > 2*headBytes || len(l.first) > 2*headBytes || len(l.last) > 2*tailBytes || lives || !strings.HasSuffix(l.recent(), "still here\n") {
		t.Errorf("stored %d bytes, and kept %d and %d", stored, len(l.first), len(l.last))
	}
}

func TestStreams(t *testing.T) {
	const tokens = "data: {\"content\":\"a\",\"tokens\":[7]}\n\ndata: {\"content\":\"b\",\"tokens\":[8]}\r\n\r\n"
	for stream, want := range map[string]string{
		tokens + `data: {"timings":{"prompt_n":5,"predicted_n":2}}`: "",
		tokens: "unexpected EOF",
		tokens + `error: {"code":500,"message":"old"}`:          "HTTP 500: old",
		tokens + `data: {"error":{"code":500,"message":"new"}}`: "HTTP 500: new",
	} {
		var r Reply
		got := ""
		if err := r.readStream(strings.NewReader(stream), time.Now(), func() {}); err != nil {
			got = err.Error()
		}
		if got != want || r.Text != "ab" || !slices.Equal(r.Tokens, []int{7, 8}) || want == "" && r.Read != 5 {
			t.Errorf("%q gave %+v, %q", stream, r, got)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add(`data: {"completion_probabilities":[{"id":1,"top_logprobs":[{"id":1,"logprob":null}]}],"choices":[{"logprobs":null}]}`)
	f.Add("error: null\ndata: [DONE]")
	f.Fuzz(func(t *testing.T, stream string) {
		var r Reply
		if err := r.readStream(strings.NewReader(stream), time.Now(), func() {}); err == nil && !strings.Contains(stream, "data: ") && !strings.Contains(stream, "error: ") {
			t.Errorf("a stream with no event passed for whole: %q", stream)
		}
	})
}

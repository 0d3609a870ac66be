package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// contained runs each of a build's programs in a container of its own.
type contained struct{ Build }

func (c contained) run(program string, args []string, log io.Writer) (process, error) {
	return c.start(program, args, c.Environment(), []string{"--network", "none"}, log)
}

func (c contained) serve(args []string, key string, log io.Writer) (process, string, error) {
	port, err := freePort()
	if err != nil {
		return nil, "", err
	}
	env := c.Environment()
	env["LLAMA_API_KEY"] = key
	if args = slices.Concat(c.Subcommand(), args, []string{"--port", port}); !c.Image.hostNetwork {
		// In a network of its own it must listen on every address. Outside, only loopback leads there.
		args[slices.Index(args, "--host")+1] = "0.0.0.0"
	}
	p, err := c.start(c.Server, args, env, c.Image.network(port), log)
	return p, "http://127.0.0.1:" + port, err
}

func (c contained) start(program string, args []string, env map[string]string, network []string, log io.Writer) (process, error) {
	// In a file, the variables reach neither the runtime itself nor the machine's other users.
	envFile, err := writeEnv(env)
	if err != nil {
		return nil, err
	}
	p := &container{image: c.Image, name: "llamaqual-" + strings.ToLower(rand.Text()), envFile: envFile}
	mounts, args := mountFiles(args)
	command := slices.Concat([]string{"run", "--rm", "--name", p.name, "--label", ownerLabel + "=" + owner(), "--env-file", envFile, "--security-opt", "label=disable"},
		network, c.Image.gpuFlags(isThere), mounts, []string{"--entrypoint", program, c.Image.ID}, args)
	if p.process, err = (local{Build{Wrapper: c.Wrapper}}).run(c.Image.Runtime, command, log); err != nil {
		_ = os.Remove(envFile)
		return nil, err
	}
	return p, nil
}

func writeEnv(env map[string]string) (string, error) {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.ContainsAny(env[name], "\r\n") {
			return "", fmt.Errorf("%s has a line break, which a container's variable cannot have", name)
		}
		fmt.Fprintf(&lines, "%s=%s\n", name, env[name])
	}
	file, err := os.CreateTemp("", "llamaqual-env-")
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = file.WriteString(lines.String())
	return file.Name(), err
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// mountFiles gives the container each file that an argument names, to read only, and the folder for slots. It returns the arguments with their paths there.
func mountFiles(args []string) (mounts, inside []string) {
	inside = slices.Clone(args)
	for i, arg := range args {
		dir := "/llamaqual/" + strconv.Itoa(i) + "/"
		if i > 0 && args[i-1] == slotFolder {
			mounts, inside[i] = append(mounts, "--volume", arg+":"+dir), dir
		} else if filepath.IsAbs(arg) && isFile(arg) {
			for _, part := range partsOf(arg) {
				mounts = append(mounts, "--volume", part+":"+dir+filepath.Base(part)+":ro")
			}
			inside[i] = dir + filepath.Base(arg)
		}
	}
	return mounts, inside
}

// partsOf returns a file, with the other parts if it is a split model. Only one that is named as a part has its header read.
func partsOf(path string) []string {
	if partNumber.MatchString(path) {
		if model, err := gguf.Open(path); err == nil {
			return model.Files
		}
	}
	return []string{path}
}

// gpuFlags pass in those of the machine's GPUs that the image's backend can use.
func (m *Image) gpuFlags(exists func(path string) bool) (flags []string) {
	if nvidia := exists("/dev/nvidiactl") || exists("/dev/dxg") || runtime.GOOS == "windows"; m.Backend == "ggml-cuda" && nvidia || m.Backend == "ggml-vulkan" && exists("/dev/nvidiactl") {
		if flags = []string{"--gpus", "all"}; m.isPodman() {
			flags = []string{"--device", "nvidia.com/gpu=all"}
		}
		flags = append(flags, "--env", "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics")
	}
	if m.Backend == "ggml-cuda" || !exists("/dev/dri") {
		return flags
	}
	flags = append(flags, "--device", "/dev/dri")
	if m.Backend != "ggml-vulkan" && m.Backend != "ggml-sycl" && exists("/dev/kfd") {
		// ROCm binds memory to nodes, which the default filter forbids.
		flags = append(flags, "--device", "/dev/kfd", "--security-opt", "seccomp=unconfined")
	}
	if m.isPodman() {
		return append(flags, "--group-add", "keep-groups")
	}
	groups, _ := os.Getgroups()
	for _, group := range groups {
		flags = append(flags, "--group-add", strconv.Itoa(group))
	}
	return flags
}

// A container is seen through the runtime's program that waits for it.
type container struct {
	process
	image         *Image
	name, envFile string
	once          sync.Once
	pid           int
}

const runtimePatience = 30 * time.Second

// Pid returns the engine's own, or 0 where containers run in another machine.
func (c *container) Pid() int {
	c.once.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), runtimePatience)
		defer cancel()
		if text, err := c.image.ask(ctx, "inspect", "--format", "{{.State.Pid}}", c.name); err == nil && runtime.GOOS == "linux" {
			c.pid, _ = strconv.Atoi(strings.TrimSpace(text))
		}
	})
	return c.pid
}

// Stop removes it by name, as it outlives the program that started it. That program may also be only just making it.
func (c *container) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), runtimePatience)
	defer cancel()
	for ended := false; !ended && ctx.Err() == nil; {
		select {
		case <-c.Done():
			// If it exited by itself, it has cleared up.
			if ended = true; c.State().Exited() && c.State().ExitCode() <= 1 {
				continue
			}
		default:
		}
		c.image.remove(ctx, c.name)
		select {
		case <-c.Done():
			ended = true
		case <-time.After(time.Second):
		}
	}
	c.process.Stop()
	_ = os.Remove(c.envFile)
}

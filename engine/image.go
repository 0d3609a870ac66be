package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	ps "github.com/shirou/gopsutil/v4/process"
)

// An Image is a container image that holds a build.
type Image struct {
	// Runtime is the path of podman or docker.
	Runtime string
	// Ref is the name that was asked for. It is run by ID, as a tag can move. Digests are those of its registries, if it came from one.
	Ref, ID string
	Digests []string
	// Server is the path of llama-server within it, and Backend the name of its GPU library, if that can be told.
	Server, Backend string
	// hostNetwork is set where the runtime cannot publish a port, as without iptables. The engine then listens on loopback itself.
	hostNetwork bool
}

func findRuntime() (string, error) {
	names := []string{"podman", "docker"}
	if chosen := os.Getenv("LLAMAQUAL_CONTAINERS"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("an image needs %s on PATH; install it, or give a folder", strings.Join(names, " or "))
}

// FindImage describes an image, after fetching it if it is missing and pull is set. It also removes the containers that a killed run has left.
func FindImage(ctx context.Context, ref string, pull bool) (_ *Image, err error) {
	if strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, " \t\n") || ref == "" {
		return nil, fmt.Errorf("%q is no image's name; write it as for podman pull", ref)
	}
	m := &Image{Ref: ref}
	if m.Runtime, err = findRuntime(); err != nil {
		return nil, err
	}
	m.removeOrphans(ctx)
	text, err := m.ask(ctx, "image", "inspect", ref)
	if err != nil && pull {
		if _, err = m.ask(ctx, "pull", "--quiet", ref); err == nil {
			text, err = m.ask(ctx, "image", "inspect", ref)
		}
	}
	var found []struct {
		ID          string
		RepoDigests []string
		Config      struct{ Entrypoint, Env []string }
	}
	if err = cmp.Or(err, json.Unmarshal([]byte(text), &found)); err != nil || len(found) == 0 {
		return nil, fmt.Errorf("the image %s cannot be had: %w", ref, cmp.Or(err, errors.New("nothing has that name")))
	}
	m.ID, m.Digests, m.Backend = strings.TrimPrefix(found[0].ID, "sha256:"), found[0].RepoDigests, backendOf(ref, found[0].Config.Env)
	if err := m.findServer(ctx, found[0].Config.Entrypoint); err != nil {
		return nil, err
	}
	return m, m.tryStart(ctx)
}

// runtimeError is podman's or docker's own complaint, which is none of the build's doing.
var runtimeError = regexp.MustCompile(`(?m)^(Error: |docker: )[^\r\n]+`)

// tryStart makes sure that the runtime can start the image with its GPUs and a port.
func (m *Image) tryStart(ctx context.Context) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	_, err = m.ask(ctx, slices.Concat([]string{"run", "--rm", "--label", ownerLabel + "=" + owner()}, m.network(port), m.gpuFlags(isThere),
		[]string{"--entrypoint", m.Server, m.ID, "--version"})...)
	switch {
	case err == nil || !runtimeError.MatchString(err.Error()):
		return nil // An engine that fails is a finding of the run.
	case !m.hostNetwork && runtime.GOOS == "linux":
		m.hostNetwork = true
		return m.tryStart(ctx)
	}
	return fmt.Errorf("%s cannot start the image: %w", filepath.Base(m.Runtime), err)
}

func (m *Image) network(port string) []string {
	if m.hostNetwork {
		return []string{"--network", "host"}
	}
	return []string{"--publish", "127.0.0.1:" + port + ":" + port}
}

// backendOf goes by the name first, since an image for Vulkan may be built on one for ROCm.
func backendOf(ref string, env []string) string {
	for _, text := range []string{strings.ToLower(ref[strings.LastIndex(ref, "/")+1:]), strings.Join(env, "\n")} {
		for _, sign := range [][2]string{{`vulkan`, "ggml-vulkan"}, {`cuda|CUDA_VERSION=`, "ggml-cuda"}, {`rocm|ROCM_PATH=`, "ggml-hip"}, {`intel|sycl|ONEAPI_ROOT=`, "ggml-sycl"}} {
			if regexp.MustCompile(sign[0]).MatchString(text) {
				return sign[1]
			}
		}
	}
	return ""
}

var serverName = regexp.MustCompile(`(^|/)llama(-server)?$`)

// findServer looks where upstream's images and the toolboxes keep it, if the image starts something else.
func (m *Image) findServer(ctx context.Context, entrypoint []string) error {
	if len(entrypoint) > 0 && serverName.MatchString(entrypoint[0]) {
		m.Server = entrypoint[0]
		return nil
	}
	found, err := m.ask(ctx, "run", "--rm", "--network", "none", "--label", ownerLabel+"="+owner(), "--entrypoint", "sh", m.ID, "-c",
		"for name in llama-server /app/llama-server llama /app/llama; do command -v $name && exit; done; true")
	if m.Server = strings.TrimSpace(found); err != nil || m.Server == "" {
		return errors.Join(fmt.Errorf("the image %s has no llama-server as its entrypoint, on its PATH or in /app", m.Ref), err)
	}
	return nil
}

func (m *Image) isPodman() bool {
	return strings.Contains(strings.ToLower(filepath.Base(m.Runtime)), "podman")
}

func (m *Image) ask(ctx context.Context, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, m.Runtime, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if said := strings.TrimSpace(complaint.String()); err != nil && said != "" {
		err = fmt.Errorf("%.300s", cmp.Or(runtimeError.FindString(said), said[strings.LastIndex(said, "\n")+1:]))
	}
	return string(out), err
}

// ownerLabel marks each container with the machine, the process and its start, since process ids come round again.
const ownerLabel = "llamaqual.owner"

func owner() string { return ownerName(os.Getpid()) }

func ownerName(pid int) string {
	host, _ := os.Hostname()
	started, _ := (&ps.Process{Pid: int32(pid)}).CreateTime()
	return fmt.Sprintf("%d %d %s", pid, started, host)
}

// orphaned reports whether a label names a process of this machine that is gone.
func orphaned(label string) bool {
	var pid int
	var then, now int64
	var theirs, ours string
	if n, _ := fmt.Sscan(label, &pid, &then, &theirs); n < 3 {
		return false
	}
	_, _ = fmt.Sscan(ownerName(pid), &pid, &now, &ours)
	// The kernel's time of boot, from which a start is counted, moves when the clock is set.
	return theirs == ours && (now == 0 || max(now-then, then-now) > 60_000)
}

func (m *Image) removeOrphans(ctx context.Context) {
	ids, _ := m.ask(ctx, "ps", "--all", "--quiet", "--filter", "label="+ownerLabel) // What is wrong with the runtime shows at the next step.
	for id := range strings.FieldsSeq(ids) {
		if label, _ := m.ask(ctx, "inspect", "--format", `{{index .Config.Labels "`+ownerLabel+`"}}`, id); orphaned(label) {
			m.remove(ctx, id)
		}
	}
}

func (m *Image) remove(ctx context.Context, container string) {
	args := []string{"rm", "--force", container}
	if m.isPodman() {
		args = slices.Insert(args, 2, "--time", "0") // Docker kills at once anyway.
	}
	_, _ = m.ask(ctx, args...) // It may have removed itself.
}

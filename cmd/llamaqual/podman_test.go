//go:build real && linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/results"
)

func podman(t *testing.T, args ...string) string {
	t.Helper()
	o := finish(t, exec.Command("podman", args...))
	if o.code != 0 {
		t.Fatal(args, o)
	}
	return strings.TrimSpace(o.stdout)
}

// packImage makes an image of build 9222's server, the fault library, a shell, and the libraries that they need.
func packImage(t *testing.T) (name string) {
	t.Helper()
	const pack = `set -e; files="$1/bin/llama-server $(ls $1/lib/libggml* $1/bin/libggml* 2>&- || true) $2 /bin/sh /bin/sleep"
		tar -chP --ignore-failed-read $({ echo $files | tr ' ' '\n'; ldd $files | grep -o '/[^ :]* ' | xargs realpath -s; ls $1/lib/libmkl_{core,*lp64,*thread,def,avx*}.so.* $1/lib/lib*omp*.so; } | sort -u) |
		podman import --quiet --signature-policy "$4" --change "ENV PATH=$1/bin:/bin" - "$3"`
	// conda-forge's podman comes with no policy, and this one takes nothing but a local archive.
	policy := writeFile(t, "policy.json", `{"default": [{"type": "reject"}], "transports": {"tarball": {"": [{"type": "insecureAcceptAnything"}]}}}`)
	name = "localhost/llamaqual-test:" + strings.ToLower(rand.Text())
	if o := finish(t, exec.Command("bash", "-c", pack, "", enginetest.Build(t, "b9222"), enginetest.Fault(t, noFault)["LD_PRELOAD"], name, policy)); o.code != 0 {
		t.Fatal(o)
	}
	t.Cleanup(func() { podman(t, "rmi", "--force", name) })
	return name
}

func TestPodmanRunsABuildFromAnImage(t *testing.T) {
	t.Setenv("PATH", filepath.Join(enginetest.Build(t, "podman"), "bin")+":"+os.Getenv("PATH"))
	image := packImage(t)
	containers := func() []string {
		return strings.Fields(podman(t, "ps", "--all", "--quiet", "--filter", "ancestor="+image))
	}
	table := func(name, fault string) string {
		env := enginetest.Fault(t, fault)
		return fmt.Sprintf("[[build]]\nname = %q\nimage = %q\nargs = [\"-t\", \"1\"]\nenv = { LD_PRELOAD = %q, FAULT = %q }\n", name, image, env["LD_PRELOAD"], fault)
	}
	r := runPlan(t, 1, "repetitions = 1\nworkloads = [\"restore\"]\n"+table("good", noFault)+table("bad", "crash model=mine say=device_lost")+ownModel(t)+lengths(128), "--offline")
	r.want(results.Pass, "", "good")
	r.want(results.Crash, "", "bad")
	if id := podman(t, "image", "inspect", "--format", "{{.Id}}", image); r.Builds[0].Stack.Image != id || len(containers()) > 0 {
		t.Errorf("the stack has the image %q of %q, and these are left: %v", r.Builds[0].Stack.Image, id, containers())
	}

	// A killed run leaves its container, and the next removes that one alone.
	theirs := podman(t, "run", "--detach", "--network", "none", image, "sleep", "600")
	killed := program(t, "run", writeFile(t, "plan.toml", table("stuck", "hang")), "--offline")
	log, _ := os.Create(filepath.Join(t.TempDir(), "log"))
	if killed.Stderr = log; killed.Start() != nil {
		t.Fatal("it did not start")
	}
	probing := func() bool { text, _ := os.ReadFile(log.Name()); return strings.Contains(string(text), "probing") }
	for end := time.Now().Add(3 * time.Minute); (!probing() || len(containers()) < 2) && time.Now().Before(end); {
		time.Sleep(200 * time.Millisecond)
	}
	time.Sleep(3 * time.Second)
	_, _ = killed.Process.Kill(), killed.Wait()
	if len(containers()) != 2 {
		t.Fatal("the killed run left no container:", containers())
	}
	llamaqual(t, 0, "run", "--build", "image:"+image, "--offline", "--prompt", "64", "--gen", "8", "-r", "1", "--workloads", "none")
	if left := containers(); len(left) != 1 || !strings.HasPrefix(theirs, left[0]) {
		t.Error("want only the stranger's container, got", left)
	}
	wantText(t, llamaqual(t, 2, "run", "--build", "image:localhost/nothing", "--offline").stderr, "cannot be had")
}

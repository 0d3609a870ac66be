//go:build wine

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/results"
)

// Wine 8 lacks the DLL from which Go takes its random numbers.
const randomDLL = `#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, (ULONG)size); }
`

// A bottle is a Wine prefix with llamaqual.exe, and a stand-in llama-server.exe in a folder with a space in its name.
type bottle struct {
	t      *testing.T
	prefix string
}

func newBottle(t *testing.T) bottle {
	b := bottle{t, t.TempDir()}
	t.Cleanup(func() { _ = b.command("wineserver", "-k").Run() }) // This ends only this prefix's processes.
	for _, cmd := range []*exec.Cmd{
		b.command("wineboot", "--init"),
		exec.Command("x86_64-w64-mingw32-gcc", "-shared", "-o", b.path("windows/system32/bcryptprimitives.dll"), writeFile(t, "random.c", randomDLL), "-ladvapi32"),
	} {
		if err := cmd.Run(); err != nil {
			t.Fatal(cmd, err, "(on Debian: apt install wine wine64 gcc-mingw-w64-x86-64-win32)")
		}
	}
	goBuild(t, b.path("llamaqual.exe"), ".", "GOOS=windows", "CGO_ENABLED=0")
	goBuild(t, b.path("my builds/new/bin/llama-server.exe"), "./internal/standin", "GOOS=windows", "CGO_ENABLED=0")
	return b
}

func (b bottle) path(name string) string { return filepath.Join(b.prefix, "drive_c", name) }

func (b bottle) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "WINEPREFIX="+b.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", `LLAMAQUAL_CACHE=C:\my cache`)
	cmd.WaitDelay = time.Second // Wine's own services keep the pipes open.
	return cmd
}

func (b bottle) llamaqual(code int, args ...string) outcome {
	b.t.Helper()
	o := finish(b.t, b.command("wine", append([]string{`C:\llamaqual.exe`}, args...)...))
	if o.code != code {
		b.t.Fatalf("%v: want exit %d, got %s", args, code, o)
	}
	return o
}

// write saves a file as Notepad would.
func (b bottle) write(name, text string) {
	if err := os.WriteFile(b.path(name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o644); err != nil {
		b.t.Fatal(err)
	}
}

func TestWine(t *testing.T) {
	b := newBottle(t)
	wantText(t, b.llamaqual(0, "devices").stdout, "Windows", "registry")
	b.write("my reply.txt", strings.Repeat("<unused49>", 40))
	wantText(t, b.llamaqual(1, "check", `C:\my reply.txt`).stdout, "reserved-tokens")

	b.llamaqual(0, "probe-model", "--out", `C:\my builds\tiny-F16.gguf`)
	standIn := func(name, fault string) string {
		return fmt.Sprintf("[[build]]\nname = %q\npath = 'my builds\\new'\nenv = { STANDIN = %q }\n", name, fault)
	}
	b.write("plan.toml", "timeout = \"5s\"\n"+quick+standIn("good", "")+standIn("aborts", "abort")+standIn("hangs", "hang")+
		"[[model]]\npath = 'C:\\my builds\\*.gguf'\n"+lengths(128, 512))
	args := []string{"run", `C:\plan.toml`, "--out", `C:\my runs\one`}
	r := openRun(t, b.path("my runs/one"), b.llamaqual(1, args...))
	r.want(results.Pass, "", "good", "p512")
	r.want(results.Crash, "0xC0000409 (abort)", "aborts", "p512")
	r.want(results.Hang, "silent", "hangs", "p512")
	wantText(t, b.llamaqual(0, "report", `C:\my runs\one`, "--format", "md").stdout, "| good | tiny | F16 |")
	b.llamaqual(1, append(args, "--resume")...)

	b.write("quoted.toml", "[[build]]\npath = \"C:\\my builds\\new\"\n")
	wantText(t, b.llamaqual(2, "run", `C:\quoted.toml`).stderr, "quoted.toml:2", "single quotes")

	// The job object must end an engine that is stuck, when llamaqual is killed.
	logDir := filepath.Join(b.path("my runs/two"), "logs")
	b.write("hang.toml", quick+standIn("hangs", "hang")+lengths(512))
	cmd := b.command("wine", `C:\llamaqual.exe`, "run", `C:\hang.toml`, "--out", `C:\my runs\two`)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the cell's engine runs", func() bool { logs, _ := os.ReadDir(logDir); return len(logs) == 2 && len(b.engines()) == 1 })
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	eventually(t, "the engine is gone", func() bool { return len(b.engines()) == 0 })
}

// engines returns this bottle's llama-server processes.
func (b bottle) engines() (found []string) {
	for _, process := range marked("WINEPREFIX=" + b.prefix) {
		if line, _ := os.ReadFile(process + "/cmdline"); strings.Contains(string(line), "llama-server.exe") {
			found = append(found, process)
		}
	}
	return found
}

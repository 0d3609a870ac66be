package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/sys/unix"

	"github.com/llamaqual/llamaqual/bench"
	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/results"
)

// onTerminal returns what is written to a real pseudo-terminal of some width.
func onTerminal(t *testing.T, width int, write func(io.Writer)) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer screen.Close()
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: uint16(width)}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	must(err)
	go func() {
		defer terminal.Close()
		write(terminal)
	}()
	shown, _ := io.ReadAll(screen) // Linux ends the text with an error.
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func wantNoWiderThan(t *testing.T, width int, shown string) {
	t.Helper()
	for line := range strings.SplitSeq(shown, "\n") {
		if text.StringWidthWithoutEscSequences(line) > width && !strings.HasPrefix(line, "  llamaqual ") {
			t.Errorf("%q is wider than %d", line, width)
		}
	}
}

func TestCommandsFitATerminalAndEndWithTheNextCommand(t *testing.T) {
	t.Setenv("TERM", "xterm")
	run := filepath.Join("..", "..", "results", "testdata", "format1")
	triage := "llamaqual triage " + run + "\n"
	const header = "| model | size | params | backend | ngl | test | t/s |\n| - | -: | -: | - | -: | -: | -: |\n| llama 7B Q4_0 | 3.56 GiB | 6.74 B | CUDA | 99 | tg128 | "
	fast, slow := writeFile(t, "a.md", header+"100.00 ± 0.10 |\n"), writeFile(t, "b.md", header+"50.00 ± 0.10 |\n")
	for _, test := range []struct {
		args []string
		end  string
	}{
		{[]string{"report", run}, triage},
		{[]string{"compare", run}, triage},
		{[]string{"history", filepath.Dir(run)}, triage},
		{[]string{"compare", fast, slow}, fmt.Sprintf("  llamaqual compare %s %s --format html > comparison.html\n", fast, slow)},
		{[]string{"check"}, "llamaqual selftest --build BUILD\n"},
	} {
		for _, width := range []int{80, 120} {
			shown := onTerminal(t, width, func(w io.Writer) { execute(test.args, console{strings.NewReader(strings.Repeat("G", 400)), w, w}) })
			if wantNoWiderThan(t, width, shown); !strings.HasSuffix(shown, test.end) {
				t.Errorf("%q does not end with %q:\n%s", test.args, test.end, shown)
			}
		}
	}
}

func TestGPUsAndSoaksKeepEveryFigureInATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	machine := &bench.Machine{}
	machine.Devices = []devices.GPU{{
		Name: "AMD Radeon 8060S Graphics", Integrated: true, PCI: "0000:c5:00.0", Arch: "gfx1151", MemoryBytes: 1 << 29, GTTBytes: 124 << 30,
		Driver: "amdgpu 6.16.6", Runtime: "ROCm 7.2.3", VulkanDrivers: []string{"radv Mesa 25.3.1"},
	}}
	soaking := &results.Cell{Build: strings.Repeat("nightly-", 8), Soak: &results.Soak{Seconds: 28770, Planned: 28800, Passes: 12345}}
	shown := onTerminal(t, 80, func(w io.Writer) {
		_ = show.Machine(w, machine)
		var view soakView
		view.show(w, soaking)
		view.show(w, soaking)
	})
	wantNoWiderThan(t, 80, shown)
	wantText(t, shown, "AMD Radeon 8060S Graphics\n", "512 MiB VRAM + 124 GiB GTT", "radv Mesa 25.3.1", "12345", strings.Repeat(text.CursorUp.Sprint(), 2))
}

func TestASelftestsProgressLeavesOnlyNewsOnATerminal(t *testing.T) {
	t.Parallel()
	shown := onTerminal(t, 80, func(w io.Writer) {
		d := newDisplay(w, false)
		d.terse = true
		for i := range 20 {
			c := &results.Cell{ID: fmt.Sprint("cell", i), Verdict: results.Pass}
			if i >= 10 {
				c.Verdict, c.Findings = results.Crash, []results.Finding{{Verdict: results.Crash, Check: "crash"}}
			}
			d.show(bench.Event{Cell: c})
		}
		d.show(bench.Event{News: "first verdict"})
		d.close()
	})
	if wantText(t, shown, "cell10: crash", "first verdict"); strings.Count(shown, "\n") != terseFailures+1 {
		t.Errorf("got %q", shown)
	}
}

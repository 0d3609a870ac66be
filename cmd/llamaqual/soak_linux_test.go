package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// A liveSoak is one whose ballast a test changes from outside.
type liveSoak struct {
	t   *testing.T
	cmd *exec.Cmd
	dir string
	// mark is in the environment of its engines, and lines has its log.
	mark   string
	lines  chan string
	stdout bytes.Buffer
}

// startSoak returns once the soak has logged how it stands, and so has its first answers.
func startSoak(t *testing.T, length, memory string, envs ...map[string]string) *liveSoak {
	t.Helper()
	s := &liveSoak{t: t, mark: t.TempDir(), lines: make(chan string, 1000)}
	args, dir := soakArgs(t, build(t, "cpu", "b9222", append(envs, map[string]string{"MARK": s.mark})...), length, "--memory", memory)
	s.cmd, s.dir = program(t, args...), dir
	s.cmd.Stdout = &s.stdout
	stderr, err := s.cmd.StderrPipe()
	if err != nil || s.cmd.Start() != nil {
		t.Fatal("the soak did not start", err)
	}
	t.Cleanup(func() { _ = s.cmd.Process.Kill() })
	go func() {
		defer close(s.lines)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			s.lines <- lines.Text()
		}
	}()
	if s.await("weights checked", 5*time.Minute) == "" {
		t.Fatal("the soak never got going")
	}
	return s
}

// await returns the next line of the log that has the text, or "" if none comes in time.
func (s *liveSoak) await(text string, limit time.Duration) string {
	for end := time.After(limit); ; {
		select {
		case line, open := <-s.lines:
			if !open || strings.Contains(line, text) {
				return line
			}
		case <-end:
			return ""
		}
	}
}

func (s *liveSoak) interrupt() ran {
	_ = s.cmd.Process.Signal(os.Interrupt)
	return s.wait()
}

func (s *liveSoak) wait() ran {
	s.await("\n", 5*time.Minute)
	_ = s.cmd.Wait()
	return openRun(s.t, s.dir, outcome{code: s.cmd.ProcessState.ExitCode(), stdout: s.stdout.String()})
}

// ballastEngine returns the folder in /proc of the engine that has the ballast, and that file.
func (s *liveSoak) ballastEngine() (proc, model string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range all {
		command, _ := os.ReadFile(proc + "/cmdline")
		if args := strings.Split(string(command), "\x00"); strings.HasSuffix(args[0], "llama-server") && strings.Contains(args[2], "ballast") {
			if env, _ := os.ReadFile(proc + "/environ"); bytes.Contains(env, []byte("MARK="+s.mark+"\x00")) {
				return proc, args[2]
			}
		}
	}
	s.t.Fatal("no engine has the ballast")
	return "", ""
}

// A weightBit is one bit of a model's file.
type weightBit struct {
	gguf.Tensor
	// data is the whole tensor, and at the byte within it.
	data    []byte
	at, bit int
}

// pickBit draws evenly from the bits of the tensors whose names have the text.
func pickBit(t *testing.T, path, name string, random *rand.Rand) weightBit {
	t.Helper()
	model, err := gguf.Open(path)
	file, _ := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for {
		// Each tensor is a whole number of alignments long, so they end with the file.
		offset, at := int64(len(file))-model.Bytes, random.Int64N(model.Bytes)
		for _, tensor := range model.Tensors {
			if at >= 0 && at < tensor.Bytes && strings.Contains(tensor.Name, name) {
				return weightBit{tensor, file[offset:][:tensor.Bytes], int(at), random.IntN(8)}
			}
			offset, at = offset+tensor.Bytes, at-tensor.Bytes
		}
	}
}

// flip changes the bit in a process's memory, and returns what changes it back.
func (b weightBit) flip(t *testing.T, proc string) (undo func()) {
	t.Helper()
	maps, _ := os.ReadFile(proc + "/maps")
	memory, err := os.OpenFile(proc+"/mem", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { memory.Close() })
	for line := range strings.Lines(string(maps)) {
		var from, to int64
		if n, _ := fmt.Sscanf(line, "%x-%x rw", &from, &to); n < 2 || !strings.Contains(line, " rw-p ") || to-from < 8<<20 {
			continue
		}
		region := make([]byte, to-from)
		_, _ = memory.ReadAt(region, from)
		if i := bytes.Index(region, b.data); i >= 0 {
			write := func(value byte) { _, _ = memory.WriteAt([]byte{value}, from+int64(i+b.at)) }
			write(b.data[b.at] ^ 1<<b.bit)
			return func() { write(b.data[b.at]) }
		}
	}
	t.Fatalf("%s is not in the engine's memory", b.Name)
	return nil
}

func TestAFlippedBitIsCorruptedMemoryAndCtrlCKeepsIt(t *testing.T) {
	t.Parallel()
	s := startSoak(t, "1m", "16MiB")
	proc, model := s.ballastEngine()
	pickBit(t, model, "blk.2.ffn_up", rand.New(rand.NewPCG(1, 1))).flip(t, proc)
	wantText(t, s.await(" after ", time.Minute), "corrupted-memory after")
	r := s.interrupt()
	if faults := r.wantFault(results.CorruptedMemory, "cpu"); r.code != 1 || len(faults) != 1 || r.cell("cpu").Soak.Done || r.cell("cpu").TG == nil {
		t.Error(r.outcome)
	}
	wantText(t, r.stdout, "corrupted memory", "the run did not finish")
	if page := llamaqual(t, 0, "report", r.dir, "--format", "html").stdout; !slices.Contains(strings.Split(page, "\n"), "<h2>Each fault</h2>") {
		t.Error("the page does not list the fault")
	}
}

// The other tests may well excuse the loss, which is then a footnote. A long test has the machine to itself.
func TestASoakSeesSpeedDecay(t *testing.T) {
	t.Parallel()
	worn := filepath.Join(t.TempDir(), "worn")
	s := startSoak(t, "30s", "16MiB", enginetest.Fault(t, "slow ms=20 from=9000 sticky="+worn))
	if err := os.WriteFile(worn, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	r := s.wait()
	if wantText(t, r.stdout, " fell by "); r.cell("cpu").Verdict != results.Slower && !strings.Contains(r.stdout, "while other programs") {
		t.Error(r.outcome)
	}
}

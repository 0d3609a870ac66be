package engine

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// A Kind sorts failures by what they say of the build.
type Kind string

// The kinds of failure.
const (
	Crash       Kind = "crash"
	Hang        Kind = "hang"
	OutOfMemory Kind = "out-of-memory"
	// Declined is a model or a combination of settings that the engine says it does not support.
	Declined     Kind = "declined"
	BadArguments Kind = "arguments"
	// BadReply is a refusal or an unreadable reply from an engine that is still running.
	BadReply Kind = "reply"
)

// A Failure is the engine's failing to start or to answer.
type Failure struct {
	Kind  Kind
	Cause string
	// Tail is the end of the engine's log.
	Tail string
	// unexplained is set if the process died and its log does not say why.
	unexplained bool
	// sawLoad is set if the log showed the lines of a model being loaded.
	sawLoad bool
}

func (f *Failure) Error() string { return f.Cause }

// signatures name the cause of a failure by a line of the log. The first that matches wins.
var signatures = []struct {
	kind    Kind
	name    string
	pattern *regexp.Regexp
}{
	{Crash, "device lost", line(`DeviceLost|DEVICE_LOST|device lost on|context is lost|ring \S+ timeout|GPU Hang`)},
	{Crash, "no kernel for this GPU", line(`invalid device function|no kernel image is available|device kernel image is invalid|unsupported toolchain|rocBLAS error: Cannot read`)},
	{Crash, "GPU memory fault", line(`illegal memory access|Memory access fault by GPU|Page not present or supervisor privilege`)},
	{OutOfMemory, "out of memory", line(`(?i:out of memory)|unable to allocate \S+ buffer|Device memory allocation of size \d+ failed|ErrorOutOf(Device|Host)Memory|CallbackErrorOutOfMemory|OUT_OF_(DEVICE|HOST)_MEMORY|failed to allocate (\S+ )*buffers?\b|std::bad_alloc|insufficient memory`)},
	{Declined, "the engine does not know this model", line(`unknown (model architecture|pre-tokenizer type|projector type)|has invalid ggml type`)},
	{Declined, "the engine declines these settings", line(`(?i:requires flash.?att)|does not divide n_embd_head|not implemented for architecture|unknown buffer type|(Unsupported|Invalid) cache type|does not support (split buffers|different K)|SPLIT_MODE_TENSOR needs|invalid parameter for argument: -sm`)},
	{Crash, "GPU runtime error", line(`(CUDA|ROCm|SYCL) error:|command buffer \d+ failed|vk::\w+Error|vk::[\w:]+: Error\w+`)},
	{Crash, "assertion failed", line(`GGML_ASSERT[(:]|Assertion .* failed|GGML_ABORT|: fatal error`)},
	{Crash, "a library is missing", line(`error while loading shared libraries|symbol lookup error|version .GLIBC\S* not found|Library not loaded`)},
	{Crash, "uncaught exception", line(`what\(\): `)},
	{BadArguments, "the engine refuses an argument", line(`error: (invalid|unknown) argument|error: invalid parameter|error while handling (argument|environment)`)},
}

// line matches a whole line that holds the pattern.
func line(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^.*(?:` + pattern + `).*$`)
}

var (
	logPrefix = regexp.MustCompile(`^[\d.]+ [DIWE] `)
	loadError = line(`error loading model`)
	// Pinned memory is a wish, and the engine goes on without it.
	harmless = line(`pinned memory`)
)

// recognize returns the failure that the log tells of, if any.
func recognize(text string) (f *Failure, known bool) {
	f = &Failure{Kind: Crash, Tail: tail(text), sawLoad: strings.Contains(text, "llama_model_loader")}
	text = harmless.ReplaceAllString(text, "")
	for _, s := range signatures {
		if found := s.pattern.FindString(text); found != "" {
			f.Kind, f.Cause = s.kind, fmt.Sprintf("%s (%s)", s.name, quoteLine(found))
			return f, true
		}
	}
	return f, false
}

func quoteLine(found string) string {
	return fmt.Sprintf("%.200s", logPrefix.ReplaceAllString(strings.TrimSpace(found), ""))
}

// diagnoseLoad explains why a process ended before it was ready. A kill is then the kernel's, for want of RAM.
func diagnoseLoad(l *log, state *os.ProcessState) *Failure {
	f := diagnose(l, state)
	if status, ok := state.Sys().(syscall.WaitStatus); ok && f.unexplained && status.Signal() == syscall.SIGKILL {
		f.Kind, f.unexplained = OutOfMemory, false
	}
	return f
}

// Refusal returns the server's words if an error is its turning a request down while it goes on running, and else "".
func Refusal(err error) string {
	if f, ok := errors.AsType[*Failure](err); ok && f.Kind == BadReply {
		return httpError.FindString(f.Cause)
	}
	return ""
}

var httpError = regexp.MustCompile(`HTTP \d{3}: .*`)

// diagnose explains why a process ended.
func diagnose(l *log, state *os.ProcessState) *Failure {
	text := l.recent()
	f, known := recognize(text)
	switch refusal := loadError.FindString(text); {
	case state.ExitCode() >= 125 && state.ExitCode() <= 127 && runtimeError.MatchString(text):
		f.Kind, f.Cause = BadReply, "the container did not start: "+quoteLine(runtimeError.FindString(text))
	case !known && refusal != "" && state.ExitCode() == 1:
		f.Kind, f.Cause = Declined, fmt.Sprintf("the engine cannot load this model file (%s)", quoteLine(refusal))
	case !known:
		f.Cause, f.unexplained = "the engine "+describeExit(state), true
	case f.Kind == Crash:
		f.Cause += "; the engine " + describeExit(state)
	}
	return f
}

func hang(l *log, when string, silence time.Duration) *Failure {
	f, known := recognize(l.recent())
	cause := fmt.Sprintf("the engine was silent for %s %s", silence, when)
	if known {
		cause += ", after " + f.Cause
	}
	f.Kind, f.Cause = Hang, cause
	return f
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-tailLines):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", line)
	}
	return strings.Join(lines, "\n")
}

var windowsExits = map[uint32]string{
	0xC0000005: "access violation",
	0xC000001D: "illegal instruction: the build needs a newer processor",
	0xC000007B: "a DLL is of the wrong kind",
	0xC00000FD: "stack overflow",
	0xC0000135: "a DLL is missing",
	0xC0000139: "a DLL is of the wrong version",
	0xC0000142: "a DLL failed to start",
	0xC0000374: "heap corruption",
	0xC0000409: "abort",
}

var signalHints = map[syscall.Signal]string{
	syscall.SIGILL:  ": the build may need a newer processor",
	syscall.SIGKILL: ", as by the kernel when RAM runs out",
}

func describeExit(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("died of signal %d (%s)%s", int(status.Signal()), status.Signal(), signalHints[status.Signal()])
	}
	return describeCode(uint32(state.ExitCode()))
}

func describeCode(code uint32) string {
	if name, ok := windowsExits[code]; ok {
		return fmt.Sprintf("exited with 0x%08X (%s)", code, name)
	} else if code > 0xffff {
		return fmt.Sprintf("exited with 0x%08X", code)
	}
	return fmt.Sprintf("exited with status %d", code)
}

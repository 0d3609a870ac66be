package enginelog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A cause is a kind of line that only a failing process, or its shell, prints.
type cause struct {
	check   string
	verdict results.Verdict
	// gloss goes before a line that does not speak for itself.
	gloss   string
	pattern *regexp.Regexp
}

const (
	checkLoad = "load"
	checkExit = "exit"
)

// These keep a sentence about a crash from counting as one: only a time stamp, a process's number or a shell's name may stand before the words.
const (
	start = `^(?:[\d\s:.,TZ/\[\]+>-]*|\S+: line \d+: +\d+ +|\[\d+\][+-]? +\d* *|(?:zsh|bash|sh): +)`
	// A function's or a file's name leads the engine's own messages.
	engine = start + `(?:[EW] +)?(?:srv +)?(?:\S+: +)?`
	// A shell may add the command.
	end = `(?: \(core dumped\).*|: \d+|\s{2,}\S.*)?$`
	// A script's line about a command's exit code.
	exited = `(?i)(?:\((?:exit|rc)(?: code| status)?[ =:]+(?:%)\)|^\W*(?:(?:command|process) )?exit(?:ed)?(?: with)?[ _](?:code|status)[ =:]+(?:%)|exited with (?:exit )?(?:code|status) (?:%))\.?$`
)

func exitWith(codes string) string { return strings.ReplaceAll(exited, "%", codes) }

// causes has the most telling first.
var causes = []cause{
	{"timeout", results.Hang, "", regexp.MustCompile(start + `HW Exception by GPU.*GPU Hang`)},
	{checkExit, results.Crash, "", regexp.MustCompile(engine + `(?:what\(\): |GGML_ASSERT(?:\(.*\) failed|: )|(?:CUDA|ROCm|HIP|MUSA|SYCL) error: |Memory access fault by GPU|fatal error$)|` +
		start + `(?:[A-Z]:)?\S*(?:ggml|llama)[\w./\\-]*\.(?:c|cc|cpp|cu|cuh|h|m):\d+: (?:[^wn]|w[^a]|n[^o])|terminating (?:due to|with) uncaught exception`)},
	{checkLoad, results.Error, "", regexp.MustCompile(engine + `(?:error: )?(?:(?:failed|unable) to load model(?:$|[ ,]+')|failed to create (?:context with model|the llama_context)|exiting due to model loading error)`)},
	{checkExit, results.Crash, "", regexp.MustCompile(engine + `(?:error: failed to run (?:prompt|gen|depth)|llama_decode\(\) failed$|failed to decode (?:prompt|generation) batch)`)},
	{checkExit, results.Crash, "", regexp.MustCompile(start + `(?:terminate called |(?i:segmentation fault|abort(?:ed| trap)?|bus error|illegal (?:hardware )?instruction|floating point exception|IOT instruction|trace/breakpoint trap)` + end + `)`)},
	{"timeout", results.Hang, "it ran out of time: ", regexp.MustCompile(start + `(?:Terminated` + end + `|timeout: sending signal)|DUE TO TIME LIMIT|` +
		`(?i:^\W*(?:(?:error|command|benchmark|llama-bench):? )?time(?:d )?out(?: after [\d.]+ ?\w+)?\W*$)|TimeoutExpired: |` + exitWith("124"))},
	{checkExit, results.Crash, "it was killed, as happens when memory runs out: ", regexp.MustCompile(start + `[Kk]illed` + end + `|` + exitWith("137|-9"))},
	{checkExit, results.Crash, "", regexp.MustCompile(`\(ggml_(?:abort|print_backtrace)\+0x|` + exitWith(`13[2-69]|-\d+|3221\d+|0xC0\w+`))},
	{checkExit, results.Error, "", regexp.MustCompile(`(?i)\bfailed \(exit \d+\)$|` + exitWith(`[1-9]\d*`))},
}

// causeWords spare most lines the patterns, which are slow on a long log.
var causeWords = []string{
	"fail", "error", "fault", "abort", "what()", "terminat", "assert", "exception", "instruction", "trap", "kill", "exit", "(rc", "timeout", "timed out",
	"time limit", "backtrace", ".c:", ".cc:", ".cpp:", ".cu:", ".cuh:", ".h:", ".m:",
}

func hasAny(line string, words []string) bool {
	lower := strings.ToLower(line)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

func causeOf(line string) *cause {
	if !hasAny(line, causeWords) {
		return nil
	}
	for i := range causes {
		if causes[i].pattern.MatchString(line) {
			return &causes[i]
		}
	}
	return nil
}

func (c *cause) rank() int {
	return slices.IndexFunc(causes, func(other cause) bool { return other.pattern == c.pattern })
}

// Dies reports whether any of the lines tells of a failure.
func Dies(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return read(strings.TrimSpace(line), Other).cause != nil })
}

var (
	complaints = []string{"out of memory", "outofdevicememory", "failed to alloc", "allocation of size", "error loading model", "error:", "failed to connect"}
	stackFrame = regexp.MustCompile(`\[0x[0-9a-f]+\]$|^#\d+ `)
)

// tailLines are enough to show how a log ends.
const tailLines = 8

// weigh keeps the line that best tells why the process failed.
func (p *Process) weigh(line string, kind Kind, c *cause) {
	if kind != Other || len(line) > longestLine {
		return
	}
	if c != nil && (p.cause == nil || c.rank() < p.cause.rank()) {
		p.cause, p.Failure = c, &results.Finding{Check: c.check, Verdict: c.verdict, Detail: c.gloss + strings.Join(strings.Fields(line), " ")}
	}
	if c == nil && p.hint == "" && p.cause == nil && hasAny(line, complaints) {
		p.hint = strings.TrimSuffix(line, ":")
	}
	if !strings.HasPrefix(line, "|") && (!strings.HasSuffix(line, "]") && line[0] != '#' || !stackFrame.MatchString(line)) {
		p.tail = append(p.tail[max(0, len(p.tail)-tailLines+1):], line)
	}
}

func (p *Process) conclude() {
	if p.Failure == nil {
		return
	}
	p.Failure.LogTail = strings.Join(p.tail, "\n")
	if p.hint != "" {
		p.Failure.Detail += ", after: " + p.hint
	}
}

// Unfinished returns the failure of a process that printed no result and no cause.
func (p Process) Unfinished() *results.Finding {
	p.Failure = &results.Finding{Check: "unfinished", Verdict: results.Error, Detail: "the log ends before any result, as when the process is killed or runs out of time"}
	p.conclude()
	return p.Failure
}

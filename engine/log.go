package engine

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"
)

const (
	// maxLogBytes is how much of one process's log is stored. Past it, more log is no sign of life either.
	maxLogBytes = 256 << 20
	// headBytes holds any load, and tailBytes any backtrace.
	headBytes = 4 << 20
	tailBytes = 64 << 10
	tailLines = 20
)

// A log takes an engine's output. It keeps the two ends in memory, and passes all of it on.
type log struct {
	mu          sync.Mutex
	out         io.Writer
	hide        *strings.Replacer
	first, last []byte
	// partial is the line being written, held back so that a secret is hidden whole.
	partial []byte
	size    int
	// alive is called for each line that shows the engine at work.
	alive func()
}

func newLog(out io.Writer, secrets []string, alive func()) *log {
	return &log{out: out, hide: hider(secrets), alive: alive}
}

// Our own polling makes the server log these, even while it is stuck.
var idleChatter = regexp.MustCompile(`GET /|all slots are idle|stopping wait for next result|next: ref: |stop: cancel task`)

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range bytes.Lines(p) {
		l.partial = append(l.partial, line...)
		if l.size < maxLogBytes && !idleChatter.Match(line) {
			l.alive()
		}
		if line[len(line)-1] == '\n' || len(l.partial) > tailBytes {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *log) flush() {
	line := l.hide.Replace(string(l.partial))
	l.partial = l.partial[:0]
	if l.size += len(line); l.size < maxLogBytes {
		// A failed write must not break the engine's pipe; storing the cell will report a full disk.
		_, _ = io.WriteString(l.out, line)
	}
	if len(l.first) < headBytes {
		l.first = append(l.first, line...)
	}
	if l.last = append(l.last, line...); len(l.last) > 2*tailBytes {
		l.last = bytes.Clone(l.last[len(l.last)-tailBytes:])
	}
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m|\r")

func (l *log) text(part *[]byte) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	return colourCode.ReplaceAllString(string(*part), "")
}

func (l *log) head() string { return l.text(&l.first) }

// recent returns the output since the last call of forget.
func (l *log) recent() string { return l.text(&l.last) }

// forget keeps old lines, such as a harmless warning at load, from being taken for the cause of a later failure.
func (l *log) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = l.last[:0]
}

// peek returns the whole lines of the log's head, while more may be coming.
func (l *log) peek() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.first)
}

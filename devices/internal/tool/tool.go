// Package tool runs the vendors' command-line programs.
package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// Tool is the path of an installed program.
type Tool string

// Find looks for a program on PATH and then in the folders its installer uses.
func Find(name string, folders ...string) (Tool, error) {
	if path, err := exec.LookPath(name); err == nil {
		return Tool(path), nil
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return Tool(path), nil
		}
	}
	return "", card.Absent(name + " is not on PATH")
}

// Output is what a program printed.
type Output struct{ Stdout, Stderr string }

// Run waits for the program. If it fails, the error has its own words for why.
func (t Tool) Run(ctx context.Context, args ...string) (Output, error) {
	var stdout, stderr bytes.Buffer
	cmd := t.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	out := Output{stdout.String(), stderr.String()}
	if err != nil {
		if ctx.Err() != nil {
			return out, context.Cause(ctx)
		}
		return out, fmt.Errorf("%w: %w", err, out.Complaint())
	}
	return out, nil
}

// Stream hands over each line that the program prints until it or ctx ends.
func (t Tool) Stream(ctx context.Context, line func(string), args ...string) {
	cmd := t.command(ctx, args)
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	// If the tool is a wrapper script, its child holds the pipe open after the kill.
	defer context.AfterFunc(ctx, func() { stdout.Close() })()
	// What is left once ctx has ended may be half a line.
	for lines := bufio.NewScanner(stdout); lines.Scan() && ctx.Err() == nil; {
		line(lines.Text())
	}
	_ = cmd.Wait() // being killed is its usual end
}

func (t Tool) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(t), args...)
	cmd.WaitDelay = 200 * time.Millisecond
	// Given a display, vulkaninfo opens windows on it, and fails if it is stale.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "DISPLAY=") || strings.HasPrefix(v, "WAYLAND_DISPLAY=")
	})
	return cmd
}

var alarming = regexp.MustCompile(`ERROR|(?i:fail|not a valid|unable)`)

// Complaint picks the line that best says what went wrong, made safe to print.
func (o Output) Complaint() error {
	var last, alarm string
	for line := range strings.Lines(o.Stdout + "\n" + o.Stderr) {
		line = strings.TrimSpace(line)
		last = cmp.Or(line, last)
		if alarm == "" && alarming.MatchString(line) {
			alarm = line
		}
	}
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, cmp.Or(alarm, last, "it printed nothing"))
	return errors.New(strings.TrimPrefix(fmt.Sprintf("%.200s", printable), "ERROR:root:"))
}

// Package proc runs a child process, and whatever it starts, so that none of
// them outlives this program, however it ends.
package proc

import (
	"os"
	"os/exec"
	"sync"
	"time"
)

// reapLimit bounds the wait for a killed process: one stuck inside a GPU driver never ends.
const reapLimit = 30 * time.Second

// A Process is a running child and its descendants.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	kill func()
}

// Start starts cmd. The caller must call Stop.
func Start(cmd *exec.Cmd) (*Process, error) {
	// A grandchild may hold the output pipe open after the child has died.
	cmd.WaitDelay = time.Second
	kill, err := startTied(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, done: make(chan struct{}), kill: sync.OnceFunc(kill)}
	go func() {
		_ = cmd.Wait() // State tells how it ended.
		close(p.done)
	}()
	return p, nil
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the child has ended and its output has been copied.
func (p *Process) Done() <-chan struct{} { return p.done }

// State tells how the child ended. It is valid once Done is closed.
func (p *Process) State() *os.ProcessState { return p.cmd.ProcessState }

// Stop kills the child and its descendants, and waits for the child.
func (p *Process) Stop() {
	p.kill()
	select {
	case <-p.done:
	case <-time.After(reapLimit):
	}
}

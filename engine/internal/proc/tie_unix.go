//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// startTied starts cmd in the process group of a guard, a shell that kills the
// group when its input closes. The kernel closes that pipe even after kill -9.
// Unlike a parent-death signal, this reaches grandchildren, and works on macOS.
func startTied(cmd *exec.Cmd) (kill func(), err error) {
	guard := exec.Command("/bin/sh", "-c", "read -r line; kill -s KILL 0")
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	kill = func() {
		// The group's id cannot be reused before the guard is reaped.
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		if cmd.Process != nil {
			_ = cmd.Process.Kill() // It may have left the group.
		}
		_ = guard.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	return kill, nil
}

package engine

import (
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/engine/internal/proc"
)

// A launcher starts a build's programs. It alone knows where they run, and so how paths, ports and variables reach them.
type launcher interface {
	// run starts a program whose output goes to log.
	run(program string, args []string, log io.Writer) (process, error)
	// serve starts llama-server so that it answers only to key, and returns its address.
	serve(args []string, key string, log io.Writer) (p process, url string, err error)
}

// A process is a program that a launcher has started.
type process interface {
	Pid() int
	// Done is closed once it has ended and its output has been copied. State then tells how it ended.
	Done() <-chan struct{}
	State() *os.ProcessState
	// Stop ends it and everything that it started.
	Stop()
}

func (b Build) launcher() launcher {
	if b.Image != nil {
		return contained{b}
	}
	return local{b}
}

// local runs a build's programs as children of this one.
type local struct{ Build }

func (l local) run(program string, args []string, log io.Writer) (process, error) {
	return l.start(program, args, l.Environment(), log)
}

func (l local) serve(args []string, key string, log io.Writer) (process, string, error) {
	port, err := freePort()
	if err != nil {
		return nil, "", err
	}
	env := l.Environment()
	// Unlike an argument, a variable is not shown to the machine's other users.
	env["LLAMA_API_KEY"] = key
	p, err := l.start(l.Server, slices.Concat(l.Subcommand(), args, []string{"--port", port}), env, log)
	return p, "http://127.0.0.1:" + port, err
}

func (l local) start(program string, args []string, env map[string]string, log io.Writer) (process, error) {
	argv := slices.Concat(l.Wrapper, []string{program}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	cmd.Stdout, cmd.Stderr = log, log
	p, err := proc.Start(cmd)
	if err != nil {
		return nil, &Failure{Kind: Crash, Cause: "the engine could not be started: " + err.Error()}
	}
	if l.background {
		proc.Yield(p.Pid())
	}
	return p, nil
}

// InBackground returns the build with its programs at the lowest priority.
func (b Build) InBackground() Build {
	b.background = true
	return b
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

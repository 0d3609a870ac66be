package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/llamaqual/llamaqual/engine/probe"
)

type probeModelCmd struct {
	Out       string `required:"" placeholder:"FILE" help:"The file to write."`
	Name      string `default:"probe" enum:"${probes}" help:"One of ${probes}."`
	Projector bool   `help:"Write the probe's image projector, for --mmproj."`
}

func (probeModelCmd) Help() string { return examples("llamaqual probe-model --out probe.gguf") }

func (p *probeModelCmd) Run() error {
	write := func(w io.Writer) error { return probe.WriteNamed(w, p.Name) }
	if p.Projector {
		write = probe.WriteProjector
	}
	var model bytes.Buffer
	if err := write(&model); err != nil {
		return err
	}
	if info, err := os.Stat(p.Out); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !holds(p.Out, info.Size(), model.Bytes()) {
		return fmt.Errorf("%s holds something else; remove it, or name a new file", p.Out)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(p.Out, model.Bytes(), 0o644)
}

// holds reports whether a file of the given size has just that content.
func holds(path string, size int64, content []byte) bool {
	if size != int64(len(content)) {
		return false
	}
	existing, _ := os.ReadFile(path)
	return bytes.Equal(existing, content)
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/llamaqual/llamaqual/engine/probe"
)

type probeModelCmd struct {
	Out       string `required:"" placeholder:"FILE" help:"The file to write."`
	Projector bool   `help:"Write the probe's image projector, for --mmproj."`
}

func (probeModelCmd) Help() string { return examples("llamaqual probe-model --out probe.gguf") }

func (p *probeModelCmd) Run() error {
	write := probe.Write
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

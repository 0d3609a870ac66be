package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// quantizeSilence allows for one tensor of a very large model.
const quantizeSilence = 30 * time.Minute

func (b Build) quantizer() string {
	return filepath.Join(filepath.Dir(b.Server), programName("llama-quantize"))
}

var quantLine = regexp.MustCompile(`(?m)^ *\d+ +or +(\w+) *: *(alias)?`)

// Quants returns the types that the build's llama-quantize offers, aliases aside.
func (b Build) Quants(ctx context.Context) ([]string, error) {
	if _, err := os.Stat(b.quantizer()); err != nil {
		return nil, fmt.Errorf("there is no llama-quantize beside %s", b.Server)
	}
	help, err := b.run(ctx, minStartTime, b.quantizer(), "--help") // It exits with 1 after its help.
	var quants []string
	for _, m := range quantLine.FindAllStringSubmatch(help, -1) {
		if m[2] == "" && m[1] != "COPY" {
			quants = append(quants, m[1])
		}
	}
	if len(quants) == 0 {
		return nil, fmt.Errorf("%s lists no types: %w", b.quantizer(), err)
	}
	return quants, nil
}

var quantizeError = line(`failed to quantize:|[Ii]mportance matrix`)

// Quantize writes source, converted to the given type, to target. imatrix may be empty.
func (b Build) Quantize(ctx context.Context, source, target, quant, imatrix string) error {
	args := []string{source, target, quant}
	if imatrix != "" {
		args = append([]string{"--imatrix", imatrix}, args...)
	}
	output, err := b.run(ctx, quantizeSilence, b.quantizer(), args...)
	if said := quantizeError.FindString(output); err != nil && said != "" {
		return fmt.Errorf("llama-quantize: %s", quoteLine(said))
	} else if err != nil {
		return fmt.Errorf("llama-quantize: %w", err)
	}
	return nil
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// quantizeSilence allows for one tensor of a very large model.
const quantizeSilence = 30 * time.Minute

var quantLine = regexp.MustCompile(`(?m)^ *\d+ +or +(\w+) *: *(alias)?`)

// Quants returns the types that the build's llama-quantize offers, aliases aside.
func (b Build) Quants(ctx context.Context) ([]string, error) {
	program, args, ok := b.tool("quantize")
	if !b.IsLocal() {
		return nil, errors.New("no llama-quantize is run in an image or a server")
	} else if !ok {
		return nil, fmt.Errorf("there is no llama-quantize beside %s", b.Server)
	}
	help, err := b.run(ctx, minStartTime, program, append(args, "--help")...) // It exits with 1 after its help.
	var quants []string
	for _, m := range quantLine.FindAllStringSubmatch(help, -1) {
		if m[2] == "" && m[1] != "COPY" {
			quants = append(quants, m[1])
		}
	}
	if len(quants) == 0 {
		return nil, fmt.Errorf("%s lists no types: %w", program, err)
	}
	return quants, nil
}

var quantizeError = line(`failed to quantize:|[Ii]mportance matrix`)

// Quantize writes source, converted to the given type, to target. imatrix may be empty.
func (b Build) Quantize(ctx context.Context, source, target, quant, imatrix string) error {
	program, args, _ := b.tool("quantize") // If it is missing, starting it says so.
	if imatrix != "" {
		args = append(args, "--imatrix", imatrix)
	}
	output, err := b.run(ctx, quantizeSilence, program, append(args, source, target, quant)...)
	if said := quantizeError.FindString(output); err != nil && said != "" {
		return fmt.Errorf("llama-quantize: %s", quoteLine(said))
	} else if err != nil {
		return fmt.Errorf("llama-quantize: %w", err)
	}
	return nil
}

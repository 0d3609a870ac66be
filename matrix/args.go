package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// ownFlags are the engine's flags that llamaqual must set itself, with what to use instead.
var ownFlags = []struct{ flags, instead string }{
	{"-m --model -hf -hfr --hf-repo -mu --model-url -mm --mmproj", "name the model in [[model]]"},
	{"-ngl --gpu-layers --n-gpu-layers", "set ngl under [matrix]"},
	{"-np --parallel", "llamaqual uses one slot, and two for the concurrent workload"},
	{"--host --port --api-prefix", "llamaqual uses a free port on 127.0.0.1"},
}

func arguments(written []string) (options map[string]string, rest []string, err error) {
	args, err := substituteAll(written)
	if err != nil {
		return nil, nil, err
	}
	for i, arg := range args {
		if strings.HasPrefix(arg, "--") && !strings.Contains(arg, "=") {
			arg = strings.ReplaceAll(arg, "_", "-") // The engine does the same.
			args[i] = arg
		}
		if flag, _, spaced := strings.Cut(arg, " "); spaced && strings.HasPrefix(flag, "-") {
			return nil, nil, fmt.Errorf(`%s has its value in the same item; write ["%[1]s", "VALUE"]`, flag)
		}
		for _, own := range ownFlags {
			if slices.Contains(strings.Fields(own.flags), arg) {
				return nil, nil, fmt.Errorf("args cannot have %s; %s", arg, own.instead)
			}
		}
	}
	return engine.LiftOptions(args)
}

func (p *Plan) readArgs(b *Build, written []string) (err error) {
	b.Options, b.Args, err = arguments(written)
	return err
}

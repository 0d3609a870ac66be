package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// An ownFlag is one of the engine's that llamaqual sets itself. People paste whole command lines, so it may stand in args too.
type ownFlag struct {
	names string
	// agrees reports whether a value asks for what the cells of a build do anyway. It is nil for a flag that is dropped whatever its value.
	agrees  func(p *Plan, value string, cells []Cell) bool
	instead string
	// bare is set if it takes no value.
	bare bool
}

var ownFlags = []ownFlag{
	{names: "-m --model", agrees: isModel, instead: "name the model in [[model]]"},
	{names: "-mm --mmproj", agrees: isProjector, instead: "give the file as mmproj in [[model]]"},
	{names: "-hf -hfr --hf-repo", agrees: isRepository, instead: "name the model in [[model]]"},
	{names: "-mu --model-url -dr --docker-repo", agrees: never, instead: "name the model in [[model]]"},
	{names: "-ngl --gpu-layers --n-gpu-layers", agrees: sameLayers, instead: "set ngl under [matrix]"},
	{names: "-np --parallel", agrees: func(_ *Plan, value string, _ []Cell) bool { return value == "1" || value == "-1" },
		instead: "set users under [matrix] for more slots"},
	{names: "--embedding --embeddings --rerank --reranking", bare: true, agrees: never, instead: "llamaqual knows an embedder or a reranker by its file, and embeddings = \"on\" under [matrix] makes one of any model"},
	{names: "--host --port --api-prefix --api-key --api-key-file --ssl-key-file --ssl-cert-file"},
	{names: "--reuse-port", bare: true},
}

// A claim is an own flag as it was written.
type claim struct {
	ownFlag
	flag, value string
}

func (c claim) conflict() error {
	return fmt.Errorf("args cannot have %s; %s", strings.TrimSpace(c.flag+" "+engine.RedactValue(c.flag, c.value)), c.instead)
}

// readArgs gives a build its settings and its other arguments. Its claims are checked once its cells are known.
func (p *Plan) readArgs(b *Build, written []string) (err error) {
	var claims []claim
	if b.Options, b.Args, claims, err = arguments(written); err != nil {
		return err
	}
	var dropped []string
	for _, c := range claims {
		if c.agrees == nil {
			dropped = append(dropped, c.flag)
		}
	}
	if dropped != nil {
		b.Notes = append(b.Notes, "The engine listens on 127.0.0.1 only, with a port and a key of llamaqual's, so these args were dropped: "+strings.Join(dropped, ", ")+".")
	}
	return nil
}

// checkClaims refuses an argument that asks for something other than the plan does.
func (m *Matrix) checkClaims() error {
	for i, b := range m.Builds {
		_, _, claims, _ := arguments(m.Plan.Builds[i].Args) // They have been read once.
		cells := slices.DeleteFunc(slices.Clone(m.Cells), func(c Cell) bool { return c.Build != b })
		for _, c := range claims {
			if c.agrees != nil && len(cells) > 0 && !c.agrees(m.Plan, c.value, cells) {
				return m.Plan.errorf(at("build", i, "args"), "%w", c.conflict())
			}
		}
	}
	return nil
}

func arguments(written []string) (options map[string]string, rest []string, claims []claim, err error) {
	args, err := substituteAll(written)
	if err != nil {
		return nil, nil, nil, err
	}
	for i, arg := range args {
		if strings.HasPrefix(arg, "--") && !strings.Contains(arg, "=") {
			args[i] = strings.ReplaceAll(arg, "_", "-") // The engine does the same.
		}
		if flag, _, spaced := strings.Cut(args[i], " "); spaced && strings.HasPrefix(flag, "-") {
			return nil, nil, nil, fmt.Errorf(`%s has its value in the same item; write ["%[1]s", "VALUE"]`, flag)
		}
	}
	if args, claims, err = takeClaims(withoutProgram(args)); err != nil {
		return nil, nil, nil, err
	}
	options, rest, err = engine.LiftOptions(args)
	return options, rest, claims, err
}

// withoutProgram drops the program's name from the start of a pasted command line.
func withoutProgram(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	switch name := strings.TrimSuffix(args[0][1+strings.LastIndexAny(args[0], `/\`):], ".exe"); {
	case name == "llama-server":
		return args[1:]
	case name == "llama" && len(args) > 1 && args[1] == "serve":
		return args[2:]
	}
	return args
}

func takeClaims(args []string) (rest []string, claims []claim, err error) {
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		at := slices.IndexFunc(ownFlags, func(own ownFlag) bool { return slices.Contains(strings.Fields(own.names), flag) })
		switch {
		case at < 0:
			rest = append(rest, args[i])
			continue
		case joined || ownFlags[at].bare:
		case i+1 == len(args):
			return nil, nil, fmt.Errorf("%s needs a value after it", flag)
		default:
			i++
			value = args[i]
		}
		claims = append(claims, claim{ownFlags[at], flag, value})
	}
	return rest, claims, nil
}

func never(*Plan, string, []Cell) bool { return false }

func isModel(p *Plan, value string, cells []Cell) bool {
	return slices.ContainsFunc(cells, func(c Cell) bool { return len(c.File.GGUF.Files) > 0 && p.names(value, c.File.GGUF.Files[0]) })
}

func isProjector(p *Plan, value string, cells []Cell) bool {
	return slices.ContainsFunc(cells, func(c Cell) bool { return p.names(value, c.File.MMProj) })
}

// names reports whether a path leads to a file. A pasted one may start from another folder, so where it leads nowhere, its name counts.
func (p *Plan) names(written, file string) bool {
	named, err := os.Stat(absolute(p.dir(), written))
	if err != nil {
		return file != "" && filepath.Base(written) == filepath.Base(file)
	}
	actual, err := os.Stat(file)
	return err == nil && os.SameFile(named, actual)
}

func isRepository(p *Plan, value string, cells []Cell) bool {
	repo, quant, _ := strings.Cut(value, ":")
	return slices.ContainsFunc(p.Models, func(spec ModelSpec) bool {
		planned, _, _ := strings.Cut(filledIn(spec.HF), ":")
		return strings.EqualFold(planned, repo)
	}) && (quant == "" || slices.ContainsFunc(cells, func(c Cell) bool { return strings.EqualFold(c.File.Quant, quant) }))
}

// sameLayers takes "auto", and any number past the model's layers, for all of them. That is also what a cell without ngl gets, if there is a GPU.
func sameLayers(_ *Plan, value string, cells []Cell) bool {
	asked, err := strconv.Atoi(value)
	if err != nil && value != "all" && value != "auto" {
		return false
	}
	return !slices.ContainsFunc(cells, func(c Cell) bool {
		n, _ := c.Layers()
		all := c.File.GGUF.Layers + 1
		if err != nil || asked < 0 || asked >= all {
			return n != all && c.Options()["device"] != "none"
		}
		return n != asked
	})
}

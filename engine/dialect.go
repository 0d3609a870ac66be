package engine

import (
	"maps"
	"regexp"
)

// A dialect holds what sets one line of llama.cpp apart from the others. Whatever a build's help can tell is not here.
type dialect struct {
	// fork is empty for llama.cpp itself.
	fork string
	// limits tell the user what it cannot give.
	limits []string
	// keyFlag passes the API key, where the variable for it is ignored.
	keyFlag string
	// pins are flags that it always gets.
	pins []string
	// partialHelp is set if it takes values that its help leaves out. spellings holds those that are not in lower case.
	partialHelp bool
	spellings   map[string]string
	// switches holds its own flag for a setting, by "key=value". An empty one means that this is its default.
	switches map[string]string
	// weights matches a buffer of weights in its log, with the name and the MiB. ready is the line that ends a load.
	weights *regexp.Regexp
	ready   string
	// lastExperts is set if -ncmoe moves the experts of the last layers that have any, and not those of the first.
	lastExperts bool
	// fitter is a flag with which it moves experts to the CPU as it sees fit.
	fitter string
	// batchSplits is set if its count of graph splits is that of a whole batch, which takes the CPU's layers to the GPU too.
	batchSplits bool
	// adapt, if not nil, makes a request as llama.cpp takes it into its own.
	adapt func(r Request, from endpoint, path string, body map[string]any) (ownPath string)
	// streams is set if only a stream survives odds for a token that is no valid text.
	streams bool
}

// An endpoint is what a request's form depends on, of the process that gets it.
type endpoint struct {
	// ends are the tokens that end a reply.
	ends      []int
	projector bool
}

var mainline = &dialect{weights: regexp.MustCompile(`(\S+) model buffer size = +([\d.]+) MiB`), ready: "listening on"}

var ik = &dialect{
	fork: "ik_llama.cpp",
	limits: []string{"It is ik_llama.cpp, which gives no id for a token that ends inside a character, and none at all beside a projector; " +
		"a doubt that hangs on such a token is an error."},
	keyFlag: "--api-key", partialHelp: true, spellings: map[string]string{"q8_kv": "q8_KV"},
	switches: map[string]string{"repack=on": "-rtr", "repack=off": ""},
	weights:  regexp.MustCompile(`load_tensors: +(\S+) buffer size = +([\d.]+) MiB`), ready: "HTTP server listening",
	pins:  []string{"--log-disable"}, // That is only the llama.log that it would leave in the user's folder.
	adapt: adaptToIK, streams: true, lastExperts: true, fitter: "--fit", batchSplits: true,
}

// dialectOf goes by a flag that only the fork has, as both state their version in one form.
func dialectOf(flags help) *dialect {
	if flags.has("--run-time-repack") {
		return ik
	}
	return mainline
}

// ikOdds is how many log-probabilities the fork is asked for. It counts the unlisted tokens twice
// in the sum that it divides by, so a short list would shift them all.
const ikOdds = 100

// adaptToIK uses OpenAI's form, the only one in which the fork names tokens, and then only among
// their odds. Those take time, so a request for a stream, which is timed, goes without.
func adaptToIK(r Request, from endpoint, path string, body map[string]any) string {
	// It applies a build's own penalties whatever samplers are named.
	maps.Copy(body, map[string]any{"temperature": 0, "repeat_penalty": 1, "frequency_penalty": 0, "presence_penalty": 0})
	if r.Messages != nil {
		return path
	}
	// Its ignore_eos bans only the first of the tokens that end a reply. A bias would change its odds, so no token is forced.
	banned := [][]any{}
	for _, token := range from.ends {
		banned = append(banned, []any{token, false})
	}
	body["logit_bias"] = banned
	switch {
	case from.projector:
		delete(body, "n_probs")
		return path // Beside a projector, OpenAI's form takes only text.
	case r.Odds:
		body["n_probs"] = ikOdds
	case !r.Stream:
		body["n_probs"] = 1
	}
	return "/v1/completions"
}

func (d *dialect) body(r Request, from endpoint) (path string, body map[string]any) {
	if path, body = r.Body(); d.adapt != nil && r.Vectors == nil {
		path = d.adapt(r, from, path, body)
	}
	return path, body
}

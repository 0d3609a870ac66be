package writeup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/engine"
)

// A post is one request of a script.
type post struct{ Path, File, Reply string }

// posts adds the requests' bodies to files, each distinct one once.
func posts(recipe triage.Recipe, files map[string][]byte) (steps [][]post, err error) {
	var bodies []string
	for _, step := range recipe.Steps {
		var all []post
		for i, request := range step {
			path, body, err := encode(recipe, request)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(bodies, body) {
				bodies = append(bodies, body)
			}
			file := fmt.Sprintf("request-%d.json", slices.Index(bodies, body)+1)
			files[file], all = []byte(body), append(all, post{path, file, fmt.Sprintf("reply-%d.json", i+1)})
		}
		steps = append(steps, all)
	}
	return steps, nil
}

func encode(recipe triage.Recipe, r engine.Request) (path, body string, err error) {
	r.Stream = false
	path, fields := r.Body()
	if recipe.Body != nil {
		path, fields = recipe.Body(r)
	}
	if recipe.Odds == nil && r.Messages == nil && !r.Odds {
		delete(fields, "n_probs") // A fork's form has them only to name its tokens.
	}
	if r.Messages == nil {
		// A whole reply repeats the prompt, in which a script would find the right answer.
		kept := []string{"content", "tokens", "timings"}
		if recipe.Odds != nil {
			kept = append(kept, "completion_probabilities")
		}
		fields["response_fields"] = kept
	}
	if text, exact := promptText(recipe, r); exact {
		fields["prompt"] = text
	}
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(fields)
	return path, data.String(), err
}

// promptText returns a request's tokens as text, and whether the engine reads that as the same tokens.
func promptText(recipe triage.Recipe, r engine.Request) (text string, exact bool) {
	if recipe.Text == nil || r.Tokens == nil {
		return "", false
	}
	return recipe.Text(r.Tokens)
}

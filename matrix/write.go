package matrix

import (
	"io"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
)

// WriteTOML writes the plan as a plan file. Secrets are written too, unless the plan is Redacted.
func (p *Plan) WriteTOML(w io.Writer) error { return toml.NewEncoder(w).Encode(p) }

// freeze fills in the variables of a checked plan's settings and tables, so that it gives the same cells anywhere.
func (p *Plan) freeze() {
	for _, value := range []*any{&p.ReferenceBudget, &p.Repetitions, &p.Precision, &p.Timeout, &p.Slower, &p.MaxDrift, &p.Workloads} {
		*value = frozen(*value)
	}
	for _, table := range slices.Concat([]Table{p.Matrix}, p.Groups, p.Excludes, p.Waivers) {
		for key, value := range table {
			table[key] = frozen(value)
		}
	}
	for i := range p.Models {
		p.Models[i].Quants = frozen(p.Models[i].Quants)
	}
}

func frozen(value any) any {
	switch v := value.(type) {
	case string:
		return filledIn(v)
	case []any:
		for i := range v {
			v[i] = frozen(v[i])
		}
	}
	return value
}

// filledIn is substitute for text that has been checked, or that is kept as written if it cannot be.
func filledIn(written string) string {
	if value, err := substitute(written); err == nil {
		return value
	}
	return written
}

// Redacted returns a copy of the plan with its variables filled in and without its secrets.
// A secret written as just ${NAME} stays so, and the copy can then be run again.
func (p Plan) Redacted() Plan {
	p.client, p.host = fetch.Client{}, Host{}
	p.Builds, p.Toggles = slices.Clone(p.Builds), slices.Clone(p.Toggles)
	for i := range p.Builds {
		b := &p.Builds[i]
		b.Env, b.Args, b.Wrapper = redactEnv(b.Env), redactArgs(b.Args), redactArgs(b.Wrapper)
		b.URL = storable(b.URL, fetch.Redact(filledIn(b.URL)))
	}
	for i := range p.Toggles {
		t := &p.Toggles[i]
		t.Env, t.Args = redactEnv(t.Env), redactArgs(t.Args)
	}
	return p
}

var justVariable = regexp.MustCompile(`^\$\{\w+\}$`)

// storable chooses between a value as written and its clean form.
func storable(written, clean string) string {
	if clean != filledIn(written) && justVariable.MatchString(written) {
		return written
	}
	return clean
}

func redactEnv(env Table) Table {
	clean := Table{}
	for name, value := range env {
		written, isText := value.(string)
		if !isText {
			written, _ = text(value) // Expand has refused what is not one value.
		}
		clean[name] = storable(written, engine.RedactValue(name, filledIn(written)))
	}
	return clean
}

func redactArgs(written []string) []string {
	args := slices.Clone(written)
	for i := range args {
		args[i] = filledIn(args[i])
	}
	for i, clean := range engine.RedactArgs(args) {
		args[i] = storable(written[i], clean)
	}
	return args
}

package llamabench

import (
	"regexp"
	"strings"
)

var (
	testPattern = regexp.MustCompile(`(?i)^(?:pp\s*(\d+))?\s*\+?\s*(?:tg\s*(\d+))?\s*(?:@\s*d\s*(\d+))?$`)
	// ik_llama.cpp times generation alone, after a prompt.
	afterPrompt = regexp.MustCompile(`(?i)^tg\s*(\d+)\s*@\s*pp\s*(\d+)$`)
	// llama-benchy also times the filling of the context, and may add a prompt's name and the number of users.
	contextTest = regexp.MustCompile(`(?i)^ctx_(pp|tg)\s*@\s*d\s*(\d+)$`)
	benchyTest  = regexp.MustCompile(`(?i)^(?:([^\s+]+) +)??((?:ctx_|pp\s*\d|tg\s*\d).*?)(?:\s*\(c(\d+)\))?$`)
)

// readTests gives each record the lengths that its test's name stands for.
func readTests(records []record) error {
	gen := ""
	for i := range records {
		if err := records[i].readTest(); err != nil {
			return err
		}
		if v := records[i].values; gen == "" && strings.Trim(v["n_gen"], "0") != "" {
			gen = v["n_gen"]
		}
	}
	// llama-benchy does not say how much it generates after the context: it is as much as in its other tests.
	for _, r := range records {
		if r.settings[phase] != "" && r.values["n_gen"] == "" {
			r.values["n_gen"] = gen
		}
	}
	return nil
}

func (r *record) readTest() error {
	name, named := r.values["test"]
	name = strings.Trim(name, "*`")
	if m := afterPrompt.FindStringSubmatch(name); m != nil {
		r.setTest("0", m[1], m[2])
		return nil
	}
	if _, stated := r.values["n_prompt"]; stated || !named {
		return nil
	}
	if m := benchyTest.FindStringSubmatch(name); m != nil {
		r.set("text", m[1], "")
		r.set(users, m[3], "1")
		name = m[2]
	}
	context, plain := contextTest.FindStringSubmatch(name), testPattern.FindStringSubmatch(name)
	switch {
	case plain != nil:
		r.setTest("0"+plain[1], "0"+plain[2], "0"+plain[3])
		return nil
	case context == nil:
		return errorAt(r.line, "%q is not a test such as pp512, tg128 or pp512+tg128 @ d4096", r.values["test"])
	case strings.EqualFold(context[1], "pp"):
		r.setTest(context[2], "0", "0")
	default:
		r.setTest("0", "", context[2])
	}
	r.set(phase, "context", "")
	return nil
}

func (r *record) setTest(prompt, gen, depth string) {
	r.values["n_prompt"], r.values["n_gen"], r.values["n_depth"] = prompt, gen, depth
}

// Settings that other tools' rows have.
const (
	users = "users"
	phase = "phase"
)

// set adds a setting, unless it has its usual value.
func (r *record) set(name, value, usual string) {
	if value == "" || value == usual {
		return
	}
	if r.settings == nil {
		r.settings = map[string]string{}
	}
	r.settings[name] = value
}

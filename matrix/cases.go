package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/engine"
)

// A Case is the user's own prompt or conversation.
type Case struct {
	Name     string
	Messages []engine.Message
	// Expect, if not nil, must match the reply.
	Expect *regexp.Regexp
	Gen    int

	// model is empty for a case that every model gets.
	model string
}

const (
	defaultCaseGen = 256
	maxImageBytes  = 32 << 20
)

// HasImage reports whether the case needs a projector.
func (c *Case) HasImage() bool {
	return slices.ContainsFunc(c.Messages, func(m engine.Message) bool { return m.Image != nil })
}

func (c *Case) suits(f *ModelFile) bool {
	return (c.model == "" || c.model == f.Name) && (f.MMProj != "" || !c.HasImage())
}

func (p *Plan) cases(files []*ModelFile) ([]*Case, error) {
	var cases []*Case
	for i := range p.Cases {
		spec := &p.Cases[i]
		spec.Name = cmp.Or(spec.Name, fmt.Sprint("case", i+1))
		c, key, err := p.readCase(spec, files)
		if err != nil {
			return nil, p.errorf(at("case", i, key), "%w", err)
		}
		if slices.ContainsFunc(cases, func(d *Case) bool { return strings.EqualFold(d.Name, c.Name) }) {
			return nil, p.errorf(at("case", i, "name"), "two cases are named %q; rename one", c.Name)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func (p *Plan) caseNames() []string {
	names := make([]string, len(p.Cases))
	for i, spec := range p.Cases {
		names[i] = spec.Name
	}
	return names
}

func (p *Plan) readCase(spec *CaseSpec, files []*ModelFile) (c *Case, key string, err error) {
	c = &Case{Name: spec.Name, Gen: cmp.Or(spec.Gen, defaultCaseGen)}
	if err := checkName(c.Name); err != nil {
		return nil, "name", err
	}
	if c.Gen < 1 || c.Gen > maxTokens {
		return nil, "gen", fmt.Errorf("gen cannot be %d; use 1 to %d", c.Gen, maxTokens)
	}
	if spec.Expect != "" {
		if c.Expect, err = regexp.Compile(spec.Expect); err != nil {
			return nil, "expect", fmt.Errorf("expect must be a regular expression: %w", err)
		}
	}
	var known bool
	if c.model, known = find(modelNames(files), spec.Model); spec.Model != "" && !known {
		return nil, "model", unknownName("model", spec.Model, modelNames(files))
	}
	if c.Messages, key, err = p.conversation(spec); err != nil {
		return nil, key, err
	}
	if !slices.ContainsFunc(files, c.suits) {
		return nil, "image", errors.New("this case has an image, and no model for it has a projector; add mmproj to the [[model]]")
	}
	return c, "", nil
}

// conversation returns the case's messages, followed by the turn that stands in the case itself.
func (p *Plan) conversation(spec *CaseSpec) (messages []engine.Message, key string, err error) {
	if spec.Text != "" && spec.Prompt != "" {
		return nil, "prompt", errors.New("prompt is another name for text; keep one of them")
	}
	spec.Text, spec.Prompt = spec.Text+spec.Prompt, ""
	listed := len(spec.Messages)
	if spec.MessageSpec != (MessageSpec{}) {
		spec.Messages, spec.MessageSpec = append(spec.Messages, spec.MessageSpec), MessageSpec{}
	}
	if len(spec.Messages) == 0 {
		return nil, "", errors.New(`this case has no prompt; add text = "...", file = "..." or messages = [...]`)
	}
	messages = make([]engine.Message, len(spec.Messages))
	for i := range spec.Messages {
		if messages[i], key, err = p.message(&spec.Messages[i]); err != nil {
			if i < listed {
				key = at("messages", i, key)
			}
			return nil, key, err
		}
	}
	return messages, "", nil
}

func (p *Plan) message(spec *MessageSpec) (m engine.Message, key string, err error) {
	roles := []string{"system", "user", "assistant"}
	role, ok := find(roles, cmp.Or(spec.Role, "user"))
	if !ok {
		return m, "role", unknownName("role", spec.Role, roles)
	}
	m.Role = role
	if spec.File != "" {
		if m.Content, err = p.caseText(&spec.File); err != nil {
			return m, "file", err
		}
	}
	if m.Content != "" && spec.Text != "" {
		m.Content = strings.TrimRight(m.Content, "\n") + "\n\n"
	}
	if m.Content += spec.Text; m.Content == "" && spec.Image == "" {
		return m, "file", errors.New("a message of this case is empty; give it text, a file with text in it, or an image")
	}
	if spec.Image != "" {
		m.Image, err = p.caseImage(&spec.Image)
	}
	return m, "image", err
}

func (p *Plan) caseText(path *string) (content string, err error) {
	if *path, err = p.path(*path); err != nil {
		return "", err
	}
	if content, err = readText(*path); err == nil && (!utf8.ValidString(content) || strings.Contains(content, "\x00")) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", *path)
	}
	return content, err
}

func (p *Plan) caseImage(path *string) (image []byte, err error) {
	if *path, err = p.path(*path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(*path); err != nil {
		return nil, missing(*path, err)
	} else if info.Size() > maxImageBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", *path, maxImageBytes>>20)
	}
	if image, err = os.ReadFile(*path); err == nil && !strings.HasPrefix(http.DetectContentType(image), "image/") {
		return nil, fmt.Errorf("%s is not a picture; give a PNG or JPEG file", *path)
	}
	return image, err
}

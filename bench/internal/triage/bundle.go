package triage

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/results/report"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"sh": shellWord, "ps": powerShellWord, "fenced": fenced, "join": strings.Join,
}).ParseFS(templateFiles, "templates/*"))

// A Bundle is an inquiry written up for a bug report.
type Bundle struct {
	*Inquiry
	// written is the bundle as it stands on disk.
	written map[string][]byte
}

// Write writes what is known so far, as the named folder of dir. It does nothing until the fault has shown.
func (b *Bundle) Write(dir, name string) error {
	if b.shown == nil {
		return nil
	}
	files := map[string][]byte{}
	s, err := b.script(files)
	if err != nil {
		return err
	}
	clean := newScrubber(b.Setup.Host)
	for file, data := range map[string]any{"repro.sh": s, "repro.ps1": s, "issue.md": b.issue(s)} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, file+".tmpl", data); err != nil {
			return err
		}
		files[file] = text.Bytes()
	}
	// Windows PowerShell reads a script without this mark in the system's code page.
	files["repro.ps1"] = append([]byte("\ufeff"), files["repro.ps1"]...)
	files["issue.md"] = []byte(clean(string(files["issue.md"])))
	files["finding.txt"] = []byte(clean(plainLines(strings.Join(b.Fault.Summary, "\n"))) + "\n")
	files["server.log"] = []byte(clean(b.shown.Recipe.Log))
	if s.Bundled {
		if files[s.Model], err = os.ReadFile(b.shown.Recipe.Model); err != nil {
			return err
		}
	}
	b.Fault.Bundle = name
	return b.replace(filepath.Join(dir, name), files)
}

// replace makes the folder hold the files, and none of an earlier version's.
func (b *Bundle) replace(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, data := range files {
		mode := os.FileMode(0o644)
		if name == "repro.sh" {
			mode = 0o755
		}
		if !bytes.Equal(b.written[name], data) || b.written[name] == nil {
			if err := os.WriteFile(filepath.Join(dir, name), data, mode); err != nil {
				return err
			}
		}
	}
	for name := range b.written {
		if _, kept := files[name]; !kept {
			_ = os.Remove(filepath.Join(dir, name)) // No script names it any more.
		}
	}
	b.written = files
	return nil
}

// A post is one request of a script.
type post struct{ Path, File, Reply string }

// posts adds the requests' bodies to files, each distinct one once.
func posts(recipe Recipe, files map[string][]byte) (steps [][]post, err error) {
	var bodies []string
	for _, step := range recipe.Steps {
		var all []post
		for i, request := range step {
			path, body, err := recipe.encode(request)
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

func (recipe Recipe) encode(r engine.Request) (path, body string, err error) {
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
		kept := []string{"content", "tokens"}
		if recipe.Odds != nil {
			kept = append(kept, "completion_probabilities")
		}
		fields["response_fields"] = kept
	}
	data, err := json.Marshal(fields)
	return path, string(data) + "\n", err
}

func plainLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = report.Plain(line)
	}
	return strings.Join(lines, "\n")
}

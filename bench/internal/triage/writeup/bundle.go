// Package writeup makes a triaged fault into what a maintainer needs: an issue's text, and scripts that show the fault without llamaqual.
package writeup

import (
	"archive/zip"
	"bytes"
	"embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/llamaqual/llamaqual/bench/internal/triage"
	"github.com/llamaqual/llamaqual/results"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"sh": shellWord, "ps": powerShellWord, "fenced": fenced, "code": code,
}).ParseFS(templateFiles, "templates/*"))

const (
	bundledModel     = "model.gguf"
	bundledProjector = "mmproj.gguf"
	promptFile       = "prompt.txt"
	shellScript      = "repro.sh"
)

// A Bundle is the folder Name in Dir, and the archive beside it.
type Bundle struct {
	Dir, Name string
	Fault     *results.Fault
	// Own is the setup of the cell that failed, which a witness's is not.
	Own triage.Setup
	// unfinished is set if the experiments were cut short.
	unfinished bool
	// written is the folder as it stands on disk, and models holds each built-in file by its path.
	written, models map[string][]byte
}

// Write writes what is known so far. Until the fault has shown, there is nothing.
func (b *Bundle) Write(e *triage.Exhibit) error {
	if e == nil {
		b.Fault.Bundle = ""
		return b.remove(nil)
	}
	files, err := b.files(e, false)
	if err != nil {
		return err
	}
	b.Fault.Bundle = b.Name
	if err := os.MkdirAll(filepath.Join(b.Dir, b.Name), 0o755); err != nil {
		return err
	}
	for name, data := range files {
		if old, there := b.written[name]; !there || !bytes.Equal(old, data) {
			if err := os.WriteFile(filepath.Join(b.Dir, b.Name, name), data, modeOf(name)); err != nil {
				return err
			}
		}
	}
	return b.remove(files)
}

// remove takes away what an earlier version had, but for the files that are kept.
func (b *Bundle) remove(kept map[string][]byte) error {
	for name := range b.written {
		if _, keep := kept[name]; !keep {
			if err := os.RemoveAll(filepath.Join(b.Dir, b.Name, name)); err != nil {
				return err
			}
		}
	}
	b.written = kept
	return nil
}

func modeOf(name string) os.FileMode {
	if name == shellScript {
		return 0o755
	}
	return 0o644
}

// Pack writes the folder for the last time, and the archive. That is made of the same files and not from the folder, so nothing else can get in.
func (b *Bundle) Pack(e *triage.Exhibit, unfinished bool) error {
	b.unfinished = unfinished
	if err := b.Write(e); err != nil || e == nil {
		return err
	}
	files, err := b.files(e, true)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: b.Name + "/" + name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(modeOf(name))
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(files[name])
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	b.Fault.Archive = b.Name + ".zip"
	return os.WriteFile(filepath.Join(b.Dir, b.Fault.Archive), packed.Bytes(), 0o644)
}

func (b *Bundle) files(e *triage.Exhibit, posted bool) (map[string][]byte, error) {
	files, clean := map[string][]byte{}, newScrubber(e.Setup.Host)
	s, err := newScript(e, posted, files)
	if err != nil {
		return nil, err
	}
	for name, data := range map[string]any{shellScript: s, "repro.ps1": s, "issue.md": b.issue(e, s, clean)} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
			return nil, err
		}
		files[name] = text.Bytes()
	}
	// Windows PowerShell reads a script without this mark in the system's code page.
	files["repro.ps1"] = append([]byte("\ufeff"), files["repro.ps1"]...)
	files["finding.txt"] = []byte(clean(plainLines(strings.Join(b.Fault.Summary, "\n"))) + "\n")
	files["server.log"] = []byte(clean(e.Recipe.Log))
	if text, _ := promptText(e.Recipe, e.Recipe.Last()); e.Recipe.Stock != nil {
		files[promptFile] = []byte(text + "\n")
	}
	if e.Setup.Model.Builtin {
		files[bundledModel], err = b.builtin(e.Recipe.Model)
	}
	if err == nil && e.Setup.Model.Builtin && s.MMProj == (file{Name: bundledProjector}) {
		files[bundledProjector], err = b.builtin(e.Recipe.MMProj)
	}
	return files, err
}

func (b *Bundle) builtin(path string) (_ []byte, err error) {
	if b.models == nil {
		b.models = map[string][]byte{}
	}
	if b.models[path] == nil {
		b.models[path], err = os.ReadFile(path)
	}
	return b.models[path], err
}

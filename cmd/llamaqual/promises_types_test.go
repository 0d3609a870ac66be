package main

import (
	"cmp"
	"encoding/json"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

const modulePath = "github.com/llamaqual/llamaqual"

// keepsTypes reads the source, and so sees the fields that no run on this machine fills, such as a GPU's.
func (u upgrade) keepsTypes(t *testing.T) {
	old, now := u.old.publicPackages(t), u.now.publicPackages(t)
	t.Run("Go names", func(t *testing.T) {
		for _, change := range apidiff.ModuleChanges(old, now).Changes {
			if !change.Compatible {
				t.Error(change.Message)
			}
		}
	})
	t.Run("JSON fields", func(t *testing.T) { wantKept(t, taggedFields(old, "json"), taggedFields(now, "json")) })
	t.Run("plan keys", func(t *testing.T) { wantKept(t, taggedFields(old, "toml"), taggedFields(now, "toml")) })
}

func (e edition) publicPackages(t *testing.T) *apidiff.Module {
	t.Helper()
	exports, public := map[string]string{}, []string{}
	listing := e.goTool(t, "list", "-export", "-json=ImportPath,Name,Dir,Export", "./...")
	for packages := json.NewDecoder(strings.NewReader(listing)); packages.More(); {
		var p struct{ ImportPath, Name, Dir, Export string }
		stopOn(t, packages.Decode(&p))
		if p.Name != "main" && !slices.Contains(strings.Split(p.ImportPath, "/"), "internal") {
			exports[p.ImportPath], public = p.Export, append(public, p.ImportPath)
		}
		// go test reuses a pass unless the binary or something that it read has changed, and an unused name is in neither.
		_, err := os.ReadDir(p.Dir)
		stopOn(t, err)
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	module := &apidiff.Module{Path: modulePath}
	for _, path := range public {
		p, err := compiled.Import(path)
		stopOn(t, err)
		module.Packages = append(module.Packages, p)
	}
	return module
}

// taggedFields describes each exported struct that has tags of the given format.
func taggedFields(module *apidiff.Module, format string) promises {
	w := fieldWalk{format: format, found: promises{}}
	for _, p := range module.Packages {
		if p.Path() == modulePath+"/engine" {
			continue // Its JSON is llama-server's, and is stored only as evidence.
		}
		for _, name := range p.Scope().Names() {
			if object, ok := p.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() && w.isTagged(object.Type()) {
				w.value(p.Name()+"."+name, object.Type())
			}
		}
	}
	return w.found
}

type fieldWalk struct {
	format string
	found  promises
	// within are the types on the way here, so that one that holds itself ends the walk.
	within []types.Type
}

func (w fieldWalk) isTagged(typ types.Type) bool {
	s, ok := typ.Underlying().(*types.Struct)
	for i := 0; ok && i < s.NumFields(); i++ {
		if reflect.StructTag(s.Tag(i)).Get(w.format) != "" {
			return true
		}
	}
	return false
}

func (w fieldWalk) value(path string, typ types.Type) {
	if slices.Contains(w.within, typ) {
		return
	}
	w.within = append(w.within, typ)
	if types.NewMethodSet(typ).Lookup(nil, "MarshalJSON") != nil {
		w.found[path+" is written as "+strings.TrimPrefix(typ.String(), "*")] = true
		return
	}
	switch typ := typ.Underlying().(type) {
	case *types.Pointer:
		w.value(path, typ.Elem())
	case *types.Slice:
		w.value(path+"[]", typ.Elem())
	case *types.Map:
		w.value(path+".*", typ.Elem())
	case *types.Struct:
		for i := range typ.NumFields() {
			w.field(path, typ.Field(i), reflect.StructTag(typ.Tag(i)).Get(w.format))
		}
	default:
		w.found[path+" is of type "+typ.String()] = true
	}
}

func (w fieldWalk) field(path string, field *types.Var, tag string) {
	name, options, _ := strings.Cut(tag, ",")
	switch {
	case field.Embedded() && name == "":
		w.value(path, field.Type())
	case field.Exported() && tag != "-":
		path += "." + cmp.Or(name, field.Name())
		if w.format == "json" && !strings.Contains(options, "omit") {
			w.found[path+" is never left out"] = true
		}
		if strings.Contains(options, "string") {
			path += " in quotes"
		}
		w.value(path, field.Type())
	}
}

package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// These are builds that are no folder of this machine: an image, or a server that is already running.

const serverPrefix = "server:"

// AddServer adds a running server given as [NAME=]URL.
func (p *Plan) AddServer(arg string) {
	if name, address, named := strings.Cut(arg, "="); named && !strings.Contains(name, "/") {
		p.AddBuild(name + "=" + serverPrefix + address)
	} else {
		p.AddBuild(serverPrefix + arg)
	}
	for i, b := range p.Builds {
		if b.Server != "" && p.origins[at("build", i, "server")] == "--build" {
			p.FromFlag(at("build", i, "server"), "--server")
		}
	}
}

func (p *Plan) attaches() bool {
	return slices.ContainsFunc(p.Builds, func(b BuildSpec) bool { return b.Server != "" })
}

// elsewhere finds a build's image or server. key is the one at fault.
func (p *Plan) elsewhere(spec *BuildSpec, b *Build) (key string, err error) {
	if key = "image"; spec.Image == "" {
		key = "server"
	}
	if spec.Path+spec.URL+spec.Release+spec.App != "" || spec.Image != "" && spec.Server != "" {
		return key, errors.New("this build has more than one of path, url, release, app, image and server; keep one of them")
	} else if key == "server" {
		return key, p.attach(spec, b)
	}
	if spec.Image, err = substitute(spec.Image); err != nil {
		return key, err
	}
	if p.images[spec.Image] == nil {
		if p.host.Say != nil {
			p.host.Say("readying the image " + spec.Image)
		}
		image, err := engine.FindImage(context.Background(), spec.Image, !p.client.Offline && !p.previewing)
		if err != nil {
			return key, err
		}
		p.images = with(p.images, spec.Image, image)
	}
	b.Image = p.images[spec.Image]
	tagged, _, _ := strings.Cut(path.Base(spec.Image), "@")
	b.Server, spec.Name = b.Image.Server, cmp.Or(spec.Name, nameFrom(tagged))
	return key, nil
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func (p *Plan) attach(spec *BuildSpec, b *Build) (err error) {
	for key, set := range map[string]bool{"args": spec.Args != nil, "env": spec.Env != nil, "wrapper": spec.Wrapper != nil, "device": spec.Device != ""} {
		if set {
			return fmt.Errorf("%s needs a restart, and llamaqual never restarts a server that it did not start; remove it", key)
		}
	}
	if spec.Server, err = substitute(spec.Server); err != nil {
		return err
	}
	if p.servers[spec.Server] == nil {
		// The key goes to one host alone: that of the first server.
		first := p.Builds[slices.IndexFunc(p.Builds, func(b BuildSpec) bool { return b.Server != "" })]
		remote, err := engine.NewRemote(spec.Server, filledIn(first.Server))
		if err != nil {
			return err
		}
		p.servers = with(p.servers, spec.Server, remote)
	}
	b.Remote, b.Server, spec.Name = p.servers[spec.Server], spec.Server, cmp.Or(spec.Name, "server")
	return nil
}

// serve finds each model on each running server. Where the plan has no model, it is the one that the server has loaded.
func (m *Matrix) serve() error {
	p := m.Plan
	for i, b := range m.Builds {
		if b.Remote == nil {
			continue
		}
		files := slices.Clone(m.Files)
		if len(p.Models) == 0 {
			files = []*ModelFile{{}}
		}
		for _, f := range files {
			if err := m.serveFile(b, f); err != nil {
				return p.errorf(at("build", i, "server"), "%w", err)
			}
		}
	}
	for _, f := range m.Files {
		if i := slices.IndexFunc(m.Builds, func(b *Build) bool { return b.Remote == nil }); f.GGUF == nil || f.GGUF.Files == nil && i >= 0 {
			return p.errorf(at("build", max(i, 0)), "only a running server has the model %s; name its file with -m", f.Name)
		}
	}
	return nil
}

// serveFile fills in a model that only the server knows, or else makes sure that the server has the very file.
func (m *Matrix) serveFile(b *Build, f *ModelFile) error {
	name := f.asked
	if name == "" && f.GGUF != nil {
		name = cmp.Or(f.Builtin, fileEnding.ReplaceAllString(filepath.Base(f.GGUF.Files[0]), ""))
	}
	served, err := b.Remote.Find(context.Background(), name)
	switch {
	case err != nil:
		return err
	case f.ToMake:
		return fmt.Errorf("quants needs a restart, and llamaqual never restarts a server that it did not start; remove %s", f.Quant)
	case f.asked != "" && !served.Named:
		return fmt.Errorf("%s serves %s, and has no model %q; leave -m out, or correct it", b.Server, served.Path, f.asked)
	case f.GGUF == nil:
		f = m.adopt(f, served)
	case served.Model.Bytes > 0 && f.GGUF.Bytes > 0 && served.Model.Bytes != f.GGUF.Bytes:
		return fmt.Errorf("%s serves %s, which is not %s %s; name its file with -m, or leave -m out", b.Server, served.Path, f.Name, f.Quant)
	}
	f.Served = with(f.Served, b.Name, served)
	return nil
}

// adopt describes a served model, by its file if this machine has that too.
func (m *Matrix) adopt(f *ModelFile, served *engine.Served) *ModelFile {
	f.GGUF = served.Model
	if here, err := gguf.Open(served.Path); err == nil && here.Bytes == served.Model.Bytes && here.Params == served.Model.Params {
		f.GGUF = here
	}
	name, quant := describeFile(strings.ReplaceAll(cmp.Or(served.Path, f.asked), `\`, "/"), f.GGUF.Quant)
	if f.Name, f.Quant = cmp.Or(f.Name, name), quant; probe.Is(f.GGUF) {
		f.Builtin, _ = find(builtins, strings.TrimPrefix(f.GGUF.Name, "llamaqual "))
	}
	if i := slices.IndexFunc(m.Files, func(g *ModelFile) bool { return g == f || g.Name == f.Name && g.Quant == f.Quant }); i >= 0 {
		return m.Files[i]
	}
	m.Files = append(m.Files, f)
	return f
}

// safeRoom is the Room that a default prompt may fill. The slots of a running server may share one context.
func (m *Matrix) safeRoom(c Cell) int {
	if c.Build.Remote != nil {
		return m.Room(c) / c.Users()
	}
	return m.Room(c)
}

// checkServed refuses what a running server cannot be made to do.
func (m *Matrix) checkServed(c Cell) error {
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		if key != usersKey {
			return m.Plan.axisError(c.table, []string{key}, "%s needs a restart, and llamaqual never restarts %s; remove it, or put it in a [[group]] for the other builds", key, c.Build.Server)
		}
	}
	served := c.File.Served[c.Build.Name]
	unlike := func(other Cell) bool {
		theirs := other.File.Served[other.Build.Name]
		return other.File == c.File && (theirs == nil || !theirs.Plain)
	}
	switch {
	case served.Slots > 0 && c.Users() > served.Slots:
		return m.Plan.axisError(c.table, []string{usersKey}, "%s has %d slots, so %d users would only queue; ask for fewer", c.Build.Server, served.Slots, c.Users())
	case served.Plain && c.Depth > 0:
		return m.Plan.axisError(c.table, []string{"depth"}, "depth needs llama-server's own API, which %s does not offer; lengthen prompt", c.Build.Server)
	case served.Plain && slices.ContainsFunc(m.Cells, unlike):
		return fmt.Errorf("%s speaks only OpenAI's API, so it cannot get the same requests as the other builds; give it a run of its own", c.Build.Server)
	}
	return nil
}

package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/matrix/internal/apps"
	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
	"github.com/llamaqual/llamaqual/matrix/internal/release"
)

// A GPU is a hardware GPU, as package devices describes it. An empty field is unknown.
type GPU struct {
	Name, Vendor, Arch, Driver, Runtime string
	Integrated                          bool
}

// A Host is what a plan needs to choose a release's or an app's flavour. Either field may be nil.
type Host struct {
	// GPUs is called only when there is such a choice to make.
	GPUs func() []GPU
	// Say is told of each choice as it is made, which is before any download.
	Say func(sentence string)
}

// A Resolved is what a build's release or app stood for when the plan was first checked.
type Resolved struct {
	Tag     string `json:"tag,omitempty"`
	Flavour string `json:"flavour"`
	// Assets are a release's archive, and then that of its runtime, if any.
	Assets []fetch.Asset `json:"assets,omitempty"`
	// Libraries are the folders that an app's server needs on its library path, and Backend is its GGML_BACKEND_PATH.
	Libraries []string `json:"libraries,omitempty"`
	Backend   string   `json:"backend,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// RunOn tells the plan of the machine that its builds are for.
func (p *Plan) RunOn(host Host) { p.host = host }

func (p *Plan) gpus() (gpus []flavour.GPU) {
	if p.host.GPUs != nil {
		for _, gpu := range p.host.GPUs() {
			gpus = append(gpus, flavour.GPU(gpu))
		}
	}
	return gpus
}

// Pin has each release and app stand for what it did in an earlier plan, so that a run resumes with the builds that it began with.
// It also keeps the workloads that were then the default.
func (p *Plan) Pin(earlier *Plan) {
	if then, _ := texts(earlier.Workloads); p.Workloads == nil && slices.Equal(then, firstWorkloads) {
		p.Workloads = firstWorkloads
	}
	for i := range p.Builds {
		spec := &p.Builds[i]
		for _, then := range earlier.Builds {
			if then.Resolved != nil && then.request() == spec.request() && then.Name == cmp.Or(spec.Name, spec.defaultName()) {
				spec.Resolved, spec.Fetched = then.Resolved, then.Fetched
			}
		}
	}
}

// A request is a build's release or app, as it is stored.
type request struct{ release, app, flavour, repo string }

func (spec *BuildSpec) request() request {
	r := request{filledIn(spec.Release), strings.ToLower(filledIn(spec.App)), filledIn(spec.Flavour), filledIn(spec.Repo)}
	if lower := strings.ToLower(r.release); isRelease(lower) {
		r.release = lower
	}
	return r
}

func isRelease(name string) bool { return name == release.Latest || release.Number(name) > 0 }

func (spec *BuildSpec) isNamed() bool { return spec.Release != "" || spec.App != "" }

func (spec *BuildSpec) repo() string { return cmp.Or(spec.Repo, release.Upstream) }

// defaultName is made of what was asked for and not of what was found, so that it is the same each night.
func (spec *BuildSpec) defaultName() string {
	r := spec.request()
	return nameFrom(r.release + r.app + "-" + r.flavour)
}

// setNamed takes a flag's RELEASE[:FLAVOUR] or APP[:FLAVOUR], and reports whether it is one. Anything on the disk wins, even a dangling link.
func (spec *BuildSpec) setNamed(arg string) bool {
	name, asked, _ := strings.Cut(strings.ToLower(arg), ":")
	switch {
	case isOnDisk(arg) || strings.ContainsAny(arg, `/\`):
		return false
	case isRelease(name):
		if spec.Release == "" {
			spec.Flavour = "" // It was an app's.
		}
		spec.Release, spec.App, spec.Flavour = name, "", cmp.Or(asked, spec.Flavour)
	case slices.Contains(apps.Names, name):
		spec.Release, spec.App, spec.Flavour, spec.Repo = "", name, asked, ""
	default:
		return false
	}
	return true
}

func isOnDisk(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkNamed checks the keys of a release or an app, and writes them back filled in. key is the one at fault.
func (spec *BuildSpec) checkNamed() (key string, err error) {
	for _, field := range [][2]string{{"release", spec.Release}, {"app", spec.App}, {"flavour", spec.Flavour}, {"repo", spec.Repo}} {
		if value, err := substitute(field[1]); err != nil {
			return field[0], err
		} else if value == "" && field[1] != "" && field[0] == spec.sourceKey() {
			return field[0], fmt.Errorf("the %s %s comes to nothing; set its variable", field[0], field[1])
		}
	}
	r := spec.request()
	switch sources := slices.DeleteFunc([]string{spec.Path + spec.URL, r.release, r.app}, func(s string) bool { return s == "" }); {
	case len(sources) > 1:
		return spec.sourceKey(), errors.New("this build has more than one of path, url, release and app; keep one of them")
	case r.repo != "" && r.release == "":
		return "repo", errors.New(`repo is where a release comes from; add release = "latest" in place of any path, url or app`)
	case r.flavour != "" && !spec.isNamed():
		return "flavour", errors.New(`flavour is for a release or an app; add release = "latest" in place of any path or url`)
	case r.app != "" && !slices.Contains(apps.Names, r.app):
		return "app", unknownName("app", r.app, apps.Names)
	case spec.isNamed():
		spec.Name = cmp.Or(spec.Name, spec.defaultName())
	}
	spec.Release, spec.App, spec.Flavour, spec.Repo = r.release, r.app, r.flavour, r.repo
	return "", nil
}

func (p *Plan) settle(spec *BuildSpec, r *Resolved) {
	if spec.Resolved = r; p.host.Say != nil {
		p.host.Say(spec.Name + ": " + strings.Join(r.Notes, " "))
	}
}

// resolve finds the archive of a build's release, unless that is settled.
func (p *Plan) resolve(ctx context.Context, spec *BuildSpec) error {
	if spec.Resolved != nil {
		return nil
	}
	// Builds that differ only in their settings must be one build, even if a release appears between two questions.
	if i := slices.IndexFunc(p.Builds, func(b BuildSpec) bool { return b.Resolved != nil && b.request() == spec.request() }); i >= 0 {
		p.settle(spec, new(*p.Builds[i].Resolved))
		return nil
	}
	finder := release.Finder{Client: &p.client, Repo: spec.repo(), Flavour: spec.Flavour, System: release.System{OS: runtime.GOOS, Arch: runtime.GOARCH}, GPUs: p.gpus()}
	c, err := finder.Find(ctx, spec.Release)
	if err == nil {
		p.settle(spec, &Resolved{Tag: c.Tag, Flavour: c.Flavour, Assets: c.Assets, Notes: c.Notes})
	}
	return err
}

func (r *Resolved) release() fetch.Release {
	return fetch.Release{Tag: r.Tag, Assets: slices.Clone(r.Assets)}
}

// standIn is the release's own server if the cache has it, so that a dry run can show its commands.
func (spec *BuildSpec) standIn(ctx context.Context) (string, error) {
	server, err := fetch.KeptServer(ctx, spec.repo(), spec.Resolved.release())
	return cmp.Or(server, fmt.Sprintf("release %s of %s", spec.Resolved.Tag, spec.repo())), err
}

func (spec *BuildSpec) fetchRelease(ctx context.Context, client *fetch.Client) error {
	r := spec.Resolved.release()
	if spec.SHA256 != "" && len(r.Assets) > 0 {
		archive := &r.Assets[0]
		if archive.SHA256 != "" && archive.SHA256 != spec.SHA256 {
			return fmt.Errorf("the SHA-256 of %s is %s, not %s; correct sha256, or remove it", archive.Name, archive.SHA256, spec.SHA256)
		}
		archive.SHA256 = spec.SHA256
	}
	server, assets, err := client.ReleaseBuild(ctx, spec.repo(), r)
	if err == nil {
		spec.Fetched, spec.Resolved.Assets = server, assets
	}
	return err
}

// namedServer returns the server of a release or an app. One that is pending has a stand-in.
func (p *Plan) namedServer(spec *BuildSpec, pending *downloads) (string, error) {
	switch {
	case spec.Resolved != nil && isFetched(spec.Fetched):
	case spec.App != "":
		if err := p.findApp(spec); err != nil {
			return "", err
		}
	case pending != nil:
		return pending.releases[spec], nil
	default:
		return "", notFetched("release " + spec.Release)
	}
	return engine.FindServer(spec.Fetched)
}

// notes say what a build's name stood for.
func (r *Resolved) notes() []string {
	notes := slices.Clone(r.Notes)
	for _, a := range r.Assets {
		if a.NoDigest && a.SHA256 != "" {
			notes = append(notes, fmt.Sprintf("The release has no digest to check %s against; its SHA-256 is %s.", a.Name, a.SHA256))
		}
	}
	return notes
}

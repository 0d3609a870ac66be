package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/matrix/internal/release"
)

// downloads is what a plan still has to fetch.
type downloads struct {
	// builds holds an archive's path or URL by the index of its build.
	builds map[int]string
	// releases holds what stands in for the server of each.
	releases map[*BuildSpec]string
	models   map[*ModelSpec]*choice
}

// Fetch unpacks and downloads what the plan names, once everything that can be
// checked without those files has been. A plan that was stored after Fetch
// keeps its files for as long as the cache has them. progress may be nil; its
// total is 0 while unknown.
func (p *Plan) Fetch(ctx context.Context, progress func(name string, done, total int64)) error {
	pending, err := p.pending(ctx)
	if err != nil || len(pending.builds)+len(pending.releases)+len(pending.models) == 0 {
		return err
	}
	if _, err := p.expand(pending); err != nil {
		return err
	}
	client := p.client
	client.Progress = progress
	for i := range p.Builds {
		spec := &p.Builds[i]
		if source := pending.builds[i]; source != "" {
			err = spec.fetchArchive(ctx, &client, source)
		} else if pending.releases[spec] != "" {
			err = spec.fetchRelease(ctx, &client)
		}
		if err != nil {
			return p.errorf(at("build", i, spec.sourceKey()), "%w", err)
		}
	}
	for i := range p.Models {
		if chosen := pending.of(&p.Models[i]); chosen != nil {
			if err := chosen.download(ctx, &client, &p.Models[i]); err != nil {
				return p.errorf(at("model", i, "hf"), "%w", err)
			}
		}
	}
	return nil
}

func (spec *BuildSpec) fetchArchive(ctx context.Context, client *fetch.Client, source string) error {
	server, sum, err := client.Build(ctx, source, spec.SHA256)
	if err == nil {
		spec.Fetched, spec.SHA256 = server, sum
	}
	return err
}

// Preview is Expand without Fetch, for a dry run. A build that is not here yet
// has its address as its Server, and such a model has only its name, quant and size.
func (p *Plan) Preview(ctx context.Context) (*Matrix, error) {
	p.previewing = true
	pending, err := p.pending(ctx)
	if err != nil {
		return nil, err
	}
	return p.expand(pending)
}

func (p *Plan) pending(ctx context.Context) (*downloads, error) {
	p.fillDefaults()
	pending := &downloads{builds: map[int]string{}, releases: map[*BuildSpec]string{}, models: map[*ModelSpec]*choice{}}
	for i := range p.Builds {
		if key, err := p.pendBuild(ctx, i, pending); err != nil {
			return nil, p.errorf(at("build", i, key), "%w", err)
		}
	}
	for i := range p.Models {
		spec := &p.Models[i]
		if spec.HF == "" || spec.isFetched() {
			continue
		}
		chosen, key, err := p.choose(ctx, spec)
		if err != nil {
			return nil, p.errorf(at("model", i, key), "%w", err)
		}
		pending.models[spec] = chosen
	}
	return pending, nil
}

// pendBuild adds a build to what is pending, unless it is here. key is the one at fault.
func (p *Plan) pendBuild(ctx context.Context, i int, pending *downloads) (key string, err error) {
	spec := &p.Builds[i]
	source, key, err := p.archive(spec)
	switch {
	case err != nil || isFetched(spec.Fetched):
	case spec.Release != "":
		if err = p.resolve(ctx, spec); err == nil {
			pending.releases[spec], err = spec.standIn(ctx)
		}
	case strings.Contains(source, engine.Hidden):
		err = fmt.Errorf("%s has left the cache, and its address was stored without its secret; run the plan file again", source)
	case source != "":
		pending.builds[i] = source
	}
	return key, err
}

func (d *downloads) of(spec *ModelSpec) *choice {
	if d == nil {
		return nil
	}
	return d.models[spec]
}

func isFetched(paths ...string) bool {
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func (spec *ModelSpec) isFetched() bool {
	return isFetched(spec.Fetched...) && (spec.FetchedMMProj == "" || isFetched(spec.FetchedMMProj))
}

func notFetched(what string) error {
	return fmt.Errorf("%s is not in the cache; run the plan to fetch it", what)
}

func (spec *BuildSpec) sourceKey() string {
	switch {
	case spec.Release != "":
		return "release"
	case spec.App != "":
		return "app"
	case spec.URL != "":
		return "url"
	}
	return "path"
}

var sha256Form = regexp.MustCompile(`^[0-9a-f]{64}$`)

// archive checks where a build comes from, and returns its URL or archive, or "" for a folder, a release or an app.
func (p *Plan) archive(spec *BuildSpec) (source, key string, err error) {
	if key, err = spec.checkNamed(); err != nil {
		return "", key, err
	}
	switch key = spec.sourceKey(); {
	case spec.URL != "" && spec.Path != "":
		return "", key, errors.New("this build has both a path and a url; keep one of them")
	case fetch.IsURL(filledIn(spec.Path)):
		return "", key, errors.New("this path is a web address; write url in place of path")
	case spec.URL != "" && spec.Fetched != "":
		source = filledIn(spec.URL) // What was stored may have lost its secret.
	case spec.URL != "":
		if source, err = substitute(spec.URL); err == nil {
			err = fetch.CheckURL(source)
		}
	case spec.Path != "":
		if source, err = p.path(spec.Path); err == nil && fetch.IsArchive(source) {
			spec.Path = source
		} else {
			source = ""
		}
	}
	if err != nil {
		return "", key, err
	}
	sum, err := substitute(spec.SHA256)
	// Release pages show it as sha256:HASH.
	switch sum = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(sum)), "sha256:"); {
	case err != nil:
		return "", "sha256", err
	case sum != "" && spec.Release == release.Latest:
		return "", "sha256", errors.New("sha256 cannot hold for latest, which changes; name the release's tag, or remove it")
	case sum != "" && source == "" && spec.Release == "":
		return "", "sha256", errors.New("sha256 is for an archive, a url or a release, and this build is a folder; remove it")
	case sum != "" && !sha256Form.MatchString(sum):
		return "", "sha256", fmt.Errorf("sha256 cannot be %q; give the 64 hexadecimal digits that sha256sum prints", sum)
	case source != "" || spec.Release != "":
		spec.Name, spec.SHA256 = cmp.Or(spec.Name, fetch.Name(source)), sum
	}
	return source, key, nil
}

package matrix

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/matrix/internal/release"
)

// A Range is a range of numbered releases, as in b9000..b9222:vulkan.
type Range struct {
	// High is 0 if the range goes up to the build in question.
	Low, High int
	Flavour   string
}

var releasesForm = regexp.MustCompile(`^b?(\d{1,9})\.{2,3}(?:b?(\d{1,9}))?(?::([\w.-]+))?$`)

// ParseRange reads GOOD..BAD or GOOD.., with :FLAVOUR after it or not.
func ParseRange(text string) (r Range, err error) {
	m := releasesForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if m == nil {
		return r, fmt.Errorf("%q is not a range of releases; write b9000..b9222, or b9000.. to end at the failing build", text)
	}
	r.Low, _ = strconv.Atoi(m[1])
	r.High, _ = strconv.Atoi(m[2])
	if r.Flavour = m[3]; m[2] != "" && r.High <= r.Low {
		return r, fmt.Errorf("%s goes backwards; write the good release first, as in b9000..b9222", text)
	}
	return r, nil
}

// Releases are those of a range that could stand in a build's place.
type Releases struct {
	// Tags are in order, and Fetch downloads one. It returns [ErrNoArchive] for a gap.
	Tags  []string
	Fetch func(ctx context.Context, tag string) (server string, err error)
	Repo  string
}

// ErrNoArchive means that a release does not exist, or not for this machine and flavour.
var ErrNoArchive = release.ErrGap

// Releases finds the range's releases in the named build's own repository and flavour, or else for the backend
// that it ran on, such as "vulkan" or "cpu". number is the one that the build states, which ends an open range if it lies in it.
func (p *Plan) Releases(ctx context.Context, r Range, build, backend string, number int) (*Releases, error) {
	found, flavours := &Releases{Repo: release.Upstream}, []string{backend}
	if spec := p.released(build); spec != nil {
		found.Repo, number = spec.repo(), release.Number(spec.Resolved.Tag)
		flavours = []string{spec.Resolved.Flavour, backend}
		if r.High == 0 && number > 0 && number <= r.Low {
			return nil, fmt.Errorf("%s is release %s, so the range must start before that", build, spec.Resolved.Tag)
		}
	}
	if r.Flavour != "" {
		flavours = []string{r.Flavour}
	}
	if number <= r.Low {
		number = 0 // Packaged builds state a number of their own.
	}
	finder := release.Finder{Client: &p.client, Repo: found.Repo, System: release.System{OS: runtime.GOOS, Arch: runtime.GOARCH}, GPUs: p.gpus()}
	span, err := finder.Span(ctx, r.Low, cmp.Or(r.High, number), flavours...)
	if err != nil {
		return nil, err
	} else if len(span.Tags) == 0 {
		return nil, fmt.Errorf("%s has no release in that range for %s in the flavour %s; name another, as in b%d..:vulkan", found.Repo, finder.System, flavours[0], r.Low)
	}
	found.Tags, found.Fetch = span.Tags, span.Fetch
	return found, nil
}

func (p *Plan) released(build string) *BuildSpec {
	if i := slices.IndexFunc(p.Builds, func(b BuildSpec) bool { return b.Name == build && b.Release != "" && b.Resolved != nil }); i >= 0 {
		return &p.Builds[i]
	}
	return nil
}

// ReleaseOf returns the tag of the named build, or "" if it is no release.
func (p *Plan) ReleaseOf(build string) string {
	if spec := p.released(build); spec != nil {
		return spec.Resolved.Tag
	}
	return ""
}

// Commits returns the address of the commits between two tags.
func (r *Releases) Commits(good, bad string) string {
	return fmt.Sprintf("https://github.com/%s/compare/%s...%s", r.Repo, good, bad)
}

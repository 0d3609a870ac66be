// Package release finds the archive that a name such as "latest" or "b9222" stands for on one machine.
//
// GitHub's own latest release has no binaries, so latest here is the highest bNNNN among the thousand that it lists, or the
// first in a repository that numbers none. The flavour is chosen from the five newest usable releases, so that one which is
// still being uploaded does not turn a night's CUDA run into a Vulkan one.
package release

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

const (
	// Upstream is the default repository.
	Upstream = "ggml-org/llama.cpp"
	// Latest names the newest numbered build that has the archive. GitHub's own "latest" has no binaries.
	Latest = "latest"
)

// window is how many builds the flavour of Latest is chosen from. One whose upload is under way, or
// whose CUDA job failed, must not change it for a night; one that is given up must not hold Latest back for long.
const window = 5

// A Finder looks through one repository's releases for one machine.
type Finder struct {
	Client *fetch.Client
	Repo   string
	// Flavour is empty to follow the GPUs.
	Flavour string
	System  System
	GPUs    []flavour.GPU
}

// A Choice is the archive that was found.
type Choice struct {
	// Release has only that archive, and then its runtime, if any.
	fetch.Release
	Flavour string
	// Notes say what was chosen, and why.
	Notes []string
}

var numbered = regexp.MustCompile(`^b(\d{1,9})$`)

// Number returns the number of a tag such as b9222, or 0 for a tag of another form.
func Number(tag string) (n int) {
	if m := numbered.FindStringSubmatch(tag); m != nil {
		n, _ = strconv.Atoi(m[1])
	}
	return n
}

// Find resolves a tag, or Latest.
func (f Finder) Find(ctx context.Context, tag string) (*Choice, error) {
	if tag == Latest {
		return f.latest(ctx)
	}
	r, err := f.Client.Release(ctx, f.Repo, tag)
	if errors.Is(err, fetch.ErrNoRelease) {
		return nil, f.missing(ctx, tag)
	} else if err != nil {
		return nil, err
	}
	if c := f.choose(r); c != nil {
		return c, nil
	}
	return nil, f.lacking("release "+tag+" of "+f.Repo, r)
}

func (f Finder) variants(releases []fetch.Release) (all []variant) {
	for _, r := range releases {
		all = append(all, variants(r, f.System)...)
	}
	return all
}

// choose returns the best flavour of the releases, from the first that has it, or nil.
func (f Finder) choose(releases ...fetch.Release) *Choice {
	all := f.variants(releases)
	i, why := flavour.Choose(offers(all), f.Flavour, f.GPUs)
	if i < 0 {
		return nil
	}
	v := all[i]
	c := &Choice{Release: v.Release, Flavour: v.Flavour, Notes: []string{fmt.Sprintf("It is release %s of %s, in the flavour %s, %s.", v.Tag, f.Repo, v.Flavour, why)}}
	if v.NoRuntime {
		c.Notes = append(c.Notes, "The release has no archive of CUDA's runtime, so the build needs its own or this machine's.")
	}
	return c
}

func (f Finder) latest(ctx context.Context) (*Choice, error) {
	var listed []fetch.Release
	for page, err := range f.Client.Releases(ctx, f.Repo) {
		if err != nil {
			return nil, err
		}
		if listed = append(listed, page...); len(f.candidates(builds(listed))) == window {
			break
		}
	}
	if numbered := builds(listed); len(numbered) > 0 {
		listed = numbered // A fork that numbers none is taken in the order of its list.
	}
	c := f.choose(f.candidates(listed)...)
	if c == nil {
		return nil, f.lacking(f.Repo, listed...)
	}
	if f.Client.Offline {
		c.Notes = append(c.Notes, "Offline, the latest is the newest that the cache has.")
	} else if c.Tag != listed[0].Tag {
		c.Notes = append(c.Notes, fmt.Sprintf("The newest release, %s, lacks that flavour.", listed[0].Tag))
	}
	return c, nil
}

// builds returns the numbered releases, the highest first. GitHub lists by date, which is not quite that order.
func builds(listed []fetch.Release) []fetch.Release {
	found := slices.DeleteFunc(slices.Clone(listed), func(r fetch.Release) bool { return Number(r.Tag) == 0 })
	slices.SortStableFunc(found, func(a, b fetch.Release) int { return Number(b.Tag) - Number(a.Tag) })
	return found
}

// candidates returns the first release that will do, and those right after it.
func (f Finder) candidates(releases []fetch.Release) []fetch.Release {
	i := slices.IndexFunc(releases, func(r fetch.Release) bool { return f.choose(r) != nil })
	if i < 0 {
		return nil
	}
	return releases[i:min(i+window, len(releases))]
}

// lacking says what the releases have instead. Of many, the newest few speak for all.
func (f Finder) lacking(what string, releases ...fetch.Release) error {
	releases = slices.DeleteFunc(releases, func(r fetch.Release) bool { return len(variants(r, f.System)) == 0 })
	all := f.variants(releases[:min(window, len(releases))])
	lack := "no archive for " + f.System.String() + "; use another release, or give a build of your own"
	if len(all) > 0 {
		lack = flavour.Lacking(offers(all), f.Flavour, f.GPUs)
	}
	switch {
	case f.Client.Offline && len(all) == 0:
		return fmt.Errorf("the cache has nothing of %s; run once without --offline", what)
	case f.Client.Offline:
		return fmt.Errorf("in the cache, %s has %s, or run once without --offline", what, lack)
	}
	return fmt.Errorf("%s has %s", what, lack)
}

// missing says what there is in place of a tag. It reads one page, to spare the rate limit.
func (f Finder) missing(ctx context.Context, tag string) error {
	var listed []fetch.Release
	for page, err := range f.Client.Releases(ctx, f.Repo) {
		if err != nil {
			return fmt.Errorf("release %s was not found: %w", tag, err)
		}
		listed = page
		break
	}
	near := nearest(listed, Number(tag))
	switch {
	case f.Client.Offline && near == "":
		return fmt.Errorf("release %s of %s is not in the cache; run once without --offline", tag, f.Repo)
	case f.Client.Offline:
		return fmt.Errorf("release %s of %s is not in the cache, where %s; run once without --offline", tag, f.Repo, near)
	case near == "":
		return fmt.Errorf("%s has no releases", f.Repo)
	}
	return fmt.Errorf("%s has no release %s; %s", f.Repo, tag, near)
}

func nearest(listed []fetch.Release, number int) string {
	all := builds(listed)
	i := slices.IndexFunc(all, func(r fetch.Release) bool { return Number(r.Tag) < number })
	switch {
	case len(listed) == 0:
		return ""
	case len(all) == 0:
		return "the newest is " + listed[0].Tag
	case i > 0:
		return "the nearest are " + all[i].Tag + " and " + all[i-1].Tag
	case i < 0 && number > 0:
		return "not every number has one, and the newest is " + all[0].Tag
	}
	return "the newest is " + all[0].Tag
}

package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/llamaqual/llamaqual/engine/fetch"
)

// A Span is the numbered releases of a range.
type Span struct {
	// Tags may each have an archive, and are in order. GitHub lists only its last thousand releases, so any number below those may.
	Tags []string

	finder Finder
	// flavours are tried in turn, since toolkit versions come and go.
	flavours []string
	listed   map[int]fetch.Release
}

// ErrGap means that a number has no release, or none with an archive that will do.
var ErrGap = errors.New("there is no such archive")

// listLimit is how many releases GitHub lists. A list of half as many is surely whole.
const listLimit = 1000

// maxSpan is far more than llama.cpp has made.
const maxSpan = 100_000

// Span finds the releases from low to high that have one of the flavours. A high of 0 stands for the newest.
func (f Finder) Span(ctx context.Context, low, high int, flavours ...string) (*Span, error) {
	s, count := &Span{finder: f, flavours: flavours, listed: map[int]fetch.Release{}}, 0
	for page, err := range f.Client.Releases(ctx, f.Repo) {
		if err != nil {
			return nil, err
		}
		numbered := builds(page)
		for _, r := range numbered {
			s.listed[Number(r.Tag)] = r
		}
		// The list is by date, so a low number here and there is not yet the end.
		if count += len(page); len(numbered) > 0 && Number(numbered[0].Tag) < low {
			break
		}
	}
	known := slices.Sorted(maps.Keys(s.listed))
	if len(known) == 0 {
		return nil, fmt.Errorf("%s has no numbered releases", f.Repo)
	} else if newest := known[len(known)-1]; high == 0 || high > newest {
		high = newest
	}
	if high-low > maxSpan {
		return nil, fmt.Errorf("a range may span %d numbers at most", maxSpan)
	}
	for n := low; n <= high; n++ {
		if r, listed := s.listed[n]; listed && s.choose(r) != nil || n < known[0] && count > listLimit/2 {
			s.Tags = append(s.Tags, fmt.Sprint("b", n))
		}
	}
	return s, nil
}

func (s *Span) choose(r fetch.Release) *Choice {
	for _, s.finder.Flavour = range s.flavours {
		if c := s.finder.choose(r); c != nil {
			return c
		}
	}
	return nil
}

// Fetch downloads one of the tags, unless the cache has it, and returns its server.
func (s *Span) Fetch(ctx context.Context, tag string) (server string, err error) {
	client, repo := s.finder.Client, s.finder.Repo
	r, listed := s.listed[Number(tag)]
	if !listed {
		if r, err = client.Release(ctx, repo, tag); err != nil && !errors.Is(err, fetch.ErrNoRelease) {
			return "", err
		}
	}
	c := s.choose(r)
	if c == nil {
		return "", ErrGap
	}
	server, _, err = client.ReleaseBuild(ctx, repo, c.Release)
	return server, err
}

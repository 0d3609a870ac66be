package fetch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Release is a published GitHub release. Its tag and its assets' names are safe to print and to put in a path.
type Release struct {
	Tag    string  `json:"tag"`
	Assets []Asset `json:"assets"`
}

// An Asset is one file of a release.
type Asset struct {
	Name string `json:"name"`
	// SHA256 is the hash that it must have, and is empty while unknown.
	SHA256 string `json:"sha256,omitempty"`
	// NoDigest is set if the release gives no hash for it, as none did before June 2025.
	NoDigest bool `json:"no_digest,omitempty"`
	// URL is never stored, since a mirror's may hold a secret.
	URL string `json:"-"`
}

// ErrNoRelease means that a repository has no release of that tag, or that there is no such repository.
var ErrNoRelease = errors.New("there is no such release")

// maxPages stops a server that always has a next page. GitHub's list ends after ten.
const maxPages = 100

// githubRelease is the part of GitHub's answer that is used here.
type githubRelease struct {
	Tag    string `json:"tag_name"`
	Draft  bool
	Assets []struct {
		Name, State, Digest string
		URL                 string `json:"browser_download_url"`
	}
}

var (
	tagForm    = regexp.MustCompile(`^\w[\w.+@/-]{0,199}$`)
	assetForm  = regexp.MustCompile(`^\w[\w.+-]{0,199}$`)
	digestForm = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)
)

// usable leaves out drafts, files that are still being uploaded, and names that are not plain.
func (g githubRelease) usable() (r Release, ok bool) {
	r.Tag = g.Tag
	for _, a := range g.Assets {
		if !assetForm.MatchString(a.Name) || a.State != "" && a.State != "uploaded" || !isAsSecure(a.URL, githubAPI()) {
			continue
		}
		asset := Asset{Name: a.Name, URL: a.URL, NoDigest: true}
		if m := digestForm.FindStringSubmatch(strings.ToLower(a.Digest)); m != nil {
			asset.SHA256, asset.NoDigest = m[1], false
		}
		r.Assets = append(r.Assets, asset)
	}
	return r, !g.Draft && tagForm.MatchString(g.Tag)
}

// Release returns the release of a repository that has the tag. Offline, it has only the assets that the cache has.
func (c *Client) Release(ctx context.Context, repo, tag string) (Release, error) {
	address, err := repoAddress(repo, "/releases/tags/"+url.PathEscape(tag))
	switch {
	case err != nil:
		return Release{}, err
	case !tagForm.MatchString(tag):
		return Release{}, fmt.Errorf(`%q is not a release's tag; write "latest", or a tag such as "b9222"`, Redact(tag))
	case c.Offline:
		return keptRelease(ctx, repo, tag)
	}
	var answer githubRelease
	if _, err := c.askGitHub(ctx, address, &answer); hasStatus(err, http.StatusNotFound) {
		return Release{}, ErrNoRelease
	} else if err != nil {
		return Release{}, fmt.Errorf("release %s of %s: %w", tag, repo, err)
	}
	if r, ok := answer.usable(); ok {
		return r, nil
	}
	return Release{}, errNotGitHub()
}

// Releases lists a repository's releases a page at a time, roughly the newest first. GitHub lists only
// the last thousand; older ones must be asked for by tag. Offline, the one page is what the cache has.
func (c *Client) Releases(ctx context.Context, repo string) iter.Seq2[[]Release, error] {
	return func(yield func([]Release, error) bool) {
		address, err := repoAddress(repo, "/releases?per_page=100")
		if err != nil {
			yield(nil, err)
			return
		} else if c.Offline {
			yield(keptReleases(ctx, repo))
			return
		}
		for n := 0; address != nil && n < maxPages; n++ {
			var page []Release
			page, address, err = c.releasePage(ctx, repo, address)
			pastTheEnd := n > 0 && hasStatus(err, http.StatusUnprocessableEntity)
			if pastTheEnd || !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func (c *Client) releasePage(ctx context.Context, repo string, address *url.URL) (page []Release, next *url.URL, err error) {
	var answer []githubRelease
	if next, err = c.askGitHub(ctx, address, &answer); hasStatus(err, http.StatusNotFound) {
		return nil, nil, fmt.Errorf("%s has no repository %s; check its name, and that it is public", Redact(githubAPI()), repo)
	} else if err != nil {
		return nil, nil, fmt.Errorf("the releases of %s: %w", repo, err)
	}
	for _, g := range answer {
		if r, ok := g.usable(); ok {
			page = append(page, r)
		}
	}
	return page, next, nil
}

// ReleaseBuild unpacks the first of r's assets into the cache, lays the files of any others beside its llama-server, and
// returns that server and the assets with their hashes. Assets without a URL, as they are stored, are looked up again.
func (c *Client) ReleaseBuild(ctx context.Context, repo string, r Release) (server string, assets []Asset, err error) {
	r.Assets = slices.Clone(r.Assets)
	if err := c.findURLs(ctx, repo, r); err != nil {
		return "", nil, err
	}
	archives := make([]remote, len(r.Assets))
	for i, a := range r.Assets {
		archives[i] = remote{Name(a.Name), a.URL, a.SHA256}
	}
	server, hashes, err := c.remoteBuild(ctx, archives...)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", r.Assets[0].Name, err)
	}
	for i, hash := range hashes {
		r.Assets[i].SHA256 = hash
	}
	return server, r.Assets, keep(ctx, repo, keptBuild{r, server})
}

func (c *Client) findURLs(ctx context.Context, repo string, r Release) error {
	if len(r.Assets) == 0 {
		return fmt.Errorf("no archive of release %s was chosen", r.Tag)
	} else if c.Offline || r.Assets[0].URL != "" {
		return nil
	}
	now, err := c.Release(ctx, repo, r.Tag)
	if err != nil && !errors.Is(err, ErrNoRelease) {
		return err
	}
	for i, a := range r.Assets {
		j := slices.IndexFunc(now.Assets, func(b Asset) bool { return b.Name == a.Name })
		if j < 0 {
			return fmt.Errorf("%s has left the cache, and %s no longer has it; start a new run", a.Name, repo)
		}
		r.Assets[i].URL = now.Assets[j].URL
	}
	return nil
}

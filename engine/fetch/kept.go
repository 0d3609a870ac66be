package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/llamaqual/llamaqual/engine/cache"
)

// A keptBuild records that some assets of a release were unpacked. These records, and not
// GitHub's last answer, serve offline: that answer may name a build which was never downloaded.
type keptBuild struct {
	Release
	Server string `json:"server"`
}

func keptFolder(ctx context.Context, repo string) (dir string, release func(), err error) {
	return cache.Folder(ctx, "releases", label(repo)+"-"+cache.Key(githubAPI(), repo))
}

func keep(ctx context.Context, repo string, b keptBuild) error {
	dir, release, err := keptFolder(ctx, repo)
	if err != nil {
		return err
	}
	defer release()
	// A cache may be filled on one machine and carried to another that is offline.
	if b.Server, err = filepath.Rel(dir, b.Server); err != nil {
		return err
	}
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, cache.Key(b.Tag, b.Assets[0].Name)), data, 0o644)
}

// keptBuilds returns those that the cache still has, the last used first.
func keptBuilds(ctx context.Context, repo string) (builds []keptBuild, err error) {
	dir, release, err := keptFolder(ctx, repo)
	if err != nil {
		return nil, err
	}
	defer release()
	entries, err := os.ReadDir(dir)
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(written(b), written(a)) })
	for _, entry := range entries {
		var b keptBuild
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // A damaged record counts as none.
		if json.Unmarshal(data, &b) != nil || len(b.Assets) == 0 {
			continue
		}
		b.Server = filepath.Join(dir, b.Server)
		if _, err := os.Stat(b.Server); err == nil {
			builds = append(builds, b)
		}
	}
	return builds, err
}

func written(entry os.DirEntry) int64 {
	if info, err := entry.Info(); err == nil {
		return info.ModTime().UnixNano()
	}
	return 0
}

func keptReleases(ctx context.Context, repo string) (releases []Release, err error) {
	builds, err := keptBuilds(ctx, repo)
	for _, b := range builds {
		if i := slices.IndexFunc(releases, func(r Release) bool { return r.Tag == b.Tag }); i >= 0 {
			releases[i].Assets = append(releases[i].Assets, b.Assets...)
		} else {
			releases = append(releases, b.Release)
		}
	}
	return releases, err
}

func keptRelease(ctx context.Context, repo, tag string) (Release, error) {
	releases, err := keptReleases(ctx, repo)
	if err != nil {
		return Release{}, err
	} else if i := slices.IndexFunc(releases, func(r Release) bool { return r.Tag == tag }); i >= 0 {
		return releases[i], nil
	}
	return Release{}, ErrNoRelease
}

// KeptServer returns the llama-server that ReleaseBuild has made of r, or "" if the cache has none. It asks no server.
func KeptServer(ctx context.Context, repo string, r Release) (string, error) {
	builds, err := keptBuilds(ctx, repo)
	same := func(kept, a Asset) bool { return kept.Name == a.Name && (a.SHA256 == "" || kept.SHA256 == a.SHA256) }
	for _, b := range builds {
		if b.Tag == r.Tag && slices.EqualFunc(b.Assets, r.Assets, same) {
			return b.Server, nil
		}
	}
	return "", err
}

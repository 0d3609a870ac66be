package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/cache"
)

const maxArchiveBytes = 16 << 30

var (
	archiveEnding = regexp.MustCompile(`(?i)\.(zip|tar\.gz|tgz)$`)
	unfitForFile  = regexp.MustCompile(`[^\w.+-]+`)
)

// IsArchive reports whether path is named as a .zip or .tar.gz file, and is not a folder.
func IsArchive(path string) bool {
	info, err := os.Stat(path)
	return archiveEnding.MatchString(path) && (err != nil || !info.IsDir())
}

// Name returns the name of the archive at a path or URL, without its ending.
func Name(source string) string {
	if u, err := url.Parse(source); err == nil && IsURL(source) {
		source = u.Path
	}
	return label(archiveEnding.ReplaceAllString(path.Base(filepath.ToSlash(source)), ""))
}

// label makes text fit to be part of a file's name.
func label(text string) string {
	return cmp.Or(strings.Trim(fmt.Sprintf("%.100s", unfitForFile.ReplaceAllString(text, "-")), ".-"), "download")
}

// Build unpacks the archive at a path or URL into the cache, and returns its
// llama-server and the archive's SHA-256. If want is not empty, it is the hash
// that the archive must have, in lower case, and a URL is asked only once.
func (c *Client) Build(ctx context.Context, source, want string) (server, sha256 string, err error) {
	name := Name(source)
	if IsURL(source) {
		server, sha256, err = c.remoteBuild(ctx, source, want)
		source = Redact(source)
	} else if sha256, err = cache.Hash(source); errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("%s does not exist; give the path of a .zip or .tar.gz file", source)
	} else if err = cmp.Or(err, verify(source, want)); err == nil {
		server, err = unpacked(name, sha256, func(dir string) error { return unpackBuild(ctx, source, dir) })
	}
	if status, ok := errors.AsType[statusError](err); ok && status < http.StatusRequestTimeout {
		return "", "", fmt.Errorf("%s: %w; check the address, and that it needs no login", source, err)
	} else if err != nil {
		return "", "", fmt.Errorf("%s: %w", source, err)
	}
	return server, sha256, nil
}

func (c *Client) remoteBuild(ctx context.Context, address, want string) (server, sha256 string, err error) {
	name := Name(address)
	dir, release, err := cache.Folder(ctx, "downloads", name+"-"+cache.Key(address, want))
	if err != nil {
		return "", "", err
	}
	defer release()
	t := &transfer{address: address, target: filepath.Join(dir, name), sha256: want, limit: maxArchiveBytes, mutable: want == ""}
	if sha256 = want; want == "" {
		if err := c.download(ctx, t); err != nil {
			return "", "", err
		}
		if sha256, err = cache.Hash(t.target); err != nil {
			return "", "", err
		}
		t.mutable = false
	}
	server, err = unpacked(name, sha256, func(dir string) error {
		if err := c.download(ctx, t); err != nil {
			return err
		}
		err := unpackBuild(ctx, t.target, dir)
		if err == nil && want != "" || errors.Is(err, errDamaged) {
			// Only a sound copy of a link that can change is of further use.
			err = errors.Join(err, os.Remove(t.target))
		}
		return err
	})
	return server, sha256, err
}

func unpacked(name, sha256 string, create func(dir string) error) (server string, err error) {
	dir, err := cache.File("builds", fmt.Sprintf("%s-%.32s", name, sha256), create)
	if err != nil {
		return "", err
	}
	if server, err = findServer(dir); err != nil {
		return "", fmt.Errorf("%w, or delete %s to have it unpacked again", err, dir)
	}
	return engine.FindServer(server)
}

func unpackBuild(ctx context.Context, archive, dir string) error {
	if err := unpack(ctx, archive, dir, standardLimits); err != nil {
		return err
	}
	_, err := findServer(dir)
	return err
}

// findServer returns the llama-server that lies least deep.
func findServer(dir string) (string, error) {
	var server string
	depth := func(path string) int { return strings.Count(path, string(filepath.Separator)) }
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() == serverName() && (server == "" || depth(path) < depth(server)) {
			server = path
		}
		return err
	})
	if err == nil && server == "" {
		return "", fmt.Errorf("the archive has no %s; give a llama.cpp build for this operating system", serverName())
	}
	return server, err
}

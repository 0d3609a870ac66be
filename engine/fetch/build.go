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
		var hashes []string
		if server, hashes, err = c.remoteBuild(ctx, remote{name, source, want}); err == nil {
			sha256 = hashes[0]
		}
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

// A remote is an archive at an address, with the hash that it must have, if that is known.
type remote struct{ name, address, sha256 string }

// remoteBuild unpacks the first archive, lays the files of any others beside its server, and returns the hash of each.
func (c *Client) remoteBuild(ctx context.Context, archives ...remote) (server string, hashes []string, err error) {
	var transfers []*transfer
	for _, a := range archives {
		dir, release, err := cache.Folder(ctx, "downloads", a.name+"-"+cache.Key(a.address, a.sha256))
		if err != nil {
			return "", nil, err
		}
		defer release()
		t := &transfer{address: a.address, target: filepath.Join(dir, a.name), sha256: a.sha256, limit: maxArchiveBytes}
		hash, err := c.learnHash(ctx, t)
		if err != nil {
			return "", nil, blame(len(transfers), t, err)
		}
		transfers, hashes = append(transfers, t), append(hashes, hash)
	}
	server, err = unpacked(archives[0].name, jointHash(hashes), func(dir string) error { return c.assemble(ctx, transfers, dir) })
	return server, hashes, err
}

// learnHash downloads a file whose hash is not known, since only its content can tell whether it has been unpacked before.
func (c *Client) learnHash(ctx context.Context, t *transfer) (string, error) {
	if t.sha256 != "" {
		return t.sha256, nil
	}
	t.mutable = true
	if err := c.download(ctx, t); err != nil {
		return "", err
	}
	t.mutable = false
	return cache.Hash(t.target)
}

func jointHash(hashes []string) string {
	if len(hashes) == 1 {
		return hashes[0]
	}
	return cache.Key(hashes)
}

// blame names any archive but the first, which the caller names.
func blame(i int, t *transfer, err error) error {
	if i == 0 {
		return err
	}
	return fmt.Errorf("its runtime %s: %w", filepath.Base(t.target), err)
}

// assemble removes no archive until all are unpacked, so that a failure costs no second download.
func (c *Client) assemble(ctx context.Context, transfers []*transfer, dir string) (err error) {
	for i, t := range transfers {
		if err := c.download(ctx, t); err != nil {
			return blame(i, t, err)
		}
	}
	for i, t := range transfers {
		add := unpackBuild
		if i > 0 {
			add = unpackBeside
		}
		if err := add(ctx, t.target, dir); errors.Is(err, errDamaged) {
			return blame(i, t, errors.Join(err, os.Remove(t.target)))
		} else if err != nil {
			return blame(i, t, err)
		}
	}
	for _, t := range transfers {
		if t.sha256 != "" {
			// Only the copy of a link that can change is of further use.
			err = errors.Join(err, os.Remove(t.target))
		}
	}
	return err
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

// unpackBeside puts the files of an archive, without their folders, beside the server in dir. None replaces one of the build's.
func unpackBeside(ctx context.Context, archive, dir string) error {
	server, err := findServer(dir)
	if err != nil {
		return err
	}
	apart := dir + "-runtime"
	defer os.RemoveAll(apart)
	if err := unpack(ctx, archive, apart, standardLimits); err != nil {
		return err
	}
	return filepath.WalkDir(apart, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return addBeside(server, path, entry.Type())
	})
}

func addBeside(server, path string, kind fs.FileMode) error {
	target := filepath.Join(filepath.Dir(server), filepath.Base(path))
	if _, err := os.Lstat(target); err == nil || kind.IsDir() {
		return nil
	} else if kind.IsRegular() {
		return os.Rename(path, target)
	}
	// A link that was moved as it is could lead out of the build.
	link, err := os.Readlink(path)
	if name := filepath.Base(link); err == nil && filepath.IsLocal(name) && name != "." {
		return os.Symlink(name, target)
	}
	return err
}

// findServer returns the llama-server that lies least deep or, failing that, a lone llama.
func findServer(dir string) (string, error) {
	for _, name := range []string{serverName(), strings.Replace(serverName(), "-server", "", 1)} {
		if server, err := findFile(dir, name); server != "" || err != nil {
			return server, err
		}
	}
	return "", fmt.Errorf("the archive has no %s; give a llama.cpp build for this operating system", serverName())
}

func findFile(dir, name string) (found string, err error) {
	depth := func(path string) int { return strings.Count(path, string(filepath.Separator)) }
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() == name && (found == "" || depth(path) < depth(found)) {
			found = path
		}
		return err
	})
	return found, err
}

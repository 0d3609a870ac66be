package fetch

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

type limits struct {
	bytes   int64
	entries int
}

// A build that bundles ROCm unpacks to a few gigabytes.
var standardLimits = limits{bytes: 32 << 30, entries: 200_000}

const maxLinkBytes = 4096

var errDamaged = errors.New("this is not a whole .zip or .tar.gz file")

func damaged(err error) error { return fmt.Errorf("%w (%w); get it again", errDamaged, err) }

func serverName() string {
	if runtime.GOOS == "windows" {
		return "llama-server.exe"
	}
	return "llama-server"
}

// A member is one entry of an archive.
type member struct {
	name string
	mode fs.FileMode
	size int64
	// link is the target of a symbolic link or, if mode is that of a file, of a hard one.
	link string
	body io.Reader
}

type unpacker struct {
	root     *os.Root
	limits   limits
	used     limits
	symlinks []member
}

// unpack makes dir and fills it. The format is told by the content, since a URL need not name it.
func unpack(ctx context.Context, archive, dir string, limits limits) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	u := &unpacker{root: root, limits: limits}
	add := func(m member) error { return u.add(ctx, m) }
	if stream, notGzip := gzip.NewReader(file); notGzip == nil {
		err = readTar(stream, add)
	} else {
		err = readZip(file, size(archive), add)
	}
	if err != nil {
		return err
	}
	return u.link()
}

func readTar(stream io.Reader, add func(member) error) error {
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the padding.
			if _, err = io.CopyN(io.Discard, stream, 1<<20); err == nil || errors.Is(err, io.EOF) {
				return nil
			}
		}
		if err != nil {
			return damaged(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := add(member{header.Name, header.FileInfo().Mode(), header.Size, header.Linkname, archive}); err != nil {
			return err
		}
	}
}

func readZip(file io.ReaderAt, size int64, add func(member) error) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return damaged(err)
	}
	for _, f := range archive.File {
		body, err := f.Open()
		if err != nil {
			return damaged(err)
		}
		// Windows PowerShell writes backslashes.
		m := member{name: strings.ReplaceAll(f.Name, `\`, "/"), mode: f.Mode(), size: f.FileInfo().Size(), body: body}
		if strings.HasSuffix(m.name, "/") {
			m.mode = fs.ModeDir
		} else if m.mode&fs.ModeSymlink != 0 {
			target, err := io.ReadAll(io.LimitReader(body, maxLinkBytes))
			if m.link = string(target); err != nil {
				return damaged(err)
			}
		}
		if err := cmp.Or(add(m), body.Close()); err != nil {
			return err
		}
	}
	return nil
}

func escapes(name string) error {
	return fmt.Errorf("the archive's entry %q leads outside its folder; use an archive that holds all its files", name)
}

func (u *unpacker) add(ctx context.Context, m member) error {
	m.name = filepath.Clean(m.name)
	u.used.entries++
	switch {
	case !filepath.IsLocal(m.name):
		return escapes(m.name)
	case u.used.entries > u.limits.entries:
		return fmt.Errorf("the archive has more than the limit of %d entries; unpack it yourself, and give the folder", u.limits.entries)
	case m.size < 0 || m.size > u.limits.bytes-u.used.bytes:
		return fmt.Errorf("the archive unpacks to more than the limit of %d GiB; unpack it yourself, and give the folder", u.limits.bytes>>30)
	}
	u.used.bytes += m.size
	if err := cmp.Or(ctx.Err(), u.root.MkdirAll(filepath.Dir(m.name), 0o755)); err != nil {
		return err
	}
	switch {
	case m.mode.IsDir():
		return u.root.MkdirAll(m.name, 0o755)
	case m.mode&fs.ModeSymlink != 0:
		u.symlinks = append(u.symlinks, m)
	case m.link != "" && !filepath.IsLocal(m.link):
		return escapes(m.name)
	case m.link != "":
		return u.root.Link(m.link, m.name)
	case m.mode.IsRegular():
		return u.write(ctx, m)
	}
	return nil
}

func (u *unpacker) write(ctx context.Context, m member) error {
	mode := m.mode.Perm()&0o755 | 0o600
	// CI systems publish zip files without modes.
	if base := filepath.Base(m.name); base == "llama-server" || base == "llama-quantize" || base == "llama" {
		mode |= 0o111
	}
	file, err := u.root.OpenFile(m.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, readerFunc(func(buffer []byte) (int, error) {
		n, err := m.body.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			err = damaged(err)
		}
		return n, cmp.Or(ctx.Err(), err)
	}))
	// A machine that a GPU takes down must not come back to a build with empty files.
	return cmp.Or(err, file.Sync(), file.Close())
}

// link makes the symbolic links last, so that nothing is written through one,
// and then follows each, since a chain can leave the folder where no one link does.
func (u *unpacker) link() error {
	for _, m := range u.symlinks {
		if filepath.IsAbs(m.link) || !filepath.IsLocal(filepath.Join(filepath.Dir(m.name), m.link)) {
			return escapes(m.name)
		}
		if err := u.root.Symlink(filepath.FromSlash(m.link), m.name); err != nil {
			return err
		}
	}
	for _, m := range u.symlinks {
		if _, err := u.root.Stat(m.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return escapes(m.name)
		}
	}
	return nil
}

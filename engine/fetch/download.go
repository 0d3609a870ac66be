package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/llamaqual/llamaqual/engine/cache"
)

// A transfer is one file on its way to target, in a folder that no one else is writing.
type transfer struct {
	address, target string
	header          http.Header
	// sha256 is empty if unknown.
	sha256 string
	limit  int64
	// mutable is set if what the address serves may have changed since target was saved.
	mutable bool

	resumed, unchanged bool
}

func (t *transfer) partial() string { return t.target + ".partial" }

// version is the file beside path that holds the ETag, or else the date, that the server gave for it.
func version(path string) string { return path + ".version" }

func readVersion(path string) string {
	text, _ := os.ReadFile(version(path)) // Without it, the file is downloaded again.
	return string(text)
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// download brings target up to date. The file gets that name only once it is whole and verified.
func (c *Client) download(ctx context.Context, t *transfer) error {
	if _, err := os.Stat(t.target); err == nil && (!t.mutable || c.Offline) {
		return nil
	} else if c.Offline {
		return errOffline
	}
	err := c.retry(ctx, func() (int64, error) {
		err := c.get(ctx, t.address, t.request(), func(response *http.Response, body io.Reader) error {
			return c.receive(t, response, body)
		})
		return size(t.partial()), err
	})
	if err != nil || t.unchanged {
		return err
	}
	if err := verify(t.partial(), t.sha256); err != nil {
		if os.Remove(t.partial()) == nil && t.resumed {
			// The part that was on the disk may be the one at fault.
			t.resumed = false
			return c.download(ctx, t)
		}
		return err
	}
	// In this order, a kill at any point leaves no file with another's version.
	if err := os.RemoveAll(version(t.target)); err != nil {
		return err
	}
	if err := os.Rename(t.partial(), t.target); err != nil {
		return err
	}
	return os.Rename(version(t.partial()), version(t.target))
}

func verify(path, want string) error {
	if want == "" {
		return nil
	}
	got, err := cache.Hash(path)
	if err == nil && got != want {
		return fmt.Errorf("its SHA-256 is %s, not %s; the file has changed or is damaged, or the hash is another file's", got, want)
	}
	return err
}

func (t *transfer) request() http.Header {
	header := http.Header{}
	maps.Copy(header, t.header)
	have, begun := size(t.partial()), readVersion(t.partial())
	switch saved := readVersion(t.target); {
	case have > 0 && (begun != "" || t.sha256 != ""):
		header.Set("Range", fmt.Sprintf("bytes=%d-", have))
		if t.sha256 == "" {
			header.Set("If-Range", begun)
		}
	case strings.HasPrefix(saved, `"`) && size(t.target) > 0:
		// A date would not do: a "latest" link can go back to an older file.
		header.Set("If-None-Match", saved)
	}
	return header
}

func versionOf(response *http.Response) string {
	if tag := response.Header.Get("ETag"); strings.HasPrefix(tag, `"`) {
		return tag
	}
	return response.Header.Get("Last-Modified")
}

func (c *Client) receive(t *transfer, response *http.Response, body io.Reader) error {
	have := size(t.partial())
	follows := strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", have)) &&
		(t.sha256 != "" || versionOf(response) == readVersion(t.partial()))
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && size(t.target) > 0:
		t.unchanged = true
		return nil
	case code == http.StatusOK:
		t.resumed = false
		if err := os.RemoveAll(t.partial()); err != nil {
			return err
		}
		if err := os.WriteFile(version(t.partial()), []byte(versionOf(response)), 0o644); err != nil {
			return err
		}
		return c.save(t, 0, response.ContentLength, body)
	case code == http.StatusPartialContent && follows:
		t.resumed = true
		return c.save(t, have, response.ContentLength, body)
	case code == http.StatusRequestedRangeNotSatisfiable && t.sha256 != "" && have > 0:
		// It was all here, and the hash will tell if it is right.
		t.resumed = true
		return nil
	case code == http.StatusPartialContent, code == http.StatusRequestedRangeNotSatisfiable:
		return cmp.Or[error](os.RemoveAll(t.partial()), passing{error: errors.New("the server did not resume where it was asked to")})
	}
	return statusError(response.StatusCode)
}

// save adds body to the partial file, which has done bytes. length is negative if unknown.
func (c *Client) save(t *transfer, done, length int64, body io.Reader) error {
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", t.limit>>20)
	var total int64
	if length > t.limit-done {
		return tooLarge
	} else if length >= 0 {
		total = done + length
	}
	file, err := os.OpenFile(t.partial(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, readerFunc(func(buffer []byte) (int, error) {
		n, err := body.Read(buffer)
		if done += int64(n); done > t.limit {
			return 0, tooLarge
		}
		if errors.Is(err, io.EOF) {
			total = done
		}
		if c.Progress != nil {
			c.Progress(filepath.Base(t.target), done, total)
		}
		return n, err
	}), make([]byte, 1<<20))
	return cmp.Or(err, file.Sync(), file.Close())
}

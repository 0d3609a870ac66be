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
	// length is the file's size as it was listed, or 0. Only an address whose file never changes has one.
	length int64
	// mutable is set if what the address serves may have changed since target was saved.
	mutable bool

	resumed, restarted, unchanged bool
	// more is set while the last request brought its whole piece, and that was not the last one.
	more bool
}

// pieceBytes is the most that one request asks for. The Hub refuses to send a file of some hundred gigabytes whole.
var pieceBytes int64 = 8 << 30

func (t *transfer) inPieces() bool { return t.length > pieceBytes }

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
	if err := c.fillPartial(ctx, t); err != nil || t.unchanged {
		return err
	}
	if err := verify(t.partial(), t.sha256); err != nil {
		if os.Remove(t.partial()) == nil && t.resumed && !t.restarted {
			// The part that was on the disk may be the one at fault.
			t.restarted = true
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

// fillPartial makes requests until the partial file is whole.
func (c *Client) fillPartial(ctx context.Context, t *transfer) error {
	if t.inPieces() && size(t.partial()) >= t.length {
		t.resumed = true
		return nil
	}
	for {
		err := c.retry(ctx, func() (int64, error) {
			err := c.get(ctx, t.address, t.request(), func(response *http.Response, body io.Reader) error {
				return c.receive(t, response, body)
			})
			return size(t.partial()), err
		})
		if err != nil || !t.more {
			return err
		}
	}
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
	case t.inPieces():
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", have, min(have+pieceBytes, t.length)-1))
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
	have, planned := size(t.partial()), t.more
	follows := strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", have)) &&
		(t.sha256 != "" || t.inPieces() || versionOf(response) == readVersion(t.partial()))
	t.more = false
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && size(t.target) > 0:
		t.unchanged = true
		return nil
	case code == http.StatusOK:
		t.resumed = false
		if err := t.begin(response); err != nil {
			return err
		}
		return c.save(t, 0, response.ContentLength, body)
	case code == http.StatusPartialContent && follows && t.inPieces():
		t.resumed = t.resumed || have > 0 && !planned
		return c.savePiece(t, have, response, body)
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

// begin empties the partial file for the version that the response holds.
func (t *transfer) begin(response *http.Response) error {
	if err := os.RemoveAll(t.partial()); err != nil {
		return err
	}
	return os.WriteFile(version(t.partial()), []byte(versionOf(response)), 0o644)
}

// savePiece adds one piece to the partial file, which has done bytes.
func (c *Client) savePiece(t *transfer, done int64, response *http.Response, body io.Reader) error {
	if done == 0 {
		if err := t.begin(response); err != nil {
			return err
		}
	}
	if err := c.save(t, done, response.ContentLength, body); err != nil {
		return err
	} else if size(t.partial()) == done {
		return passing{error: errors.New("the server sent nothing of the piece that it was asked for")}
	}
	t.more = size(t.partial()) < t.length
	return nil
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
			c.Progress(filepath.Base(t.target), done, max(total, t.length))
		}
		return n, err
	}), make([]byte, 1<<20))
	return cmp.Or(err, file.Sync(), file.Close())
}

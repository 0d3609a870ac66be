package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// Slice downloads only the headers of a listed model and the tensors of its slice, unless the cache has that,
// and returns its path. The error is [gguf.Uncuttable] if the model can have none.
func (c *Client) Slice(ctx context.Context, f HubFile) (string, error) {
	if err := f.checkWhole(); err != nil {
		return "", err
	}
	var done, total int64
	arrived := func(n int) {
		if done += int64(n); c.Progress != nil && total > 0 {
			c.Progress("a slice of "+path.Base(f.Path), done, total)
		}
	}
	var sources []gguf.Source
	for _, part := range f.parts {
		sources = append(sources, gguf.Source{Name: part.Path, Size: part.Size, Copy: func(w io.Writer, offset, length int64) error {
			return c.copyRange(ctx, &span{f.address(part), offset, offset + length, part.Size}, w, arrived)
		}})
	}
	file, err := engine.KeepSlice(path.Base(f.Path), f.content(), func() (*gguf.Slice, error) {
		if c.Offline {
			return nil, errOffline
		}
		slice, err := gguf.Cut(sources)
		if err == nil {
			done, total = 0, slice.Bytes()
		}
		return slice, err
	})
	if err != nil {
		return "", c.explain(f.repo, err)
	}
	return file, nil
}

// A span is the bytes that are still wanted of a file of the given size.
type span struct {
	address        string
	from, to, size int64
}

// copyRange writes the span, and takes up a connection that was cut where it ended.
func (c *Client) copyRange(ctx context.Context, s *span, w io.Writer, arrived func(int)) (err error) {
	for s.from < s.to && err == nil {
		err = c.retry(ctx, func() (int64, error) {
			header, end := c.credentials(), min(s.to, s.from+pieceBytes)
			header.Set("Range", fmt.Sprintf("bytes=%d-%d", s.from, end-1))
			err := c.get(ctx, s.address, header, func(response *http.Response, body io.Reader) error {
				if err := s.check(response, end); err != nil {
					return err
				}
				n, err := io.CopyN(w, readerFunc(func(buffer []byte) (int, error) {
					n, err := body.Read(buffer)
					arrived(n)
					return n, err
				}), end-s.from)
				if s.from += n; errors.Is(err, io.EOF) {
					return passing{error: errors.New("the server sent less than it was asked for")}
				}
				return err
			})
			return s.from, err
		})
	}
	return err
}

func (s *span) check(response *http.Response, end int64) error {
	switch want, got := fmt.Sprintf("bytes %d-%d/%d", s.from, end-1, s.size), response.Header.Get("Content-Range"); {
	case response.StatusCode == http.StatusOK && end-s.from == s.size:
	case response.StatusCode == http.StatusOK:
		return errors.New("the server sends only whole files; download the model, and give its path")
	case response.StatusCode != http.StatusPartialContent && response.StatusCode != http.StatusRequestedRangeNotSatisfiable:
		return statusError(response.StatusCode)
	case got != want:
		return fmt.Errorf("the file is truncated, or not the one that is listed: the server sent %.60q for %q", got, want)
	}
	return nil
}

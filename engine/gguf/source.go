package gguf

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// A Source is one file of a model, on a disk or elsewhere.
type Source struct {
	Name string
	Size int64
	// Copy writes exactly length bytes of it, from offset on.
	Copy func(w io.Writer, offset, length int64) error
}

// Sources returns the model's files as sources.
func (m *Model) Sources() ([]Source, error) {
	var sources []Source
	for _, path := range m.Files {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, Source{path, info.Size(), func(w io.Writer, offset, length int64) error {
			f, err := os.Open(path)
			if err != nil {
				return err
			}
			defer f.Close()
			if _, err = f.Seek(offset, io.SeekStart); err == nil {
				_, err = io.CopyN(w, f, length)
			}
			return err
		}})
	}
	return sources, nil
}

// A part is a source with its header, both as read and as it lies in the file.
type part struct {
	Source
	*header
	raw bytes.Buffer
	// taken is how much of raw the decoder has had.
	taken int
}

func readPart(s Source) (_ *part, err error) {
	p := &part{Source: s}
	if p.header, err = parseHeader(newDecoder(p, s.Size)); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return p, nil
}

// A header does not state its length, so it is read in pieces that grow with it.
const leastPiece, largestPiece = 16 << 10, 1 << 20

func (p *part) Read(buffer []byte) (int, error) {
	if have := int64(p.raw.Len()); have == p.Size && p.taken == p.raw.Len() {
		return 0, io.EOF
	} else if p.taken == p.raw.Len() {
		if err := p.Copy(&p.raw, have, min(max(have/2, leastPiece), largestPiece, p.Size-have)); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, p.raw.Bytes()[p.taken:])
	p.taken += n
	return n, nil
}

func (p *part) at(e extent) []byte { return p.raw.Bytes()[e.from:e.to] }

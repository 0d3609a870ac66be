package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The limits that Open states. Each is several times what real models need.
const (
	maxHeaderBytes = 256 << 20
	maxKeys        = 1 << 16
	maxTensors     = 1 << 16
	maxTokens      = 1 << 21
	maxNameBytes   = 64 << 10
	maxTextBytes   = 16 << 20
	maxArrayDepth  = 8
)

var errShortHeader = errors.New("the file ends inside its header: it is truncated or damaged; download it again")

// decoder reads a header's values. It keeps the first error, after which every
// read gives zero, and it checks each length against the file before using it.
type decoder struct {
	r        *bufio.Reader
	position int64
	size     int64
	err      error
	scratch  [8]byte
}

func newDecoder(r io.Reader, size int64) *decoder {
	return &decoder{r: bufio.NewReaderSize(r, 64<<10), size: size}
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// claim reports whether the header may hold n more bytes, and counts them.
func (d *decoder) claim(n int64) bool {
	switch {
	case n > d.size-d.position:
		d.fail(errShortHeader)
	case n > maxHeaderBytes-d.position:
		d.fail(fmt.Errorf("the header is over the limit of %d MiB", maxHeaderBytes>>20))
	default:
		d.position += n
	}
	return d.err == nil
}

func (d *decoder) skip(n int64) {
	if d.claim(n) {
		_, err := d.r.Discard(int(n))
		d.fail(err)
	}
}

// unsigned reads a little-endian number of up to eight bytes.
func (d *decoder) unsigned(width int64) uint64 {
	if !d.claim(width) {
		return 0
	}
	clear(d.scratch[:])
	d.fill(d.scratch[:width])
	return binary.LittleEndian.Uint64(d.scratch[:])
}

func (d *decoder) fill(p []byte) {
	_, err := io.ReadFull(d.r, p)
	d.fail(err)
}

func (d *decoder) kind() uint32 { return uint32(d.unsigned(4)) }

// count reads a 64-bit count, which may not pass limit.
func (d *decoder) count(what string, limit int64) int64 {
	n := d.unsigned(8)
	if n > uint64(limit) {
		d.fail(fmt.Errorf("the header is damaged or too large: %s is %d, over the limit of %d", what, n, limit))
		return 0
	}
	return int64(n)
}

func (d *decoder) text(limit int64) string {
	n := d.count("a string's length", limit)
	if !d.claim(n) {
		return ""
	}
	p := make([]byte, n)
	d.fill(p)
	return string(p)
}

// skipValues passes over n values of one type.
func (d *decoder) skipValues(kind uint32, n int64, depth int) {
	switch width, fixed := valueWidths[kind]; {
	case fixed:
		d.skip(n * width)
	case kind == typeString:
		for ; n > 0 && d.err == nil; n-- {
			d.skip(d.count("a string's length", maxHeaderBytes))
		}
	case kind != typeArray:
		d.fail(fmt.Errorf("the header is damaged: there is no value type %d", kind))
	case depth == maxArrayDepth:
		d.fail(fmt.Errorf("the header is damaged: arrays nest over the limit of %d", maxArrayDepth))
	default:
		for ; n > 0 && d.err == nil; n-- {
			d.skipValues(d.kind(), d.count("an array's length", maxHeaderBytes), depth+1)
		}
	}
}

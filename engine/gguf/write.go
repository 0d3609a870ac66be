package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"
)

// Field is one key of a header. Value is a string, bool, uint16, uint32, int32
// or float32, or a slice of string, int32 or float32.
type Field struct {
	Key   string
	Value any
}

// Weights is a tensor to write.
type Weights struct {
	Name   string
	Shape  []int // outermost first: rows, then columns
	Values []float32
	Half   bool // store as F16 rather than F32
	// Rows, if not nil, names the row of a matrix that each row of Values is, in rising order. The others are zero.
	Rows []int
	// Blocks, if not nil, takes the place of Values in a Q8_0 matrix that is too large to hold. It is called to fill each row in turn.
	Blocks func(row int, blocks []byte)
}

// Write writes a GGUF version 3 file, with fields and tensors in the order
// given. It writes nothing if they are invalid.
func Write(w io.Writer, fields []Field, tensors []Weights) error {
	var head encoder
	var offset int64
	head = append(head, magic...)
	head.uint32(3)
	head.count(len(tensors))
	head.count(len(fields))
	for _, f := range fields {
		head.text(f.Key)
		if !head.value(f.Value) {
			return fmt.Errorf("key %s: cannot write a value of type %T", f.Key, f.Value)
		}
	}
	for _, t := range tensors {
		if !t.fillsShape() {
			return fmt.Errorf("tensor %s: %d values do not make shape %v", t.Name, len(t.Values), t.Shape)
		}
		head.entry(t, int(offset))
		offset += t.bytes() + padding(t.bytes(), defaultAlignment)
	}
	head.align()
	out := bufio.NewWriterSize(w, 1<<20)
	_, _ = out.Write(head) // Flush returns the first error.
	for _, t := range tensors {
		t.write(out)
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (t Weights) elements() int {
	elements := 1
	for _, n := range t.Shape {
		elements *= max(n, 0)
	}
	return elements
}

func (t Weights) bytes() int64 {
	if t.Blocks != nil {
		return int64(t.elements()) / Q8Values * Q8Bytes
	} else if t.Half {
		return 2 * int64(t.elements())
	}
	return 4 * int64(t.elements())
}

func (t Weights) fillsShape() bool {
	if t.Blocks != nil {
		return len(t.Shape) == 2 && t.elements() > 0 && t.Shape[1]%Q8Values == 0
	} else if n := len(t.Rows); n > 0 {
		return len(t.Shape) == 2 && n*t.Shape[1] == len(t.Values) && slices.IsSorted(t.Rows) && t.Rows[0] >= 0 && t.Rows[n-1] < t.Shape[0]
	}
	return len(t.Shape) <= maxDimensions && t.elements() > 0 && t.elements() == len(t.Values)
}

// write leaves its errors to the writer's Flush.
func (t Weights) write(out *bufio.Writer) {
	var data encoder
	if data.weights(t); t.Blocks != nil {
		blocks := make([]byte, t.Shape[1]/Q8Values*Q8Bytes)
		for row := range t.Shape[0] {
			t.Blocks(row, blocks)
			_, _ = out.Write(blocks)
		}
	} else if len(t.Rows) > 0 {
		zero := make([]byte, len(data)/len(t.Rows))
		for row, next := 0, 0; row < t.Shape[0]; row++ {
			values := zero
			if next < len(t.Rows) && t.Rows[next] == row {
				values, next = data[next*len(zero):][:len(zero)], next+1
			}
			_, _ = out.Write(values)
		}
		data = nil
	}
	_, _ = out.Write(append(data, make([]byte, padding(t.bytes(), defaultAlignment))...))
}

type encoder []byte

func (e *encoder) uint16(v uint16)   { *e = binary.LittleEndian.AppendUint16(*e, v) }
func (e *encoder) uint32(v uint32)   { *e = binary.LittleEndian.AppendUint32(*e, v) }
func (e *encoder) int32(v int32)     { e.uint32(uint32(v)) }
func (e *encoder) float32(v float32) { e.uint32(math.Float32bits(v)) }
func (e *encoder) count(n int)       { *e = binary.LittleEndian.AppendUint64(*e, uint64(n)) }

func (e *encoder) text(s string) {
	e.count(len(s))
	*e = append(*e, s...)
}

func (e *encoder) align() {
	*e = append(*e, make([]byte, padding(int64(len(*e)), defaultAlignment))...)
}

// value appends v after its type, and reports whether it has one.
func (e *encoder) value(v any) bool {
	switch v := v.(type) {
	case string:
		e.uint32(typeString)
		e.text(v)
	case bool:
		e.uint32(typeBool)
		var b byte
		if v {
			b = 1
		}
		*e = append(*e, b)
	case uint16:
		e.uint32(typeUint16)
		e.uint16(v)
	case uint32:
		e.uint32(typeUint32)
		e.uint32(v)
	case int32:
		e.uint32(typeInt32)
		e.int32(v)
	case float32:
		e.uint32(typeFloat32)
		e.float32(v)
	case []string:
		encodeArray(e, typeString, v, e.text)
	case []int32:
		encodeArray(e, typeInt32, v, e.int32)
	case []float32:
		encodeArray(e, typeFloat32, v, e.float32)
	default:
		return false
	}
	return true
}

func encodeArray[T any](e *encoder, kind uint32, values []T, encode func(T)) {
	e.uint32(typeArray)
	e.uint32(kind)
	e.count(len(values))
	for _, v := range values {
		encode(v)
	}
}

func (e *encoder) entry(t Weights, offset int) {
	e.text(t.Name)
	e.uint32(uint32(len(t.Shape)))
	for _, n := range slices.Backward(t.Shape) {
		e.count(n)
	}
	switch {
	case t.Blocks != nil:
		e.uint32(tensorQ8)
	case t.Half:
		e.uint32(tensorF16)
	default:
		e.uint32(tensorF32)
	}
	e.count(offset)
}

func (e *encoder) weights(t Weights) {
	for _, v := range t.Values {
		if t.Half {
			e.uint16(float16.Fromfloat32(v).Bits())
		} else {
			e.float32(v)
		}
	}
}

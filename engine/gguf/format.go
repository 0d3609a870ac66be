package gguf

const (
	magic            = "GGUF"
	defaultAlignment = 32
	maxDimensions    = 4
)

// The types of metadata values.
const (
	typeUint8 uint32 = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// valueWidths holds the size in bytes of each type that has a fixed one.
var valueWidths = map[uint32]int64{
	typeUint8: 1, typeInt8: 1, typeBool: 1,
	typeUint16: 2, typeInt16: 2,
	typeUint32: 4, typeInt32: 4, typeFloat32: 4,
	typeUint64: 8, typeInt64: 8, typeFloat64: 8,
}

// The tensor types that Write produces.
const (
	tensorF32 uint32 = 0
	tensorF16 uint32 = 1
	tensorQ8  uint32 = 8
)

// A block of type Q8_0 is an F16 scale and then a signed byte for each of its values.
const (
	Q8Values = 32
	Q8Bytes  = 2 + Q8Values
)

// padding is the distance from n up to a multiple of alignment.
func padding(n, alignment int64) int64 {
	return (alignment - n%alignment) % alignment
}

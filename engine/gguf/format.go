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
)

// blocks gives, for each ggml_type, how many weights share how many bytes.
var blocks = map[uint32]struct {
	weights, bytes int64
	name           string
}{
	0:  {1, 4, "f32"},
	1:  {1, 2, "f16"},
	2:  {32, 18, "q4_0"},
	3:  {32, 20, "q4_1"},
	6:  {32, 22, "q5_0"},
	7:  {32, 24, "q5_1"},
	8:  {32, 34, "q8_0"},
	9:  {32, 36, "q8_1"},
	10: {256, 84, "q2_K"},
	11: {256, 110, "q3_K"},
	12: {256, 144, "q4_K"},
	13: {256, 176, "q5_K"},
	14: {256, 210, "q6_K"},
	15: {256, 292, "q8_K"},
	16: {256, 66, "iq2_xxs"},
	17: {256, 74, "iq2_xs"},
	18: {256, 98, "iq3_xxs"},
	19: {256, 50, "iq1_s"},
	20: {32, 18, "iq4_nl"},
	21: {256, 110, "iq3_s"},
	22: {256, 82, "iq2_s"},
	23: {256, 136, "iq4_xs"},
	24: {1, 1, "i8"},
	25: {1, 2, "i16"},
	26: {1, 4, "i32"},
	27: {1, 8, "i64"},
	28: {1, 8, "f64"},
	29: {256, 56, "iq1_m"},
	30: {1, 2, "bf16"},
	34: {256, 54, "tq1_0"},
	35: {256, 66, "tq2_0"},
	39: {32, 17, "mxfp4"},
	40: {64, 36, "nvfp4"},
	41: {128, 18, "q1_0"},
}

// quantNames spells each llama_ftype as llama-quantize does.
var quantNames = map[int]string{
	0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1",
	10: "Q2_K", 11: "Q3_K_S", 12: "Q3_K_M", 13: "Q3_K_L", 14: "Q4_K_S",
	15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M", 18: "Q6_K", 19: "IQ2_XXS",
	20: "IQ2_XS", 21: "Q2_K_S", 22: "IQ3_XS", 23: "IQ3_XXS", 24: "IQ1_S",
	25: "IQ4_NL", 26: "IQ3_S", 27: "IQ3_M", 28: "IQ2_S", 29: "IQ2_M",
	30: "IQ4_XS", 31: "IQ1_M", 32: "BF16", 36: "TQ1_0", 37: "TQ2_0",
	38: "MXFP4_MOE", 39: "NVFP4", 40: "Q1_0",
}

// padding is the distance from n up to a multiple of alignment.
func padding(n, alignment int64) int64 {
	return (alignment - n%alignment) % alignment
}

package gguf

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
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
	42: {64, 18, "q2_0"},
	43: {1, 1, "f8_e4m3"},
}

// quantNames spells each llama_ftype as llama-quantize does. Forks disagree on those from 41, so the tensors name them.
var quantNames = map[int]string{
	0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1",
	10: "Q2_K", 11: "Q3_K_S", 12: "Q3_K_M", 13: "Q3_K_L", 14: "Q4_K_S",
	15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M", 18: "Q6_K", 19: "IQ2_XXS",
	20: "IQ2_XS", 21: "Q2_K_S", 22: "IQ3_XS", 23: "IQ3_XXS", 24: "IQ1_S",
	25: "IQ4_NL", 26: "IQ3_S", 27: "IQ3_M", 28: "IQ2_S", 29: "IQ2_M",
	30: "IQ4_XS", 31: "IQ1_M", 32: "BF16", 36: "TQ1_0", 37: "TQ2_0",
	38: "MXFP4_MOE", 39: "NVFP4", 40: "Q1_0",
}

// forkTypes names ik_llama.cpp's own tensor types. Many have a scale for each row too, so their sizes come from the offsets.
var forkTypes = map[uint32]string{
	133: "q6_0", 134: "iq1_bn", 135: "iq2_bn", 137: "iq2_k", 138: "iq3_k", 139: "iq4_k",
	140: "iq5_k", 141: "iq6_k", 144: "iq4_ks", 145: "iq2_ks", 146: "iq4_kss", 151: "q8_KV",
	152: "iq5_ks", 153: "iq2_kt", 154: "iq3_kt", 155: "iq4_kt", 156: "iq3_ks", 157: "iq2_kl",
	158: "iq1_kt", 202: "q4_0_r8", 206: "q5_0_r4", 208: "q8_0_r8", 210: "q2_k_r4",
	211: "q3_k_r4", 212: "q4_k_r4", 213: "q5_k_r4", 214: "q6_k_r4", 216: "iq2_xxs_r4",
	217: "iq2_xs_r4", 218: "iq3_xxs_r4", 219: "iq1_s_r4", 220: "iq4_nl_r4", 221: "iq3_s_r4",
	222: "iq2_s_r4", 223: "iq4_xs_r8", 229: "iq1_m_r4", 230: "bf16_r16", 233: "q6_0_r4",
	335: "iq2_bn_r4", 337: "iq2_k_r4", 338: "iq3_k_r4", 339: "iq4_k_r4", 340: "iq5_k_r4",
	344: "iq4_ks_r4", 352: "iq5_ks_r4", 353: "mxfp4_r8", 397: "q8_k_r16", 398: "q8_KV_r8",
	399: "q8_k_r8",
}

// forkQuants is ik_llama.cpp's part of quantNames.
var forkQuants = map[int]string{
	135: "Q6_0", 136: "IQ1_BN", 137: "IQ2_BN", 138: "IQ2_K", 139: "IQ3_K", 140: "IQ4_K",
	141: "IQ5_K", 142: "IQ6_K", 145: "IQ4_KS", 146: "IQ3_KL", 147: "IQ2_KS", 148: "IQ4_KSS",
	149: "Q8_KV", 150: "IQ5_KS", 151: "IQ2_KT", 152: "IQ3_KT", 153: "IQ4_KT", 154: "IQ3_KS",
	155: "IQ2_KL", 156: "IQ1_KT", 202: "Q4_0_R8", 207: "Q8_0_R8", 208: "Q5_0_R4",
	210: "Q2_K_R4", 211: "Q3_K_R4", 214: "Q4_K_R4", 216: "Q5_K_R4", 218: "Q6_K_R4",
	219: "IQ2_XXS_R4", 220: "IQ2_XS_R4", 223: "IQ3_XXS_R4", 224: "IQ1_S_R4", 225: "IQ4_NL_R4",
	226: "IQ3_S_R4", 229: "IQ2_M_R4", 230: "IQ4_XS_R8", 231: "IQ1_M_R4", 232: "BF16_R16",
	335: "Q6_0_R4", 337: "IQ2_BN_R4", 338: "IQ2_K_R4", 339: "IQ3_K_R4", 340: "IQ4_K_R4",
	341: "IQ5_K_R4", 345: "IQ4_KS_R4", 350: "IQ5_KS_R4", 351: "MXFP4_R8", 398: "Q8_KV_R8",
	399: "Q8_K_R8",
}

const (
	// From firstSharedType on, forks have given llama.cpp's ids to types of their own, with other sizes.
	firstSharedType = 39
	// From firstNamingType on, a tensor type names a file whose own type does not.
	firstNamingType = 41
)

// nameQuant goes by the file's type, or else by the new tensor type that holds most weights.
// It returns "" for a mixture of old types, which could be any of several quants.
func nameQuant(parts []*header) string {
	if fileType, ok := parts[0].numbers["general.file_type"]; ok {
		if name := cmp.Or(quantNames[fileType], forkQuants[fileType]); name != "" {
			return name
		}
	}
	weights := map[string]int64{}
	for _, part := range parts {
		for _, t := range part.tensors {
			if t.kind >= firstNamingType {
				weights[cmp.Or(t.Type, "type"+strconv.FormatUint(uint64(t.kind), 10))] += t.elements
			}
		}
	}
	if len(weights) == 0 {
		return ""
	}
	return strings.ToUpper(slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b string) int { return cmp.Compare(weights[a], weights[b]) }))
}

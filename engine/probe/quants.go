package probe

import (
	"slices"
	"strings"
)

// Every member but the specialists was seen to keep the answer at these after llama-quantize.
var recitingQuants = []string{
	"F32", "F16", "BF16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0",
	"Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0", "IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K",
	"Q2_K_S", "TQ2_0", "TQ1_0", "MXFP4_MOE",
}

// Only the dense members keep it at these. None does at Q1_0, which leaves too
// little of the embeddings.
var denseRecitingQuants = []string{
	"IQ3_M", "IQ3_S", "IQ3_XS", "IQ3_XXS", "IQ2_M", "IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_M", "IQ1_S",
}

// The specialists were tried at these alone.
var specialistQuants = []string{"F32", "F16", "Q8_0", "MXFP4_MOE"}

// Recites reports whether a member still recites at a quant, named as
// llama-quantize names it and made with its usual mixture of types, with
// [WriteImatrix] where [NeedsImatrix]. At any other, a wrong recital proves nothing.
func Recites(name, quant string) bool {
	d, err := member(name)
	if err != nil {
		return name == Ballast
	}
	if quant = strings.ToUpper(quant); Specialist(name) {
		return slices.Contains(specialistQuants, quant)
	}
	return slices.Contains(recitingQuants, quant) || !d.sparse && slices.Contains(denseRecitingQuants, quant)
}

// Familiar reports whether the family is known to run at a quant on any healthy build. A later or a fork's
// type may be for other processors or other shapes only, though llama-quantize makes it without complaint.
func Familiar(quant string) bool {
	return slices.Contains(slices.Concat(recitingQuants, denseRecitingQuants, []string{"Q1_0", "Q2_0"}), strings.ToUpper(quant))
}

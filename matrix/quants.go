package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var quantName = regexp.MustCompile(`^\w[\w-]*$`)

// chooseQuants keeps the quants asked for of each model, and marks the missing ones to be made.
func chooseQuants(files []*ModelFile, written any) ([]*ModelFile, error) {
	quants, err := texts(written)
	if err != nil || len(quants) == 0 {
		return files, err
	}
	var chosen []*ModelFile
	for _, name := range modelNames(files) {
		var done []string
		for _, quant := range quants {
			if quant = strings.ToUpper(strings.TrimSpace(quant)); slices.Contains(done, quant) {
				continue
			}
			f, err := chooseQuant(files, name, quant)
			if err != nil {
				return nil, err
			}
			chosen, done = append(chosen, f), append(done, quant)
		}
	}
	return chosen, nil
}

// unquantized are the types that a missing quant is made from, best first.
var unquantized = []string{"F32", "BF16", "F16"}

func chooseQuant(files []*ModelFile, name, quant string) (*ModelFile, error) {
	if !quantName.MatchString(quant) {
		return nil, fmt.Errorf(`%q is not a quant; list each by itself, as in ["Q4_K_M", "Q8_0"]`, quant)
	}
	for _, source := range append([]string{quant}, unquantized...) {
		if i := slices.IndexFunc(files, func(f *ModelFile) bool { return f.Name == name && f.Quant == source }); i >= 0 {
			f := *files[i]
			f.Quant, f.ToMake = quant, source != quant
			// Giving one name to two models must not quietly drop one of them.
			if j := slices.IndexFunc(files[i+1:], func(g *ModelFile) bool { return g.Name == name && g.Quant == source }); j >= 0 {
				return nil, sameFiles(files[i], files[i+1+j])
			}
			return &f, nil
		}
	}
	return nil, fmt.Errorf("%s has no %s file, and no F32, F16 or BF16 file to make one from; add one, or drop that quant", name, quant)
}

func modelNames(files []*ModelFile) []string {
	var names []string
	for _, f := range files {
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func quantNames(files []*ModelFile) []string {
	var quants []string
	for _, f := range files {
		quants = append(quants, f.Quant)
	}
	return slices.Compact(slices.Sorted(slices.Values(quants)))
}

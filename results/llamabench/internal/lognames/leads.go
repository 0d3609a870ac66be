package lognames

import (
	"slices"
	"strings"
)

// moveLeadingWords finds the stack in names such as rocm-llama-7b-Q4_0: logs of one model that differ in nothing but how its name begins.
func moveLeadingWords(files []File, names []Name) {
	leads := map[string]bool{}
	for _, models := range rivalNames(files, names) {
		ending := commonEnding(models)
		for _, model := range models {
			if lead := strings.TrimSuffix(model, ending); lead != "" {
				leads[lead] = true
			}
		}
	}
	for i := range names {
		n := &names[i]
		for end := len(n.Model); end > 0; end-- {
			if lead := n.Model[:end]; leads[lead] {
				n.Words = append(wordBreak.Split(strings.Trim(lead, "-_ "), -1), n.Words...)
				if n.Model = n.Model[end:]; n.Model == "" {
					n.Quant = ""
				}
				break
			}
		}
	}
}

// rivalNames returns the different names that one model has, in logs whose names are otherwise the same.
func rivalNames(files []File, names []Name) map[string][]string {
	models, rests := map[string][]string{}, map[string]map[string]bool{}
	for i, n := range names {
		if id := files[i].Model; id != "" && n.Model != "" && !n.marked && n.Column == "" {
			if rests[id] == nil {
				rests[id] = map[string]bool{}
			}
			if rests[id][strings.Join(n.Words, " ")] = true; !slices.Contains(models[id], n.Model) {
				models[id] = append(models[id], n.Model)
			}
		}
	}
	for id := range models {
		if len(models[id]) < 2 || len(rests[id]) > 1 {
			delete(models, id)
		}
	}
	return models
}

// commonEnding returns the whole words with which all the names end.
func commonEnding(names []string) string {
	for ending := names[0]; ; {
		if !slices.ContainsFunc(names, func(name string) bool {
			lead, ok := strings.CutSuffix(name, ending)
			return !ok || lead != "" && !wordBreak.MatchString(lead[len(lead)-1:])
		}) {
			return ending
		}
		at := wordBreak.FindStringIndex(ending)
		if at == nil {
			return ""
		}
		ending = ending[at[1]:]
	}
}

// takeFirstParts finds the model in names with no quant, such as phi-4__rocm: the logs have several models, and each has one first part of its own.
func takeFirstParts(files []File, names []Name) {
	partOf, modelOf := map[string]string{}, map[string]string{}
	bare := func(n Name) bool { return n.marked && n.Model == "" && len(n.Words) > 0 }
	for i, n := range names {
		model := files[i].Model
		if !bare(n) || model == "" {
			continue
		}
		part := n.Words[0]
		if files[i].Several || !agree(partOf[model], part) || !agree(modelOf[part], model) {
			return
		}
		partOf[model], modelOf[part] = part, model
	}
	for i, n := range names {
		if len(modelOf) > 1 && bare(n) {
			names[i].Model, names[i].Words = n.Words[0], n.Words[1:]
		}
	}
}

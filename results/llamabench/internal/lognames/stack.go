package lognames

import (
	"cmp"
	"slices"
)

// leastTelling is the share of its tests in which a word must tell logs apart. Without it, one stray log
// that repeats a test under a name of another kind would turn every word of the others' into a stack.
const leastTelling = 0.1

// stackWords returns the words in which the logs of one test differ.
func stackWords(logs []Log) map[string]bool {
	first, used, telling := map[string][]string{}, map[string]float64{}, map[string]float64{}
	var differences [][]string
	for _, l := range logs {
		for _, test := range l.Tests {
			for _, word := range l.Words {
				used[word]++
			}
			test = l.Column + "\n" + test
			if _, seen := first[test]; !seen {
				first[test] = l.Words
			}
			differences = append(differences, difference(l.Words, first[test]))
			for _, word := range differences[len(differences)-1] {
				telling[word]++
			}
		}
	}
	share := func(word string) float64 { return telling[word] / used[word] }
	stack := map[string]bool{}
	for _, words := range differences {
		for _, word := range words {
			// Two logs of one test must not share a column, so their most telling word always counts.
			most := slices.MaxFunc(words, func(a, b string) int { return cmp.Compare(share(a), share(b)) })
			stack[word] = stack[word] || word == most || share(word) >= leastTelling
		}
	}
	return stack
}

// difference returns the words that only one of two names has.
func difference(a, b []string) []string {
	return keep(slices.Concat(a, b), func(word string) bool { return slices.Contains(a, word) != slices.Contains(b, word) })
}

package matrix

import "slices"

// pairwise returns rows of levels, one level for each factor, in which every
// two levels of every two factors meet at least once. It takes, again and
// again, the row of the cross product that brings the most new pairs.
func pairwise(levels ...int) [][]int {
	candidates := [][]int{nil}
	for _, n := range levels {
		var longer [][]int
		for _, row := range candidates {
			for level := range n {
				longer = append(longer, append(slices.Clone(row), level))
			}
		}
		candidates = longer
	}
	met := map[[4]int]bool{}
	var rows [][]int
	for {
		var best []int
		var bestPairs [][4]int
		for _, row := range candidates {
			if pairs := newPairs(row, met); len(pairs) > len(bestPairs) {
				best, bestPairs = row, pairs
			}
		}
		if best == nil {
			return rows
		}
		for _, pair := range bestPairs {
			met[pair] = true
		}
		rows = append(rows, best)
	}
}

func newPairs(row []int, met map[[4]int]bool) (pairs [][4]int) {
	for i := range row {
		for j := range i {
			if pair := [4]int{i, row[i], j, row[j]}; !met[pair] {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

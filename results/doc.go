// Package results holds everything that a run stores, and derives verdicts
// and statistics from it. It needs no engine.
//
// A [Run] is a [Manifest] and one [Cell] for each point of the matrix. Cells
// store samples and findings; [Run.Judge] derives each cell's [Verdict] from
// its findings and each build's [Outcome] from its cells.
package results

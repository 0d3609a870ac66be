package card

// Counts is one look at a card's counters of errors, by name. One that could not be read is absent.
type Counts map[string]int64

// The counters. Those of memory count for the card's life where it keeps such a count.
const (
	MemoryCorrected   = "memory_corrected"
	MemoryUncorrected = "memory_uncorrected"
	// Retired counts the rows or pages that were taken out of use. RetirePending and RetireFailed are 0 or 1.
	Retired       = "memory_retired"
	RetirePending = "retire_pending"
	RetireFailed  = "retire_failed"

	Replays        = "pcie_replays"
	BusCorrected   = "pcie_corrected"
	BusUncorrected = "pcie_uncorrected"
	Lost           = "lost"
	Resets         = "resets"
)

// Add counts a reading, if there is one.
func (c Counts) Add(name string, n *float64) {
	if n != nil {
		c[name] += int64(*n)
	}
}

// A Link is a card's PCIe link, and the most that card and slot allow. Zero is unknown.
type Link struct{ Width, Generation, MaxWidth, MaxGeneration int }

// Package fill works out how a soak fills its devices: with copies of one file, each in an engine of its own.
package fill

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/llamaqual/llamaqual/engine/probe"
)

// A Room is a device that can be loaded.
type Room struct {
	Name string
	// Free is what the device says of its memory, and 0 if it does not.
	Free int64
	// Shared is set if that memory is the host's, and Software if the processor does its work too.
	Shared, Software bool
	// Own is what the firmware has set aside for such a device, beyond the host's memory.
	Own int64
}

const (
	mib = 1 << 20
	// largestFile bounds the disk that is needed, however large the GPU.
	largestFile = 8 << 30
	maxCopies   = 32
	// From twoCopies on there are at least two, which halves the file and lets them be compared.
	twoCopies = 512 * mib

	gpuShare, hostShare = 0.9, 0.5
	// perCore is as much as a processor gets through in a few seconds.
	perCore = 512 * mib
)

// cost returns what an engine takes with a file of that size: its driver's context, its cache and its buffers too.
func (r Room) cost(size int64) int64 {
	if r.Software {
		return size + size/24 + 192*mib
	}
	return size + size/24 + 512*mib
}

// Holds reports whether a model of that size fits, beside the small one that every soak runs.
func (r Room) Holds(size int64) bool { return r.Free == 0 || r.cost(size)+r.cost(0) <= r.Free }

// An Amount is a share of the free memory, or a size. The zero one stands for the defaults.
type Amount struct {
	share float64
	size  int64
}

// Parse reads "90%" or "256MiB".
func Parse(s string) (Amount, error) {
	s = strings.TrimSpace(s)
	if s == "" {
		return Amount{}, nil
	} else if number, ok := strings.CutSuffix(s, "%"); ok {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && percent > 0 && percent <= 100 {
			return Amount{share: percent / 100}, nil
		}
	} else if size, err := humanize.ParseBytes(s); err == nil && size >= probe.MinBallast && size < math.MaxInt64/2 {
		return Amount{size: int64(size)}, nil
	}
	return Amount{}, fmt.Errorf("--memory cannot be %q; give a share of the free memory, such as 90%%, or a size of at least 16MiB, such as 8GiB", s)
}

// A budget is the most that one device's weights may take, and the most that its engines may in all.
type budget struct {
	Room
	weights, all int64
}

// budget gives a device that shares the host's memory with so many others its part of that.
func (a Amount) budget(r Room, sharers, available, cores int64) budget {
	b, share := budget{Room: r, weights: cmp.Or(a.size, math.MaxInt64)}, gpuShare
	free := r.Free
	if r.Shared {
		if b.weights, share, free = b.weights/sharers, hostShare, available/sharers; a == (Amount{}) && r.Software {
			b.weights = perCore * cores / sharers
		}
	}
	if b.all = int64(cmp.Or(a.share, share) * float64(free)); a.size > 0 {
		b.all = cmp.Or(free, math.MaxInt64)
	}
	if r.Shared && !r.Software && r.Free > 0 {
		part := cmp.Or(a.share, gpuShare)
		b.all = min(min(b.all, r.Free)+int64(part*float64(r.Own)), int64(part*float64(r.Free)))
	}
	return b
}

func (b budget) copies(size int64) int {
	return int(max(0, min(b.weights/size, (b.all-b.cost(0))/b.cost(size), maxCopies)))
}

// sizes returns the largest file of which one copy fits, then two, and so on.
func (b budget) sizes() (sizes []int64) {
	for n := int64(1); n <= maxCopies; n++ {
		if size := min(b.weights/n, ((b.all-b.cost(0))/n-b.cost(0))/25*24, largestFile); size >= probe.MinBallast {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// most returns the weights that the best of its sizes would load.
func (b budget) most() (bytes int64) {
	for _, size := range b.sizes() {
		bytes = max(bytes, size*int64(b.copies(size)))
	}
	return bytes
}

// Plan returns the size of file that fills the least filled room best, and the copies for each room.
func Plan(a Amount, rooms map[string]Room, available int64, cores int) (size int64, copies map[string]int, err error) {
	sharers := map[string]bool{}
	for _, r := range rooms {
		if r.Shared {
			sharers[r.Name] = true
		}
	}
	budgets := map[string]budget{}
	for _, name := range slices.Sorted(maps.Keys(rooms)) {
		b := a.budget(rooms[name], int64(len(sharers)), available, int64(cores))
		if err := a.check(b); err != nil {
			return 0, nil, err
		}
		budgets[name] = b
	}
	size, copies = bestSize(slices.Collect(maps.Values(budgets))), map[string]int{}
	for name, b := range budgets {
		copies[name] = b.copies(size)
	}
	return size, copies, nil
}

func (a Amount) check(b budget) error {
	switch most := b.most(); {
	case a.size > 0 && b.weights < probe.MinBallast:
		return fmt.Errorf("--memory leaves %s under 16MiB, as the devices that use the host's memory share it; give more", b.Name)
	case a.size > 0 && most < b.weights-maxCopies:
		return fmt.Errorf("--memory %s does not fit: %s has room for %s of weights; give less, or a share such as 90%%",
			humanize.IBytes(uint64(a.size)), b.Name, humanize.IBytes(uint64(most)))
	case most == 0:
		return fmt.Errorf("%s has too little memory free for a soak, or does not say how much; free some, or give --memory a size or a larger share", b.Name)
	}
	return nil
}

func bestSize(budgets []budget) (best int64) {
	var sizes []int64
	var largest int64
	for _, b := range budgets {
		sizes, largest = append(sizes, b.sizes()...), max(largest, b.most())
	}
	slices.Sort(sizes)
	bestFill := 0.0
	for _, size := range slices.Backward(sizes) {
		least := 1.0
		for _, b := range budgets {
			least = min(least, float64(size)*float64(b.copies(size))/float64(b.most()))
		}
		// More engines must be worth it.
		if least > bestFill*1.02 && (largest < twoCopies || size <= largest/2) {
			best, bestFill = size, least
		}
	}
	return cmp.Or(best, sizes[0])
}

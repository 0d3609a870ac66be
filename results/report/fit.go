package report

import (
	"slices"
	"strings"
)

const (
	// narrowest keeps a number, a verdict and a quant's name on one line.
	narrowest = 12
	// readable is a width at which wrapped text still reads well.
	readable = 20
)

// fit returns the panels that show all of a layout in a width. It tries first what costs a reader least.
func (l *layout) fit(width int) []*layout {
	if width == 0 {
		return []*layout{l}
	}
	l.tighten(width)
	// A heading for every row or two is harder to read than panels are.
	l.liftWhile(func() bool { return !l.fits(width) }, len(l.roles)/2)
	l.liftWhile(func() bool { return l.keyCount() > 1 && l.keyWidth()+l.widestGroup() > width }, len(l.roles))
	panels := l.split(width)
	for _, panel := range panels {
		panel.wrap(width)
	}
	return panels
}

// tighten makes a layout that is too wide narrower, in ways that keep each row on one line and in one piece.
func (l *layout) tighten(width int) {
	if l.excess(width) <= 0 {
		return
	}
	if len(l.groups()) > 1 {
		l.dropEmptyStrips() // A build that only failed has no changes.
	}
	var shared []strip
	l.strips = slices.DeleteFunc(l.strips, func(st strip) bool {
		same := st.liftable && l.blocksWith(st) == 1
		if same {
			shared = append(shared, st)
		}
		return same
	})
	l.caption = spell(shared, 0)
}

// fits reports whether only the titles need to wrap.
func (l *layout) fits(width int) bool {
	return width == 0 || len(l.roles) == 0 || widthAt(l.strips, strip.unwrapped) <= width
}

func (l *layout) excess(width int) int {
	return widthAt(l.strips, func(st strip) int { return st.width }) - width
}

func widthAt(strips []strip, width func(strip) int) (sum int) {
	for _, st := range strips {
		sum += width(st) + padding
	}
	return sum
}

// unwrapped is the least width that breaks no cell, and no word of the title.
func (st strip) unwrapped() int {
	return min(st.width, max(st.widest, min(readable, longestWord(st.breakableTitle()))))
}

// comfortable lets long text wrap, but no key and no figure.
func (st strip) comfortable() int {
	if st.key || st.numeric {
		return st.unwrapped()
	}
	return min(st.unwrapped(), readable)
}

func longestWord(texts ...string) int { return widest(strings.Fields(strings.Join(texts, " "))) }

func (l *layout) dropEmptyStrips() {
	l.strips = slices.DeleteFunc(l.strips, func(st strip) bool { return strings.TrimSpace(strings.Join(st.cells, "")) == "" })
}

// blocksWith counts the headings that there would be, were one more strip lifted.
func (l *layout) blocksWith(st strip) (blocks int) {
	trial := layout{lifted: append(slices.Clone(l.lifted), st), roles: l.roles}
	for row, r := range l.roles {
		if _, starts := trial.heading(row); starts && r != total {
			blocks++
		}
	}
	return blocks
}

// liftWhile moves keys into headings, first those that change least often, as long as that makes no more than so many.
func (l *layout) liftWhile(needed func() bool, most int) {
	for needed() {
		best, fewest := -1, most+1
		for i, st := range l.strips {
			if !st.liftable {
				continue
			}
			if blocks := l.blocksWith(st); blocks < fewest {
				best, fewest = i, blocks
			}
		}
		if best < 0 {
			return
		}
		l.lifted, l.strips = append(l.lifted, l.strips[best]), slices.Delete(l.strips, best, best+1)
		slices.SortFunc(l.lifted, func(a, b strip) int { return a.place - b.place })
	}
}

// wrap breaks titles if that is enough. Otherwise it breaks long text before titles and figures, and lines before words.
func (l *layout) wrap(width int) {
	words := func(st strip) int { return max(longestWord(st.cells...), longestWord(st.breakableTitle())) }
	textDownTo := func(least int) func(strip) int {
		return func(st strip) int {
			if st.numeric {
				return st.width
			}
			return max(least, min(readable, words(st)))
		}
	}
	if !l.fits(width) {
		l.squeeze(width, textDownTo(2*readable))
	}
	l.squeeze(width, strip.unwrapped)
	l.squeeze(width, textDownTo(narrowest))
	l.squeeze(width, func(st strip) int { return min(narrowest, words(st)) })
	l.squeeze(width, func(strip) int { return 2 }) // The widest character takes two columns.
}

// squeeze takes room from the widest strips until the layout fits, or each is at its least.
func (l *layout) squeeze(width int, least func(strip) int) {
	excess := l.excess(width)
	if excess <= 0 {
		return
	}
	var floors []int
	for _, st := range l.strips {
		floors = append(floors, least(st))
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, st := range l.strips {
			if st.width > floors[i] && (widest < 0 || st.width > l.strips[widest].width) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		l.strips[widest].width--
	}
}

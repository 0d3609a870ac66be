package report

import (
	"slices"
	"strings"
)

// The keys are a layout's first strips.
func (l *layout) keyCount() (n int) {
	for n < len(l.strips) && l.strips[n].key {
		n++
	}
	return n
}

func (l *layout) keyWidth() int { return widthAt(l.strips[:l.keyCount()], strip.unwrapped) }

// groups returns the strips after the keys, in the sets that must stand side by side.
func (l *layout) groups() (groups [][]strip) {
	for _, st := range l.strips[l.keyCount():] {
		if last := len(groups) - 1; last >= 0 && groups[last][0].group == st.group {
			groups[last] = append(groups[last], st)
		} else {
			groups = append(groups, []strip{st})
		}
	}
	return groups
}

func (l *layout) widestGroup() (width int) {
	for _, group := range l.groups() {
		width = max(width, widthAt(group, strip.comfortable))
	}
	return width
}

// split deals the groups out to as many tables as the width demands, each with the keys.
func (l *layout) split(width int) (panels []*layout) {
	groups := l.groups()
	if l.fits(width) || len(groups) < 2 {
		return []*layout{l}
	}
	var shown []strip
	for _, group := range groups {
		if shown != nil && l.keyWidth()+widthAt(slices.Concat(shown, group), strip.comfortable) > width {
			panels, shown = append(panels, l.panel(shown)), nil
		}
		shown = append(shown, group...)
	}
	return append(panels, l.panel(shown))
}

// panel returns the keys beside some other strips, without the rows in which those have nothing.
func (l *layout) panel(shown []strip) *layout {
	var rows []int
	for row := range l.roles {
		if slices.ContainsFunc(shown, func(st strip) bool { return !isBlank(st.cells[row]) }) {
			rows = append(rows, row)
		}
	}
	p := &layout{strips: slices.Concat(l.strips[:l.keyCount()], shown), lifted: slices.Clone(l.lifted), roles: pick(l.roles, rows)}
	for _, strips := range [][]strip{p.strips, p.lifted} {
		for i := range strips {
			strips[i].cells = pick(strips[i].cells, rows)
			strips[i].measure()
		}
	}
	return p
}

func isBlank(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || cell == "-"
}

func pick[T any](all []T, indexes []int) (picked []T) {
	for _, i := range indexes {
		picked = append(picked, all[i])
	}
	return picked
}

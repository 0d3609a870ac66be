package report

import (
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/results"
	"github.com/llamaqual/llamaqual/results/compare"
)

// A stackView is what differs between the columns' stacks. Any part may be nil.
type stackView struct {
	// Facts gives way to groups where some columns are alike, as a table would mostly repeat itself.
	Facts  *grid
	groups *section
	// Hashes are kept apart, since they tell a reader only that files differ.
	Hashes *grid
}

func newStackView(c *compare.Comparison) (v stackView) {
	var facts, hashes []results.Difference
	for _, d := range c.Stacks {
		if slices.ContainsFunc(d.Values, func(value string) bool { return results.ShortHash(value) != value }) {
			hashes = append(hashes, d)
		} else {
			facts = append(facts, d)
		}
	}
	labels := columnLabels(c)
	if hashes != nil {
		v.Hashes = differenceGrid(labels, hashes)
	}
	if groups := groupStacks(labels, facts); facts != nil && len(groups.lines) < len(labels) {
		v.groups = groups
	} else if facts != nil {
		v.Facts = differenceGrid(labels, facts)
	}
	return v
}

// groupStacks gives one line to all the columns that agree in every fact.
func groupStacks(labels []string, facts []results.Difference) *section {
	var stacks []string
	columns := map[string][]string{}
	for i, label := range labels {
		var known []string
		for _, d := range facts {
			if d.Values[i] != "" {
				known = append(known, d.Fact+" "+d.Values[i])
			}
		}
		stack := strings.Join(known, "; ")
		stacks, columns[stack] = appendNew(stacks, stack), append(columns[stack], label)
	}
	s := &section{title: "What differs:"}
	for _, stack := range stacks {
		names := strings.Join(columns[stack], ", ")
		if stack == "" {
			stack = "none of these is recorded"
		}
		s.lines = append(s.lines, names+": "+stack)
	}
	return s
}

// Groups returns the lines that stand in the place of Facts.
func (v stackView) Groups() []string {
	if v.groups == nil {
		return nil
	}
	return v.groups.lines
}

// Folded stands for the hashes while they are out of sight.
func (v stackView) Folded() string {
	return "The hashes of " + counted(len(v.Hashes.rows), "file") + " differ"
}

func (v stackView) draw(s *screen, foldHashes bool) {
	if v.groups != nil {
		s.section(v.groups)
	}
	if v.Facts != nil {
		s.gap()
		s.table(v.Facts)
	}
	if v.Hashes == nil {
		return
	}
	if s.gap(); foldHashes {
		s.say("", v.Folded()+"; --view gate lists them.")
	} else {
		s.table(v.Hashes)
	}
}

func (v stackView) markdown() (text string) {
	if v.groups != nil {
		text += v.groups.markdown()
	}
	if v.Facts != nil {
		text += "\n" + v.Facts.markdown()
	}
	if v.Hashes != nil {
		text += "\n<details><summary>" + v.Folded() + "</summary>\n\n" + v.Hashes.markdown() + "\n</details>\n"
	}
	return text
}

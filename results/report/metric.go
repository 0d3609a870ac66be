package report

import "github.com/llamaqual/llamaqual/results"

// A metric is one of a cell's speeds.
type metric struct {
	name, title, benchmark string
	of                     func(*results.Cell) *results.Samples
}

var metrics = []metric{
	{"pp", "prompt speed", "PP", func(c *results.Cell) *results.Samples { return c.PP }},
	{"tg", "generation speed", "TG", func(c *results.Cell) *results.Samples { return c.TG }},
	{"pp+tg", "overall speed", "PG", func(c *results.Cell) *results.Samples { return c.PG }},
}

// appliesTo reports whether the cell could have had this speed, had it run.
func (m metric) appliesTo(c *results.Cell) bool {
	return (m.name == "tg" || c.Prompt > 0) && (m.name == "pp" || c.Gen > 0)
}

func speedLines(c *results.Cell) []string {
	var lines []string
	for _, m := range metrics {
		if s := m.of(c); s != nil {
			lines = append(lines, m.name+" "+speed(c, s))
		}
	}
	return lines
}

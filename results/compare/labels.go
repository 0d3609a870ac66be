package compare

import (
	"cmp"
	"slices"
)

// Shown returns a row's value on an axis, by the name that people know it by.
func (r Row) Shown(axis string) string { return cmp.Or(r.Labels[axis], r.Fields[axis]) }

// label adds what people call the models and quants, and what else a reader must know of a row.
func (c *Comparison) label(points []*point) {
	tellLabelsApart(points)
	for i := range c.Rows {
		row := &c.Rows[i]
		first := row.Entries[slices.IndexFunc(row.Entries, func(e *Entry) bool { return e != nil })].point
		for _, axis := range []string{axisModel, axisQuant} {
			if label := first.label(axis); axis != c.By && label != row.Fields[axis] {
				if row.Labels == nil {
					row.Labels = map[string]string{}
				}
				row.Labels[axis] = label
			}
		}
		row.noteTuning()
	}
	for i := range c.Columns {
		var names []string
		for _, p := range points {
			if name := p.label(c.By); p.column == i && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) == 1 && names[0] != c.Columns[i].Label {
			c.Columns[i].Name = names[0]
		}
	}
}

func (p *point) label(axis string) string {
	switch {
	case p.model == nil:
	case axis == axisModel:
		return cmp.Or(p.model.label, p.axes[axis])
	case axis == axisQuant:
		return cmp.Or(p.model.quantLabel, p.axes[axis])
	}
	return p.axes[axis]
}

// tellLabelsApart adds its name to the label of a model that would be mistaken for another.
func tellLabelsApart(points []*point) {
	holders := map[[2]string][]*knownModel{}
	for _, p := range points {
		if m := p.model; m != nil && m.label != "" {
			if id := [2]string{m.label, cmp.Or(m.quantLabel, m.quant)}; !slices.Contains(holders[id], m) {
				holders[id] = append(holders[id], m)
			}
		}
	}
	for _, models := range holders {
		for _, m := range models[1:] {
			m.label = m.label + " (" + m.name + ")"
		}
	}
}

func (r Row) noteTuning() {
	timed := slices.DeleteFunc(slices.Clone(r.Entries), func(e *Entry) bool { return !e.timed() })
	for _, setting := range []string{"batch", "ubatch"} {
		for _, e := range timed {
			value := e.point.ignored[setting]
			if value == "" || !slices.ContainsFunc(timed, func(other *Entry) bool { return other.point.ignored[setting] != value }) {
				continue
			}
			if e.Tuning == nil {
				e.Tuning = map[string]string{}
			}
			e.Tuning[setting] = value
		}
	}
}

package matrix

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// A Matrix is a checked plan and its cells.
type Matrix struct {
	Rules
	// Plan is the plan with its defaults, names and paths filled in.
	Plan   *Plan
	Builds []*Build
	Files  []*ModelFile
	// Cells are in the plan's order of builds, models and settings.
	Cells   []Cell
	Waivers []Waiver
	Toggles []Toggle
	// drafts holds the file of each draft model, by its value on the speculation axis.
	drafts map[string]string
}

const maxCells = 100_000

// A group is one cross product of the plan: [matrix] itself, or a [[group]] laid over it.
type group struct {
	// where is its table, for messages.
	where string
	axes  axes
	// only limits the builds, models and quants that it applies to.
	only Selector
}

// Expand checks the plan and the files that it names, and lists its cells.
// A plan with archives or downloads needs Fetch first.
func (p *Plan) Expand() (*Matrix, error) { return p.expand(nil) }

// expand puts stand-ins in place of whatever is pending, if that is not nil.
func (p *Plan) expand(pending *downloads) (*Matrix, error) {
	p.fillDefaults()
	m := &Matrix{Plan: p}
	var err error
	if m.Builds, err = p.builds(pending); err != nil {
		return nil, err
	}
	if m.Rules, err = p.rules(m.Builds); err != nil {
		return nil, err
	}
	if m.Files, err = p.models(pending); err != nil {
		return nil, err
	}
	if err := m.serve(); err != nil {
		return nil, err
	}
	if err := cmp.Or(m.findDrafts(), m.listCells()); err != nil {
		return nil, err
	}
	if err := m.exclude(); err != nil {
		return nil, err
	}
	if m.Waivers, err = p.waivers(m); err != nil {
		return nil, err
	}
	if m.Toggles, err = p.toggles(); err != nil {
		return nil, err
	}
	if pending != nil && len(pending.models) > 0 {
		// Which cells are left can depend on headers that are not here yet.
		return m, nil
	}
	if len(m.Cells) == 0 {
		return nil, p.errorf("exclude.0", "the plan leaves no cell to run; exclude less, or give a prompt or gen above 0")
	}
	m.Files = slices.DeleteFunc(m.Files, func(f *ModelFile) bool {
		return !slices.ContainsFunc(m.Cells, func(c Cell) bool { return c.File == f })
	})
	if err := cmp.Or(m.checkClaims(), m.checkContexts()); err != nil {
		return nil, err
	}
	p.freeze()
	return m, nil
}

func (m *Matrix) groups() ([]group, error) {
	p := m.Plan
	base, err := p.readTable("matrix", p.Matrix, axisKeys(), parseValue)
	if err != nil || len(p.Groups) == 0 {
		return []group{{where: "matrix", axes: base}}, err
	}
	groups := make([]group, len(p.Groups))
	for i, table := range p.Groups {
		g := group{where: at("group", i), axes: maps.Clone(base)}
		names, rest := Table{}, Table{}
		for key, value := range table {
			if _, ok := find([]string{"build", "model", "quant"}, key); ok {
				names[key] = value
			} else {
				rest[key] = value
			}
		}
		own, err := p.readTable(g.where, rest, axisKeys(), parseValue)
		if err == nil && len(names) > 0 {
			g.only, err = p.selector(g.where, names, m)
			// A slip here would drop cells unseen, where one in an exclusion only keeps some.
			err = cmp.Or(err, p.checkNames(g.where, g.only, "quant", quantNames(m.Files)))
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(g.axes, own)
		groups[i] = g
	}
	return groups, nil
}

func (m *Matrix) listCells() error {
	cases, err := m.Plan.cases(m.Files)
	if err != nil {
		return err
	}
	groups, err := m.groups()
	if err != nil {
		return err
	}
	for _, b := range m.Builds {
		for _, f := range m.Files {
			start := len(m.Cells)
			for _, g := range groups {
				if err := m.cross(Cell{Build: b, File: f, Soak: m.Plan.Soak.of(b), table: g.where}, g, cases); err != nil {
					return err
				}
			}
			if len(groups) > 1 {
				gather(m.Cells[start:])
			}
		}
	}
	seen := map[string]bool{}
	m.Cells = slices.DeleteFunc(m.Cells, func(c Cell) bool {
		id := c.ID()
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
	return nil
}

// gather brings the cells of several groups together by their settings, and then by depth.
func gather(cells []Cell) {
	var loads []string
	byLoad := map[string][]Cell{}
	for _, c := range cells {
		load := c.load()
		if byLoad[load] == nil {
			loads = append(loads, load)
		}
		byLoad[load] = append(byLoad[load], c)
	}
	for _, load := range loads {
		slices.SortStableFunc(byLoad[load], func(a, b Cell) int { return cmp.Compare(a.Depth, b.Depth) })
		cells = cells[copy(cells, byLoad[load]):]
	}
}

// axisError blames the first of the keys that the table, or else [matrix], gives.
func (p *Plan) axisError(table string, keys []string, format string, args ...any) error {
	for _, key := range keys {
		for _, where := range []string{at(table, key), at("matrix", key)} {
			if _, written := p.origins[where]; written {
				return p.errorf(where, format, args...)
			}
		}
	}
	return p.errorf(table, format, args...)
}

// Blame returns an error that begins with where a cell's setting was written.
func (m *Matrix) Blame(c Cell, key, problem string) error {
	if _, own := c.Build.Options[key]; own {
		return m.Plan.errorf(at("build", slices.Index(m.Builds, c.Build), "args"), "%s", problem)
	}
	return m.Plan.axisError(c.table, []string{key}, "%s", problem)
}

// cross adds one group's cells for the build and file of c.
func (m *Matrix) cross(c Cell, g group, cases []*Case) error {
	if !g.only.Matches(c) || c.Build.Remote != nil && c.File.Served[c.Build.Name] == nil {
		return nil
	}
	if float64(len(m.Cells))+g.axes.size()*float64(1+len(cases)) > maxCells {
		return m.Plan.errorf(g.where, "the plan has more than the limit of %d cells; shorten its lists", maxCells)
	}
	for _, key := range slices.Sorted(maps.Keys(c.Build.Options)) {
		// A build that stays on the CPU may stand beside others that try each device.
		own := c.Build.Options[key]
		if g.axes[key] != nil && !slices.Equal(g.axes[key], []string{own}) && (key != "device" || own != "none") {
			return m.Plan.axisError(g.where, []string{key}, "%s is set both here and by build %s; keep one of them", key, c.Build.Name)
		}
	}
	for _, c.Settings = range g.axes.settings() {
		if c.Options()["device"] == "none" && c.Settings["ngl"] != "" {
			c.Settings["ngl"] = "0"
		}
		if o := c.Options(); o["load_mode"] != "" && o["mmap"]+o["direct_io"] != "" {
			return m.Blame(c, "load_mode", "load_mode (-lm) replaces mmap and direct_io; keep one or the other")
		}
		if err := m.addCells(c, g, cases); err != nil {
			return err
		}
	}
	return nil
}

// addCells adds those that have the settings of c.
func (m *Matrix) addCells(c Cell, g group, cases []*Case) error {
	if c.Vectors() != "" {
		m.addVectorCells(c, g.axes)
		return nil
	} else if c.Users() > 1 && slices.Max(g.axes.lengths("depth", 0)) > 0 {
		return m.Plan.axisError(g.where, []string{usersKey}, "users share no depth, as each has a context of their own; lengthen prompt, or put depth in another [[group]]")
	}
	m.addLengths(c, g.axes)
	for _, own := range cases {
		if own.suits(c.File) && c.Users() == 1 {
			m.Cells = append(m.Cells, Cell{Build: c.Build, File: c.File, Settings: c.Settings, Gen: own.Gen, Case: own, table: c.table})
		}
	}
	return nil
}

func (m *Matrix) addLengths(c Cell, a axes) {
	for _, c.Depth = range a.lengths("depth", 0) {
		for _, prompt := range a.lengths("prompt", 512, 8192) {
			for _, c.Gen = range a.lengths("gen", 128) {
				if c.Prompt = prompt; a["prompt"] == nil {
					c.Prompt = max(1, min(prompt, m.safeRoom(c)-c.Depth-max(1, c.Gen)))
				}
				if c.Prompt > 0 || c.Gen > 0 {
					m.Cells = append(m.Cells, c)
				}
			}
		}
	}
}

func (m *Matrix) exclude() error {
	for i, table := range m.Plan.Excludes {
		s, err := m.Plan.selector(at("exclude", i), table, m)
		if err != nil {
			return err
		}
		m.Cells = slices.DeleteFunc(m.Cells, s.Matches)
	}
	return nil
}

// Room returns the most tokens that the plan lets the cell's context hold.
func (m *Matrix) Room(c Cell) int {
	room := 3 * maxTokens
	if !m.Plan.BeyondContext {
		room = cmp.Or(c.File.GGUF.TrainedContext, room)
	}
	if served := c.File.Served[c.Build.Name]; served != nil {
		return min(room, served.Ctx)
	}
	if ctx, err := strconv.Atoi(c.Options()["ctx"]); err == nil {
		return min(ctx, room)
	}
	return room
}

func (m *Matrix) checkContexts() error {
	for _, c := range m.Cells {
		need, room := c.tokens(), m.Room(c)
		switch {
		case c.Build.Remote != nil && m.checkServed(c) != nil:
			return m.checkServed(c)
		case need <= room:
		case c.Build.Remote != nil:
			return m.Plan.axisError(c.table, []string{"prompt", "depth", "gen"}, "a slot of %s holds %d tokens, and %s needs %d; shorten them", c.Build.Server, room, c.Key(), need)
		case c.Options()["ctx"] == strconv.Itoa(room):
			return m.Plan.axisError(c.table, []string{"ctx"}, "ctx is %d, and %s needs %d tokens; raise ctx, or remove it to have it sized for you", room, c.Key(), need)
		default:
			return m.Plan.axisError(c.table, []string{"prompt", "depth", "gen"}, "%s was trained on %d tokens, and depth %d + prompt %d + gen %d is %d; "+
				"shorten them, or set beyond_trained_context = true (--beyond-trained-context)", c.File.Name, room, c.Depth, cmp.Or(c.Prompt, LeadIn), max(1, c.Gen), need)
		}
	}
	return nil
}

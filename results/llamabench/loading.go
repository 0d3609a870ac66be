package llamabench

import (
	"cmp"

	"github.com/llamaqual/llamaqual/results"
)

// loadMode is both the field and the plan's key that took the place of mmap and direct I/O.
const loadMode = "load_mode"

// loadSwitches gives what a load mode means in the older settings, where that is not their default.
var loadSwitches = map[string]map[string]string{
	"none":  {"mmap": "off"},
	"mlock": {"mmap": "off"},
	"dio":   {"direct_io": "on"},
}

// statedLoadMode returns the mode that the cell ran with or asked for, or "" if it names none.
func statedLoadMode(c *results.Cell) string {
	if c.Engine == nil {
		return c.Settings[loadMode]
	}
	return cmp.Or(c.Engine.Options[loadMode], c.Settings[loadMode])
}

// addLoadMode makes a row's load mode and its two older fields agree, whichever the cell has.
func addLoadMode(values map[string]string, c *results.Cell) {
	mode := statedLoadMode(c)
	switch {
	case mode != "" && mode != "auto":
	case values["use_direct_io"] == "1":
		mode = "dio"
	case values["use_mmap"] == "0":
		mode = "none"
	case c.Settings["mmap"] == "on":
		mode = "mmap"
	}
	values[loadMode] = cmp.Or(mode, "auto")
	for _, f := range fields {
		if value, ok := loadSwitches[mode][f.Setting]; ok {
			values[f.Name] = f.fromPlan(value)
		}
	}
}

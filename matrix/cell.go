package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Cell is one build at one point of the matrix.
type Cell struct {
	Build *Build
	File  *ModelFile
	// Settings holds the values of the matrix's engine axes, ngl among them, as written.
	Settings map[string]string
	// Prompt is 0 for a cell that times generation alone, and Gen for one that times the prompt alone.
	Depth, Prompt, Gen int
	Case               *Case
	// Soak is nil unless the cell is kept under load, in place of being timed.
	Soak *Load

	// table is the [matrix] or [[group]] that gave the cell, for messages.
	table string
}

// LeadIn is the length of the recital prompt of a cell whose Prompt is 0. It is odd, as round lengths hide faults.
const LeadIn = 33

// tokens returns the context that the cell's timed request needs.
func (c Cell) tokens() int {
	if c.Vectors() != "" {
		return c.Prompt
	}
	return c.Depth + cmp.Or(c.Prompt, LeadIn) + max(1, c.Gen)
}

// Key pairs the cell with its like in other builds and runs. It has no path, hash or host.
func (c Cell) Key() string {
	if c.Case != nil {
		return c.load() + "/case=" + c.Case.Name
	} else if c.Soak != nil {
		return c.load() + "/soak"
	}
	return fmt.Sprintf("%s/d%d/p%d/g%d", c.load(), c.Depth, c.Prompt, c.Gen)
}

// load is the part of the key that cells share if one process of a build can serve them all.
func (c Cell) load() string {
	parts := []string{c.File.Name, c.File.Quant}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		parts = append(parts, name+"="+c.Settings[name])
	}
	return strings.Join(parts, "/")
}

// ID names the cell within a run.
func (c Cell) ID() string { return c.Build.Name + "/" + c.Key() }

// Options returns the engine options that the build and the matrix set.
func (c Cell) Options() map[string]string {
	options := map[string]string{}
	maps.Copy(options, c.Settings)
	maps.Copy(options, c.Build.Options)
	maps.DeleteFunc(options, func(key, _ string) bool { return key == "ngl" || slices.Contains(servingKeys, key) })
	return options
}

// Layers returns the number of layers to offload, the output layer included.
// given is false if the plan leaves it to whether the build has a GPU.
func (c Cell) Layers() (n int, given bool) {
	all := c.File.GGUF.Layers + 1
	written, given := c.Settings["ngl"]
	m := nglForm.FindStringSubmatch(written)
	switch {
	case c.Options()["device"] == "none" || c.Build.Remote != nil:
		return 0, true
	case !given:
		return all, false
	case m[1] != "":
		n, _ = strconv.Atoi(m[1])
	case m[2] != "":
		percent, _ := strconv.ParseFloat(m[2], 64)
		n = int(math.Ceil(float64(all) * percent / 100))
	default:
		less, _ := strconv.Atoi(m[3])
		n = all - less
	}
	return max(0, min(n, all)), true
}

var nglForm = regexp.MustCompile(`^(?:(\d{1,9})|(100|\d\d?(?:\.\d+)?)%|all(?:-(\d{1,9}))?)$`)

func parseNGL(s string) (string, error) {
	value := strings.ToLower(strings.ReplaceAll(s, " ", ""))
	if value == "-1" {
		return "all", nil
	}
	if !nglForm.MatchString(value) {
		return "", fmt.Errorf(`ngl cannot be %q; use a number of layers, a share such as "50%%", "all" or "all-1"`, s)
	}
	if n, err := strconv.Atoi(value); err == nil {
		return strconv.Itoa(n), nil
	}
	return value, nil
}

package kernel

import (
	"fmt"
	"slices"
	"strings"
)

// An Ask tries the fault with only the kept parts on the device. known is false if the try told nothing.
type Ask func(name string, kept []Part) (fails, known bool)

// A Finding is what must stay on the device for a fault to show.
type Finding struct {
	// Parts each show it alone, or if Together is set, only with the others.
	Parts    []Part
	Together bool
	// Unsure is set if a try told nothing, so that parts which were seen to show it only together may not need each other.
	Unsure bool
	// Least is as little as was seen to show it.
	Least []Part
	// Anyway is set if it shows with no part on the device.
	Anyway bool
	// Why is empty if the parts are all of one operation, and otherwise says what was seen.
	Why string
}

// Search asks first about each operation and type, then about each kind within those that fail, and then about layers.
func Search(all []Part, ask Ask) Finding {
	unsure := false
	f := search(all, func(name string, kept []Part) (fails, known bool) {
		fails, known = ask(name, kept)
		unsure = unsure || !known
		return fails, known
	})
	if f.Unsure = unsure; f.Together && len(Ops(f.Parts)) > 1 {
		f.Why = whyTogether(f)
	}
	return f
}

func whyTogether(f Finding) string {
	names := classNames(classes(f.Parts))
	if f.Unsure {
		return "it shows with only " + names + " on the device, and may need less, as some tries could not be judged"
	}
	return "no single kind explains it: the fault needs " + names + " on the device together"
}

func search(all []Part, ask Ask) Finding {
	if fails, known := ask("nothing on the device", nil); fails {
		return Finding{Anyway: true, Why: "the fault shows with all weights and attention on the CPU, so no kind of tensor explains it"}
	} else if !known {
		return Finding{Why: "the engine could not be tried with its weights on the CPU"}
	}
	guilty := slices.Concat(slices.DeleteFunc(classes(all), func(class []Part) bool {
		fails, _ := ask("only "+className(class), class)
		return !fails
	})...)
	if guilty == nil {
		return combination(all, ask)
	} else if guilty = necessary(all, guilty, ask); len(Ops(guilty)) > 1 {
		return Finding{Parts: guilty, Why: fmt.Sprintf("no single operation explains it, as each of %s shows it alone; the cause may be one that runs beside them",
			strings.Join(Ops(guilty), ", "))}
	}
	var f Finding
	for _, class := range classes(guilty) {
		f.Parts = append(f.Parts, failingKinds(class, ask)...)
	}
	if f.Parts == nil {
		return Finding{Parts: guilty, Least: guilty, Together: true}
	}
	f.Least = []Part{fewestLayers(f.Parts[0], ask)}
	return f
}

// necessary keeps, of several operations that fail alone, the one without which the fault is gone. So odd a placement can have faults of its own.
func necessary(all, guilty []Part, ask Ask) []Part {
	ops := Ops(guilty)
	for i := 0; i < len(ops) && len(ops) > 1; i++ {
		if fails, known := ask("everything but "+ops[i], Without(all, ops[i])); known && !fails {
			return slices.DeleteFunc(guilty, func(p Part) bool { return p.Op != ops[i] })
		}
	}
	return guilty
}

// classes groups the parts by operation and type.
func classes(all []Part) (groups [][]Part) {
	for _, p := range all {
		if i := slices.IndexFunc(groups, func(g []Part) bool { return g[0].Op == p.Op && g[0].Type == p.Type }); i >= 0 {
			groups[i] = append(groups[i], p)
		} else {
			groups = append(groups, []Part{p})
		}
	}
	return groups
}

func className(class []Part) string {
	if class[0].Op == Attention {
		return Attention
	}
	return class[0].Op + " of " + class[0].Type
}

func failingKinds(class []Part, ask Ask) []Part {
	if len(class) == 1 {
		return class
	}
	return slices.DeleteFunc(slices.Clone(class), func(p Part) bool {
		fails, _ := ask("only "+p.Kind+" of "+p.Type, []Part{p})
		return !fails
	})
}

// fewestLayers halves a part for as long as one half still fails.
func fewestLayers(p Part, ask Ask) Part {
	if len(p.Tensors) < 2 || p.Op == Attention {
		return p
	}
	middle := len(p.Tensors) / 2
	for _, tensors := range [][]string{p.Tensors[:middle], p.Tensors[middle:]} {
		half, name := p, "only "+tensors[0]
		if half.Tensors = tensors; len(tensors) > 1 {
			name = fmt.Sprintf("only %s in layers %d to %d", p.Kind, layerOf(tensors[0]), layerOf(tensors[len(tensors)-1]))
		}
		if fails, _ := ask(name, []Part{half}); fails {
			return fewestLayers(half, ask)
		}
	}
	return p
}

// combination takes away one class after another, and keeps those without which the fault is gone.
func combination(all []Part, ask Ask) Finding {
	if fails, known := ask("everything on the device", all); !known {
		return Finding{Why: "the fault could not be judged with everything on the device and --no-op-offload, and no kind of tensor was seen to show it alone"}
	} else if !fails {
		return Finding{Why: "the fault does not show once the engine is kept from moving work to the device (--no-op-offload), so no kind of tensor could be tried alone"}
	}
	needed := classes(all)
	for i := 0; i < len(needed) && len(needed) > 1; {
		rest := slices.Delete(slices.Clone(needed), i, i+1)
		if fails, _ := ask("only "+classNames(rest), slices.Concat(rest...)); fails {
			needed = rest
		} else {
			i++
		}
	}
	return Finding{Parts: slices.Concat(needed...), Least: slices.Concat(needed...), Together: true}
}

func classNames(groups [][]Part) string {
	names := make([]string, len(groups))
	for i, class := range groups {
		names[i] = className(class)
	}
	return strings.Join(names, " and ")
}

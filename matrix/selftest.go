package matrix

import (
	"maps"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/probe"
)

// An Offer is what one of a plan's builds can do.
type Offer struct {
	// Devices are llama.cpp's names for its GPUs, and Quants the types of its llama-quantize.
	Devices, Quants []string
}

// A tier is the levels of each factor that a selftest covers in pairs.
type tier struct {
	quants, caches, ngl []string
	// edges lie on both sides of tiles and micro-batches. Each cell also runs the odd length below its own.
	prompts, edges []int
	// everyQuant are the models that run at every quant.
	everyQuant []string
	workloads  []string
	sweepsAll  bool
}

var (
	quickTier = tier{
		quants: []string{"F16"}, caches: []string{"f16", "q8_0"}, ngl: []string{"all", "50%"},
		prompts: []int{66, 130}, edges: []int{32, 64, 256, 258, 512, 578}, everyQuant: []string{"probe-head64"}, workloads: []string{},
	}
	fullTier = tier{
		quants: []string{"F16", "Q8_0", "Q4_K_M"}, caches: []string{"f16", "q8_0", "q4_0"}, ngl: []string{"all", "50%", "0"},
		prompts: []int{66, 130, 258, 1090}, edges: []int{32, 34, 64, 96, 128, 192, 256, 384, 512, 514, 578, 1024, 2048, 2114, 4096, 8192},
		everyQuant: []string{"probe-head64", "probe-moe"}, workloads: []string{Chat, LaterTurn, Repeat, Concurrent}, sweepsAll: true,
	}
)

// MakeSelftest turns a plan of builds into one that runs the probe's family on
// each of their devices. offers has one entry for each build.
func (p *Plan) MakeSelftest(offers []Offer, full bool) {
	t := quickTier
	if full {
		t = fullTier
	}
	var offered []string
	for _, offer := range offers {
		offered = append(offered, offer.Quants...)
	}
	if offered == nil {
		p.notes = append(p.notes, "With no llama-quantize, only F16 weights were tested: no kernel for a quantized type ran. "+
			"To cover them, add a build that has one with another --build.")
	}
	offered = append(offered, "F16")
	slices.Sort(offered)
	offered = slices.Compact(offered)
	t.quants = slices.DeleteFunc(slices.Clone(t.quants), func(q string) bool { return !slices.Contains(offered, q) })

	cpu, gpu, split := p.splitByDevice(offers)
	p.Groups, p.Matrix = nil, Table{"gen": 8}
	if len(cpu) > 0 {
		p.addGroups(t, Table{"build": cpu}, nil, offered)
	}
	if len(gpu) > 0 {
		p.addGroups(t, Table{"build": gpu}, t.ngl, offered)
		p.Groups = append(p.Groups,
			Table{"build": gpu, "model": "probe-moe", "quant": "F16", "prompt": 130, "n_cpu_moe": 2},
			Table{"build": gpu, "model": "probe-moe", "quant": "F16", "prompt": 130, "override_tensor": "exps=CPU"})
	}
	if len(split) > 0 {
		p.Groups = append(p.Groups, Table{"build": split, "model": []string{"probe-deep", "probe-moe"}, "quant": "F16", "prompt": 130, "split_mode": "layer"})
	}
	p.Models = nil
	for _, name := range probe.Names() {
		p.Models = append(p.Models, t.model(name, offered))
	}
	p.Repetitions, p.Timeout, p.Workloads = 1, selftestTimeout, t.workloads
}

// KeepCells gives a selftest the cells of an earlier one that was begun before there were specialists, so that it can be resumed.
func (p *Plan) KeepCells(earlier *Plan) {
	if !slices.ContainsFunc(slices.Concat(earlier.Models, p.Models), func(m ModelSpec) bool { return m.Builtin == "" }) && len(earlier.Groups) > 0 &&
		!slices.ContainsFunc(earlier.Models, func(m ModelSpec) bool { return probe.Specialist(m.Builtin) }) {
		p.Models, p.Groups = earlier.Models, earlier.Groups
	}
}

// A software driver compiles some shaders for minutes.
const selftestTimeout = "10m"

func (t tier) model(name string, offered []string) ModelSpec {
	spec, quants := ModelSpec{Builtin: name}, t.quants
	if probe.Specialist(name) {
		quants = []string{"F16"}
	}
	switch {
	case slices.Contains(t.everyQuant, name):
		quants = offered
	case (name == "probe-moe" || name == "probe-sinks") && slices.Contains(offered, expertQuant):
		quants = append(slices.Clone(quants), expertQuant)
	}
	// Experts and recurrent layers have batch sizes of their own at which kernels change.
	if spec.Quants = quants; t.sweepsAll || name == probe.Wide || name == "probe-sinks" || name == "probe-delta" {
		spec.Sweep = new(true)
	}
	return spec
}

// longestSwept lies past three micro-batches.
const longestSwept = 1600

// expertQuant leaves all but expert tensors at Q8_0.
const expertQuant = "MXFP4_MOE"

// splitByDevice gives each GPU of a build that has several a build of its own,
// and returns the names of the builds on the CPU, on one GPU and on several.
func (p *Plan) splitByDevice(offers []Offer) (cpu, gpu, split []string) {
	for i, spec := range slices.Clone(p.Builds) {
		switch devices := offers[i].Devices; len(devices) {
		case 0:
			cpu = append(cpu, spec.Name)
		case 1:
			gpu = append(gpu, spec.Name)
		default:
			split, p.Builds[i].Device = append(split, spec.Name), strings.Join(devices, ",")
			for _, device := range devices {
				gpu = append(gpu, p.addDeviceBuild(spec, device))
			}
		}
	}
	return cpu, gpu, split
}

// addDeviceBuild adds a build once more, for one of its devices alone, and returns that one's name.
func (p *Plan) addDeviceBuild(spec BuildSpec, device string) string {
	spec.Name, spec.Device = spec.Name+"-"+unfitForName.ReplaceAllString(device, "-"), device
	p.Builds = append(p.Builds, spec)
	return spec.Name
}

// addGroups adds the cells of the builds that on selects. ngl is empty for the CPU.
func (p *Plan) addGroups(t tier, on Table, ngl, offered []string) {
	add := func(group Table) {
		maps.Copy(group, on)
		p.Groups = append(p.Groups, group)
	}
	add(Table{"model": "probe", "quant": "F16", "prompt": anyList(t.edges)})
	add(Table{"model": t.everyQuant, "prompt": 128})
	if slices.Contains(offered, expertQuant) {
		add(Table{"model": "probe-moe", "quant": expertQuant, "prompt": 128})
	}
	add(Table{"model": probe.Wide, "prompt": longestSwept})
	add(Table{"model": "probe-norm", "prompt": 130})
	add(Table{"model": []string{"probe-delta", "probe-sinks", "probe-latent"}, "prompt": 130, "flash_attn": []string{"on", "off"}})
	add(Table{"model": []string{"probe", "probe-gqa128", "probe-swa256", "probe-moe", "probe-delta"}, "quant": "F16", "prompt": 128, "gen": 24, "users": 4})
	// Any other name would change the rows, and with them the ids by which last night's cells are found.
	names, flash, ubatches := slices.DeleteFunc(probe.Names(), probe.Specialist), []string{"on", "off"}, []int{512, 64}
	for _, row := range pairwise(len(names), len(t.quants), len(flash), len(t.caches), len(t.prompts), len(ubatches), max(1, len(ngl))) {
		group := Table{"model": names[row[0]], "quant": t.quants[row[1]], "flash_attn": flash[row[2]],
			"cache_type_k": t.caches[row[3]], "prompt": t.prompts[row[4]], "ubatch": ubatches[row[5]]}
		if group["flash_attn"] == "on" {
			// The engine quantizes the V cache only under flash attention.
			group["cache_type_v"] = group["cache_type_k"]
		}
		if len(ngl) > 0 {
			group["ngl"] = ngl[row[6]]
		}
		add(group)
	}
}

func anyList(numbers []int) []any {
	values := make([]any, len(numbers))
	for i, n := range numbers {
		values[i] = n
	}
	return values
}

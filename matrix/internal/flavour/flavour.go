// Package flavour chooses, among the variants of a build, the one for a machine's GPUs.
//
// A flavour is a backend and what follows it in the variant's name: "cpu", "vulkan", "cuda-12.4", "rocm-gfx1151".
//
// CUDA suits an NVIDIA GPU whose driver runs that major version; CUDA 13 needs compute capability 7.5, and Blackwell needs
// 12.8. ROCm comes before Vulkan only if the build brings it for the GPU's gfx target or that major version is installed,
// and otherwise after. Among several, the one that drives the most GPUs wins, and an integrated GPU counts for half. Next
// comes a CUDA no newer than the driver's, and then the newest. A flavour that the user names is always taken.
package flavour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A GPU is a hardware GPU, as package devices describes it. An empty field is unknown.
type GPU struct {
	Name, Vendor, Arch, Driver, Runtime string
	Integrated                          bool
}

// An Offer is one variant of a build.
type Offer struct {
	// Flavour is in the spelling of [Plain].
	Flavour string
	// Targets are the AMD targets that it brings ROCm's libraries for, besides any in its name.
	Targets []string
	// NoRuntime marks a CUDA variant that may lack CUDA's runtime.
	NoRuntime bool
}

// The tiers of a rank, worst first.
const (
	unsuited = iota
	onCPU
	unproven // a backend for a GPU that is here, with nothing to show that it runs
	portable
	native
)

// A rank says how well an offer suits the machine. Its fields count in their order.
type rank struct {
	tier int
	// served weighs the GPUs that it can drive.
	served int
	// newer is set for a CUDA that only minor-version compatibility lets the driver run.
	newer bool
	major int
	// gpu is the weightiest of those served.
	gpu GPU
}

func compare(a, b rank) int {
	return cmp.Or(a.tier-b.tier, a.served-b.served, count(b.newer)-count(a.newer), a.major-b.major)
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Choose returns the index of the best offer that is of the flavour asked for, or of any if asked is
// empty, and a phrase that says why. Of equals it takes the first. The index is -1 if none will do.
func Choose(offers []Offer, asked string, gpus []GPU) (best int, why string) {
	best, asked = -1, Plain(asked)
	var top rank
	for i, o := range offers {
		r := rate(o, gpus)
		if !admits(o, asked, r) {
			continue
		}
		if best < 0 || cmp.Or(compare(r, top), count(offers[best].NoRuntime)-count(o.NoRuntime)) > 0 {
			best, top = i, r
		}
	}
	if best < 0 {
		return -1, ""
	}
	return best, explain(top, asked, gpus)
}

// admits takes the user's word for a flavour that seems not to suit, but never guesses an AMD target.
func admits(o Offer, asked string, r rank) bool {
	if asked == "" {
		return r.tier != unsuited
	}
	return matches(o.Flavour, asked) && (r.tier != unsuited || len(namedTargets(o.Flavour)) == 0 || len(namedTargets(asked)) > 0)
}

func rate(o Offer, gpus []GPU) rank {
	switch o.Flavour {
	case "cpu":
		return rank{tier: onCPU}
	case "metal":
		return rank{tier: native} // Such a build is the CPU's too, where a Mac has no GPU.
	}
	// Where nothing suits, the oldest toolkit is the likeliest to run.
	r := rank{major: -versionIn(o.Flavour).major}
	for _, gpu := range gpus {
		tier, newer := suits(o, gpu)
		if tier == unsuited {
			continue
		}
		if r.tier == unsuited || r.gpu.Integrated && !gpu.Integrated {
			r.gpu = gpu
		}
		r.tier, r.newer, r.major = max(r.tier, tier), r.newer || newer, versionIn(o.Flavour).major
		r.served += 2 - count(gpu.Integrated)
	}
	return r
}

func suits(o Offer, gpu GPU) (tier int, newer bool) {
	switch backend := words(o.Flavour)[0]; {
	case backend == "cuda" && gpu.Vendor == "NVIDIA":
		return suitsNVIDIA(versionIn(o.Flavour), gpu)
	case backend == "rocm" && gpu.Vendor == "AMD":
		return suitsAMD(o, gpu), false
	case backend == "vulkan":
		return portable, false
	}
	return unsuited, false
}

func suitsNVIDIA(toolkit version, gpu GPU) (tier int, newer bool) {
	driver, arch := newestCUDA(gpu), versionIn(gpu.Arch)
	// CUDA 13 dropped the cards before Turing, and Blackwell came with 12.8.
	dropped := toolkit.major >= 13 && arch.major > 0 && arch.below(7, 5)
	early := arch.major >= 10 && toolkit.below(12, 8) && toolkit != version{12, -1}
	if driver.major == 0 || toolkit.major > driver.major || dropped || early {
		return unsuited, false
	}
	return native, driver.below(toolkit.major, toolkit.minor)
}

// newestCUDA returns the newest CUDA that a GPU's driver runs, by its own word or else by its branch.
func newestCUDA(gpu GPU) version {
	if v := versionIn(gpu.Runtime); v.major > 0 {
		return v
	}
	for _, first := range []struct{ branch, cuda int }{{580, 13}, {525, 12}, {450, 11}} {
		if versionIn(gpu.Driver).major >= first.branch {
			return version{first.cuda, 0}
		}
	}
	return version{}
}

func suitsAMD(o Offer, gpu GPU) int {
	named := namedTargets(o.Flavour)
	targets, major := slices.Concat(named, o.Targets), versionIn(o.Flavour).major
	switch {
	case slices.ContainsFunc(targets, func(target string) bool { return covers(target, gpu.Arch) }):
		return native
	case len(named) > 0, len(targets) > 0 && gpu.Arch != "":
		return unsuited
	case len(targets) == 0 && major > 0 && major == versionIn(gpu.Runtime).major:
		return native // It uses the ROCm that is installed.
	}
	return unproven
}

func explain(r rank, asked string, gpus []GPU) string {
	switch {
	case r.newer:
		return "for " + Describe(r.gpu) + ", whose driver is older than this CUDA and may refuse its kernels"
	case r.served > 0:
		return "for " + Describe(r.gpu)
	case asked != "":
		return "as asked"
	case r.tier != onCPU:
		return "for this Mac"
	case len(gpus) == 0:
		return "since no hardware GPU was found"
	}
	return "since no other suits " + Describe(gpus...)
}

// Describe names GPUs, with the facts that decide a flavour.
func Describe(gpus ...GPU) string {
	var names []string
	for _, gpu := range gpus {
		name := "the " + cmp.Or(gpu.Name, strings.TrimSpace(gpu.Vendor+" GPU"))
		if facts := slices.DeleteFunc([]string{gpu.Arch, gpu.Runtime}, func(s string) bool { return s == "" }); len(facts) > 0 {
			name += fmt.Sprintf(" (%s)", strings.Join(facts, ", "))
		}
		names = append(names, name)
	}
	return cmp.Or(strings.Join(slices.Compact(names), " and "), "a machine without a GPU")
}

// Lacking says that none of the offers will do, and what there is. It follows "has".
func Lacking(offers []Offer, asked string, gpus []GPU) string {
	var names []string
	for _, o := range offers {
		names = append(names, o.Flavour)
	}
	slices.Sort(names)
	what := fmt.Sprintf("no flavour %q", asked)
	if asked == "" || slices.ContainsFunc(names, func(name string) bool { return matches(name, Plain(asked)) }) {
		what = "no flavour that is known to suit " + Describe(gpus...)
	}
	return what + "; name one of " + strings.Join(slices.Compact(names), ", ")
}

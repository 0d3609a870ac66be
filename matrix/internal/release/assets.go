package release

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/fetch"
	"github.com/llamaqual/llamaqual/matrix/internal/flavour"
)

// A System is an operating system and a processor, as Go names them.
type System struct{ OS, Arch string }

func (s System) String() string { return s.OS + "/" + s.Arch }

var (
	systemWords = map[string]string{"ubuntu": "linux", "linux": "linux", "win": "windows", "windows": "windows", "macos": "darwin", "darwin": "darwin"}
	archWords   = map[string]string{"x64": "amd64", "x86_64": "amd64", "amd64": "amd64", "arm64": "arm64", "aarch64": "arm64", "s390x": "s390x"}

	archiveName = regexp.MustCompile(`^(.*)\.(?:zip|tar\.gz|tgz)$`)
	// A number right after the system is the distribution's, as in ubuntu-26.04-s390x.
	distribution = regexp.MustCompile(`^[\d.]+(-|$)`)
)

// parseName reads an asset's name, such as llama-b9222-bin-win-cuda-12.4-x64.zip. ok is false if it is no archive for some system.
func parseName(name string) (system System, kind string, ok bool) {
	m := archiveName.FindStringSubmatch(strings.ToLower(name))
	if m == nil {
		return system, "", false
	}
	var rest []string
	for word := range strings.SplitSeq(m[1], "-") {
		switch {
		case system.OS == "":
			system.OS = systemWords[word]
		case archWords[word] != "":
			system.Arch = archWords[word]
		default:
			rest = append(rest, word)
		}
	}
	kind = flavour.Plain(distribution.ReplaceAllString(strings.Join(rest, "-"), ""))
	if kind == "" && system == (System{"darwin", "arm64"}) {
		kind = "metal"
	}
	return system, cmp.Or(kind, "cpu"), system.Arch != ""
}

func isRuntime(a fetch.Asset) bool { return strings.HasPrefix(a.Name, "cudart-") }

// A variant is one flavour of one release.
type variant struct {
	flavour.Offer
	// Release has only the variant's archive, and then its runtime, if any.
	fetch.Release
}

// variants returns what a release has for a system, with the newer toolkits first.
func variants(r fetch.Release, system System) (found []variant) {
	runtimes := map[string][]fetch.Asset{}
	for _, a := range r.Assets {
		switch of, kind, ok := parseName(a.Name); {
		case !ok || of != system:
		case isRuntime(a):
			runtimes[kind] = []fetch.Asset{a}
		default:
			found = append(found, variant{flavour.Offer{Flavour: kind}, fetch.Release{Tag: r.Tag, Assets: []fetch.Asset{a}}})
		}
	}
	for i := range found {
		v := &found[i]
		v.Assets = append(v.Assets, runtimes[v.Flavour]...)
		v.NoRuntime = strings.HasPrefix(v.Flavour, "cuda") && len(v.Assets) == 1
	}
	slices.SortFunc(found, func(a, b variant) int {
		return cmp.Or(flavour.NewerFirst(a.Flavour, b.Flavour), cmp.Compare(a.Assets[0].Name, b.Assets[0].Name))
	})
	return found
}

func offers(variants []variant) []flavour.Offer {
	all := make([]flavour.Offer, len(variants))
	for i, v := range variants {
		all[i] = v.Offer
	}
	return all
}

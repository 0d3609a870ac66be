package flavour

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	hip = regexp.MustCompile(`\bhip\b`)
	// toolkit matches spellings such as cuda12, cuda_v12, cuda-cu12.4 and rocm_v7_2.
	toolkit    = regexp.MustCompile(`(cuda|rocm)[-_ ]*(?:v|cu)?(\d+)(?:[._](\d+))?`)
	separators = regexp.MustCompile(`[-_ ]+`)
)

// Plain returns a flavour in its one spelling, such as "cuda-12.4".
func Plain(written string) string {
	name := hip.ReplaceAllString(strings.ToLower(written), "rocm")
	name = toolkit.ReplaceAllStringFunc(name, func(spelled string) string {
		m := toolkit.FindStringSubmatch(spelled)
		return strings.TrimSuffix(m[1]+"-"+m[2]+"."+m[3], ".")
	})
	return strings.Trim(separators.ReplaceAllString(name, "-"), "-")
}

func words(name string) []string { return strings.Split(name, "-") }

// matches reports whether a flavour has every word that was asked for. "cuda-12" is any 12.x.
func matches(name, asked string) bool {
	return !slices.ContainsFunc(words(asked), func(want string) bool {
		return !slices.ContainsFunc(words(name), func(word string) bool { return strings.HasPrefix(word, want+".") || covers(word, want) })
	})
}

// covers reports whether two words are the same, or the first is a family of AMD targets, such as gfx110x, that has the second.
func covers(word, target string) bool {
	family, isFamily := strings.CutSuffix(word, "x")
	return word == target || isFamily && strings.HasPrefix(word, "gfx") && len(word) == len(target) && strings.HasPrefix(target, family)
}

// namedTargets returns the AMD targets in a flavour's name.
func namedTargets(name string) []string {
	return slices.DeleteFunc(words(name), func(word string) bool { return !strings.HasPrefix(word, "gfx") })
}

// A version is a major and a minor number. The minor is -1 if it is not given, and the major 0 if neither is.
type version struct{ major, minor int }

var number = regexp.MustCompile(`(?:^|[- ])(\d{1,4})(?:\.(\d{1,4}))?\b`)

// versionIn finds the version in "cuda-12.4", "CUDA 13.0" or "8.9".
func versionIn(text string) version {
	v := version{minor: -1}
	if m := number.FindStringSubmatch(text); m != nil {
		if v.major, _ = strconv.Atoi(m[1]); m[2] != "" {
			v.minor, _ = strconv.Atoi(m[2])
		}
	}
	return v
}

func (v version) below(major, minor int) bool {
	return v.major < major || v.major == major && v.minor < minor
}

// NewerFirst orders flavours by the versions of their toolkits.
func NewerFirst(a, b string) int {
	x, y := versionIn(a), versionIn(b)
	return cmp.Or(y.major-x.major, y.minor-x.minor)
}

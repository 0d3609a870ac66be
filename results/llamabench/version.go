package llamabench

import (
	"regexp"
	"slices"

	"github.com/llamaqual/llamaqual/results"
)

// A build calls itself "9222 (abc1234)" or, since build 10394, "1.1.0-dev (build 10470, commit abc1234)".
var (
	shortVersion = regexp.MustCompile(`(\d+) \(([\w.-]+)\)`)
	longVersion  = regexp.MustCompile(`\(build (\d+), commit ([\w.-]+)\)`)
)

// parseVersion returns "0" and "" for a version in neither form.
func parseVersion(version string) (number, commit string) {
	for _, form := range []*regexp.Regexp{longVersion, shortVersion} {
		if m := form.FindStringSubmatch(version); m != nil {
			return m[1], m[2]
		}
	}
	return "0", ""
}

// fullOffload returns the default of n_gpu_layers in the builds' own llama-bench. It is one for all, or their rows would not join.
func fullOffload(builds []results.Build) string {
	if len(builds) == 0 || slices.ContainsFunc(builds, func(b results.Build) bool { return !longVersion.MatchString(b.Stack.Version) }) {
		return "99"
	}
	return "-1"
}

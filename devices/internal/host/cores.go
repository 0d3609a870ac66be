package host

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

func read(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}

// linuxCores starts from the number of logical processors, which stands if the
// kernel's files are missing.
func linuxCores(root fs.FS, logical int) int {
	_, rest, _ := strings.Cut(read(root, "proc/self/status"), "Cpus_allowed_list:")
	list, _, _ := strings.Cut(rest, "\n")
	cpus, efficient := expand(list), expand(read(root, "sys/devices/cpu_atom/cpus"))
	// llama.cpp leaves Intel's efficiency cores out, as each step would wait for them.
	if fast := slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return slices.Contains(efficient, cpu) }); len(fast) > 0 {
		cpus = fast
	}
	cores := map[string]bool{}
	for _, cpu := range cpus {
		if siblings := read(root, fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)); siblings != "" {
			cores[siblings] = true
		}
	}
	if len(cores) > 0 {
		logical = len(cores)
	}
	// A thread for the last fraction of a quota would stall all the others.
	return max(1, int(min(float64(logical), tightest(root, "cpu", groupQuota))))
}

// expand lists the processors of a list such as "0-3,8".
func expand(list string) []int {
	var cpus []int
	for span := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		var first, last int
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n > 0 {
			for cpu := first; cpu <= max(first, last); cpu++ {
				cpus = append(cpus, cpu)
			}
		}
	}
	return cpus
}

// tightest is the least that a controller allows this process's control group
// and its ancestors. In a container only the top of that path may exist.
func tightest(root fs.FS, controller string, limit func(root fs.FS, dir string) float64) float64 {
	least := math.Inf(1)
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		f := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(f) != 3 || f[1] != "" && !slices.Contains(strings.Split(f[1], ","), controller) {
			continue
		}
		for group := path.Join("/", f[2]); ; group = path.Dir(group) {
			least = min(least, limit(root, path.Join("sys/fs/cgroup", f[1], group)))
			if group == "/" {
				break
			}
		}
	}
	return least
}

// groupQuota is in processors.
func groupQuota(root fs.FS, dir string) float64 {
	limit, period, version2 := strings.Cut(read(root, dir+"/cpu.max"), " ")
	if !version2 {
		limit, period = read(root, dir+"/cpu.cfs_quota_us"), read(root, dir+"/cpu.cfs_period_us")
	}
	l, _ := strconv.ParseFloat(limit, 64) // "max" and -1 mean no limit
	p, _ := strconv.ParseFloat(period, 64)
	if l <= 0 || p <= 0 {
		return math.Inf(1)
	}
	return l / p
}

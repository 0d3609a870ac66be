package host

import (
	"fmt"
	"path"
	"testing"
	"testing/fstest"
)

func TestCoresObeyAffinityAndQuota(t *testing.T) {
	for _, c := range []struct {
		name, allowed, cgroup string
		files                 map[string]string
		want                  int
	}{
		{"two threads a core", "0-15", "0::/", nil, 8},
		{"affinity", "0-2,8,15", "0::/", nil, 4},
		{"efficiency cores", "0-7", "0::/", map[string]string{"../../devices/cpu_atom/cpus": "6-7"}, 6},
		{"no affinity list", "", "0::/", nil, 16},
		{"a parent's quota", "0-15", "0::/a/b", map[string]string{"a/b/cpu.max": "max 100000", "a/cpu.max": "350000 100000"}, 3},
		{"less than a core", "0-15", "0::/", map[string]string{"cpu.max": "50000 100000"}, 1},
		{"version 1 in a container", "0-15", "3:cpuset:/\n2:cpu,cpuacct:/docker/x", map[string]string{"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 2},
		{"version 1 unlimited", "0-15", "1:cpu:/", map[string]string{"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8},
	} {
		root := fstest.MapFS{
			"proc/self/status": {Data: []byte("Name:\tx\nCpus_allowed_list:\t" + c.allowed + "\nMems_allowed:\t1\n")},
			"proc/self/cgroup": {Data: []byte(c.cgroup)},
		}
		for cpu := range 16 {
			root[fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d,%d\n", cpu%8, cpu%8+8)}
		}
		for name, text := range c.files {
			root[path.Join("sys/fs/cgroup", name)] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := linuxCores(root, 16); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

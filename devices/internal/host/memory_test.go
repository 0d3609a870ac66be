package host

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestAContainersMemoryLimitCounts(t *testing.T) {
	for _, c := range []struct {
		cgroup string
		files  map[string]string
		want   float64
	}{
		{"0::/a", map[string]string{"a/memory.max": "max"}, math.Inf(1)},
		{"0::/a/b", map[string]string{"a/b/memory.max": "max", "a/memory.max": "1000", "a/memory.stat": "anon 300\nfile 600\ninactive_anon 5"}, 700},
		{"4:memory:/docker/x", map[string]string{"memory/memory.limit_in_bytes": "1000", "memory/memory.stat": "rss 1\ntotal_rss 100"}, 900},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.cgroup)}}
		for name, text := range c.files {
			root["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := tightest(root, "memory", groupRoom); got != c.want {
			t.Errorf("%v leaves %v, want %v", c.files, got, c.want)
		}
	}
}

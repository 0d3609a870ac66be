package host

import (
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// AvailableBytes gives the memory that this process could still take, within any limit of its container.
func AvailableBytes() int64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return int64(min(float64(memory.Available), tightest(os.DirFS("/"), "memory", groupRoom)))
}

// groupRoom counts a control group's cached files as free, since the kernel drops them first.
func groupRoom(root fs.FS, dir string) float64 {
	for _, version := range [][2]string{{"memory.max", "anon"}, {"memory.limit_in_bytes", "total_rss"}} {
		if limit, err := strconv.ParseFloat(read(root, dir+"/"+version[0]), 64); err == nil {
			_, rest, _ := strings.Cut("\n"+read(root, dir+"/memory.stat"), "\n"+version[1]+" ")
			line, _, _ := strings.Cut(rest, "\n")
			used, _ := strconv.ParseFloat(line, 64)
			return max(1, limit-used)
		}
	}
	return math.Inf(1)
}

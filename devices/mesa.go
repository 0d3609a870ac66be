package devices

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var mesaVersion = regexp.MustCompile(`Mesa \d+\.\d+\.\d+(-\w+)?`)

// MesaVersion returns the version that a Mesa Vulkan driver among the libraries states, such as "Mesa 26.2.3", or "".
// It tells which driver a process took, where a variable has chosen another than the machine's own.
func MesaVersion(libraries []string) string {
	for _, path := range libraries {
		if !strings.HasPrefix(filepath.Base(path), "libvulkan_") {
			continue
		}
		// One that cannot be read states nothing.
		if data, _ := os.ReadFile(path); mesaVersion.Match(data) {
			return string(mesaVersion.Find(data))
		}
	}
	return ""
}

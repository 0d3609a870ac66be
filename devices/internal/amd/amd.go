// Package amd reads AMD GPUs through amd-smi and rocm-smi.
package amd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/tool"
)

func rocmRoot() string { return cmp.Or(os.Getenv("ROCM_PATH"), "/opt/rocm") }

var release = regexp.MustCompile(`^(?:rocm-)?(\d+(?:\.\d+)+)`)

// Runtime names the installed ROCm, as in "ROCm 7.2.1", or gives "".
func Runtime() string {
	for _, name := range []string{"version", "version-utils", "version-libs"} {
		text, _ := os.ReadFile(filepath.Join(rocmRoot(), ".info", name))
		if runtime := runtimeOf(string(text)); runtime != "" {
			return runtime
		}
	}
	folder, _ := filepath.EvalSymlinks(rocmRoot())
	return runtimeOf(filepath.Base(folder))
}

func runtimeOf(version string) string {
	if m := release.FindStringSubmatch(version); m != nil {
		return "ROCm " + m[1]
	}
	return ""
}

// Target spells a gfx target from the kernel's number: 90010 is gfx90a.
func Target(version int) string {
	if version <= 0 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
}

var decimalStepping = regexp.MustCompile(`^gfx(9|1\d)(\d)(\d\d)$`)

// mendTarget undoes a fault of some ROCm releases, which print the last digit
// as two decimal ones: gfx11001 for gfx1101.
func mendTarget(name string) string {
	m := decimalStepping.FindStringSubmatch(name)
	if m == nil {
		return name
	}
	version, _ := strconv.Atoi(m[1] + "0" + m[2] + m[3])
	return Target(version)
}

// NearLimit reports whether a card draws enough for its power limit to bind.
// The firmware flags throttling far below it too.
func NearLimit(powerW *float64, limitW float64) bool {
	return powerW != nil && limitW > 0 && *powerW >= 0.9*limitW
}

// query runs one of the tools for its JSON. Their exit status proves nothing.
func query(ctx context.Context, name string, args ...string) (any, error) {
	t, err := tool.Find(name, filepath.Join(rocmRoot(), "bin"))
	if err != nil {
		return nil, err
	}
	out, err := t.Run(ctx, append(args, "--json")...)
	if doc := decode(out.Stdout); doc != nil {
		if message := text(doc, "error"); message != "" {
			return nil, tool.Output{Stderr: message}.Complaint()
		}
		return doc, nil
	}
	return nil, cmp.Or(err, out.Complaint())
}

var jsonStart = regexp.MustCompile(`(?m)^[\[{]`)

// decode finds the JSON among the warnings around it, or gives nil.
func decode(output string) any {
	for _, at := range jsonStart.FindAllStringIndex(output, 8) {
		var doc any
		if json.NewDecoder(strings.NewReader(output[at[0]:])).Decode(&doc) == nil {
			return doc
		}
	}
	return nil
}

// at follows a path of keys. Any part may be missing, or "N/A" in place of an object.
func at(doc any, path ...string) any {
	for _, key := range path {
		object, _ := doc.(map[string]any)
		doc = object[key]
	}
	return doc
}

// text reads a string, a bare number or a {"value", "unit"} pair.
func text(doc any, path ...string) string {
	switch v := at(doc, path...).(type) {
	case string:
		return card.Text(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case map[string]any:
		return text(v, "value")
	}
	return ""
}

// Glance takes one reading of each card, a second into the work. It is for
// machines without amdgpu's files; the tools are too heavy to run for every sample.
func Glance(ctx context.Context, cards []card.Card, report card.Report) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(time.Second):
	}
	if glanceAMDSMI(ctx, cards, report) != nil {
		glanceROCmSMI(ctx, cards, report)
	}
}

// MemoryInUse counts GTT on an APU, where a model may sit in either pool.
func MemoryInUse(vram, gtt *float64, integrated bool) *float64 {
	if integrated && vram != nil && gtt != nil {
		return new(*vram + *gtt)
	}
	return vram
}

var apuTarget = regexp.MustCompile(`^gfx(902|909|90c|103[3567]|1103|115\d)$`)

// IsAPU reports whether a gfx target is built into a processor.
func IsAPU(target string) bool { return apuTarget.MatchString(target) }

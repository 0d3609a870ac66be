package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Placement is what the engine's log says of where a model went.
type Placement struct {
	// Devices are those that the engine opened. They need not hold any weights.
	Devices []Device
	// Offloaded of Layers is the engine's own count, which repeats the request even where it failed.
	Offloaded, Layers int
	// Buffers maps each buffer's name to its bytes of weights.
	Buffers map[string]int64
	// FlashAttn is "on" or "off" as it took effect, or empty if the log does not tell.
	FlashAttn string
}

var (
	usingDevice = regexp.MustCompile(`using device (\S+) \((.*?)\)(?: \(([[:xdigit:]]+:[[:xdigit:]:.]+(?:-v\d+)?|unknown id)\))? - (\d+) MiB free`)
	archLine    = regexp.MustCompile(`Device (\d+): .*?, (?:(gfx\w+)|compute capability ([\d.]+))`)
	offloadLine = regexp.MustCompile(`offloaded (\d+)/(\d+) layers to GPU`)
	bufferLine  = regexp.MustCompile(`(\S+) model buffer size = +([\d.]+) MiB`)
	flashLine   = regexp.MustCompile(`flash_attn += (\w+)|Flash Attention was auto, set to (\w+)`)
)

// parsePlacement returns nil if the log does not tell where the weights went.
func parsePlacement(text string) *Placement {
	p := &Placement{Buffers: map[string]int64{}}
	for line := range strings.Lines(text) {
		p.read(line)
	}
	for _, m := range archLine.FindAllStringSubmatch(text, -1) {
		for i, d := range p.Devices {
			if d.Name == "CUDA"+m[1] || d.Name == "ROCm"+m[1] {
				p.Devices[i].Arch = m[2] + m[3]
			}
		}
	}
	if len(p.Buffers) == 0 {
		return nil
	}
	return p
}

func (p *Placement) read(line string) {
	if strings.Contains(line, "loading model tensors") && p.onlyTrial() {
		clear(p.Buffers)
	} else if m := usingDevice.FindStringSubmatch(line); m != nil {
		p.Devices = slices.DeleteFunc(p.Devices, func(d Device) bool { return d.Name == m[1] })
		p.Devices = append(p.Devices, Device{Name: m[1], Description: m[2], PCI: strings.TrimPrefix(m[3], "unknown id")})
	} else if m := offloadLine.FindStringSubmatch(line); m != nil && p.onlyTrial() {
		p.Offloaded, _ = strconv.Atoi(m[1])
		p.Layers, _ = strconv.Atoi(m[2])
	} else if m := bufferLine.FindStringSubmatch(line); m != nil {
		// A split model logs one line for each part.
		p.Buffers[m[1]] += mebibytes(m[2])
	} else if m := flashLine.FindStringSubmatch(line); m != nil {
		p.FlashAttn, _ = onOff(m[1] + m[2])
	}
}

// onlyTrial reports whether all so far was --fit's trial load, whose buffers are empty.
func (p *Placement) onlyTrial() bool {
	for _, size := range p.Buffers {
		if size > 0 {
			return false
		}
	}
	return true
}

func isHostMemory(name string) bool {
	return strings.HasPrefix(name, "CPU") || strings.HasSuffix(name, "_Host") || name == "BLAS" || name == "AMX"
}

// Holders returns the devices that hold weights, and none for an unknown placement.
func (p *Placement) Holders() []Device {
	if p == nil {
		return nil
	}
	held := slices.DeleteFunc(slices.Clone(p.Devices), func(d Device) bool {
		return p.Buffers[d.Name] == 0 && p.Buffers[d.Name+"_Mapped"] == 0
	})
	var named int64
	for _, d := range held {
		named += p.Buffers[d.Name] + p.Buffers[d.Name+"_Mapped"]
	}
	if named < p.gpuBytes() {
		// A row or tensor split keeps one buffer for all the devices.
		return p.Devices
	}
	return held
}

func (p *Placement) gpuBytes() int64 {
	var total int64
	for name, size := range p.Buffers {
		if !isHostMemory(name) {
			total += size
		}
	}
	return total
}

// heldShare allows for tensors that a backend cannot take, or that the engine leaves unread.
const heldShare = 0.8

// Shortfall says how the placement falls short of what the settings asked for, or returns "", as it does for an unknown one.
func (s *Server) Shortfall() string {
	if s.Placement == nil {
		return ""
	}
	return s.Placement.shortfall(s.settings, s.engine.Args)
}

func (p *Placement) shortfall(s Settings, args []string) string {
	asked := min(s.NGL, s.Model.Layers+1)
	if p.Layers > 0 {
		asked = min(asked, p.Layers)
	}
	expected, moved := expectedBytes(s, args)
	switch held := p.gpuBytes(); {
	case asked == 0:
		return ""
	case held == 0 && (!moved || expected > 0 || p.Offloaded == 0):
		return fmt.Sprintf("%d layers were asked for on the GPU, and all weights are in system memory", asked)
	case p.Offloaded < asked:
		return fmt.Sprintf("%d layers were asked for on the GPU, and %d went there", asked, p.Offloaded)
	case len(p.Devices) > 0 && len(p.Devices) < splitOver(s):
		return fmt.Sprintf("tensor_split = %s is for %d GPUs, and the engine opened %d", s.Options["tensor_split"], splitOver(s), len(p.Devices))
	case float64(held) < heldShare*float64(expected):
		return fmt.Sprintf("the %d layers asked for hold %.1f MiB, and only %.1f MiB is on the GPU", asked, float64(expected)/(1<<20), float64(held)/(1<<20))
	}
	return ""
}

// splitOver returns the number of GPUs that the tensor split needs. The engine ignores the shares of those that are missing.
func splitOver(s Settings) (gpus int) {
	for i, share := range strings.Split(s.Options["tensor_split"], ",") {
		if n, _ := strconv.ParseFloat(share, 64); n > 0 && s.Options["split_mode"] != "none" {
			gpus = i + 1
		}
	}
	return gpus
}

var (
	layerTensor  = regexp.MustCompile(`^blk\.(\d+)\.(.*)`)
	expertTensor = regexp.MustCompile(`^ffn_\w+_(ch)?exps`)
)

// expectedBytes returns the least that the GPUs should hold, and whether the
// settings move any tensors off them. Newer builds count the output layer
// first and older ones last, so only the last NGL-1 blocks are certain.
func expectedBytes(s Settings, args []string) (total int64, moved bool) {
	cpuExperts := s.Number("n_cpu_moe")
	if slices.Contains(args, "-cmoe") || slices.Contains(args, "--cpu-moe") {
		cpuExperts = s.Model.Layers
	}
	onHost, err := hostPatterns(s.Options["override_tensor"])
	if err != nil {
		return 0, true // The engine's pattern dialect has lookaheads, which Go's lacks.
	}
	layers := map[int]int64{}
	var unread []int
	for _, t := range s.Model.Tensors {
		m := layerTensor.FindStringSubmatch(t.Name)
		if m == nil {
			continue
		}
		layer, _ := strconv.Atoi(m[1])
		switch {
		case strings.HasPrefix(m[2], "nextn."):
			unread = append(unread, layer) // A layer that only drafts tokens is not loaded.
		case layer < cpuExperts && expertTensor.MatchString(m[2]), onHost(t.Name):
		default:
			layers[layer] += t.Bytes
		}
	}
	for layer, size := range layers {
		if layer > s.Model.Layers-s.NGL && !slices.Contains(unread, layer) {
			total += size
		}
	}
	return total, cpuExperts > 0 || strings.Contains(s.Options["override_tensor"], "=")
}

// hostPatterns returns a test for the tensors that -ot sends to system memory.
func hostPatterns(overrides string) (func(name string) bool, error) {
	var patterns []*regexp.Regexp
	for override := range strings.SplitSeq(overrides, ",") {
		if pattern, buffer, ok := strings.Cut(override, "="); ok && isHostMemory(buffer) {
			re, err := regexp.Compile(pattern)
			if err != nil {
				return nil, err
			}
			patterns = append(patterns, re)
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(name) })
	}, nil
}

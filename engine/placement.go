package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Placement is what the engine's log says of where a model went.
type Placement struct {
	// Devices are those that the engine opened. They need not hold any weights.
	Devices []Device
	// Offloaded of Layers is the engine's own count, which repeats the request even where it failed. Layers is 0 if the log does not tell.
	Offloaded, Layers int
	// Buffers maps each buffer's name to its bytes of weights.
	Buffers map[string]int64
	// FlashAttn is "on" or "off" as it took effect, or empty if the log does not tell.
	FlashAttn string
	// Splits is how many stretches, each on one device, make up the work for one token. It is 0 if the log does not tell.
	Splits int
}

var (
	newLoad     = regexp.MustCompile(`loading model tensors|loaded meta data with`)
	offloadLine = regexp.MustCompile(`offloaded (\d+)/(\d+) layers to GPU`)
	flashLine   = regexp.MustCompile(`flash_attn += (\w+)|Flash Attention (?:was auto, set to |not supported, set to )?(enabled|disabled)`)
	splitsLine  = regexp.MustCompile(`graph splits = (?:\d+ \(with bs=\d+\), )?(\d+)`)
)

// parsePlacement returns nil if the log does not tell where the weights went.
func (d *dialect) parsePlacement(text string) *Placement {
	p := &Placement{Buffers: map[string]int64{}, Devices: openedDevices(text)}
	for line := range strings.Lines(text) {
		if newLoad.MatchString(line) {
			if !p.onlyTrial() {
				break // What follows is a draft model's.
			}
			clear(p.Buffers)
		} else if m := d.weights.FindStringSubmatch(line); m != nil {
			// A split model logs one line for each part.
			p.Buffers[m[1]] += mebibytes(m[2])
		} else {
			p.read(line)
		}
	}
	if len(p.Buffers) == 0 {
		return nil
	}
	return p
}

func (p *Placement) read(line string) {
	if m := offloadLine.FindStringSubmatch(line); m != nil && p.onlyTrial() {
		p.Offloaded, _ = strconv.Atoi(m[1])
		p.Layers, _ = strconv.Atoi(m[2])
	} else if m := flashLine.FindStringSubmatch(line); m != nil {
		p.FlashAttn, _ = onOff(m[1] + m[2])
	} else if m := splitsLine.FindStringSubmatch(line); m != nil && p.Splits == 0 && !p.onlyTrial() {
		// Any later graph is a projector's or a drafter's.
		p.Splits, _ = strconv.Atoi(m[1])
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

// gpuBytes returns the most that the GPUs can hold.
func (p *Placement) gpuBytes() int64 {
	var total int64
	for name, size := range p.Buffers {
		if isShared(name) {
			total += size * int64(max(1, len(p.Devices)))
		} else if !isHostMemory(name) {
			total += size
		}
	}
	return total
}

func (p *Placement) hostBytes() int64 {
	var total int64
	for name, size := range p.Buffers {
		if isHostMemory(name) {
			total += size
		}
	}
	return total
}

// place returns what the log of a load tells, or nil. Weights that are in no buffer
// that it names are in one whose line could not be read, so where they went is unknown.
func (e *Engine) place(text string, s Settings) *Placement {
	p := e.dialect.parsePlacement(text)
	if p == nil {
		return nil
	}
	for i, opened := range p.Devices {
		if at := slices.IndexFunc(e.Devices, func(d Device) bool { return d.Name == opened.Name }); at >= 0 {
			p.Devices[i].Description = cmp.Or(opened.Description, e.Devices[at].Description)
		}
	}
	if float64(p.gpuBytes()+p.hostBytes()) < heldShare*float64(e.layout(s).bytes) {
		return nil
	}
	return p
}

// Unread names the facts that the log of a load onto GPUs did not tell, and that therefore were not checked.
func (s *Server) Unread() (facts []string) {
	p := s.Placement
	if p == nil || s.settings.NGL == 0 {
		return nil
	}
	if p.Layers == 0 {
		facts = append(facts, "how many layers were offloaded")
	}
	if p.gpuBytes() > 0 && (len(p.Devices) == 0 || slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Description == "" })) {
		facts = append(facts, "which devices hold the weights")
	}
	if p.FlashAttn == "" {
		facts = append(facts, "whether flash attention is on")
	}
	if p.Splits == 0 {
		facts = append(facts, "where attention runs")
	}
	return facts
}

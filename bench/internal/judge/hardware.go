package judge

import (
	"fmt"
	"slices"

	"github.com/llamaqual/llamaqual/bench/internal/evidence"
	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/results"
)

// A sign is something that a counter or an Xid tells, as the end of a sentence about the device.
type sign struct {
	what string
	// fatal is set if it fails the hardware whatever the output was.
	fatal bool
}

// counterSigns are in the order in which they are reported.
var counterSigns = []struct {
	counter string
	sign
}{
	{devices.Lost, sign{"was lost from the bus; look at its power supply, riser and slot", true}},
	{devices.MemoryUncorrected, sign{"had errors of memory that could not be corrected", true}},
	{devices.BusUncorrected, sign{"had PCIe errors that could not be corrected; look at its riser and slot", true}},
	{devices.MemoryCorrected, sign{"had errors of memory that were corrected", false}},
	{devices.Retired, sign{"took some of its memory out of use", false}},
	{devices.BusCorrected, sign{"had PCIe errors that were corrected", false}},
}

// xidSigns follow nverror.h of NVIDIA's open kernel modules. Any other may be an application's doing, and another's at that.
var xidSigns = map[int]sign{
	48: {"an error of memory that could not be corrected", true}, 94: {"an error of memory that could not be corrected", true},
	95: {"an error of memory that could not be corrected", true}, 64: {"bad memory that could not be taken out of use", true},
	74: {"an NVLink error", true}, 79: {"it fell off the bus; look at its power supply, riser and slot", true},
	63: {"some of its memory was taken out of use", false}, 92: {"many errors of memory were corrected", false},
}

const (
	counters = "counters"
	// replaysAMinute is the most that NVIDIA's own monitor takes without a warning.
	replaysAMinute = 8
	// linkSeconds of work bring a link out of its idle state.
	linkSeconds = 10
)

// weighHardware comes last, since an event whose cause is open counts only beside a failure.
func (h *hearing) weighHardware() {
	launches := slices.Clone(h.Launches)
	if h.Sweep != nil {
		for _, r := range h.Sweep.Rounds {
			launches = append(launches, r.Launch)
		}
	}
	wrong := slices.ContainsFunc(h.result.Findings, func(f results.Finding) bool {
		return f.Verdict.Rejects() && f.Verdict != results.Fallback
	})
	if h.Record.Soak != nil {
		// One audit covers all of a soak's engines.
		launches, h.result.Health = []*evidence.Launch{{Purpose: evidence.Measuring, Health: h.Record.Health}}, nil
	}
	for _, l := range launches {
		for _, device := range l.Health {
			if len(device.Rise)+len(device.Xids) > 0 || l.Purpose == evidence.Measuring || h.rules.SliceOnly {
				h.result.Health = append(h.result.Health, device)
			}
			for _, s := range slices.Concat(risen(device), events(device, wrong), standing(device)) {
				h.weighSign(device, s)
			}
		}
	}
}

func (h *hearing) weighSign(device results.Health, s sign) {
	text := device.Name + " " + s.what
	if device.PCI != "" {
		text = fmt.Sprintf("%s at %s %s", device.Name, device.PCI, s.what)
	}
	if !s.fatal {
		h.note("%s", text)
	} else if !slices.ContainsFunc(h.result.Findings, func(f results.Finding) bool { return f.Detail == text }) {
		h.find(results.Hardware, counters, "%s", text)
	}
}

func risen(device results.Health) (signs []sign) {
	for _, c := range counterSigns {
		if device.Rise[c.counter] > 0 {
			signs = append(signs, c.sign)
		}
	}
	if float64(device.Rise[devices.Replays]) > replaysAMinute*max(1, device.Seconds/60) {
		signs = append(signs, sign{what: fmt.Sprintf("sent over %d PCIe packets a minute again; look at its riser and slot", replaysAMinute)})
	}
	return signs
}

// events tells of Xids and resets. wrong is set if the cell failed, which is then what rejects.
func events(device results.Health, wrong bool) (signs []sign) {
	open := ", and no request failed; another program can cause that"
	if wrong {
		open = " while this cell failed; the driver or the build can cause that, as can the card"
	}
	for _, xid := range device.Xids {
		if s, known := xidSigns[xid]; known {
			signs = append(signs, sign{fmt.Sprintf("raised Xid %d: %s", xid, s.what), s.fatal})
		} else {
			signs = append(signs, sign{what: fmt.Sprintf("raised Xid %d%s", xid, open)})
		}
	}
	if device.Rise[devices.Resets] > 0 {
		signs = append(signs, sign{what: "timed out or was reset" + open})
	}
	return signs
}

// standing tells of what was so before the work too.
func standing(device results.Health) (signs []sign) {
	now := func(counter string) bool { return device.Before[counter]+device.Rise[counter] > 0 }
	switch {
	case now(devices.RetireFailed):
		signs = append(signs, sign{"has bad memory that it could not take out of use", true})
	case now(devices.RetirePending):
		signs = append(signs, sign{what: "has bad memory that stays in use until it is reset"})
	case device.Before[devices.MemoryUncorrected]+device.Before[devices.MemoryCorrected]+device.Before[devices.Retired] > 0:
		signs = append(signs, sign{what: "has had errors of memory before"})
	}
	narrow, slow := device.Width > 0 && device.Width < device.MaxWidth, device.Generation > 0 && device.Generation < device.MaxGeneration
	if (narrow || slow) && device.Seconds >= linkSeconds {
		signs = append(signs, sign{what: fmt.Sprintf("ran at PCIe %d x%d, where card and slot allow PCIe %d x%d",
			device.Generation, device.Width, device.MaxGeneration, device.MaxWidth)})
	}
	return signs
}

// Package kmsg reads what GPU drivers write to the Linux kernel's log, which often only root may.
package kmsg

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strconv"
	"syscall"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

// An Event is an Xid of NVIDIA's driver, or a timeout or reset of amdgpu's if Xid is 0.
type Event struct {
	PCI string
	Xid int
}

var (
	xid   = regexp.MustCompile(`NVRM: Xid \(PCI:([[:xdigit:]:.]+)\): (\d{1,4})\b`)
	reset = regexp.MustCompile(`amdgpu ([[:xdigit:]:.]+): .*(ring \S+ timeout|GPU reset begin|device wedged)`)
)

// Parse returns the event that a record tells of, if any.
func Parse(record string) (Event, bool) {
	if m := xid.FindStringSubmatch(record); m != nil {
		code, _ := strconv.Atoi(m[2])
		return Event{card.ParsePCI(m[1]), code}, code > 0
	} else if m := reset.FindStringSubmatch(record); m != nil {
		return Event{PCI: card.ParsePCI(m[1])}, true
	}
	return Event{}, false
}

// Follow reports each event from now until the log is closed. It returns nil if the log cannot be read.
func Follow(report func(Event)) io.Closer {
	log, err := os.Open("/dev/kmsg")
	if err != nil {
		return nil
	}
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		log.Close()
		return nil
	}
	go func() {
		// Each read gives one record, and EPIPE if some were overwritten.
		record := make([]byte, 16<<10)
		for {
			n, err := log.Read(record)
			if err != nil && !errors.Is(err, syscall.EPIPE) {
				return
			} else if event, ok := Parse(string(record[:n])); ok {
				report(event)
			}
		}
	}()
	return log
}

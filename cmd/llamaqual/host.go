package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/llamaqual/llamaqual/devices"
	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/report"
)

// thisHost lets a plan choose its builds' flavours for this machine, and prints each choice.
func thisHost(ctx context.Context, c console) matrix.Host {
	return matrix.Host{
		GPUs: sync.OnceValue(func() []matrix.GPU { return hardware(devices.Discover(ctx)) }),
		Say:  func(sentence string) { fmt.Fprintln(c.err, report.Plain(sentence)) },
	}
}

// hardware leaves out software devices: a Vulkan build on one is only a slower CPU build.
func hardware(machine devices.Inventory) (gpus []matrix.GPU) {
	for _, g := range machine.Devices {
		if !g.Software {
			gpus = append(gpus, matrix.GPU{Name: g.Name, Vendor: g.Vendor, Arch: g.Arch, Driver: g.Driver, Runtime: g.Runtime, Integrated: g.Integrated})
		}
	}
	return gpus
}

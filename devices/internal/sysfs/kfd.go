package sysfs

import (
	"strconv"

	"github.com/llamaqual/llamaqual/devices/internal/amd"
	"github.com/llamaqual/llamaqual/devices/internal/card"
)

const kfd = "sys/class/kfd/kfd"

// kfdNode is a GPU as ROCm's kernel driver knows it.
type kfdNode struct{ id, target string }

// kfdNodes returns the GPU nodes by PCI address.
func kfdNodes(top folder) map[string]kfdNode {
	nodes := map[string]kfdNode{}
	for _, node := range top.sub(kfd, "topology/nodes").children() {
		property := func(name string) uint32 {
			return uint32(card.OrZero(card.Number(node.value("properties", name+" "), 1)))
		}
		if property("simd_count") == 0 { // a CPU
			continue
		}
		at := property("location_id")
		pci := card.PCI(property("domain"), at>>8&0xff, at>>3&0x1f, at&7)
		nodes[pci] = kfdNode{node.text("gpu_id"), amd.Target(int(property("gfx_target_version")))}
	}
	return nodes
}

// processes lists the ROCm processes with a queue on this GPU. Having opened the
// driver is not enough, since a ROCm process opens every GPU.
func (n kfdNode) processes(top folder) []int {
	var pids []int
	for _, process := range top.sub(kfd, "proc").children() {
		pid, err := strconv.Atoi(process.name())
		if err != nil || n.id == "" {
			continue
		}
		for _, queue := range process.sub("queues").children() {
			if queue.text("gpuid") == n.id {
				pids = append(pids, pid)
				break
			}
		}
	}
	return pids
}

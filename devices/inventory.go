// Package devices finds the GPUs and drivers of this machine, and watches them
// while an engine works.
//
// Each probe works alone and has 20 seconds. Cards are matched by PCI address, or else by model. Where two probes disagree,
// the vendor's library and tools and the kernel are believed before vulkaninfo. Console chips, virtual adapters and cards
// bound to vfio-pci are left out.
//
// Energy comes from the card's counter, or else from mean power, and is unknown unless readings span three quarters of the
// cell. A discrete AMD card's power flag counts as throttling only from 90% of its limit, and its hotspot flag only within 5
// °C of the critical temperature, because both are set on healthy cards. Windows lists every desktop program as a process on
// the GPU, so only those named like known heavy users count there. In a container the driver may give the host's process
// ids, so a lone process is taken to be the engine.
package devices

// Inventory is what the probes found.
type Inventory struct {
	Devices []GPU   `json:"devices"`
	Probes  []Probe `json:"probes"`
	Host    Host    `json:"host"`
}

// GPU is one physical card, or one software renderer. An empty field is unknown.
type GPU struct {
	Name          string   `json:"name"`
	Vendor        string   `json:"vendor,omitempty"`       // "NVIDIA", "AMD", "Intel", "Apple", ...
	PCI           string   `json:"pci,omitempty"`          // spelled 0000:0c:00.0
	Arch          string   `json:"arch,omitempty"`         // compute capability ("8.9") or gfx target
	MemoryBytes   int64    `json:"memory_bytes,omitempty"` // on an APU, only the firmware's carve-out
	GTTBytes      int64    `json:"gtt_bytes,omitempty"`    // system memory that an AMD GPU may map
	PowerLimitW   float64  `json:"power_limit_w,omitempty"`
	MaxTempC      float64  `json:"max_temp_c,omitempty"` // where the card itself slows down
	Driver        string   `json:"driver,omitempty"`
	Runtime       string   `json:"runtime,omitempty"` // "CUDA 13.0" (the newest the driver runs) or "ROCm 7.2.1"
	VulkanDrivers []string `json:"vulkan_drivers,omitempty"`
	OtherNames    []string `json:"other_names,omitempty"` // what other probes and drivers call it
	Software      bool     `json:"software,omitempty"`
	Integrated    bool     `json:"integrated,omitempty"`
}

// The values of Probe.Status.
const (
	statusAbsent   = "absent"   // the tool, library or interface is not here
	statusFailed   = "failed"   // it is here and gave no usable answer
	statusAnswered = "answered" // it listed its devices, which may be none
)

// Probe says how one way of finding GPUs fared.
type Probe struct {
	Name   string `json:"name"`
	Status string `json:"status"` // "answered", "failed" or "absent"
	Detail string `json:"detail,omitempty"`
}

// Host is the machine around the GPUs. An empty field is unknown.
type Host struct {
	OS          string `json:"os,omitempty"`
	Kernel      string `json:"kernel,omitempty"`
	Arch        string `json:"arch,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores,omitempty"` // physical cores within this process's affinity and CPU quota; at least 1
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
}

// Usage is what a Watcher saw. A nil value is unknown.
type Usage struct {
	PeakRAMBytes *int64     `json:"peak_ram_bytes,omitempty"`
	GPUs         []GPUUsage `json:"gpus,omitempty"`
}

// GPUUsage covers the whole card, whichever process used it. A nil value is unknown.
type GPUUsage struct {
	Name            string   `json:"name"`
	PCI             string   `json:"pci,omitempty"`
	PeakMemoryBytes *int64   `json:"peak_memory_bytes,omitempty"`
	MeanBusyPercent *float64 `json:"mean_busy_percent,omitempty"`
	MeanPowerW      *float64 `json:"mean_power_w,omitempty"`
	PeakPowerW      *float64 `json:"peak_power_w,omitempty"`
	PeakTempC       *float64 `json:"peak_temp_c,omitempty"`
	MeanCoreMHz     *float64 `json:"mean_core_mhz,omitempty"`
	MeanMemoryMHz   *float64 `json:"mean_memory_mhz,omitempty"`
	Joules          *float64 `json:"joules,omitempty"`
	Throttled       []string `json:"throttled,omitempty"`       // why clocks were held down, such as "thermal"
	OtherProcesses  []int    `json:"other_processes,omitempty"` // compute processes besides the watched one
}

package wddm

import (
	"context"
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/llamaqual/llamaqual/devices/internal/card"
)

var displayClass = windows.GUID{Data1: 0x4d36e968, Data2: 0xe325, Data3: 0x11ce, Data4: [8]byte{0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}}

// Cards lists the GPUs. It reaches their registry keys through the device
// manager, because the registry also keeps the keys of cards long removed.
func Cards(context.Context) ([]card.Card, error) {
	set, err := windows.SetupDiGetClassDevsEx(&displayClass, "", 0, windows.DIGCF_PRESENT, 0, "")
	if err != nil {
		return nil, fmt.Errorf("listing display adapters: %w", err)
	}
	defer set.Close()
	var cards []card.Card
	for i := 0; ; i++ {
		device, err := set.EnumDeviceInfo(i)
		if err == windows.ERROR_NO_MORE_ITEMS { //nolint:errorlint // a bare Errno
			return cards, nil
		} else if err != nil {
			return cards, fmt.Errorf("reading display adapter %d: %w", i, err)
		}
		if c, ok := describe(set, device).card(); ok {
			cards = append(cards, c)
		}
	}
}

// describe leaves empty whatever Windows does not give.
func describe(set windows.DevInfo, device *windows.DevInfoData) adapter {
	var a adapter
	a.instanceID, _ = set.DeviceInstanceID(device)
	busValue, _ := set.DeviceRegistryProperty(device, windows.SPDRP_BUSNUMBER)
	slotValue, _ := set.DeviceRegistryProperty(device, windows.SPDRP_ADDRESS)
	bus, hasBus := busValue.(uint32)
	if slot, hasSlot := slotValue.(uint32); hasBus && hasSlot {
		a.pci = card.PCI(0, bus&0xff, slot>>16, slot&0xffff)
	}
	handle, err := set.OpenDevRegKey(device, windows.DICS_FLAG_GLOBAL, 0, windows.DIREG_DRV, windows.KEY_QUERY_VALUE)
	if err != nil {
		return a
	}
	key := registry.Key(handle)
	defer key.Close()
	a.name, _, _ = key.GetStringValue("DriverDesc")
	a.driver, _, _ = key.GetStringValue("DriverVersion")
	// Drivers store this as a number or as raw bytes; the bytes are the same.
	var size [8]byte
	if _, _, err := key.GetValue("HardwareInformation.qwMemorySize", size[:]); err == nil {
		a.memoryBytes = int64(binary.LittleEndian.Uint64(size[:]))
	}
	return a
}

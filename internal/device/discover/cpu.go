package discover

import (
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
	"github.com/celer/celer/internal/hostmem"
)

// openCPU returns one device in host memory, or several that divide the cores and memory among them.
func openCPU(count int, share Share) []device.Device {
	workers := Workers(share)
	if count <= 1 {
		return []device.Device{cpu.New(cpu.Options{Workers: workers})}
	}
	capacity := hostmem.Capacity() / count
	devices := make([]device.Device, count)
	for i := range devices {
		lo, hi := Share{i, count}.of(workers)
		devices[i] = cpu.New(cpu.Options{Workers: max(hi-lo, 1), OwnMemory: true, Capacity: capacity})
	}
	return devices
}

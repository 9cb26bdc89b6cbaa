package discover

import (
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
	"github.com/celer/celer/internal/hostmem"
)

// openCPU returns one device in host memory, or several that divide the cores and memory among them.
func openCPU(count int, o Options) []device.Device {
	workers := o.Workers()
	if count <= 1 {
		return []device.Device{cpu.New(cpu.Options{Workers: workers, Native: o.Native})}
	}
	capacity := hostmem.Capacity() / count
	devices := make([]device.Device, count)
	for i := range devices {
		lo, hi := Share{i, count}.of(workers)
		devices[i] = cpu.New(cpu.Options{Workers: max(hi-lo, 1), OwnMemory: true, Capacity: capacity, Native: o.Native})
	}
	return devices
}

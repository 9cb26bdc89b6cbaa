// Package opencl runs kernels written in OpenCL C on any device that a driver offers.
package opencl

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/opencl/cl"
)

// A Device is a processor, or one of several logical devices on it.
type Device struct {
	chip *chip
	info device.Info
	used atomic.Int64

	touchingHost sync.RWMutex // read-locked during a copy to or from a host block, which Close must outwait
	closed       atomic.Bool

	commands, uploaded, downloaded atomic.Int64
}

// Open returns count >= 1 devices that divide one processor's memory among them.
func Open(processor *cl.Device, count int) ([]*Device, error) {
	return open(processor, count, styleFor(processor))
}

func open(processor *cl.Device, count int, s style) ([]*Device, error) {
	c, err := newChip(processor, count, s)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", processor.Name, err)
	}
	devices := make([]*Device, count)
	for i := range devices {
		info := Describe(processor)
		info.Capacity /= count
		if count > 1 {
			info.Name += fmt.Sprintf(" (part %d of %d)", i+1, count)
		}
		devices[i] = &Device{chip: c, info: info}
	}
	return devices, nil
}

// Describe returns what a device that has the whole processor says of itself.
func Describe(processor *cl.Device) device.Info {
	return device.Info{Kind: device.OpenCL, Name: processor.Name, Capacity: processor.Memory}
}

// Info implements [device.Device].
func (d *Device) Info() device.Info { return d.info }

// Stats counts what a device's lanes have asked of the driver.
type Stats struct {
	// Commands is the number of kernels and copies enqueued.
	Commands int
	// Uploaded and Downloaded are the bytes copied from and to host blocks.
	Uploaded, Downloaded int
}

// Stats returns the counts so far.
func (d *Device) Stats() Stats {
	return Stats{int(d.commands.Load()), int(d.uploaded.Load()), int(d.downloaded.Load())}
}

// Reaches implements [device.Device]: the devices of one processor reach each other. Between
// processors OpenCL would move whole buffers.
func (d *Device) Reaches(other device.Device) bool {
	o, ok := other.(*Device)
	return ok && o.chip == d.chip
}

// NewLane implements [device.Device].
func (d *Device) NewLane() device.Lane { return newLane(d) }

// Close implements [device.Device]. The driver never sees host blocks, so Close need not wait for
// running kernels: the processor is released when the last of them ends.
func (d *Device) Close() error {
	d.touchingHost.Lock()
	again := d.closed.Swap(true)
	d.touchingHost.Unlock()
	if !again && d.chip.openDevices.Add(-1) == 0 {
		d.chip.gate.Close(d.chip.release)
	}
	return nil
}

type block struct {
	dev  *Device
	mem  cl.Mem
	size int
}

// Alloc implements [device.Device].
func (d *Device) Alloc(size int) (device.Block, error) {
	if d.closed.Load() || !d.chip.gate.Enter() {
		return nil, device.ErrClosed
	}
	defer d.chip.gate.Leave()
	used := int(d.used.Add(int64(size))) - size
	if capacity := d.info.Capacity; size > capacity-used {
		d.used.Add(-int64(size))
		return nil, fmt.Errorf("%w: %d bytes wanted, %d of %d in use", device.ErrOutOfMemory, size, used, capacity)
	}
	mem, err := d.chip.newZeroed(size)
	if err == nil {
		return &block{d, mem, size}, nil
	}
	d.used.Add(-int64(size))
	switch {
	case !cl.OutOfMemory(err):
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	case size > d.chip.MaxAlloc:
		err = fmt.Errorf("its driver promises only %d in one piece: %w", d.chip.MaxAlloc, err)
	}
	return nil, fmt.Errorf("%w: %d bytes wanted, %d in use: %w", device.ErrOutOfMemory, size, used, err)
}

func (b *block) Free() {
	if c := b.dev.chip; c.gate.Enter() {
		defer c.gate.Leave()
		c.free(b.mem)
		b.dev.used.Add(-int64(b.size))
	}
}

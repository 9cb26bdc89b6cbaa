package cu

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Device describes a GPU.
type Device struct {
	Name string
	UUID [16]byte
	// Arch is the compute capability, as in 90 for 9.0.
	Arch int
	// Driver is the newest CUDA that the driver supports.
	Driver Version

	Memory      int // all sizes are in bytes
	LocalMemory int
	MaxPitch    int
	Units       int
	MaxGroup    int // threads
	// Hertz is the peak clock, and Bandwidth the memory's peak in bytes a second.
	Hertz, Bandwidth float64

	fn *table
	id int32
}

// A Version is one of CUDA.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Devices returns the usable GPUs, and why each other one or the driver is not. Callers must not change what
// it returns.
func Devices() ([]*Device, []error) { return devicesOnce() }

// A process starts the driver once, and cannot stop it.
var devicesOnce = sync.OnceValues(func() (devices []*Device, problems []error) {
	fn, err := loadDriver()
	if err != nil {
		return nil, []error{err}
	}
	var count, version int32
	if err := cmp.Or(fn.call(cuInit, 0), fn.call(cuDriverGetVersion, uintptr(unsafe.Pointer(&version))),
		fn.call(cuDeviceGetCount, uintptr(unsafe.Pointer(&count)))); err != nil {
		return nil, []error{err}
	}
	if count == 0 {
		return nil, []error{errors.New("NVIDIA's driver finds no device")}
	}
	for ordinal := range count {
		d := &Device{fn: fn, Driver: Version{int(version / 1000), int(version % 1000 / 10)}}
		if err := d.describe(ordinal); err != nil {
			problems = append(problems, fmt.Errorf("GPU %d (%s): %w", ordinal, d.Name, err))
		} else {
			devices = append(devices, d)
		}
	}
	return devices, problems
})

// Attributes, from cuda.h.
const (
	maxThreadsPerBlock      = 1
	maxSharedMemoryPerBlock = 8
	maxPitch                = 11
	clockRate               = 13 // kHz
	multiprocessorCount     = 16
	computeMode             = 20
	memoryClockRate         = 36 // kHz
	globalMemoryBusWidth    = 37 // bits
	unifiedAddressing       = 41
	computeCapabilityMajor  = 75
	computeCapabilityMinor  = 76

	computeModeProhibited = 2
)

func (d *Device) describe(ordinal int32) error {
	if err := d.fn.call(cuDeviceGet, uintptr(unsafe.Pointer(&d.id)), uintptr(ordinal)); err != nil {
		return err
	}
	var name [256]byte
	id := uintptr(d.id)
	failure := cmp.Or(d.fn.call(cuDeviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), id),
		d.fn.call(cuDeviceGetUUID, uintptr(unsafe.Pointer(&d.UUID)), id),
		d.fn.call(cuDeviceTotalMem, uintptr(unsafe.Pointer(&d.Memory)), id))
	number := func(attribute uintptr) int {
		var value int32
		failure = cmp.Or(failure, d.fn.call(cuDeviceGetAttribute, uintptr(unsafe.Pointer(&value)), attribute, id))
		return int(value)
	}
	d.Name, d.Arch = unix.ByteSliceToString(name[:]), 10*number(computeCapabilityMajor)+number(computeCapabilityMinor)
	d.LocalMemory, d.MaxPitch = number(maxSharedMemoryPerBlock), number(maxPitch)
	d.Units, d.MaxGroup, d.Hertz = number(multiprocessorCount), number(maxThreadsPerBlock), 1e3*float64(number(clockRate))
	d.Bandwidth = 2 * 1e3 * float64(number(memoryClockRate)) * float64(number(globalMemoryBusWidth)) / 8 // two transfers a cycle
	switch mode, unified := number(computeMode), number(unifiedAddressing); {
	case failure != nil:
		return failure
	case mode == computeModeProhibited:
		return errors.New("its compute mode prohibits programs")
	case unified == 0:
		return errors.New("it has no unified addressing")
	}
	return nil
}

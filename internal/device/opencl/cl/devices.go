package cl

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Device describes a processor that a driver offers.
type Device struct {
	Name     string
	Platform string
	Driver   string // its version
	GPU      bool
	UUID     [16]byte // zero if the driver does not say
	Discrete bool     // it has a memory apart from the host's

	Memory      int // all sizes are in bytes
	MaxAlloc    int // what the driver promises for one buffer; some allow more
	LocalMemory int
	MaxArgs     int // all arguments of a kernel together
	Units       int
	Megahertz   int
	MaxGroup    int // work items

	ExactDivide bool // it offers correctly rounded float division and square root
	Atomics64   bool

	platform platform
	id       uintptr
}

// Devices returns the usable devices, and why each other device or driver is not. Callers must not
// change what it returns.
func Devices() ([]*Device, []error) { return devicesOnce() }

// A process loads drivers once: they cannot be unloaded, and two loads at a time would each take the
// driver's signal handlers for Go's.
var devicesOnce = sync.OnceValues(func() ([]*Device, []error) {
	defer saveSignalHandlers().restore()
	devices, problems := devicesOf(loaderPlatforms())
	// Containers are often given NVIDIA's driver without the loader, or without its registration.
	chosen := os.Getenv("OCL_ICD_VENDORS") != ""
	if !chosen && !slices.ContainsFunc(devices, func(d *Device) bool { return strings.HasPrefix(d.Platform, "NVIDIA") }) {
		if unlisted, _ := devicesOf(vendorPlatforms(nvidiaLibrary)); len(unlisted) > 0 {
			if len(devices) == 0 {
				problems = nil
			}
			devices = append(unlisted, devices...)
		}
	}
	return devices, problems
})

const nvidiaLibrary = "libnvidia-opencl.so.1"

// HasNVIDIA reports whether NVIDIA's driver is installed, without starting it.
func HasNVIDIA() bool {
	_, err := purego.Dlopen(nvidiaLibrary, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	return err == nil
}

// Queries and flags, from CL/cl.h.
const (
	platformName = 0x0902

	deviceType              = 0x1000
	deviceMaxComputeUnits   = 0x1002
	deviceMaxWorkGroupSize  = 0x1004
	deviceMaxClockFrequency = 0x100C
	deviceMaxMemAllocSize   = 0x1010
	deviceMaxParameterSize  = 0x1017
	deviceSingleFPConfig    = 0x101B
	deviceGlobalMemSize     = 0x101F
	deviceLocalMemSize      = 0x1023
	deviceEndianLittle      = 0x1026
	deviceAvailable         = 0x1027
	deviceCompilerAvailable = 0x1028
	deviceName              = 0x102B
	driverVersion           = 0x102D
	deviceVersion           = 0x102F
	deviceExtensions        = 0x1030
	deviceHostUnifiedMemory = 0x1035
	deviceUUID              = 0x106A // CL/cl_ext.h

	typeGPU            = 1 << 2
	typeAll            = 0xFFFFFFFF
	fpCorrectlyRounded = 1 << 7
)

func devicesOf(platforms []platform, err error) (devices []*Device, problems []error) {
	if err != nil {
		return nil, []error{err}
	}
	for _, p := range platforms {
		name := p.fn.text(clGetPlatformInfo, p.id, platformName)
		var ids [256]uintptr
		var count uint32
		err := p.fn.call(clGetDeviceIDs, p.id, typeAll, uintptr(len(ids)), uintptr(unsafe.Pointer(&ids)), uintptr(unsafe.Pointer(&count)))
		switch {
		case errors.Is(err, deviceNotFound) || err == nil && count == 0:
			problems = append(problems, fmt.Errorf("%s: the driver finds no device", name))
			continue
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
			continue
		}
		for _, id := range ids[:min(int(count), len(ids))] {
			d := &Device{Platform: name, platform: p, id: id}
			if err := d.describe(); err != nil {
				problems = append(problems, fmt.Errorf("%s (%s): %w", d.Name, name, err))
			} else {
				devices = append(devices, d)
			}
		}
	}
	return devices, problems
}

func (d *Device) describe() error {
	fn := d.platform.fn
	text := func(query uintptr) string { return fn.text(clGetDeviceInfo, d.id, query) }
	var failure error
	number := func(query uintptr) int {
		var value int // narrower answers fill its low bytes
		if err := fn.call(clGetDeviceInfo, d.id, query, 8, uintptr(unsafe.Pointer(&value)), 0); err != nil {
			failure = err
		}
		return value
	}
	d.Name, d.Driver = text(deviceName), text(driverVersion)
	d.GPU, d.Discrete = number(deviceType)&typeGPU != 0, number(deviceHostUnifiedMemory) == 0
	d.Memory, d.MaxAlloc = number(deviceGlobalMemSize), number(deviceMaxMemAllocSize)
	d.LocalMemory, d.MaxArgs = number(deviceLocalMemSize), number(deviceMaxParameterSize)
	d.Units, d.MaxGroup = max(number(deviceMaxComputeUnits), 1), max(number(deviceMaxWorkGroupSize), 1)
	d.ExactDivide = number(deviceSingleFPConfig)&fpCorrectlyRounded != 0
	d.Megahertz = number(deviceMaxClockFrequency)
	extensions := text(deviceExtensions)
	if strings.Contains(extensions, "cl_khr_device_uuid") {
		_ = fn.call(clGetDeviceInfo, d.id, deviceUUID, uintptr(len(d.UUID)), uintptr(unsafe.Pointer(&d.UUID)), 0) // or else it stays zero
	}
	d.Atomics64 = strings.Contains(extensions, "cl_khr_int64_base_atomics") &&
		strings.Contains(extensions, "cl_khr_int64_extended_atomics")
	switch version := text(deviceVersion); {
	case strings.HasPrefix(version, "OpenCL 1.0"), strings.HasPrefix(version, "OpenCL 1.1"):
		return fmt.Errorf("it offers %s, and 1.2 is needed", version)
	case failure != nil:
		return failure
	case number(deviceAvailable) == 0:
		return errors.New("it is not available")
	case number(deviceCompilerAvailable) == 0:
		return errors.New("it has no compiler")
	case number(deviceEndianLittle) == 0:
		return errors.New("it is big-endian")
	}
	return nil
}

// text returns the answer to a query that gives a string, or "" if it fails.
func (t *table) text(f function, object, query uintptr) string {
	var size uintptr
	if t.call(f, object, query, 0, 0, uintptr(unsafe.Pointer(&size))) != nil {
		return ""
	}
	text := make([]byte, size+1)
	if t.call(f, object, query, size, uintptr(unsafe.Pointer(&text[0])), 0) != nil {
		return ""
	}
	return trimText(text)
}

func trimText(text []byte) string { return strings.Trim(string(text), "\x00 \n") }

package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/discover"
)

func TestDevicesAreListedWithTheReasonsForMissingOnes(t *testing.T) {
	var out strings.Builder
	expect(t, printDevices(&out, []discover.Finding{
		{Info: device.Info{Kind: device.CPU, Name: "8 cores", SharesHost: true}},
		{Info: device.Info{Kind: device.OpenCL}, Err: errors.New("a driver did not load")},
		{Info: device.Info{Kind: device.OpenCL, Name: "Card", Capacity: 3 << 29}, GPU: true, Auto: true, Driver: "Maker 3.0"},
	}), nil)
	expect(t, out.String(), `KIND    TYPE  MEMORY   AUTO  NAME
cpu     CPU   host     no    8 cores
opencl  GPU   1.5 GiB  yes   Card (Maker 3.0)

Not available:
opencl: a driver did not load
`)
}

func TestEveryMachineHasACPU(t *testing.T) {
	if got := finish(t, celer(t, "devices")); got.status != 0 || !strings.Contains(got.stdout, "\ncpu ") {
		t.Errorf("got %+v", got)
	}
}

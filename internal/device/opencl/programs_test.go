package opencl_test

import (
	"testing"

	"github.com/celer/celer/internal/device/accel/acceltest"
	"github.com/celer/celer/internal/device/devicetest"
	"github.com/celer/celer/internal/device/opencl"
)

func TestConformanceAsASmallGPU(t *testing.T) {
	devices, _ := opencl.OpenChecked(t, 2, acceltest.AsSmallGPU)
	devicetest.Run(t, devices[0], devices[1])
}

func TestCompiledKernels(t *testing.T) { acceltest.Run(t, opencl.Processor(opencl.BestProcessor(t))) }

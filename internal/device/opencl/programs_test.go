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

func BenchmarkDevice(b *testing.B) {
	p := opencl.BestProcessor(b)
	acceltest.Benchmark(b, opencl.Processor(p), map[bool]int{true: 16384, false: 4096}[p.GPU])
}

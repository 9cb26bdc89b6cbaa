//go:build stress

package opencl_test

import (
	"testing"

	"github.com/celer/celer/internal/device/accel"
	"github.com/celer/celer/internal/device/accel/acceltest"
	"github.com/celer/celer/internal/device/opencl"
)

func gpu(t *testing.T) accel.Processor {
	p := opencl.BestProcessor(t)
	if !p.GPU {
		t.Skip("needs a GPU: on a CPU this would end the process")
	}
	return opencl.Processor(p)
}

func TestSizesAndOffsetsBeyond32Bits(t *testing.T) {
	p := opencl.BestProcessor(t)
	if p.MaxAlloc < 5<<30 {
		t.Skip("needs a device that allocates 5 GiB at once")
	}
	acceltest.Beyond32Bits(t, opencl.Processor(p))
}

func TestAFullGPURefusesPromptlyAndRecovers(t *testing.T) { acceltest.FullGPU(t, gpu(t)) }

func TestAKernelThatFaultsOnAGPUIsAnError(t *testing.T) { acceltest.FaultOnGPU(t, gpu(t)) }

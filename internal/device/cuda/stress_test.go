//go:build stress

package cuda_test

import (
	"testing"

	"github.com/celer/celer/internal/device/accel"
	"github.com/celer/celer/internal/device/accel/acceltest"
	"github.com/celer/celer/internal/device/cuda"
)

func gpu(t *testing.T) accel.Processor { return cuda.FirstGPU(t).Processor(nil) }

func TestSizesAndOffsetsBeyond32Bits(t *testing.T) { acceltest.Beyond32Bits(t, gpu(t)) }

func TestAFullGPURefusesPromptlyAndRecovers(t *testing.T) { acceltest.FullGPU(t, gpu(t)) }

func TestAKernelThatFaultsOnAGPUIsAnError(t *testing.T) { acceltest.FaultOnGPU(t, gpu(t)) }

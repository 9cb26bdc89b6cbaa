package acceltest

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/accel"
	"github.com/celer/celer/internal/device/devicetest"
	"github.com/celer/celer/internal/strided"
)

// Beyond32Bits tests sizes and offsets on a processor that allocates 5 GiB at once.
func Beyond32Bits(t *testing.T, p accel.Processor) {
	const rows, columns = 2, 5 << 29
	r, shape := newRig(t, p), grid.Size(rows, columns)
	dirty, err := r.Device.Alloc(shape.Area())
	r.Must(err)
	r.Copy(dirty, device.Host{1}, strided.Move{Dst: strided.Dense(shape.Area()-1, 1), Src: strided.Dense(0, 1)})
	dirty.Free()
	a, sum := devicetest.NewBuffer[uint8](r, shape, nil), devicetest.NewBuffer[int](r, grid.Size(), nil)
	r.Run(device.Kernel{OpenCL: `CELER_KERNEL(a) { CELER_AT(a, CELER_ID(0), CELER_ID(1)) += 1 + (CELER_LINEAR_ID >> 30); }`}, shape.Box(), a.Write())
	r.Run(device.Kernel{OpenCL: `CELER_KERNEL(a, sum) { CELER_REDUCE(sum, CELER_AT(a, CELER_ID(0), CELER_ID(1))); }`},
		shape.Box(), a.Read(), sum.Reduce(device.Sum, 0, nil, ""))
	devicetest.Expect(sum, (1+2+3+4+5)<<30)

	edge := grid.Span(0, rows).By(columns-1, columns)
	small, host := devicetest.NewBuffer[uint8](r, shape, nil, edge), make(device.Host, rows)
	r.Copy(small.Pieces[0].Block, a.Pieces[0].Block, strided.Between(edge, shape.Box(), edge, 1))
	devicetest.Expect(small, 3, 5)
	r.Copy(host, a.Pieces[0].Block, strided.Between(edge, shape.Box(), edge, 1))
	if host[0] != 3 || host[1] != 5 {
		t.Errorf("the last column is %v", host)
	}

	// The same bytes as short rows, whose offsets are long.
	square, corner := grid.Size(5<<14, 1<<16).Box(), grid.Span(4<<14-1, 4<<14+1).By(9, 10)
	r.Copy(host, a.Pieces[0].Block, strided.Between(corner, square, corner, 1))
	if host[0] != 4 || host[1] != 5 {
		t.Errorf("the rows round 4 GiB hold %v", host)
	}
	r.Copy(small.Pieces[0].Block, a.Pieces[0].Block, strided.Between(corner, square, corner, 1))
	devicetest.Expect(small, 4, 5)
	last := grid.Span(5<<14-2, 5<<14).By(9, 10)
	r.Copy(a.Pieces[0].Block, device.Host{7, 8}, strided.Between(square, last, last, 1))
	r.Copy(small.Pieces[0].Block, a.Pieces[0].Block, strided.Between(last, square, last, 1))
	devicetest.Expect(small, 7, 8)
}

// FullGPU tests that a GPU refuses promptly and recovers. A CPU's driver would use up the host's memory.
func FullGPU(t *testing.T, p accel.Processor) {
	r := newRig(t, p)
	capacity := r.Device.Info().Capacity
	if large, err := r.Device.Alloc(capacity / 10 * 7); err == nil {
		defer large.Free()
	} else if t.Log(err); !errors.Is(err, device.ErrOutOfMemory) {
		t.Fail()
	}
	var blocks []device.Block
	for {
		b, err := r.Device.Alloc(capacity / 100)
		if err != nil {
			if !errors.Is(err, device.ErrOutOfMemory) {
				t.Error(err)
			}
			t.Logf("after %d blocks: %v", len(blocks), err)
			break
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		b.Free()
	}
	devicetest.Expect(devicetest.NewBuffer[int](r, grid.Size(1), nil), 0)
}

// FaultOnGPU tests that a kernel's fault is an error. That spoils the driver for the whole process, so the
// calling test runs again in another.
func FaultOnGPU(t *testing.T, p accel.Processor) {
	const inChild = "ACCEL_TEST_CHILD"
	if os.Getenv(inChild) == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.timeout=15s", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		out, err := child.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Error(err)
		}
		return
	}
	r := newRig(t, p)
	none := devicetest.NewBuffer[int](r, grid.Size(1), nil, grid.Box{})
	err := r.Try(device.Kernel{OpenCL: `CELER_KERNEL(a) { CELER_AT(a, 0) = 1; }`}, grid.Span(0, 1), none.Write())
	if t.Log(err); err == nil {
		t.Error("the launch succeeded")
	}
}

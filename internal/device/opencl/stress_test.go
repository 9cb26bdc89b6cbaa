//go:build stress

package opencl

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	. "github.com/celer/celer/internal/device/devicetest"
	"github.com/celer/celer/internal/strided"
)

func TestSizesAndOffsetsBeyond32Bits(t *testing.T) {
	const rows, columns = 2, 5 << 29
	if BestProcessor(t).MaxAlloc < rows*columns {
		t.Skip("needs a device that allocates 5 GiB at once")
	}
	r, shape := newRig(t), grid.Size(rows, columns)
	dirty, err := r.Device.Alloc(shape.Area())
	r.Must(err)
	r.Copy(dirty, device.Host{1}, strided.Move{Dst: strided.Dense(shape.Area()-1, 1), Src: strided.Dense(0, 1)})
	dirty.Free()
	a, sum := NewBuffer[uint8](r, shape, nil), NewBuffer[int](r, grid.Size(), nil)
	r.Run(device.Kernel{OpenCL: `CELER_KERNEL(a) { CELER_AT(a, CELER_ID(0), CELER_ID(1)) += 1 + (CELER_LINEAR_ID >> 30); }`}, shape.Box(), a.Write())
	r.Run(device.Kernel{OpenCL: `CELER_KERNEL(a, sum) { CELER_REDUCE(sum, CELER_AT(a, CELER_ID(0), CELER_ID(1))); }`},
		shape.Box(), a.Read(), sum.Reduce(device.Sum, 0, nil, ""))
	Expect(sum, (1+2+3+4+5)<<30)

	edge := grid.Span(0, rows).By(columns-1, columns)
	small, host := NewBuffer[uint8](r, shape, nil, edge), make(device.Host, rows)
	r.Copy(small.Pieces[0].Block, a.Pieces[0].Block, strided.Between(edge, shape.Box(), edge, 1))
	Expect(small, 3, 5)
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
	Expect(small, 4, 5)
	last := grid.Span(5<<14-2, 5<<14).By(9, 10)
	r.Copy(a.Pieces[0].Block, device.Host{7, 8}, strided.Between(square, last, last, 1))
	r.Copy(small.Pieces[0].Block, a.Pieces[0].Block, strided.Between(last, square, last, 1))
	Expect(small, 7, 8)
}

func TestAFullGPURefusesPromptlyAndRecovers(t *testing.T) {
	if !BestProcessor(t).GPU {
		t.Skip("needs a GPU: a CPU's driver would use up the host's memory")
	}
	r := newRig(t)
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
	Expect(NewBuffer[int](r, grid.Size(1), nil), 0)
}

// The fault spoils the driver for the whole process, so it happens in another.
func TestAKernelThatFaultsOnAGPUIsAnError(t *testing.T) {
	if !BestProcessor(t).GPU {
		t.Skip("needs a GPU: on a CPU the fault would end the process")
	}
	const inChild = "OPENCL_TEST_CHILD"
	if os.Getenv(inChild) == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.timeout=15s", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		out, err := child.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Error(err)
		}
		return
	}
	r := newRig(t)
	none := NewBuffer[int](r, grid.Size(1), nil, grid.Box{})
	err := r.Try(device.Kernel{OpenCL: `CELER_KERNEL(a) { CELER_AT(a, 0) = 1; }`}, grid.Span(0, 1), none.Write())
	if t.Log(err); err == nil {
		t.Error("the launch succeeded")
	}
}

//go:build stress

package opencl

import (
	"errors"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	. "github.com/celer/celer/internal/device/devicetest"
	"github.com/celer/celer/internal/strided"
)

func TestSizesAndOffsetsBeyond32Bits(t *testing.T) {
	const rows, columns = 2, 5 << 29
	if processor(t).MaxAlloc < rows*columns {
		t.Skip("needs a device that allocates 5 GiB at once")
	}
	r, shape := newRig(t), grid.Size(rows, columns)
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
}

func TestAFullGPURefusesPromptlyAndRecovers(t *testing.T) {
	if !processor(t).GPU {
		t.Skip("needs a GPU: a CPU's driver would use up the host's memory")
	}
	r := newRig(t)
	capacity := r.Device.Info().Capacity
	r.Alloc(min(capacity/10*7, processor(t).MaxAlloc))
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

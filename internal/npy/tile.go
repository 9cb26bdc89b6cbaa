package npy

import (
	"fmt"
	"iter"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/strided"
)

const (
	// scratchSize bounds the memory of one read or write, unless a single element is larger.
	scratchSize = 1 << 20
	// callCost is about how many bytes can be copied in the time of one system call.
	callCost = 4 << 10
	// minLane is the length from which a lane repays the cost of starting on it.
	minLane = 64
)

// A block is memory that holds the elements of a box.
type block struct {
	data     []byte
	box      grid.Box
	elemSize int
	fortran  bool // axis 0 varies fastest
}

// lane returns the elements from p onwards along an axis.
func (b block) lane(p grid.Point, axis int) lane {
	offset, stride, laneStride := 0, b.elemSize, b.elemSize
	for i := range grid.MaxDims {
		a := grid.MaxDims - 1 - i
		if b.fortran {
			a = i
		}
		if a == axis {
			laneStride = stride
		}
		offset += (p[a] - b.box.Min()[a]) * stride
		stride *= b.box.Len(a)
	}
	return lane{b.data[offset:], laneStride}
}

// checkPart makes sure that a non-empty box lies both in the array and in the block.
func (b block) checkPart(box grid.Box, shape grid.Shape) error {
	switch {
	case box.Dims() != shape.Dims() || !shape.Box().Covers(box):
		return fmt.Errorf("%v is outside the array's shape %v", box, shape)
	case !b.box.Covers(box) || len(b.data) < b.box.Area()*b.elemSize:
		return fmt.Errorf("%v is outside the %d bytes allocated for %v", box, len(b.data), b.box)
	}
	return nil
}

// between converts the elements of box from one block to another, which is row-major.
func (c conversion) between(dst, src block, box grid.Box) error {
	if box.Empty() {
		return nil
	}
	if c.verbatim && !src.fortran {
		strided.Between(dst.box, src.box, box, dst.elemSize).Copy(dst.data, src.data)
		return nil
	}
	axis := max(box.Dims()-1, 0)
	for slower := axis - 1; slower >= 0 && box.Len(axis) < minLane; slower-- {
		if box.Len(slower) > box.Len(axis) {
			axis = slower
		}
	}
	starts := box
	if lo, _ := box.Span(axis); box.Dims() > 0 {
		starts = box.With(axis, lo, lo+1)
	}
	for p := range starts.Points {
		if m := c.apply(dst.lane(p, axis), src.lane(p, axis), box.Len(axis)); m != nil {
			p[axis] += m.index
			return fmt.Errorf("element %s%s is %s, which does not fit %v", formatTuple(p[:box.Dims()]), m.member, m.value, m.target)
		}
	}
	return nil
}

// tileLens returns the lengths of a tile of box that fits the scratch memory and has the longest
// runs that leave room for at least depth layers along axis 0.
func tileLens(box grid.Box, elemSize, depth int) grid.Point {
	capacity := max(scratchSize/elemSize, 1)
	layer := max(capacity/min(depth, box.Len(0)), 1)
	var lens grid.Point
	lens[2] = min(box.Len(2), layer)
	lens[1] = min(box.Len(1), layer/lens[2])
	lens[0] = min(box.Len(0), capacity/(lens[1]*lens[2]))
	return lens
}

// tiles cuts box into pieces of at most the given lengths, in row-major order.
func tiles(box grid.Box, lens grid.Point) iter.Seq[grid.Box] {
	return func(yield func(grid.Box) bool) {
		lo, hi := box.Min(), box.Max()
		for i := lo[0]; i < hi[0]; i += lens[0] {
			for j := lo[1]; j < hi[1]; j += lens[1] {
				for k := lo[2]; k < hi[2]; k += lens[2] {
					tile := grid.NewBox(box.Dims(), grid.Point{i, j, k}, grid.Point{i + lens[0], j + lens[1], k + lens[2]})
					if !yield(tile.Intersect(box)) {
						return
					}
				}
			}
		}
	}
}

// eachRun hands io each run of a move, in memory and as an offset into the file's data.
func eachRun(memory []byte, m strided.Move, io func(run []byte, offset int) error) error {
	for i := range m.Src.Count[0] {
		for j := range m.Src.Count[1] {
			at := m.Dst.Offset + i*m.Dst.Stride[0] + j*m.Dst.Stride[1]
			if err := io(memory[at:at+m.Dst.Run], m.Src.Offset+i*m.Src.Stride[0]+j*m.Src.Stride[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// worthDirect reports whether a move's runs are long enough for a system call each.
func worthDirect(m strided.Move) bool { return m.Src.Contiguous() || m.Src.Run >= callCost }

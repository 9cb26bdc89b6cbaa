package executor

import (
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/hostmem"
	"github.com/celer/celer/internal/strided"
)

// appendMoves appends the moves for a region of a copy, which must be all of it if a side is linear.
func appendMoves(moves []strided.Move, c *instrgraph.Copy, region grid.Region) []strided.Move {
	packed := 0 // bytes of the boxes so far
	for box := range region.Boxes {
		dest, source := c.Dest.Box, c.Source.Box
		var destOffset, sourceOffset int
		if c.Dest.Linear() {
			dest, destOffset = box, c.Dest.Offset+packed
		}
		if c.Source.Linear() {
			source, sourceOffset = box, c.Source.Offset+packed
		}
		move := strided.Between(dest, source, box, c.Buffer.ElemSize)
		move.Dst.Offset += destOffset
		move.Src.Offset += sourceOffset
		moves = append(moves, move)
		packed += move.Src.Size()
	}
	return moves
}

// drainBytes is about how much a draining copy moves before it gives pages back.
const drainBytes = 16 << 20

func copyOnHost(j *job) {
	c, dst, src := j.instr.(*instrgraph.Copy), j.copy.Dst.(device.Host), j.copy.Src.(device.Host)
	if !c.Drains {
		for _, move := range j.copy.Moves {
			move.Copy(dst, src)
		}
		return
	}
	held := c.Source.Box
	rowBytes := len(src) / held.Len(0)
	rows := max(drainBytes/rowBytes, 1)
	for first, end := held.Span(0); first < end; first += rows {
		slab := held.With(0, first, min(first+rows, end))
		for _, move := range appendMoves(j.copy.Moves[:0], c, c.Region.Intersect(slab.Region())) {
			move.Copy(dst, src)
		}
		hostmem.Discard(src[(first-held.Min()[0])*rowBytes:][:slab.Len(0)*rowBytes])
	}
}

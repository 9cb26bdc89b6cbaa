package opencl

import (
	"fmt"
	"iter"
	"math"
	"math/bits"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/csource"
)

const (
	// A wide processor is full with threadsPerUnit threads on each unit; a narrow one is balanced with
	// boxesPerUnit boxes.
	threadsPerUnit = 2048
	boxesPerUnit   = 32
	maxGridGroups  = 1 << 30

	// Where a kernel leaves it open, a GPU's group has groupThreads threads, with rowThreads of them on
	// the fastest axis if the other axes can take the rest.
	groupThreads, rowThreads = 256, 64
	// In a large launch with long rows a GPU's thread gets several items, unless the source is so long
	// that an item's work dwarfs its index arithmetic.
	itemsPerThread    = 4
	longRow           = 4 * csource.Warp * itemsPerThread
	maxRepeatedSource = 4 << 10

	// The slots of a launch's reductions get at most slotBytes. They must be filled and folded, so beyond
	// cheapCells elements they also stay in proportion to the items.
	slotBytes    = 64 << 20
	cheapCells   = 1 << 20
	cellsPerItem = 4
	// Integer arrays up to these sizes are gathered in local memory, or in the slots of a narrow processor.
	groupArrayBytes = 32 << 10
	slotArrayBytes  = 256 << 10
)

// choose completes a launch's signature, and returns how many threads its reductions allow.
func (c *chip) choose(sig *csource.Signature, l *device.Launch) (maxThreads int, err error) {
	local, reduces := 0, false
	for i := range sig.Params {
		p := &sig.Params[i]
		reduces = reduces || p.Kind == device.ReductionParam
		if p.Kind == device.LocalParam {
			local += p.Local.Area() * int(p.Type.Size())
		}
	}
	switch {
	case local > c.LocalMemory:
		return 0, fmt.Errorf("the kernel needs %d bytes of local memory, and %s has %d", local, c.Name, c.LocalMemory)
	case sig.Group.Area() > c.MaxGroup:
		return 0, fmt.Errorf("a work group of %v has %d items, and %s allows %d", sig.Group, sig.Group.Area(), c.Name, c.MaxGroup)
	case sig.Group.Dims() > 0:
		sig.Walk = csource.Grouped
	case !c.wide:
		sig.Walk = csource.Blocked
	case reduces:
		sig.Walk = csource.Interleaved
	default:
		sig.Walk, sig.Each = csource.Direct, 1
		row := l.Box.Len(max(sig.Dims-1, 0))
		if l.Box.Area() >= c.manyItems && row >= longRow && len(l.Kernel.OpenCL) <= maxRepeatedSource && !sig.Check {
			sig.Each = itemsPerThread
		}
	}
	// A GPU pays dearly for 64-bit addresses. But only in those can its compiler see that a thread's
	// stores miss its next items' loads.
	for i := range sig.Params {
		p := &sig.Params[i]
		p.Small = c.wide && p.Kind == device.BufferParam && !(p.Writable && sig.Each > 1) && small(l.Bindings[i].Pieces)
	}
	return c.chooseGathers(sig, l), nil
}

func small(pieces []device.Piece) bool {
	for i := range pieces {
		if pieces[i].Allocated.Area() > math.MaxInt32 {
			return false
		}
	}
	return true
}

// chooseGathers returns how many threads there are slots for.
func (c *chip) chooseGathers(sig *csource.Signature, l *device.Launch) int {
	cells, bytes, spare := 0, 0, min(groupArrayBytes, c.LocalMemory)
	for i := range sig.Params {
		p := &sig.Params[i]
		if p.Kind != device.ReductionParam {
			continue
		}
		bins, size := l.Kernel.Params[i].Shape.Area(), int(p.Type.Size())
		atomic := p.Commutes() && (size == 4 || c.Atomics64)
		switch room := ceilPow2(max(bins, 256)); { // few sizes make few programs
		case bins == 1:
			p.Gather = csource.InRegister
		case atomic && sig.Walk == csource.Interleaved && room*size <= spare:
			p.Gather, p.Bins = csource.InGroup, room
			spare -= room * size
			continue
		case atomic && (sig.Walk != csource.Blocked || bins*size > slotArrayBytes):
			p.Gather = csource.Atomically
			continue
		default:
			p.Gather = csource.InSlot
		}
		cells, bytes = cells+bins, bytes+bins*size
	}
	if bytes == 0 {
		return math.MaxInt
	}
	worthwhile := max(cheapCells, min(l.Box.Area(), slotBytes)*cellsPerItem)
	return max(1, min(slotBytes/bytes, worthwhile/cells))
}

// A plan covers a launch with one or more grids. Its points are by axis of the items. It depends only
// on the launch and the processor, which fixes the order of reductions.
type plan struct {
	dims   int
	walk   csource.Walk
	group  grid.Point // threads in a group
	groups grid.Point // groups in a full grid
	step   grid.Point // items of a thread, under the Blocked walk
	each   int        // items of a thread on the last axis, under the Direct walk
	span   grid.Point // items of a full grid
}

func (c *chip) plan(p *program, box grid.Box, maxThreads int) plan {
	pl := plan{dims: p.sig.Dims, walk: p.sig.Walk, each: max(p.sig.Each, 1), group: grid.Point{1, 1, 1}, groups: grid.Point{1, 1, 1}}
	lens := grid.Point{box.Len(0), box.Len(1), box.Len(2)}
	pl.span = lens
	budget := maxGridGroups
	switch pl.walk {
	case csource.Blocked:
		budget = min(maxThreads, c.Units*boxesPerUnit)
		for axis := range pl.dims { // slowest first, to keep rows long
			pl.step[axis] = ceilDiv(lens[axis], budget)
			pl.groups[axis] = ceilDiv(lens[axis], pl.step[axis])
			budget /= pl.groups[axis]
		}
		return pl
	case csource.Grouped:
		pl.group = grid.Point{p.sig.Group.Len(0), p.sig.Group.Len(1), p.sig.Group.Len(2)}
	case csource.Interleaved:
		maxThreads = min(maxThreads, c.Units*threadsPerUnit)
		if last := pl.dims - 1; box.Area() >= maxThreads*csource.Unroll && lens[max(last, 0)] >= csource.Warp*csource.Unroll {
			lens[last] /= csource.Unroll // so that a thread has several items of each row
		}
		pl.group = groupFor(pl.dims, lens, min(groupThreads, p.main.maxGroup, maxThreads))
	case csource.Direct:
		lens = pl.threadsFor(lens)
		pl.group = groupFor(pl.dims, lens, min(groupThreads, p.main.maxGroup, maxThreads))
	}
	budget = max(1, min(budget, maxThreads/area(pl.group)))
	for axis := pl.dims - 1; axis >= 0; axis-- {
		pl.groups[axis] = min(ceilDiv(lens[axis], pl.group[axis]), c.maxGroups[pl.dims-1-axis], budget)
		budget /= pl.groups[axis]
		if pl.walk != csource.Interleaved {
			pl.span[axis] = pl.groups[axis] * pl.group[axis]
		}
	}
	if last := pl.dims - 1; pl.each > 1 { // whole warps only, should groups be smaller than one
		pl.span[last] = pl.span[last] / csource.Warp * csource.Warp * pl.each
	}
	return pl
}

// threadsFor returns how many threads cover some lengths, if none has more than its share of a row.
func (pl *plan) threadsFor(lens grid.Point) grid.Point {
	if pl.each > 1 {
		lens[pl.dims-1] = ceilDiv(lens[pl.dims-1], csource.Warp*pl.each) * csource.Warp
	}
	return lens
}

// groupFor shapes a group of at most that many threads so that few of them fall outside the items.
func groupFor(dims int, lens grid.Point, threads int) grid.Point {
	const maxDepth = 64 // NVIDIA's limit on the third thread axis
	group := grid.Point{1, 1, 1}
	threads = 1 << (bits.Len(uint(threads)) - 1)
	for _, caps := range [...][3]int{{rowThreads, threads, maxDepth}, {threads, 1, 1}} {
		for axis := dims - 1; axis >= 0; axis-- {
			for area(group) < threads && group[axis] < min(lens[axis], caps[dims-1-axis]) {
				group[axis] *= 2
			}
		}
	}
	return group
}

// threads returns the size of a full grid.
func (pl *plan) threads() int { return area(pl.group) * area(pl.groups) }

// grid returns the driver's sizes for a tile.
func (pl *plan) grid(t *csource.Tile) (global, local [3]int) {
	global, local = [3]int{1, 1, 1}, [3]int{1, 1, 1}
	threads := pl.threadsFor(grid.Point{t.Max[0] - t.Min[0], t.Max[1] - t.Min[1], t.Max[2] - t.Min[2]})
	for axis := range pl.dims {
		d := pl.dims - 1 - axis
		global[d] = min(pl.groups[axis], ceilDiv(threads[axis], pl.group[axis]))
		if pl.walk != csource.Grouped {
			local[d] = pl.group[axis]
		}
	}
	if pl.walk == csource.Grouped {
		local[0] = area(pl.group)
	}
	for d := range global {
		global[d] *= local[d]
	}
	return global, local
}

// tiles yields the parts of a launch that get a grid each.
func (pl *plan) tiles(l *device.Launch) iter.Seq[csource.Tile] {
	return func(yield func(csource.Tile) bool) {
		lo, hi := l.Box.Min(), l.Box.Max()
		t := csource.Tile{Step: pl.step}
		for t.Min[0] = lo[0]; t.Min[0] < hi[0]; t.Min[0] += pl.span[0] {
			for t.Min[1] = lo[1]; t.Min[1] < hi[1]; t.Min[1] += pl.span[1] {
				for t.Min[2] = lo[2]; t.Min[2] < hi[2]; t.Min[2] += pl.span[2] {
					for axis := range grid.MaxDims {
						t.Max[axis] = min(t.Min[axis]+pl.span[axis], hi[axis])
						if pl.walk == csource.Grouped {
							t.Step[axis] = (t.Min[axis] - l.Kernel.Range.Min()[axis]) / pl.group[axis]
						}
					}
					if !yield(t) {
						return
					}
				}
			}
		}
	}
}

func area(p grid.Point) int { return p[0] * p[1] * p[2] }

func ceilPow2(n int) int { return 1 << bits.Len(uint(n-1)) }

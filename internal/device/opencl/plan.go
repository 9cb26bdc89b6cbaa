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
	grouped := sig.Group.Dims() > 0
	var reduces bool
	var cells, bytes, local int
	for i := range sig.Params {
		p := &sig.Params[i]
		if p.Kind == device.LocalParam {
			local += p.Local.Area() * int(p.Type.Size())
		}
		if p.Kind != device.ReductionParam {
			continue
		}
		reduces = true
		bins, size := l.Kernel.Params[i].Shape.Area(), int(p.Type.Size())
		atomic := p.Commutes() && (size == 4 || c.Atomics64)
		switch room := ceilPow2(max(bins, 256)); { // few sizes make few programs
		case bins == 1:
			p.Gather = csource.InRegister
		case atomic && c.wide && !grouped && room*size <= min(groupArrayBytes, c.LocalMemory)-local:
			p.Gather, p.Bins = csource.InGroup, room
			local += room * size
			continue
		case atomic && (c.wide || grouped || bins*size > slotArrayBytes):
			p.Gather = csource.Atomically
			continue
		default:
			p.Gather = csource.InSlot
		}
		cells, bytes = cells+bins, bytes+bins*size
	}
	switch {
	case local > c.LocalMemory:
		return 0, fmt.Errorf("the kernel needs %d bytes of local memory, and %s has %d", local, c.Name, c.LocalMemory)
	case sig.Group.Area() > c.MaxGroup:
		return 0, fmt.Errorf("a work group of %v has %d items, and %s allows %d", sig.Group, sig.Group.Area(), c.Name, c.MaxGroup)
	case grouped:
		sig.Walk = csource.Grouped
	case !c.wide:
		sig.Walk = csource.Blocked
	case reduces:
		sig.Walk = csource.Interleaved
	default:
		sig.Walk = csource.OneEach
	}
	if bytes == 0 {
		return math.MaxInt, nil
	}
	worthwhile := max(cheapCells, min(l.Box.Area(), slotBytes)*cellsPerItem)
	return max(1, min(slotBytes/bytes, worthwhile/cells)), nil
}

// A plan covers a launch with one or more grids. Its points are by axis of the items. It depends only
// on the launch and the processor, which fixes the order of reductions.
type plan struct {
	dims   int
	walk   csource.Walk
	group  grid.Point // threads in a group
	groups grid.Point // groups in a full grid
	step   grid.Point // items of a thread, under the Blocked walk
	span   grid.Point // items of a full grid
}

func (c *chip) plan(p *program, box grid.Box, maxThreads int) plan {
	pl := plan{dims: p.sig.Dims, walk: p.sig.Walk, group: grid.Point{1, 1, 1}, groups: grid.Point{1, 1, 1}}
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
		fallthrough
	case csource.OneEach:
		pl.group = c.groupFor(pl.dims, lens, min(c.threads, p.main.maxGroup, maxThreads))
	}
	budget = max(1, min(budget, maxThreads/area(pl.group)))
	for axis := pl.dims - 1; axis >= 0; axis-- {
		pl.groups[axis] = min(ceilDiv(lens[axis], pl.group[axis]), c.maxGroups[pl.dims-1-axis], budget)
		budget /= pl.groups[axis]
		if pl.walk != csource.Interleaved {
			pl.span[axis] = pl.groups[axis] * pl.group[axis]
		}
	}
	return pl
}

// groupFor shapes a group of at most that many threads so that few of them fall outside the items.
func (s *style) groupFor(dims int, lens grid.Point, threads int) grid.Point {
	const maxDepth = 64 // NVIDIA's limit on the third thread axis
	group := grid.Point{1, 1, 1}
	threads = 1 << (bits.Len(uint(threads)) - 1)
	for _, caps := range [...][3]int{{s.rowThreads, threads, maxDepth}, {threads, 1, 1}} {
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
	for axis := range pl.dims {
		d := pl.dims - 1 - axis
		global[d] = min(pl.groups[axis], ceilDiv(t.Max[axis]-t.Min[axis], pl.group[axis]))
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

package engine

import (
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
)

var oneToOne = grid.OneToOne()

// collidingAxes finds the axes along which a task's chunks declare writes to the same elements. The
// generators refuse such a cut between devices, but never see the cuts between one device's cores.
// It tries two cuts on each axis: after the first granule, and in the middle.
func collidingAxes(task *taskgraph.Record) (colliding [grid.MaxDims]bool) {
	mayCollide := func(a taskgraph.Access) bool { return a.Mode.Produces() && a.Mapper != oneToOne }
	if !slices.ContainsFunc(task.Accesses, mayCollide) {
		return colliding
	}
	for axis := range task.Range.Dims() {
		granule := task.Granularity[axis]
		if granules := task.Range.Len(axis) / granule; granules > 1 {
			colliding[axis] = collides(task, axis, granule) || collides(task, axis, granules/2*granule)
		}
	}
	return colliding
}

// collides reports whether the first length items along an axis write anything that the others write.
func collides(task *taskgraph.Record, axis, length int) bool {
	written := func(a taskgraph.Access, lo, hi int) grid.Region {
		return a.Mapper.Apply(grid.Chunk{Box: task.Range.With(axis, lo, hi), Range: task.Range, Buffer: a.Buffer.Shape})
	}
	lo, hi := task.Range.Span(axis)
	for _, a := range task.Accesses {
		for _, b := range task.Accesses {
			if a.Buffer.ID == b.Buffer.ID && a.Mode.Produces() && b.Mode.Produces() && written(a, lo, lo+length).Overlaps(written(b, lo+length, hi)) {
				return true
			}
		}
	}
	return false
}

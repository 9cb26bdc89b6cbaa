package device

import "github.com/celer/celer/grid"

// Interior returns the items of a compiled kernel's launch that may run its interior form. They touch only
// the first piece of each binding.
func Interior(l *Launch) grid.Box {
	task := l.Kernel.Compiled
	if task.Program.Interior == nil {
		return grid.Box{}
	}
	items := task.Interior.Intersect(l.Box)
	for i := range l.Bindings {
		if pieces := l.Bindings[i].Pieces; len(pieces) > 1 {
			touched := task.InteriorMappers[i].Apply(grid.Chunk{Box: items, Range: l.Kernel.Range, Buffer: l.Kernel.Params[i].Shape})
			if !pieces[0].Accessed.Covers(touched.Bounds()) {
				return grid.Box{}
			}
		}
	}
	return items
}

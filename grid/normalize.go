package grid

import (
	"cmp"
	"slices"
)

// normalize returns the union of boxes in canonical form. It reorders boxes and does not keep them.
func normalize(boxes []Box) Region {
	var bounds Box
	n := 0
	for i := range boxes {
		if !boxes[i].Empty() {
			bounds = bounds.Hull(boxes[i])
			boxes[n] = boxes[i]
			n++
		}
	}
	if n == 0 {
		return Region{}
	}
	for i := range n {
		if boxes[i].encloses(&bounds) {
			return Region{bounds: bounds}
		}
	}
	var scratch [scratchBoxes]Box
	canonical := sweep(scratch[:0], boxes[:n], 0, min(bounds.dims, MaxDims)-1)
	if len(canonical) == 1 {
		return Region{bounds: bounds}
	}
	kept := make([]Box, len(canonical))
	for i, box := range canonical {
		box.dims = bounds.dims
		kept[i] = box
	}
	return Region{bounds, kept}
}

// sweep appends the canonical form of the union of boxes, looking only at axes from axis to last.
// The slower axes of the results are for the caller to set.
func sweep(out, boxes []Box, axis, last int) []Box {
	sortAlong(boxes, axis)
	if axis == last {
		return appendRuns(out, boxes, axis)
	}
	var (
		activeScratch, sectionScratch [scratchBoxes / 2]Box
		openScratch, nextScratch      [scratchBoxes]int
	)
	active, section := activeScratch[:0], sectionScratch[:0]
	open, next := openScratch[:0], nextScratch[:0] // the results that reach the current slab
	for lo := 0; len(boxes) > 0 || len(active) > 0; {
		if len(active) == 0 {
			lo = boxes[0].min[axis]
		}
		for len(boxes) > 0 && boxes[0].min[axis] == lo {
			active, boxes = append(active, boxes[0]), boxes[1:]
		}
		hi := active[0].max[axis]
		for i := range active {
			hi = min(hi, active[i].max[axis])
		}
		if len(boxes) > 0 {
			hi = min(hi, boxes[0].min[axis])
		}

		section = sweep(section[:0], active, axis+1, last)
		j := 0
		for i := range section {
			cut := &section[i]
			for j < len(open) && startsBefore(&out[open[j]], cut, axis+1) {
				j++
			}
			if j < len(open) && out[open[j]].max[axis] == lo && sameSection(&out[open[j]], cut, axis+1) {
				out[open[j]].max[axis] = hi
				next = append(next, open[j])
				continue
			}
			cut.min[axis], cut.max[axis] = lo, hi
			next, out = append(next, len(out)), append(out, *cut)
		}
		open, next = next, open[:0]

		n := 0
		for i := range active {
			if active[i].max[axis] > hi {
				active[n] = active[i]
				n++
			}
		}
		active, lo = active[:n], hi
	}
	return out
}

// appendRuns fuses sorted intervals that touch or overlap.
func appendRuns(out, boxes []Box, axis int) []Box {
	out = append(out, boxes[0])
	for i := 1; i < len(boxes); i++ {
		if run := &out[len(out)-1]; boxes[i].min[axis] <= run.max[axis] {
			run.max[axis] = max(run.max[axis], boxes[i].max[axis])
		} else {
			out = append(out, boxes[i])
		}
	}
	return out
}

func sortAlong(boxes []Box, axis int) {
	if len(boxes) > scratchBoxes {
		slices.SortFunc(boxes, func(a, b Box) int { return cmp.Compare(a.min[axis], b.min[axis]) })
		return
	}
	for i := 1; i < len(boxes); i++ {
		for j := i; j > 0 && boxes[j].min[axis] < boxes[j-1].min[axis]; j-- {
			boxes[j], boxes[j-1] = boxes[j-1], boxes[j]
		}
	}
}

func startsBefore(a, b *Box, axis int) bool {
	for ; axis < MaxDims; axis++ {
		if a.min[axis] != b.min[axis] {
			return a.min[axis] < b.min[axis]
		}
	}
	return false
}

func sameSection(a, b *Box, axis int) bool {
	for ; axis < MaxDims; axis++ {
		if a.min[axis] != b.min[axis] || a.max[axis] != b.max[axis] {
			return false
		}
	}
	return true
}

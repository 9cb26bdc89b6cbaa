// Package bitmap is the point-by-point model against which tests check boxes and regions.
package bitmap

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/celer/celer/grid"
)

// A Set holds points. It has no false entries.
type Set map[grid.Point]bool

// Of returns the points of some boxes, using nothing of a box but its corners.
func Of(boxes ...grid.Box) Set {
	s := Set{}
	for _, box := range boxes {
		lo, hi := box.Min(), box.Max()
		for i := lo[0]; i < hi[0]; i++ {
			for j := lo[1]; j < hi[1]; j++ {
				for k := lo[2]; k < hi[2]; k++ {
					s[grid.Point{i, j, k}] = true
				}
			}
		}
	}
	return s
}

// OfRegion returns the points of a region.
func OfRegion(r grid.Region) Set { return Of(slices.Collect(r.Boxes)...) }

// Union returns the points of either set.
func (s Set) Union(o Set) Set {
	union := Set{}
	maps.Copy(union, s)
	maps.Copy(union, o)
	return union
}

// Intersect returns the points of both sets.
func (s Set) Intersect(o Set) Set { return s.Subtract(s.Subtract(o)) }

// Subtract returns the points of s that are not in o.
func (s Set) Subtract(o Set) Set {
	rest := Set{}
	for p := range s {
		if !o[p] {
			rest[p] = true
		}
	}
	return rest
}

// Covers reports whether s has every point of o.
func (s Set) Covers(o Set) bool { return len(o.Subtract(s)) == 0 }

// Equal reports whether the sets have the same points.
func (s Set) Equal(o Set) bool { return maps.Equal(s, o) }

// Sorted returns the points in row-major order.
func (s Set) Sorted() []grid.Point {
	return slices.SortedFunc(maps.Keys(s), func(a, b grid.Point) int { return slices.Compare(a[:], b[:]) })
}

// Bounds returns the smallest box that covers the set.
func (s Set) Bounds(dims int) grid.Box {
	var lo, hi grid.Point
	for i, p := range slices.Collect(maps.Keys(s)) {
		for axis, x := range p {
			if i == 0 {
				lo[axis], hi[axis] = x, x+1
			}
			lo[axis], hi[axis] = min(lo[axis], x), max(hi[axis], x+1)
		}
	}
	if len(s) == 0 {
		return grid.Box{}
	}
	return grid.NewBox(dims, lo, hi)
}

// Dims draws a dimensionality, mostly one in which boxes can differ.
func Dims(t *rapid.T) int { return rapid.SampledFrom([]int{2, 3, 1, 2, 3, 1, 0}).Draw(t, "dims") }

// Box draws a small box near the origin, so that boxes often meet. A few are empty.
func Box(t *rapid.T, dims int) grid.Box {
	if rapid.IntRange(0, 15).Draw(t, "kind") == 11 {
		return grid.Box{}
	}
	var lo, hi grid.Point
	for axis := range dims {
		reach := [...]int{1: 12, 2: 5, 3: 3}[dims]
		lo[axis] = rapid.IntRange(-2, reach).Draw(t, "lo")
		hi[axis] = lo[axis] + rapid.IntRange(1, 5).Draw(t, "len")
	}
	return grid.NewBox(dims, lo, hi)
}

// Boxes draws up to most boxes.
func Boxes(t *rapid.T, dims, most int) []grid.Box {
	boxes := make([]grid.Box, rapid.IntRange(0, most).Draw(t, "boxes"))
	for i := range boxes {
		boxes[i] = Box(t, dims)
	}
	return boxes
}

// Region draws a region of a few boxes.
func Region(t *rapid.T, dims int) grid.Region { return grid.RegionOf(Boxes(t, dims, 4)...) }

// Check runs a property for several rounds of rapid's hundred cases.
func Check(t *testing.T, rounds int, property func(*rapid.T)) {
	t.Helper()
	for range rounds {
		rapid.Check(t, property)
	}
}

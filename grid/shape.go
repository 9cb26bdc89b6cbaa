package grid

import (
	"strconv"
	"strings"
)

// A Shape is a length per axis. Unlike a [Box] it keeps its lengths when one of them is 0. The zero
// Shape has no axes and one element.
type Shape struct {
	lens Point // 0 beyond dims
	dims int
}

// Size returns the shape with the given lengths, slowest axis first. A buffer or task refuses a
// shape with a negative length or more than [MaxDims] axes.
func Size(lens ...int) Shape {
	s := Shape{dims: len(lens)}
	copy(s.lens[:], lens)
	return s
}

func (s Shape) trimmed() Shape {
	for axis := s.dims; axis < MaxDims; axis++ {
		s.lens[axis] = 0
	}
	return s
}

// Dims returns the number of axes.
func (s Shape) Dims() int { return s.dims }

// Len returns the length of one axis, which is 1 beyond the shape's axes.
func (s Shape) Len(axis int) int {
	if axis >= s.dims {
		return 1
	}
	return s.lens[axis]
}

// Area returns the number of elements.
func (s Shape) Area() int { return s.Box().Area() }

// Box returns the box of this shape that starts at the origin.
func (s Shape) Box() Box { return NewBox(s.dims, Point{}, s.lens) }

// At returns the box of this shape that starts at the given offset. Missing offsets are 0.
func (s Shape) At(offset ...int) Box {
	var lo Point
	copy(lo[:], offset)
	return NewBox(s.dims, lo, Point{lo[0] + s.lens[0], lo[1] + s.lens[1], lo[2] + s.lens[2]})
}

// String gives "4x6", or "scalar" for a shape without axes.
func (s Shape) String() string {
	if s.dims == 0 {
		return "scalar"
	}
	lens := make([]string, min(s.dims, MaxDims))
	for axis := range lens {
		lens[axis] = strconv.Itoa(s.lens[axis])
	}
	return strings.Join(lens, "x")
}

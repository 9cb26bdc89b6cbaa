package kernel

import (
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/probe"
)

type reducer[T any] struct {
	into    elements[T]
	combine func(a, b T) T
}

func (r *reducer[T]) add(index grid.Point, value T) {
	element := r.into.ref(probe.Reduce, index)
	*element = r.combine(*element, value)
}

// A Reducer combines the values of all items into one, with the operator that the task is given.
type Reducer[T any] struct{ reducer[T] }

// NewReducer returns a reducer that combines values onto a view, for calling a kernel as a plain function.
func NewReducer[T any](into View0[T], combine func(a, b T) T) Reducer[T] {
	return Reducer[T]{reducer[T]{into.elements, combine}}
}

// Add combines a value into the result.
func (r Reducer[T]) Add(value T) { r.add(grid.Point{}, value) }

// A Reducer1 is like a [Reducer] for each element of a 1-D buffer.
type Reducer1[T any] struct{ reducer[T] }

// NewReducer1 returns a reducer that combines values onto a view, for calling a kernel as a plain function.
func NewReducer1[T any](into View1[T], combine func(a, b T) T) Reducer1[T] {
	return Reducer1[T]{reducer[T]{into.elements, combine}}
}

// Add combines a value into an element.
func (r Reducer1[T]) Add(x int, value T) { r.add(grid.Point{x}, value) }

// Size returns the buffer's length.
func (r Reducer1[T]) Size() (n int) { return View1[T]{r.into}.Size() }

// A Reducer2 is like a [Reducer] for each element of a 2-D buffer.
type Reducer2[T any] struct{ reducer[T] }

// NewReducer2 returns a reducer that combines values onto a view, for calling a kernel as a plain function.
func NewReducer2[T any](into View2[T], combine func(a, b T) T) Reducer2[T] {
	return Reducer2[T]{reducer[T]{into.elements, combine}}
}

// Add combines a value into an element.
func (r Reducer2[T]) Add(y, x int, value T) { r.add(grid.Point{y, x}, value) }

// Size returns the buffer's lengths.
func (r Reducer2[T]) Size() (h, w int) { return View2[T]{r.into}.Size() }

// A Reducer3 is like a [Reducer] for each element of a 3-D buffer.
type Reducer3[T any] struct{ reducer[T] }

// NewReducer3 returns a reducer that combines values onto a view, for calling a kernel as a plain function.
func NewReducer3[T any](into View3[T], combine func(a, b T) T) Reducer3[T] {
	return Reducer3[T]{reducer[T]{into.elements, combine}}
}

// Add combines a value into an element.
func (r Reducer3[T]) Add(z, y, x int, value T) { r.add(grid.Point{z, y, x}, value) }

// Size returns the buffer's lengths.
func (r Reducer3[T]) Size() (d, h, w int) { return View3[T]{r.into}.Size() }

package kernel

import (
	"fmt"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/probe"
)

type probePoint = probe.Point

// elements are those of a view, in row-major order.
type elements[T any] struct {
	probePoint
	data  []T
	shape grid.Shape
}

func newElements[T any](data []T, lens ...int) elements[T] {
	shape, area := grid.Size(lens...), 1.0
	for _, n := range lens {
		if area *= float64(n); n < 0 {
			panic(fmt.Sprintf("kernel: the shape %v has a negative length", shape))
		}
	}
	if area != float64(len(data)) {
		panic(fmt.Sprintf("kernel: %d elements do not make a view of shape %v", len(data), shape))
	}
	return elements[T]{data: data, shape: shape}
}

func (e *elements[T]) ref(kind probe.Kind, index grid.Point) *T {
	probe.Notify(e.probePoint, kind, index)
	offset := 0
	for axis := range e.shape.Dims() {
		n := e.shape.Len(axis)
		if uint(index[axis]) >= uint(n) {
			stray := index // so that index itself stays off the heap
			panic(fmt.Sprintf("kernel: index %v is out of range for a view of shape %v", stray[:e.shape.Dims()], e.shape))
		}
		offset = offset*n + index[axis]
	}
	return &e.data[offset]
}

// A View0 is a buffer of one element, as a kernel sees it.
type View0[T any] struct{ elements[T] }

// NewView0 returns a view of data, which has one element, for calling a kernel as a plain function.
func NewView0[T any](data []T) View0[T] { return View0[T]{newElements(data)} }

// At returns the element.
func (v View0[T]) At() T { return *v.ref(probe.Read, grid.Point{}) }

// Set writes the element.
func (v View0[T]) Set(value T) { *v.ref(probe.Write, grid.Point{}) = value }

// Ref returns the address of the element, for using one of its fields and for atomics.
func (v View0[T]) Ref() *T { return v.ref(probe.Refer, grid.Point{}) }

// A View1 is a 1-D buffer as a kernel sees it: whole, by global index.
type View1[T any] struct{ elements[T] }

// NewView1 returns a view of data, for calling a kernel as a plain function.
func NewView1[T any](data []T) View1[T] { return View1[T]{newElements(data, len(data))} }

// At returns an element.
func (v View1[T]) At(x int) T { return *v.ref(probe.Read, grid.Point{x}) }

// Set writes an element.
func (v View1[T]) Set(x int, value T) { *v.ref(probe.Write, grid.Point{x}) = value }

// Ref returns the address of an element, for using one of its fields and for atomics.
func (v View1[T]) Ref(x int) *T { return v.ref(probe.Refer, grid.Point{x}) }

// Size returns the buffer's length.
func (v View1[T]) Size() (n int) { return v.shape.Len(0) }

// A View2 is a 2-D buffer as a kernel sees it: whole, by global index.
type View2[T any] struct{ elements[T] }

// NewView2 returns a view of data in row-major order, for calling a kernel as a plain function.
func NewView2[T any](data []T, h, w int) View2[T] { return View2[T]{newElements(data, h, w)} }

// At returns an element.
func (v View2[T]) At(y, x int) T { return *v.ref(probe.Read, grid.Point{y, x}) }

// Set writes an element.
func (v View2[T]) Set(y, x int, value T) { *v.ref(probe.Write, grid.Point{y, x}) = value }

// Ref returns the address of an element, for using one of its fields and for atomics.
func (v View2[T]) Ref(y, x int) *T { return v.ref(probe.Refer, grid.Point{y, x}) }

// Size returns the buffer's lengths.
func (v View2[T]) Size() (h, w int) { return v.shape.Len(0), v.shape.Len(1) }

// A View3 is a 3-D buffer as a kernel sees it: whole, by global index.
type View3[T any] struct{ elements[T] }

// NewView3 returns a view of data in row-major order, for calling a kernel as a plain function.
func NewView3[T any](data []T, d, h, w int) View3[T] { return View3[T]{newElements(data, d, h, w)} }

// At returns an element.
func (v View3[T]) At(z, y, x int) T { return *v.ref(probe.Read, grid.Point{z, y, x}) }

// Set writes an element.
func (v View3[T]) Set(z, y, x int, value T) { *v.ref(probe.Write, grid.Point{z, y, x}) = value }

// Ref returns the address of an element, for using one of its fields and for atomics.
func (v View3[T]) Ref(z, y, x int) *T { return v.ref(probe.Refer, grid.Point{z, y, x}) }

// Size returns the buffer's lengths.
func (v View3[T]) Size() (d, h, w int) { return v.shape.Len(0), v.shape.Len(1), v.shape.Len(2) }

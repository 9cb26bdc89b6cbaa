package difftest

import (
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/probe"
	"github.com/celer/celer/kernel"
	"github.com/celer/celer/runtime"
)

// An Arg is a buffer, an accessor or a reduction. It is immutable: each run has its own copy of the elements.
type Arg interface {
	buffer() buffer
	// begin prepares the elements, a []T, for a step of the plain function.
	begin(elements any)
	// plain returns the view or reducer of the elements that the plain function takes.
	plain(elements any, observer probe.Observer) any
	// submitted returns what the constructor takes, given the *runtime.Buffer[T].
	submitted(buffer any) any
}

type buffer interface {
	shape() grid.Shape
	elements() any
	place(q *runtime.Queue) placed
}

// A placed buffer is one of a running job.
type placed struct {
	buffer any
	fetch  func() (any, error)
}

// A Buffer is a shape and the first contents.
type Buffer[T any] struct {
	size grid.Shape
	data []T
}

// Filled returns a buffer whose elements, in row-major order, are what element gives.
func Filled[T any](shape grid.Shape, element func(i int) T) *Buffer[T] {
	b := Zeros[T](shape)
	for i := range b.data {
		b.data[i] = element(i)
	}
	return b
}

// Zeros returns a buffer of zero values.
func Zeros[T any](shape grid.Shape) *Buffer[T] { return &Buffer[T]{shape, make([]T, shape.Area())} }

// Box returns all of the buffer's indices.
func (b *Buffer[T]) Box() grid.Box { return b.size.Box() }

func (b *Buffer[T]) buffer() buffer         { return b }
func (b *Buffer[T]) shape() grid.Shape      { return b.size }
func (b *Buffer[T]) elements() any          { return slices.Clone(b.data) }
func (*Buffer[T]) begin(any)                {}
func (*Buffer[T]) submitted(buffer any) any { return buffer }

func (b *Buffer[T]) plain(elements any, observer probe.Observer) any {
	switch data, s := elements.([]T), b.size; s.Dims() {
	case 0:
		view := kernel.NewView0(data)
		probe.Watch(&view, observer)
		return view
	case 1:
		view := kernel.NewView1(data)
		probe.Watch(&view, observer)
		return view
	case 2:
		view := kernel.NewView2(data, s.Len(0), s.Len(1))
		probe.Watch(&view, observer)
		return view
	default:
		view := kernel.NewView3(data, s.Len(0), s.Len(1), s.Len(2))
		probe.Watch(&view, observer)
		return view
	}
}

func (b *Buffer[T]) place(q *runtime.Queue) placed {
	buffer := runtime.NewBufferFrom(q, b.size, b.data)
	return placed{buffer, func() (any, error) {
		defer buffer.Release()
		return buffer.Fetch()
	}}
}

type accessor[T any] struct {
	*Buffer[T]
	mode   func(*runtime.Buffer[T], grid.Mapper) *runtime.Accessor[T]
	mapper grid.Mapper
}

func (a accessor[T]) submitted(buffer any) any { return a.mode(buffer.(*runtime.Buffer[T]), a.mapper) }

// Read returns an accessor with the caller's own mapper.
func (b *Buffer[T]) Read(m grid.Mapper) Arg { return accessor[T]{b, (*runtime.Buffer[T]).Read, m} }

// ReadWrite returns an accessor with the caller's own mapper.
func (b *Buffer[T]) ReadWrite(m grid.Mapper) Arg {
	return accessor[T]{b, (*runtime.Buffer[T]).ReadWrite, m}
}

// An Operator is one of the runtime's, and what it stands for.
type Operator[T any] struct {
	Runtime  runtime.Operator[T]
	Identity T
	Combine  func(a, b T) T
}

type reduction[T any] struct {
	*Buffer[T]
	operator Operator[T]
	onto     bool
}

// Reduce returns a reduction that starts from the identity.
func (b *Buffer[T]) Reduce(op Operator[T]) Arg { return reduction[T]{b, op, false} }

// ReduceOnto returns a reduction that starts from the buffer's contents.
func (b *Buffer[T]) ReduceOnto(op Operator[T]) Arg { return reduction[T]{b, op, true} }

func (r reduction[T]) begin(elements any) {
	if data := elements.([]T); !r.onto {
		copy(data, slices.Repeat([]T{r.operator.Identity}, len(data)))
	}
}

func (r reduction[T]) plain(elements any, observer probe.Observer) any {
	switch view := r.Buffer.plain(elements, observer).(type) {
	case kernel.View0[T]:
		return kernel.NewReducer(view, r.operator.Combine)
	case kernel.View1[T]:
		return kernel.NewReducer1(view, r.operator.Combine)
	case kernel.View2[T]:
		return kernel.NewReducer2(view, r.operator.Combine)
	default:
		return kernel.NewReducer3(view.(kernel.View3[T]), r.operator.Combine)
	}
}

func (r reduction[T]) submitted(buffer any) any {
	if r.onto {
		return buffer.(*runtime.Buffer[T]).ReduceOnto(r.operator.Runtime)
	}
	return buffer.(*runtime.Buffer[T]).Reduce(r.operator.Runtime)
}

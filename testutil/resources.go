package testutil

import (
	"reflect"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
)

// A BufferOption changes a new buffer.
type BufferOption func(*taskgraph.BufferSpec)

// Initialized gives a buffer first contents from the program, on every node.
func Initialized() BufferOption { return func(s *taskgraph.BufferSpec) { s.Initialized = true } }

// BufferName names a buffer.
func BufferName(name string) BufferOption { return func(s *taskgraph.BufferSpec) { s.Name = name } }

// ElemType gives a buffer's elements the size and alignment of E.
func ElemType[E any]() BufferOption {
	elem := reflect.TypeFor[E]()
	return func(s *taskgraph.BufferSpec) { s.ElemSize, s.ElemAlign = int(elem.Size()), elem.Align() }
}

// NewBuffer creates a buffer that has no memory behind it. Without options it is unwritten, and its
// elements have 4 bytes.
func (c *TaskContext) NewBuffer(shape grid.Shape, opts ...BufferOption) *taskgraph.Buffer {
	c.t.Helper()
	c.requireOpen()
	spec := taskgraph.BufferSpec{Shape: shape, ElemSize: 4, ElemAlign: 4}
	for _, apply := range opts {
		apply(&spec)
	}
	b, err := c.generator.NewBuffer(spec)
	c.advance(err)
	c.buffers = append(c.buffers, b)
	return b
}

// Rename gives a buffer the name by which later records know it.
func (c *TaskContext) Rename(b *taskgraph.Buffer, name string) {
	c.t.Helper()
	c.requireOpen()
	c.buffers = append(c.buffers, c.generator.Rename(b, name))
}

// Release ends a buffer's life after the tasks submitted so far.
func (c *TaskContext) Release(b *taskgraph.Buffer) {
	c.t.Helper()
	c.requireOpen()
	c.generator.ReleaseBuffer(b)
	c.advance(nil)
}

// NewHostObject creates a host object. The runtime destroys one that it owns after its last use.
func (c *TaskContext) NewHostObject(owned bool) *taskgraph.HostObject {
	c.t.Helper()
	c.requireOpen()
	return c.generator.NewHostObject(owned)
}

// ReleaseHostObject ends a host object's life after the tasks submitted so far.
func (c *TaskContext) ReleaseHostObject(object *taskgraph.HostObject) {
	c.t.Helper()
	c.requireOpen()
	c.generator.ReleaseHostObject(object)
	c.advance(nil)
}

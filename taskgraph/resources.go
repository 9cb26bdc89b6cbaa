package taskgraph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/ids"
)

type bufferState struct {
	owner    *Generator
	newest   *Buffer
	released bool
	// defined is what the program has initialised or a task has written.
	defined grid.Region
	history dag.History[ID]
}

// A BufferSpec describes a new buffer.
type BufferSpec struct {
	Name                string
	Shape               grid.Shape
	ElemSize, ElemAlign int
	// Initialized means that the program supplies the same first contents on every node.
	Initialized bool
}

// NewBuffer creates a buffer.
func (g *Generator) NewBuffer(spec BufferSpec) (*Buffer, error) {
	if err := checkShape(spec.Shape, spec.ElemSize); err != nil {
		return nil, err
	}
	state := &bufferState{owner: g, history: dag.NewHistory[ID](spec.Shape.Box())}
	state.newest = &Buffer{
		ID: g.nextBuffer, Name: spec.Name, Shape: spec.Shape,
		ElemSize: spec.ElemSize, ElemAlign: max(spec.ElemAlign, 1), state: state,
	}
	if spec.Initialized {
		state.newest.Initial, state.defined = g.newUserAllocation(), spec.Shape.Box().Region()
	}
	g.nextBuffer++
	g.buffers[state] = g.nextAge()
	return state.newest, nil
}

func (g *Generator) newUserAllocation() ids.Allocation {
	g.userAllocations++
	return ids.Allocation{Memory: ids.UserMemory, Serial: g.userAllocations}
}

func (g *Generator) nextAge() int { return int(g.nextBuffer) + int(g.nextObject) }

// Rename gives a buffer the name by which later tasks know it, and returns its new description.
func (g *Generator) Rename(b *Buffer, name string) *Buffer {
	renamed := *b
	renamed.Name = name
	b.state.newest = &renamed
	return &renamed
}

// ReleaseBuffer ends a buffer's life after the tasks submitted so far. A second release does nothing.
func (g *Generator) ReleaseBuffer(b *Buffer) {
	state := b.state
	if _, ok := g.buffers[state]; ok {
		delete(g.buffers, state)
		*state = bufferState{owner: g, newest: state.newest, released: true}
		g.emit(step{ReleasedBuffer: state.newest})
	}
}

// NewHostObject creates a host object.
func (g *Generator) NewHostObject(owned bool) *HostObject {
	object := &HostObject{g.nextObject, owned}
	g.nextObject++
	g.objects[object] = g.nextAge()
	return object
}

// ReleaseHostObject ends an object's life after the tasks submitted so far. A second release does nothing.
func (g *Generator) ReleaseHostObject(object *HostObject) {
	if _, ok := g.objects[object]; ok {
		delete(g.objects, object)
		g.effects.Forget(object.ID)
		g.emit(step{ReleasedObject: object})
	}
}

// releaseAll releases buffers and host objects, the newest first.
func (g *Generator) releaseAll() {
	releases := map[int]func(){}
	for state, age := range g.buffers {
		releases[age] = func() { g.ReleaseBuffer(state.newest) }
	}
	for object, age := range g.objects {
		releases[age] = func() { g.ReleaseHostObject(object) }
	}
	for _, age := range slices.SortedFunc(maps.Keys(releases), func(a, b int) int { return cmp.Compare(b, a) }) {
		releases[age]()
	}
}

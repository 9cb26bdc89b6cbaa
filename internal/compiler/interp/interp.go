// Package interp gives the IR its plainest meaning: it runs kernels slowly, tests every site, and reports each
// access. The analyses fold constants with it, and are tested against it.
package interp

import (
	"iter"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

// A Machine runs the items of one task.
type Machine struct {
	Kernel *ir.Kernel
	Env    ir.Env
	// Buffers holds, by parameter, the bytes of each whole buffer in row-major order. Reductions are only logged.
	Buffers [][]byte
	// Log is told of all that happens, in order.
	Log func(Event)
	// MaxRounds, unless it is 0, stops an item once its loops have had that many rounds.
	MaxRounds int
}

// An Event is something that an item does.
type Event struct {
	Kind Kind
	Item grid.Point
	Site ir.SiteID
	// Param and Index say which element is accessed. For a failed Check, Index holds its values.
	Param ir.ParamID
	Index grid.Point
	// Partial means that the access is to a part of the element.
	Partial bool
	// Value holds the bytes that are written or reduced.
	Value string
}

// Kind is the kind of an event.
type Kind uint8

// The kinds. An atomic update is a Read and a Write. After the last two the item does nothing more.
const (
	Read Kind = iota
	Write
	Reduce
	Fail
	Stop // at MaxRounds
)

// Run runs a box of items, which must be whole work groups if the kernel has any.
func (m *Machine) Run(items grid.Box) {
	for at := range items.Points {
		if !m.Kernel.Grouped() {
			m.newItem(at, nil).list(m.Kernel.Body)
		} else if m.leadsGroup(at) {
			m.runGroup(m.Kernel.Group.At(at[:]...))
		}
	}
}

func (m *Machine) leadsGroup(at grid.Point) bool {
	for axis := range m.Kernel.Dims {
		if (at[axis]-m.Env.Range.Min()[axis])%m.Kernel.Group.Len(axis) != 0 {
			return false
		}
	}
	return true
}

func (m *Machine) runGroup(items grid.Box) {
	local := make([][]byte, len(m.Kernel.Params))
	for id, p := range m.Kernel.Params {
		if p.Kind == ir.LocalParam {
			local[id] = make([]byte, p.Type.Size())
		}
	}
	var running []func() (struct{}, bool)
	for at := range items.Points {
		resume, stop := iter.Pull(func(wait func(struct{}) bool) {
			it := m.newItem(at, local)
			it.wait = wait
			it.list(m.Kernel.Body)
		})
		defer stop()
		running = append(running, resume)
	}
	for len(running) > 0 {
		waiting := running[:0]
		for _, resume := range running {
			if _, waits := resume(); waits {
				waiting = append(waiting, resume)
			}
		}
		running = waiting
	}
}

type item struct {
	*Machine
	at     grid.Point
	vars   []value
	local  [][]byte
	wait   func(struct{}) bool
	rounds int
}

func (m *Machine) newItem(at grid.Point, local [][]byte) *item {
	return &item{Machine: m, at: at, vars: make([]value, len(m.Kernel.Vars)), local: local}
}

// Statements return the label that they break to, or one of these.
const (
	onward ir.Label = -1 - iota
	ended
)

func (it *item) log(e Event) {
	if e.Item = it.at; it.Log != nil {
		it.Log(e)
	}
}

func (it *item) list(list []ir.Stmt) ir.Label {
	for _, s := range list {
		if to := it.stmt(s); to != onward {
			return to
		}
	}
	return onward
}

func (it *item) stmt(s ir.Stmt) ir.Label {
	switch s := s.(type) {
	case *ir.Assign:
		v := it.eval(s.Value)
		if len(s.Path) > 0 {
			bytes := slices.Clone(it.vars[s.Var.ID].bytes)
			write(s.Value.Type, bytes[it.offset(s.Var.Type, s.Path):], v)
			v = value{bytes: bytes}
		}
		it.vars[s.Var.ID] = v
	case *ir.Load, *ir.Store, *ir.Atomic, *ir.Reduce:
		return it.access(s)
	case *ir.Check:
		if it.int(s.OK) == 0 {
			it.log(Event{Kind: Fail, Site: s.Site, Index: it.point(s.Values)})
			return ended
		}
	case *ir.If:
		if it.int(s.Cond) != 0 {
			return it.list(s.Then)
		}
		return it.list(s.Else)
	case *ir.Block:
		return land(it.list(s.Body), s.Label)
	case *ir.Loop:
		for {
			if to := it.round(s.Body); to != onward {
				return land(to, s.Label)
			}
		}
	case *ir.For:
		return land(it.count(s), s.Label)
	case *ir.Break:
		return s.Label
	case *ir.Barrier:
		if !it.wait(struct{}{}) {
			return ended
		}
	}
	return onward
}

func land(to, label ir.Label) ir.Label {
	if to == label {
		return onward
	}
	return to
}

func (it *item) round(body []ir.Stmt) ir.Label {
	if it.rounds++; it.rounds == it.MaxRounds {
		it.log(Event{Kind: Stop})
		return ended
	}
	return it.list(body)
}

func (it *item) count(s *ir.For) ir.Label {
	up, end := s.Step > 0, it.int(s.To)
	for i := it.int(s.From); i != end && i < end == up; i += s.Step {
		it.vars[s.Var.ID] = integer(i)
		if to := it.round(s.Body); to != onward || i+s.Step > i != up {
			return to
		}
	}
	return onward
}

func (it *item) point(list []*ir.Expr) (p grid.Point) {
	for i, e := range list {
		p[i] = it.int(e)
	}
	return p
}

func (it *item) access(s ir.Stmt) ir.Label {
	a := ir.AccessOf(s)
	p := it.Kernel.Params[a.Param]
	event := Event{Site: a.Site, Param: a.Param, Index: it.point(a.Index), Partial: len(a.Path) > 0}
	log := func(kind Kind, bytes []byte) {
		if event.Kind, event.Value = kind, string(bytes); p.Kind != ir.LocalParam {
			it.log(event)
		}
	}
	var memory []byte
	switch {
	case p.Kind == ir.LocalParam:
		memory = it.local[a.Param]
	case !it.Env.Shapes[a.Param].Box().Contains(event.Index):
		log(Fail, nil)
		return ended
	case p.Kind == ir.ReductionParam:
		memory = make([]byte, p.Type.Size())
	default:
		memory = it.Buffers[a.Param][it.Env.Shapes[a.Param].Box().Index(event.Index)*p.Type.Size():]
	}
	t := ir.PartType(p.Type, a.Path)
	memory = memory[it.offset(p.Type, a.Path):][:t.Size()]
	switch s := s.(type) {
	case *ir.Load:
		it.vars[s.Var.ID] = read(t, memory)
		log(Read, nil)
	case *ir.Store:
		write(t, memory, it.eval(s.Value))
		log(Write, memory)
	case *ir.Reduce:
		write(t, memory, it.eval(s.Value))
		log(Reduce, memory)
	case *ir.Atomic:
		old := read(t, memory)
		write(t, memory, it.update(s, t, old))
		it.vars[s.Var.ID] = old
		log(Read, nil)
		log(Write, memory)
	}
	return onward
}

var atomicOps = [...]ir.Op{
	ir.AtomicAdd: ir.Add, ir.AtomicMin: ir.Min, ir.AtomicMax: ir.Max, ir.AtomicAnd: ir.BitAnd, ir.AtomicOr: ir.BitOr, ir.AtomicXor: ir.BitXor,
}

func (it *item) update(s *ir.Atomic, t *ir.Type, old value) value {
	switch v := it.eval(s.Value); {
	case s.Op == ir.AtomicCompareSwap && it.eval(s.Expected).bits != old.bits:
		return old
	case s.Op == ir.AtomicSwap || s.Op == ir.AtomicCompareSwap:
		return v
	default:
		return value{bits: Integer(atomicOps[s.Op], t, t, old.bits, v.bits)}
	}
}

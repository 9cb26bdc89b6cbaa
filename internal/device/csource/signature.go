package csource

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
)

// A Walk says how a grid of threads covers the items of a [Tile]. Thread axis 0 is the items' last axis.
type Walk uint8

// The walks.
const (
	// Direct gives a thread Signature.Each items of a row, [Warp] apart; those beyond the tile are skipped.
	Direct Walk = iota
	// Interleaved gives a thread every item that is a whole number of grids away from its first.
	Interleaved
	// Blocked gives a thread a box of Tile.Step items.
	Blocked
	// Grouped gives each work group a group of threads, all along thread axis 0.
	Grouped
)

// Warp is how many threads a GPU runs in step, and so should be given neighbouring items.
const Warp = 32

// A Gather says where a reduction's values go. Each thread of a grid has its own slot in a scratch
// buffer, which the fold kernel combines in a fixed order.
type Gather uint8

// The ways to gather.
const (
	// InRegister combines into a variable, which the thread stores in its slot in the end. Under the
	// Grouped walk it is combined with the slot, which must start as the identity.
	InRegister Gather = iota
	// InSlot combines into the thread's slot, a whole array that must start as the identity.
	InSlot
	// Atomically combines into the target, which must start as the identity. It is for integers, whose
	// result does not depend on the order.
	Atomically
	// InGroup is as Atomically, by way of an array in local memory for each group of threads.
	InGroup
)

// A Signature is all that a program depends on besides its source.
type Signature struct {
	Dims   int
	Group  grid.Shape
	Walk   Walk
	Each   int // under the Direct walk
	Check  bool
	Params []Param
}

// A Param is what a program knows of an argument.
type Param struct {
	Kind device.ParamKind
	Type reflect.Type
	Dims int

	Writable bool
	// Constant means that no argument of the launch writes to this one's blocks.
	Constant bool
	Pieces   int // at least 1 for a buffer
	// Small has positions in its blocks computed in 32 bits, which must be enough.
	Small bool

	Local grid.Shape // of local memory

	Gather   Gather
	Bins     int // the length of the array for InGroup
	Operator device.OperatorKind
	Custom   string
	Identity []byte
}

// Describe sets the signature to that of a launch, apart from Walk, Each, Small, Gather and Bins, which the
// device chooses. It reuses the signature's memory and refers to the launch's.
func (s *Signature) Describe(l *device.Launch) {
	k := l.Kernel
	*s = Signature{Dims: l.Box.Dims(), Group: k.Group, Check: l.Check, Params: s.Params[:0]}
	for i := range k.Params {
		from := &k.Params[i]
		p := Param{Kind: from.Kind, Type: from.Type, Dims: from.Shape.Dims()}
		switch from.Kind {
		case device.BufferParam:
			p.Writable, p.Pieces = from.Writable, max(len(l.Bindings[i].Pieces), 1)
			p.Constant = !from.Writable && !written(l, l.Bindings[i].Pieces)
		case device.LocalParam:
			p.Local = from.Shape
		case device.ReductionParam:
			p.Operator, p.Custom, p.Identity = from.Operator.Kind, from.Operator.OpenCL, from.Operator.Identity
		case device.ScalarParam:
		}
		s.Params = append(s.Params, p)
	}
}

// written reports whether the launch may write to the block of one of the pieces. A device's own
// blocks are comparable.
func written(l *device.Launch, pieces []device.Piece) bool {
	for i := range l.Bindings {
		if !l.Kernel.Params[i].Writable {
			continue
		}
		for j := range l.Bindings[i].Pieces {
			for k := range pieces {
				if pieces[k].Block == l.Bindings[i].Pieces[j].Block {
					return true
				}
			}
		}
	}
	return false
}

// Equal reports whether the signatures give the same program.
func (s *Signature) Equal(o *Signature) bool {
	if s.Dims != o.Dims || s.Group != o.Group || s.Walk != o.Walk || s.Each != o.Each ||
		s.Check != o.Check || len(s.Params) != len(o.Params) {
		return false
	}
	for i := range s.Params {
		a, b := &s.Params[i], &o.Params[i]
		if a.Kind != b.Kind || a.Type != b.Type || a.Dims != b.Dims || a.Writable != b.Writable ||
			a.Constant != b.Constant || a.Pieces != b.Pieces || a.Small != b.Small || a.Local != b.Local || a.Gather != b.Gather ||
			a.Bins != b.Bins || a.Operator != b.Operator || a.Custom != b.Custom || !bytes.Equal(a.Identity, b.Identity) {
			return false
		}
	}
	return true
}

// Clone returns a copy that shares no memory.
func (s *Signature) Clone() Signature {
	c := *s
	c.Params = slices.Clone(s.Params)
	for i := range c.Params {
		c.Params[i].Identity = bytes.Clone(c.Params[i].Identity)
	}
	return c
}

// Commutes reports whether the parameter is a reduction that atomic instructions can carry out.
func (p *Param) Commutes() bool {
	return isInteger(p.Type) && p.Type.Size() >= 4 &&
		(p.Operator == device.Sum || p.Operator == device.Min || p.Operator == device.Max)
}

func isInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uintptr }

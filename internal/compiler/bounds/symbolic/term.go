// Package symbolic runs a kernel once on symbols. The result says, without variables or control flow, which
// index each access has and under which conditions it happens. It is exact for integers and Bools, apart from
// what loops carry from one round to the next. Floats and the contents of memory are opaque.
package symbolic

import (
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

// The operations of terms that expressions do not have.
const (
	Opaque  ir.Op = ir.Ops + iota // any value of its type
	Counter                       // of a For: Args are From and To, and N is the step
	Carried                       // a variable at the start of a loop's round: Args[0] is its value before the loop
)

// A Term is a value, with the meaning of an [ir.Expr]. Equal terms have one address. A Scalar is the part of a
// parameter that starts at byte N.
type Term struct {
	// ID is the position in [Trace.Terms], which comes after those of the arguments.
	ID    int
	Op    ir.Op
	Type  *ir.Type
	Args  []*Term
	Bits  uint64
	Param ir.ParamID
	N     int
	// Uniform means that the task's arguments alone give its value.
	Uniform bool
	// Blind means that it is a condition that says nothing about any integer.
	Blind bool
	// Next is the value of a Carried term in the next round, of which there is one only if Again holds.
	Next  *Term
	Again Path
	// Name is what the kernel calls it, if anything.
	Name string
}

// A Path is a list of conditions that all hold.
type Path []*Term

type identity struct {
	op    ir.Op
	kind  ir.Kind
	args  [3]*Term
	bits  uint64
	param ir.ParamID
	n     int
}

// A builder makes terms, and simplifies them a little.
type builder struct {
	terms   []*Term
	unique  map[identity]*Term
	parts   map[identity]*Term
	yes, no *Term
}

func newBuilder() *builder {
	b := &builder{unique: map[identity]*Term{}, parts: map[identity]*Term{}}
	b.no, b.yes = b.constant(ir.BoolType, 0), b.constant(ir.BoolType, 1)
	return b
}

// fresh adds a term that is equal to no other.
func (b *builder) fresh(t Term) *Term {
	t.ID = len(b.terms)
	b.terms = append(b.terms, &t)
	return &t
}

func (b *builder) opaque(t *ir.Type, name string) *Term {
	return b.fresh(Term{Op: Opaque, Type: t, Name: name, Blind: t.Kind == ir.Bool})
}

func (b *builder) intern(t Term) *Term {
	id := identity{op: t.Op, kind: t.Type.Kind, bits: t.Bits, param: t.Param, n: t.N}
	copy(id.args[:], t.Args)
	known := b.unique[id]
	if known == nil {
		known = b.fresh(t)
		b.unique[id] = known
	}
	return known
}

func (b *builder) constant(t *ir.Type, bits uint64) *Term {
	if t.Composite() {
		return b.fresh(Term{Op: ir.Const, Type: t})
	}
	return b.intern(Term{Op: ir.Const, Type: t, Bits: bits, Uniform: true})
}

func (b *builder) int(n int) *Term { return b.constant(ir.IntType, uint64(n)) }

func (b *builder) scalar(param ir.ParamID, t *ir.Type, offset int, name string) *Term {
	term := Term{Op: ir.Scalar, Type: t, Param: param, N: offset, Name: name}
	if t.Composite() {
		return b.fresh(term)
	}
	term.Uniform = true
	return b.intern(term)
}

// apply returns an operation on integers or Bools.
func (b *builder) apply(op ir.Op, t *ir.Type, args ...*Term) *Term {
	first, last := args[0], args[len(args)-1]
	switch {
	case op == ir.Select:
	case first.Op == ir.Const && last.Op == ir.Const:
		return b.constant(t, interp.Integer(op, t, first.Type, first.Bits, last.Bits))
	case op == ir.Not && first.Op == ir.Not:
		return first.Args[0]
	case op == ir.Convert && t.Kind == first.Type.Kind:
		return first
	case op == ir.And || op == ir.Or:
		decisive, neutral := b.no, b.yes
		if op == ir.Or {
			decisive, neutral = b.yes, b.no
		}
		switch {
		case first == decisive, last == decisive, negates(first, last), negates(last, first):
			return decisive
		case first == neutral:
			return last
		case last == neutral, first == last:
			return first
		}
	case (op == ir.Eq || op == ir.Ne) && first.Type.Kind == ir.Bool:
		if op == ir.Ne {
			last = b.not(last)
		}
		return b.choice(first, last, b.not(last))
	}
	term := Term{Op: op, Type: t, Args: args, Uniform: true, Blind: t.Kind == ir.Bool}
	for _, arg := range args {
		term.Uniform, term.Blind = term.Uniform && arg.Uniform, term.Blind && arg.Blind
	}
	return b.intern(term)
}

func negates(a, b *Term) bool { return a.Op == ir.Not && a.Args[0] == b }

func (b *builder) not(c *Term) *Term    { return b.apply(ir.Not, ir.BoolType, c) }
func (b *builder) and(c, d *Term) *Term { return b.apply(ir.And, ir.BoolType, c, d) }
func (b *builder) or(c, d *Term) *Term  { return b.apply(ir.Or, ir.BoolType, c, d) }
func (b *builder) less(x, y *Term) *Term {
	return b.apply(ir.Lt, ir.BoolType, x, y)
}

func (b *builder) all(path Path) *Term {
	c := b.yes
	for _, next := range path {
		c = b.and(c, next)
	}
	return c
}

// choice returns x if c holds, and else y. Like them, it may be nil for a value that is not followed.
func (b *builder) choice(c, x, y *Term) *Term {
	switch {
	case c == b.yes || x == y:
		return x
	case c == b.no:
		return y
	case x == nil || y == nil:
		return nil
	case c.Op == ir.Not:
		return b.choice(c.Args[0], y, x)
	case x.Type.Composite():
		return b.fresh(Term{Op: ir.Select, Type: x.Type, Args: []*Term{c, x, y}})
	case x == b.yes:
		return b.or(c, y)
	case y == b.yes:
		return b.or(b.not(c), x)
	case x.Type.Kind == ir.Bool:
		return b.or(b.and(c, x), b.and(b.not(c), y))
	case (c.Op == ir.Lt || c.Op == ir.Le) && c.Args[0] == x && c.Args[1] == y:
		return b.apply(ir.Min, x.Type, x, y)
	case (c.Op == ir.Lt || c.Op == ir.Le) && c.Args[0] == y && c.Args[1] == x:
		return b.apply(ir.Max, x.Type, y, x)
	}
	return b.apply(ir.Select, x.Type, c, x, y)
}

package interior

import (
	"slices"

	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

// A sum is an int, modulo 2^64, as a constant plus multiples of atoms. An atom is an axis of the item, the
// counter of an enclosing loop, or a uniform expression.
type sum struct {
	parts    []part
	constant int
}

type part struct {
	atom  *ir.Expr
	times int
}

func number(n int) sum { return sum{constant: n} }

// plus returns s + times*o.
func (s sum) plus(times int, o sum) sum {
	s = sum{slices.Clone(s.parts), s.constant + times*o.constant}
	for _, p := range o.parts {
		if i := s.find(p.atom); i >= 0 {
			s.parts[i].times += times * p.times
		} else {
			s.parts = append(s.parts, part{p.atom, times * p.times})
		}
	}
	s.parts = slices.DeleteFunc(s.parts, func(p part) bool { return p.times == 0 })
	return s
}

func (s sum) find(atom *ir.Expr) int {
	return slices.IndexFunc(s.parts, func(p part) bool { return same(p.atom, atom) })
}

func (p part) moves() bool { return p.atom.Op == ir.Item || p.atom.Op == ir.Get }

func (s sum) moves() bool { return slices.ContainsFunc(s.parts, part.moves) }

// expr puts the item first and the constant last.
func (s sum) expr() (e *ir.Expr) {
	for _, items := range []bool{true, false} {
		for _, p := range s.parts {
			switch {
			case (p.atom.Op == ir.Item) != items:
			case e == nil:
				e = multiple(p.atom, p.times)
			case p.times < 0:
				e = ir.Apply(ir.Sub, e, multiple(p.atom, -p.times))
			default:
				e = ir.Apply(ir.Add, e, multiple(p.atom, p.times))
			}
		}
	}
	switch {
	case e == nil:
		return ir.Int(s.constant)
	case s.constant == 0:
		return e
	}
	return ir.Apply(ir.Add, e, ir.Int(s.constant))
}

func multiple(e *ir.Expr, times int) *ir.Expr {
	switch times {
	case 1:
		return e
	case -1:
		return ir.Apply(ir.Neg, e)
	}
	return ir.Apply(ir.Mul, e, ir.Int(times))
}

// sumOf returns an expression, which has been rewritten, as a sum.
func (r *rewriter) sumOf(e *ir.Expr) (s sum, ok bool) {
	if e.Type.Kind != ir.Int64 {
		return s, false
	}
	switch e.Op {
	case ir.Const:
		return number(int(e.Bits)), true
	case ir.Item:
		return sum{parts: []part{{e, 1}}}, true
	case ir.Get:
		_, ok = r.counters[e.Var]
		return sum{parts: []part{{e, 1}}}, ok
	case ir.Neg:
		a, ok := r.sumOf(e.Args[0])
		return s.plus(-1, a), ok
	case ir.Add, ir.Sub, ir.Mul:
		a, ok := r.sumOf(e.Args[0])
		if !ok {
			return s, false
		}
		switch b, ok := r.sumOf(e.Args[1]); {
		case !ok:
			return s, false
		case e.Op == ir.Add:
			return a.plus(1, b), true
		case e.Op == ir.Sub:
			return a.plus(-1, b), true
		case len(a.parts) == 0:
			return s.plus(a.constant, b), true
		case len(b.parts) == 0:
			return s.plus(b.constant, a), true
		}
	}
	return sum{parts: []part{{e, 1}}}, uniform(e)
}

// uniform reports whether e is the same for all items, and owes nothing to floats, which backends may round
// differently.
func uniform(e *ir.Expr) bool {
	for n := range e.Nodes {
		switch {
		case n.Op == ir.Get, ir.Item <= n.Op && n.Op <= ir.GroupID, n.Type.Float():
			return false
		case n.Op == ir.Element && (n.Args[1].Op != ir.Const || n.Args[1].Bits >= uint64(n.Args[0].Type.Len)):
			return false
		}
	}
	return true
}

func same(a, b *ir.Expr) bool {
	return a == b || a.Op == b.Op && a.Bits == b.Bits && a.Var == b.Var && a.Param == b.Param && a.N == b.N &&
		a.Type.Equal(b.Type) && slices.EqualFunc(a.Args, b.Args, same)
}

func boolean(value bool) *ir.Expr {
	e := ir.Zero(ir.BoolType)
	if value {
		e.Bits = 1
	}
	return e
}

// fold works out an operation as far as its constant arguments allow.
func fold(e *ir.Expr) *ir.Expr {
	first, last := e.Args[0], e.Args[len(e.Args)-1]
	switch {
	case e.Op == ir.Select && first.Op == ir.Const:
		return e.Args[2-first.Bits]
	case e.Op == ir.And || e.Op == ir.Or:
		for i, arg := range e.Args {
			if arg.Op == ir.Const && (arg.Bits == 1) == (e.Op == ir.Or) {
				return arg
			} else if arg.Op == ir.Const {
				return e.Args[1-i]
			}
		}
	case e.Op != ir.Select && first.Op == ir.Const && last.Op == ir.Const && interp.Whole(first.Type) && interp.Whole(e.Type):
		return &ir.Expr{Op: ir.Const, Type: e.Type, Bits: interp.Integer(e.Op, e.Type, first.Type, first.Bits, last.Bits)}
	}
	return e
}

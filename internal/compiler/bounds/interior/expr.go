package interior

import (
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// expr rewrites an expression. hint applies if it is a condition whose own form says nothing.
func (r *rewriter) expr(e *ir.Expr, hint guess) *ir.Expr {
	if e == nil {
		return nil
	}
	if e.Op == ir.Get && r.known[e.Var] != nil {
		return r.known[e.Var]
	}
	if len(e.Args) == 0 {
		return e
	}
	inner := unsure
	switch e.Op {
	case ir.Not:
		inner = -hint
	case ir.And, ir.Or:
		inner = hint
	}
	rewritten := *e
	rewritten.Args = make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		rewritten.Args[i] = r.expr(arg, inner)
	}
	if e = fold(&rewritten); e != &rewritten {
		return e
	}
	switch e.Op {
	case ir.Neg, ir.Add, ir.Sub, ir.Mul:
		if s, ok := r.sumOf(e); ok {
			return s.expr()
		}
	case ir.Min, ir.Max, ir.Rem, ir.BitAnd, ir.Eq, ir.Ne, ir.Lt, ir.Le:
		if resolved := r.resolve(e, hint); resolved != nil {
			return resolved
		}
	}
	return e
}

// resolve returns what an operation between something that moves with the item and something uniform comes to
// in the interior, or nil.
func (r *rewriter) resolve(e *ir.Expr, hint guess) *ir.Expr {
	a, okA := r.sumOf(e.Args[0])
	b, okB := r.sumOf(e.Args[1])
	if r.checking || !okA || !okB || a.moves() == b.moves() {
		return nil
	}
	operands, moving, still := []sum{a, b}, a, b
	if b.moves() {
		moving, still = b, a
	}
	switch above := moving.plus(-1, still); e.Op {
	case ir.Max:
		if r.usual(above, still) != unlikely && r.assume(operands, above) {
			return moving.expr()
		}
	case ir.Min:
		if below := still.plus(-1, moving); r.usual(below, still) != unlikely && r.assume(operands, below) {
			return moving.expr()
		}
	case ir.Rem:
		if a.moves() {
			return r.unwrap(a, b)
		}
	case ir.BitAnd:
		period := still.plus(1, number(1))
		isPower := fold(ir.Apply(ir.Eq, fold(ir.Apply(ir.BitAnd, still.expr(), period.expr())), ir.Int(0)))
		if same(isPower, boolean(false)) {
			return nil
		}
		unwrapped := r.unwrap(moving, period)
		if unwrapped != nil && isPower.Op != ir.Const {
			r.require(isPower)
		}
		return unwrapped
	case ir.Eq, ir.Ne:
		for _, apart := range []sum{above.plus(-1, number(1)), number(-1).plus(-1, above)} {
			if r.usual(apart, still) == likely && r.assume(operands, apart) {
				return boolean(e.Op == ir.Ne)
			}
		}
	default:
		claim := b.plus(-1, a)
		if e.Op == ir.Lt {
			claim.constant--
		}
		if usual := r.usual(claim, still); usual != unsure {
			hint = usual
		}
		if hint == unlikely {
			claim = number(-1).plus(-1, claim)
		}
		if hint != unsure && r.assume(operands, claim) {
			return boolean(hint == likely)
		}
	}
	return nil
}

// unwrap resolves s modulo period, where s is an item with an offset and perhaps one period added.
func (r *rewriter) unwrap(s, period sum) *ir.Expr {
	if len(period.parts) == 0 && period.constant <= maxBorder || len(s.parts) == 1 && s.constant == 0 {
		return nil // a parity, or a column of a flattened index: not an edge
	}
	operands := []sum{s, period}
	hasPeriod := s.constant > period.constant/2
	if len(period.parts) > 0 {
		hasPeriod = slices.ContainsFunc(s.parts, func(p part) bool { return p.times > 0 && same(p.atom, period.parts[0].atom) })
	}
	if hasPeriod {
		s = s.plus(-1, period)
	}
	if !r.assume(operands, s, period.plus(-1, s).plus(-1, number(1))) {
		return nil
	}
	r.periods = append(r.periods, period.expr())
	return s.expr()
}

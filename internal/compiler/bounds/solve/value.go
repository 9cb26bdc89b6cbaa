package solve

import (
	"github.com/celer/celer/internal/compiler/bounds/symbolic"
	"github.com/celer/celer/internal/compiler/ir"
)

// limits returns the bounds of an integer type.
func limits(t *ir.Type) (lo, hi int) {
	switch width := 8 * t.Size(); {
	case t.Kind == ir.Int64:
		return -inf, inf
	case t.Kind == ir.Uint64:
		return 0, inf
	case t.Signed():
		return -1 << (width - 1), 1<<(width-1) - 1
	default:
		return 0, 1<<width - 1
	}
}

func (s *Solver) anyOf(t *ir.Type) form { return s.between(limits(t)) }

// wrapped returns what a whole number comes to in a type.
func (s *Solver) wrapped(f form, t *ir.Type) form {
	least, greatest := limits(t)
	if lo, hi := s.lower(f), s.upper(f); finite(lo) && finite(hi) && least <= lo && hi <= greatest {
		return f
	}
	return s.anyOf(t)
}

// beyond returns a number that is too far from 0 to compute with.
func (s *Solver) beyond(positive bool) form {
	if positive {
		return s.between(inf-1, inf)
	}
	return s.between(-inf, 1-inf)
}

// value returns the value of an integer in the current case. It is never spoilt.
func (s *Solver) value(t *symbolic.Term) form {
	if t.Uniform {
		x := int(s.uniforms[t.ID])
		if finite(x) && (x >= 0 || t.Type.Signed()) {
			return number(x)
		}
		return s.beyond(x > 0 || !t.Type.Signed())
	}
	if m := &s.memos[t.ID]; m.epoch == s.epoch {
		return m.value
	}
	f := s.compute(t)
	if !f.ok() {
		f = s.anyOf(t.Type)
	}
	s.remember(t, f)
	return f
}

func (s *Solver) compute(t *symbolic.Term) form {
	switch t.Op {
	case ir.Item:
		if s.group.Dims() == 0 {
			return single(atomID(t.N))
		}
		return single(atomID(t.N)).times(s.group.Len(t.N)).plus(single(atomID(s.group.Dims() + t.N))).offset(s.env.Range.Min()[t.N])
	case ir.GroupID:
		return single(atomID(t.N))
	case ir.InGroup:
		return single(atomID(s.group.Dims() + t.N))
	case symbolic.Opaque:
		return spoilt
	case symbolic.Counter:
		return s.counter(t)
	case symbolic.Carried:
		return s.carried(t)
	case ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros:
		return s.between(0, 8*t.Args[0].Type.Size())
	case ir.Select:
		switch holds, ok := s.test(t.Args[0]); {
		case holds:
			return s.value(t.Args[1])
		case ok:
			return s.value(t.Args[2])
		}
		a, b := s.value(t.Args[1]), s.value(t.Args[2])
		return s.between(min(s.lower(a), s.lower(b)), max(s.upper(a), s.upper(b)))
	}
	a := s.value(t.Args[0])
	if len(t.Args) == 1 {
		return s.unary(t, a)
	}
	return s.binary(t, a, s.value(t.Args[1]))
}

func (s *Solver) unary(t *symbolic.Term, a form) form {
	switch t.Op {
	case ir.Neg:
		return s.wrapped(a.times(-1), t.Type)
	case ir.BitNot:
		if t.Type.Signed() {
			return a.not()
		}
	case ir.Abs:
		if positive, ok := s.decide(a); positive {
			return a
		} else if ok {
			return s.wrapped(a.times(-1), t.Type)
		}
	case ir.Convert:
		from := t.Args[0].Type
		switch {
		case from.Signed() && t.Type.Kind == ir.Int64, !from.Signed() && t.Type.Kind == ir.Uint64:
			return a
		case t.Type.Signed() || !from.Signed() || t.Type.Size() < from.Size():
			return s.wrapped(a, t.Type)
		}
		// As in uint(i) < uint(n).
		switch positive, ok := s.decide(a); {
		case positive:
			return a
		case ok && t.Type.Kind == ir.Uint64:
			return s.beyond(true)
		case ok:
			return a.offset(1 << (8 * t.Type.Size()))
		}
	}
	return spoilt
}

func (s *Solver) binary(t *symbolic.Term, a, b form) form {
	switch t.Op {
	case ir.Add:
		return s.wrapped(a.plus(b), t.Type)
	case ir.Sub:
		return s.wrapped(a.minus(b), t.Type)
	case ir.Mul:
		return s.wrapped(s.product(a, b), t.Type)
	case ir.Min, ir.Max:
		if a.n == 0 {
			a, b = b, a // a tie goes to the side that moves
		}
		high, low := a, b
		if t.Op == ir.Min {
			high, low = b, a
		}
		if wins, ok := s.compare(high, low); wins {
			return a
		} else if ok {
			return b
		}
		if t.Op == ir.Min {
			return s.between(min(s.lower(a), s.lower(b)), min(s.upper(a), s.upper(b)))
		}
		return s.between(max(s.lower(a), s.lower(b)), max(s.upper(a), s.upper(b)))
	case ir.Div, ir.Rem:
		return s.division(t, a, b)
	case ir.Shl:
		if lo, hi := s.lower(b), s.upper(b); 0 <= lo && lo <= hi && hi < maxShift {
			return s.wrapped(s.product(a, s.between(1<<lo, 1<<hi)), t.Type)
		}
	case ir.Shr:
		if b.n == 0 && 0 <= b.constant && b.constant < maxShift {
			return s.quotient(a, 1<<b.constant)
		}
		return s.between(min(s.lower(a), 0), max(s.upper(a), 0))
	case ir.BitAnd, ir.BitOr, ir.BitXor:
		if a.n == 0 {
			a, b = b, a
		}
		return s.bitwise(t.Op, a, b)
	}
	return spoilt
}

// compare decides whether a is at least b, even if their difference is too great to hold.
func (s *Solver) compare(a, b form) (above, ok bool) {
	if lo := s.lower(a); finite(lo) && s.upper(b) <= lo {
		return true, true
	}
	if lo := s.lower(b); finite(lo) && s.upper(a) < lo {
		return false, true
	}
	return s.decide(a.minus(b))
}

func (s *Solver) product(a, b form) form {
	switch {
	case a.n == 0:
		return b.times(a.constant)
	case b.n == 0:
		return a.times(b.constant)
	}
	lo, hi := inf, -inf
	for _, x := range [2]int{s.lower(a), s.upper(a)} {
		for _, y := range [2]int{s.lower(b), s.upper(b)} {
			lo, hi = min(lo, mul(x, y)), max(hi, mul(x, y))
		}
	}
	if !finite(hi) {
		return spoilt
	}
	return s.between(lo, hi)
}

// counter also learns that the loop has a round, so it holds only within the loop.
func (s *Solver) counter(t *symbolic.Term) form {
	from, to, step := t.Args[0], t.Args[1], t.N
	direction := min(max(step, -1), 1)
	var counter form
	if step == direction && !s.exact {
		counter = s.newAtom(atom{lo: -inf, hi: inf, sweeps: true})
		s.bound(counter, -direction, from)
	} else {
		first := s.value(from)
		if counter = first.plus(s.newAtom(atom{hi: inf, sweeps: true}).times(step)); !counter.ok() {
			return spoilt
		}
	}
	s.bound(counter.offset(direction), direction, to)
	return counter
}

// bound learns that f is at most the int t if side is 1, or at least t if it is -1. It needs no cases for
// min and max.
func (s *Solver) bound(f form, side int, t *symbolic.Term) {
	clamp := ir.Min
	if side < 0 {
		clamp = ir.Max
	}
	switch {
	case t.Uniform:
	case t.Op == clamp:
		s.bound(f, side, t.Args[0])
		s.bound(f, side, t.Args[1])
		return
	case t.Op == ir.Add && t.Args[0].Op == clamp && t.Args[1].Op == ir.Const && t.Args[1].Bits == uint64(side) && t.Type.Signed() && !s.exact:
		s.bound(f.offset(-side), side, t.Args[0]) // if the sum wraps, the true bound is tighter still
		return
	}
	s.learn(s.value(t).minus(f).times(side))
}

func (s *Solver) carried(t *symbolic.Term) form {
	trend := s.trends[t.ID]
	if trend.rises && trend.falls {
		return s.value(t.Args[0])
	}
	if !trend.rises && !trend.falls {
		return spoilt
	}
	side := 1
	if trend.rises {
		side = -1
	}
	f := s.anyOf(t.Type)
	s.bound(f, side, t.Args[0])
	return f
}

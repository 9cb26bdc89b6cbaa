package solve

import (
	"math/bits"

	"github.com/celer/celer/internal/compiler/bounds/symbolic"
	"github.com/celer/celer/internal/compiler/ir"
)

const (
	// maxShift is the least count for which a power of two is too great to work with.
	maxShift = 62
	// maxPeriods is the most turns of a remainder that each get a case.
	maxPeriods = 3
	// maxFlips is the same for the stretches in which a flipped bit is 0 or 1.
	maxFlips = 8
)

type quotient struct {
	dividend form
	divisor  int
	value    form
}

func (s *Solver) division(t *symbolic.Term, a, b form) form {
	if b.n == 0 && b.constant == 0 {
		return number(0)
	}
	if b.n == 0 {
		if positive, ok := s.decide(a); ok {
			sign := 1
			if !positive {
				sign = -1
			}
			if t.Op == ir.Rem {
				return s.modulo(a.times(sign), abs(b.constant)).times(sign)
			}
			q := s.quotient(a.times(sign), abs(b.constant)).times(sign)
			if b.constant < 0 {
				return s.wrapped(q.times(-1), t.Type)
			}
			return q
		}
	}
	lo, hi := min(s.lower(a), 0), max(s.upper(a), 0)
	if t.Op == ir.Rem {
		if greatest := max(s.upper(b), -s.lower(b), 1); finite(greatest) {
			lo, hi = max(lo, 1-greatest), min(hi, greatest-1)
		}
	} else if !s.holds(b) {
		return spoilt
	}
	return s.between(lo, hi)
}

// quotient returns a over a positive divisor, rounded down.
func (s *Solver) quotient(a form, divisor int) form {
	if !a.ok() {
		return spoilt
	}
	whole, rest := number(0), number(a.constant)
	for _, p := range a.list() {
		if p.times%divisor == 0 {
			whole = whole.plus(single(p.atom).times(p.times / divisor))
		} else {
			rest = rest.plus(single(p.atom).times(p.times))
		}
	}
	lo, hi := floorDiv(s.lower(rest), divisor), floorDiv(s.upper(rest), divisor)
	if lo == hi && finite(lo) {
		return whole.offset(lo)
	}
	for i := range s.quotients {
		if q := &s.quotients[i]; q.dividend == rest && q.divisor == divisor {
			return whole.plus(q.value)
		}
	}
	s.loose = true
	q := s.newAtom(atom{lo: lo, hi: hi, run: s.runOf(rest, divisor)})
	remainder := rest.minus(q.times(divisor))
	s.record(remainder)
	s.record(remainder.not().offset(divisor))
	s.quotients = append(s.quotients, quotient{rest, divisor, q})
	return whole.plus(q)
}

// runOf returns f over a divisor as a run, if it is one.
func (s *Solver) runOf(f form, divisor int) run {
	if f.n != 1 || f.newest().times != 1 {
		return run{}
	}
	inner := s.atoms[f.newest().atom].run
	outer := run{inner.axis, mul(inner.length, divisor), add(inner.origin, mul(-f.constant, inner.length))}
	if outer.length == 0 || outer.length > far || abs(outer.origin) > far {
		return run{}
	}
	return outer
}

// period splits the case by a over a positive divisor, rounded down, if that takes at most limit values.
func (s *Solver) period(a form, divisor, limit int) (period int, ok bool) {
	first, last := floorDiv(s.lower(a), divisor), floorDiv(s.upper(a), divisor)
	if add(last, -first) >= limit {
		return 0, false
	}
	for period = first; period < last; period++ {
		if over, ok := s.decide(a.offset(mul(-period-1, divisor))); !over {
			return period, ok
		}
	}
	return period, true
}

// modulo returns what is left of a after [Solver.quotient].
func (s *Solver) modulo(a form, divisor int) form {
	if !finite(s.lower(a)) || !finite(s.upper(a)) {
		return s.between(0, divisor-1)
	}
	if period, ok := s.period(a, divisor, maxPeriods); ok {
		return a.offset(mul(-period, divisor))
	}
	if rest := a.minus(s.quotient(a, divisor).times(divisor)); rest.ok() && s.holds(rest) && s.upper(rest) < divisor {
		return rest
	}
	return s.between(0, divisor-1)
}

func isPower(n int) bool { return 0 < n && n < 1<<maxShift && n&(n-1) == 0 }

// bitwise takes a constant, if there is one, as b.
func (s *Solver) bitwise(op ir.Op, a, b form) form {
	if op == ir.BitXor && b.n == 0 && isPower(b.constant) {
		if period, ok := s.period(a, b.constant, maxFlips); ok {
			return a.offset(b.constant * (1 - 2*(period&1)))
		}
	}
	switch mask := b.constant; {
	case b.n > 0:
	case op == ir.BitAnd && isPower(mask+1):
		return s.modulo(a, mask+1)
	case op == ir.BitAnd && isPower(-mask):
		return s.quotient(a, -mask).times(-mask)
	case op != ir.BitAnd && 0 <= mask && mask < 1<<(maxShift-1): // the higher bits stay
		block := 1 << bits.Len(uint(mask))
		return s.quotient(a, block).times(block).plus(s.between(0, block-1))
	}
	switch positiveA, positiveB := s.holds(a), s.holds(b); {
	case op == ir.BitAnd && positiveA && positiveB:
		return s.between(0, min(s.upper(a), s.upper(b)))
	case op == ir.BitAnd && positiveA:
		return s.between(0, s.upper(a))
	case op == ir.BitAnd && positiveB:
		return s.between(0, s.upper(b))
	case positiveA && positiveB:
		if width := bits.Len(uint(max(s.upper(a), s.upper(b), 0))); width < maxShift {
			return s.between(0, 1<<width-1)
		}
	}
	return spoilt
}

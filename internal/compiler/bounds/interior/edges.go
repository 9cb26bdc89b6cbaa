package interior

import (
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

// The interior is empty unless every number in its bounds is modest. Then no sum overflows, and what holds
// of whole numbers holds of the kernel's ints.
const (
	modest   = 1 << 40
	maxTimes = 1 << 8
	maxParts = 8
)

// maxBorder is the greatest constant that is taken for the width of a border and not for a length.
const maxBorder = 32

// A limit is one end of the interior on one axis: item < at if upper, else item >= at.
type limit struct {
	axis  int
	upper bool
	at    sum
}

// edges holds what has been assumed of an interior item.
type edges struct {
	limits []limit
	// given holds uniform conditions without which the interior is empty.
	given []*ir.Expr
}

// A span holds the least and the greatest value of a loop's counter, if they are known.
type span struct {
	least, greatest sum
	known           bool
}

// A proof is a limit, and the uniform atoms that must be modest for it to make a claim true.
type proof struct {
	limit
	atoms []*ir.Expr
}

// prove returns how to make s >= 0 hold for all values of the counters.
func (r *rewriter) prove(s sum) (p proof, ok bool) {
	for range maxParts {
		if !p.admit(s) {
			return p, false
		}
		i := slices.IndexFunc(s.parts, func(p part) bool { return p.atom.Op == ir.Get })
		if i < 0 {
			return p, p.solve(s)
		}
		counter := s.parts[i]
		values := r.counters[counter.atom.Var]
		if !values.known || !p.admit(values.least) || !p.admit(values.greatest) {
			return p, false
		}
		worst := values.least
		if counter.times < 0 {
			worst = values.greatest
		}
		s = s.plus(-1, sum{parts: []part{counter}}).plus(counter.times, worst)
	}
	return p, false
}

// admit notes the atoms of s, and reports whether s cannot overflow while they are modest.
func (p *proof) admit(s sum) bool {
	for _, part := range s.parts {
		if part.times < -maxTimes || part.times > maxTimes || part.atom.Op == ir.Get && max(part.times, -part.times) > 4 {
			return false
		}
		if part.atom.Op != ir.Get {
			p.atoms = append(p.atoms, part.atom)
		}
	}
	return len(s.parts) <= maxParts && -modest <= s.constant && s.constant <= modest
}

func (p *proof) solve(s sum) bool {
	i := slices.IndexFunc(s.parts, part.moves)
	if i < 0 {
		return false
	}
	item := s.parts[i]
	rest := s.plus(-1, sum{parts: []part{item}})
	if p.limit = (limit{item.atom.N, false, sum{}.plus(-1, rest)}); item.times < 0 {
		p.limit = limit{item.atom.N, true, rest.plus(1, number(1))}
	}
	return !rest.moves() && max(item.times, -item.times) == 1
}

// assume narrows the interior so that all the claims s >= 0 hold, if it can. The operands are those of the
// operation that is being resolved, which must not overflow either.
func (r *rewriter) assume(operands []sum, claims ...sum) bool {
	var all proof
	var limits []limit
	for _, s := range operands {
		if !all.admit(s) || !r.admitCounters(&all, s, 0) {
			return false
		}
	}
	for _, s := range claims {
		p, ok := r.prove(s)
		if !ok {
			return false
		}
		limits, all.atoms = append(limits, p.limit), append(all.atoms, p.atoms...)
	}
	for _, atom := range all.atoms {
		if atom.Op == ir.Item {
			limits = append(limits, limit{atom.N, false, number(0)}, limit{atom.N, true, number(modest)})
			continue
		}
		r.require(ir.Apply(ir.Le, atom, ir.Int(modest)))
		if atom.Op != ir.Len && atom.Op != ir.RangeLen {
			r.require(ir.Apply(ir.Le, ir.Int(-modest), atom))
		}
	}
	for _, l := range limits {
		r.narrow(l)
	}
	return true
}

// admitCounters admits the bounds of the counters in s, and of the counters in those.
func (r *rewriter) admitCounters(p *proof, s sum, depth int) bool {
	for _, part := range s.parts {
		if part.atom.Op != ir.Get {
			continue
		}
		values := r.counters[part.atom.Var]
		for _, end := range []sum{values.least, values.greatest} {
			if depth > 1 || !values.known || !p.admit(end) || !r.admitCounters(p, end, depth+1) {
				return false
			}
		}
	}
	return true
}

func (e *edges) require(condition *ir.Expr) {
	if !slices.ContainsFunc(e.given, func(o *ir.Expr) bool { return same(o, condition) }) {
		e.given = append(e.given, condition)
	}
}

func (e *edges) narrow(l limit) {
	for i, o := range e.limits {
		if gap := l.at.plus(-1, o.at); o.axis == l.axis && o.upper == l.upper && len(gap.parts) == 0 {
			if gap.constant < 0 == l.upper {
				e.limits[i] = l
			}
			return
		}
	}
	e.limits = append(e.limits, l)
}

func (e *edges) bounds() (lo, hi [grid.MaxDims][]*ir.Expr) {
	for _, l := range e.limits {
		if l.upper {
			hi[l.axis] = append(hi[l.axis], l.at.expr())
		} else {
			lo[l.axis] = append(lo[l.axis], l.at.expr())
		}
	}
	if len(e.given) > 0 {
		all := e.given[0]
		for _, condition := range e.given[1:] {
			all = ir.Apply(ir.And, all, condition)
		}
		axis := e.limits[0].axis // whose items are not negative
		hi[axis] = append(hi[axis], ir.Apply(ir.Select, all, ir.Int(modest), ir.Int(0)))
	}
	return lo, hi
}

// A guess is what a condition probably is for most items. A wrong one costs speed and nothing else.
type guess int

const (
	unsure   guess = 0
	likely   guess = 1
	unlikely guess = -1
)

// usual guesses whether a claim s >= 0 holds for most items, from the end of the range at which it changes.
// against is the uniform side of the comparison.
func (r *rewriter) usual(claim, against sum) guess {
	p, ok := r.prove(claim)
	if !ok {
		return unsure
	}
	var length, scalars, less bool
	for _, part := range p.at.parts {
		length = length || part.times > 0 && (part.atom.Op == ir.Len || part.atom.Op == ir.RangeLen)
		scalars = scalars || part.times > 0 && part.atom.Op != ir.RangeMin
		less = less || part.times < 0
	}
	var far bool
	switch {
	case length:
		far = true
	case !scalars:
		far = p.at.constant > maxBorder
	case len(against.parts) == 0 && against.constant <= maxBorder:
		far = false
	case less || p.at.constant < 0:
		far = true
	default:
		return unsure
	}
	if far == p.upper {
		return likely
	}
	return unlikely
}

package symbolic

import (
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

// A Sample holds the values that a trace's terms have for one item, in one round of each loop. What depends on
// data is unknown.
type Sample struct {
	terms  []*Term
	origin grid.Point
	group  grid.Shape
	values []uint64
	known  []bool
}

// NewSample returns a sample for a task of a kernel, which has no item yet.
func NewSample(k *ir.Kernel, t *Trace, env *ir.Env) *Sample {
	s := &Sample{terms: t.Terms, origin: env.Range.Min(), group: k.Group, values: make([]uint64, len(t.Terms)), known: make([]bool, len(t.Terms))}
	Evaluate(t.Uniforms, env, s.values)
	for _, u := range t.Uniforms {
		s.known[u.ID] = true
	}
	return s
}

// Move turns to an item. The loop of the given counter, or every loop if that is nil, is in the given round, or in
// its last if it has fewer. The others are in round 0.
func (s *Sample) Move(item grid.Point, counter *Term, round int) {
	for _, t := range s.terms {
		switch {
		case t.Uniform:
		case t.Op != Counter:
			s.values[t.ID], s.known[t.ID] = s.compute(t, item)
		case counter == nil || counter == t:
			s.values[t.ID], s.known[t.ID] = s.counter(t, round)
		default:
			s.values[t.ID], s.known[t.ID] = s.counter(t, 0)
		}
	}
}

// Value returns the value of an integer or a Bool, if it is known.
func (s *Sample) Value(t *Term) (value int, known bool) { return int(s.values[t.ID]), s.known[t.ID] }

// Is reports whether a condition is known to have the wanted value.
func (s *Sample) Is(c *Term, want bool) bool { return s.known[c.ID] && s.values[c.ID] != 0 == want }

func (s *Sample) counter(t *Term, round int) (value uint64, known bool) {
	from, fromKnown := s.Value(t.Args[0])
	to, toKnown := s.Value(t.Args[1])
	lo, hi := min(from, to), max(from, to)
	if !fromKnown || !toKnown || from == to || from < to != (t.N > 0) {
		return 0, false
	}
	last := (uint64(hi-lo) - 1) / uint64(max(t.N, -t.N))
	return uint64(from) + min(uint64(round), last)*uint64(t.N), true
}

func (s *Sample) compute(t *Term, item grid.Point) (value uint64, known bool) {
	switch t.Op {
	case ir.Item:
		return uint64(item[t.N]), true
	case ir.GroupID:
		return uint64((item[t.N] - s.origin[t.N]) / s.group.Len(t.N)), true
	case ir.InGroup:
		return uint64((item[t.N] - s.origin[t.N]) % s.group.Len(t.N)), true
	case Opaque, Carried:
		return 0, false
	case ir.Select:
		chosen := t.Args[2]
		if s.Is(t.Args[0], true) {
			chosen = t.Args[1]
		}
		return s.values[chosen.ID], s.known[t.Args[0].ID] && s.known[chosen.ID]
	case ir.And, ir.Or:
		for _, arg := range t.Args {
			if s.Is(arg, t.Op == ir.Or) {
				return s.values[arg.ID], true
			}
		}
	}
	first, last := t.Args[0], t.Args[len(t.Args)-1]
	if !s.known[first.ID] || !s.known[last.ID] {
		return 0, false
	}
	return interp.Integer(t.Op, t.Type, first.Type, s.values[first.ID], s.values[last.ID]), true
}

// Package solve bounds the terms of a trace for the arguments of one task. It splits each question into cases,
// in each of which every integer is a linear form over a few unknowns, of which linear facts are known. A
// value that may wrap, or is not linear, becomes a new unknown.
package solve

import (
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/bounds/symbolic"
	"github.com/celer/celer/internal/compiler/ir"
)

// Past these limits cases are no longer split, and answers are coarser.
const (
	maxForks     = 16      // in one case
	maxPathForks = 6       // of those, for the conditions that lead to a statement
	maxCases     = 1024    // of one question
	maxWork      = 1 << 16 // terms worked out for a task
	minCases     = 4       // of one question, even after that
)

// A Solver answers questions about one trace, for one task at a time.
type Solver struct {
	facts
	trace *symbolic.Trace
	group grid.Shape

	env      ir.Env
	uniforms []uint64
	trends   []trend // by term ID
	spare    int     // work

	// Each case is run from the start. It takes the forks of the last case, up to one that it takes the other way.
	forks     []bool
	taken     int
	forkLimit int
	// exact means that the question needs the facts to be tight.
	exact bool

	epoch     int
	memos     []memo // by term ID
	quotients []quotient
}

// A memo holds a term's value in the case of that epoch. A condition is 0 or 1, or spoilt if it is undecided.
type memo struct {
	epoch int
	value form
}

// A trend says that a Carried term is never below, or never above, its value before the loop.
type trend struct{ rises, falls bool }

// New returns a solver for a kernel's trace.
func New(k *ir.Kernel, trace *symbolic.Trace) *Solver {
	return &Solver{trace: trace, group: k.Group, trends: make([]trend, len(trace.Terms)), memos: make([]memo, len(trace.Terms))}
}

// Start turns to a task, whose range is not empty. uniforms holds the values of the uniform terms.
func (s *Solver) Start(env *ir.Env, uniforms []uint64) {
	s.env = ir.Env{Range: env.Range, Shapes: append(s.env.Shapes[:0], env.Shapes...)}
	s.uniforms, s.spare = append(s.uniforms[:0], uniforms...), maxWork
	s.findTrends()
}

// findTrends supposes all trends, and drops those that a round may break until the rest uphold each other.
func (s *Solver) findTrends() {
	for _, t := range s.trace.Carried {
		s.trends[t.ID] = trend{true, true}
	}
	for changed := true; changed; {
		changed = false
		for _, t := range s.trace.Carried {
			kept := s.trends[t.ID]
			if kept == (trend{}) {
				continue
			}
			for range s.cases(t.Again, false) {
				if gain := s.value(t.Next).minus(s.value(t.Args[0])); !s.impossible {
					kept = trend{kept.rises && s.holds(gain), kept.falls && s.upper(gain) <= 0}
				}
				if kept == (trend{}) {
					break
				}
			}
			changed = changed || kept != s.trends[t.ID]
			s.trends[t.ID] = kept
		}
	}
}

// cases yields once for each case in which the path may hold. The loop's body may split it further, and may find
// it impossible.
func (s *Solver) cases(path symbolic.Path, exact bool) func(yield func() bool) {
	return func(yield func() bool) {
		s.forks, s.exact = s.forks[:0], exact
		for count := 0; ; count++ {
			s.begin()
			splits := count < minCases || count < maxCases && s.spare > 0
			s.allowForks(splits, maxPathForks)
			for _, condition := range path {
				s.assume(condition, true)
			}
			s.allowForks(splits, maxForks)
			if !s.impossible && !yield() {
				return
			}
			for len(s.forks) > 0 && !s.forks[len(s.forks)-1] {
				s.forks = s.forks[:len(s.forks)-1]
			}
			if len(s.forks) == 0 {
				return
			}
			s.forks[len(s.forks)-1] = false
		}
	}
}

// allowForks keeps the forks that are to be replayed where they were, whatever is left to spend.
func (s *Solver) allowForks(splits bool, limit int) {
	if s.forkLimit = limit; !splits {
		s.forkLimit = min(limit, len(s.forks))
	}
}

// fork returns true in one case and false in another, unless there are too many.
func (s *Solver) fork() (first, ok bool) {
	if s.impossible || s.taken >= s.forkLimit {
		s.loose = true
		return false, false
	}
	if s.taken == len(s.forks) {
		s.forks = append(s.forks, true)
	}
	s.taken++
	return s.forks[s.taken-1], true
}

// begin starts a case. Atom i is axis i of the item or, in a kernel with groups, of its group, and then atom
// dims+i is its position in the group.
func (s *Solver) begin() {
	s.facts = facts{atoms: s.atoms[:0], known: s.known[:0]}
	s.epoch, s.taken, s.quotients = s.epoch+1, 0, s.quotients[:0]
	for axis := range s.env.Range.Dims() {
		lo, hi := s.env.Range.Span(axis)
		if length := s.group.Len(axis); s.group.Dims() > 0 {
			s.newAtom(atom{hi: (hi - 1 - lo) / length, run: run{axis, length, lo}})
		} else {
			s.newAtom(atom{lo: lo, hi: hi - 1, run: run{axis, 1, 0}})
		}
	}
	for axis := range s.group.Dims() {
		s.newAtom(atom{hi: s.group.Len(axis) - 1, sweeps: true})
	}
}

// Passes reports whether a check cannot fail.
func (s *Solver) Passes(c *symbolic.Check) bool {
	if c.OK.Uniform && s.uniforms[c.OK.ID] != 0 {
		return true
	}
	for range s.cases(c.Path, false) {
		if s.assume(c.OK, false); !s.impossible {
			return false
		}
	}
	return true
}

// decide splits the case by whether f is at least 0, if it must and can.
func (s *Solver) decide(f form) (holds, ok bool) {
	switch {
	case !f.ok():
		s.loose = true
		return false, false
	case s.holds(f):
		return true, true
	case s.upper(f) < 0:
		return false, true
	}
	if holds, ok = s.fork(); holds {
		s.record(f)
	} else if ok {
		s.record(f.not())
	}
	return holds, ok
}

func (s *Solver) remember(t *symbolic.Term, value form) {
	s.memos[t.ID] = memo{s.epoch, value}
	s.spare--
}

func truth(holds bool) form {
	if holds {
		return number(1)
	}
	return number(0)
}

// gap returns, for a comparison, the form that is at least 0 if it holds, or that is 0 for equal sides.
func (s *Solver) gap(c *symbolic.Term) form {
	left := s.value(c.Args[0])
	gap := s.value(c.Args[1]).minus(left)
	if c.Op == ir.Lt {
		return gap.offset(-1)
	}
	return gap
}

// assume narrows the case to where a condition has the wanted value.
func (s *Solver) assume(c *symbolic.Term, want bool) {
	switch m := &s.memos[c.ID]; {
	case s.impossible:
		return
	case c.Uniform:
		s.impossible = s.uniforms[c.ID] != 0 != want
		return
	case m.epoch == s.epoch && m.value.ok():
		s.impossible = m.value.constant != 0 != want
		return
	}
	switch c.Op {
	case ir.Not:
		s.assume(c.Args[0], !want)
	case ir.And, ir.Or:
		if want == (c.Op == ir.And) {
			s.assume(c.Args[0], want)
			s.assume(c.Args[1], want)
		} else if slices.ContainsFunc(c.Args, s.unsettled) {
			s.loose = true
		} else if first, ok := s.test(c.Args[0]); ok && first != want {
			s.assume(c.Args[1], want)
		}
	case ir.Lt, ir.Le:
		if gap := s.gap(c); want {
			s.learn(gap)
		} else {
			s.learn(gap.not())
		}
	case ir.Eq, ir.Ne:
		switch gap := s.gap(c); {
		case want == (c.Op == ir.Eq):
			s.learn(gap)
			s.learn(gap.times(-1))
		case s.holds(gap):
			s.learn(gap.offset(-1))
		case s.upper(gap) <= 0:
			s.learn(gap.not())
		default:
			s.loose = true
		}
	default:
		s.loose = true
	}
	s.remember(c, truth(want))
}

// unsettled reports whether splitting on a condition would tell nothing.
func (s *Solver) unsettled(c *symbolic.Term) bool { return c.Blind && s.memos[c.ID].epoch != s.epoch }

// test splits the case by a condition, if it must and can.
func (s *Solver) test(c *symbolic.Term) (holds, ok bool) {
	if c.Uniform {
		return s.uniforms[c.ID] != 0, true
	}
	if m := &s.memos[c.ID]; m.epoch == s.epoch {
		return m.value.constant == 1, m.value.ok()
	}
	switch c.Op {
	case ir.Not:
		holds, ok = s.test(c.Args[0])
		holds = !holds
	case ir.And, ir.Or:
		if holds, ok = s.test(c.Args[0]); ok && holds == (c.Op == ir.And) {
			holds, ok = s.test(c.Args[1])
		}
	case ir.Lt, ir.Le:
		holds, ok = s.decide(s.gap(c))
	case ir.Eq, ir.Ne:
		gap := s.gap(c)
		if holds, ok = s.decide(gap); holds {
			holds, ok = s.decide(gap.times(-1))
		}
		holds = holds == (c.Op == ir.Eq)
	default:
		s.loose = true
		holds, ok = s.fork()
	}
	if s.remember(c, truth(holds)); !ok {
		s.remember(c, spoilt)
	}
	return holds && ok, ok
}

package symbolic

import (
	"maps"
	"math"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

// state is what holds at a point of the kernel, whenever an item gets there.
type state struct {
	dead bool // none does
	// path is exact: the paths of two states that are joined exclude each other.
	path Path
	vars []*Term
	// stored holds, by position in [Trace.Elements], a condition under which the item has written the element.
	stored map[int]*Term
}

func (s state) clone() state {
	return state{s.dead, slices.Clip(s.path), slices.Clone(s.vars), maps.Clone(s.stored)}
}

// A target is an enclosing statement that has a label.
type target struct {
	label    ir.Label
	arrivals []state
}

type place struct {
	param ir.ParamID
	index [grid.MaxDims]*Term
}

// A runner never takes a Check as passed: a failed item goes on if its group needs it at a barrier.
type runner struct {
	*builder
	state
	kernel   *ir.Kernel
	trace    *Trace
	targets  []*target
	elements map[place]int
	// outermost is the least position in targets that a Break has left, within the innermost of them.
	outermost int
}

func (r *runner) list(list []ir.Stmt) {
	for _, s := range list {
		if !r.dead {
			r.stmt(s)
		}
	}
}

func (r *runner) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		if followed(s.Var.Type) {
			value := r.replace(s.Var.Type, r.vars[s.Var.ID], s.Path, r.value(s.Value))
			if r.vars[s.Var.ID] = value; value.Name == "" && (value.Op == ir.Len || value.Op == Opaque) {
				value.Name = s.Var.Name
			}
		}
	case *ir.Load:
		r.access(&s.Access, Load)
		r.vars[s.Var.ID] = r.unknown(s.Var.Type, s.Var.Name)
	case *ir.Atomic:
		r.access(&s.Access, Atomic)
		r.vars[s.Var.ID] = r.unknown(s.Var.Type, s.Var.Name)
	case *ir.Store:
		r.access(&s.Access, Store)
	case *ir.Reduce:
		r.access(&s.Access, Reduce)
	case *ir.Check:
		r.trace.Checks = append(r.trace.Checks, Check{s.Site, r.value(s.OK), slices.Clip(r.path)})
	case *ir.If:
		cond := r.value(s.Cond)
		otherwise := r.clone()
		r.enter(cond)
		r.list(s.Then)
		then := r.state
		r.state = otherwise
		r.enter(r.not(cond))
		r.list(s.Else)
		r.join(then)
	case *ir.Block:
		r.block(s)
	case *ir.Loop:
		r.loop(s.Label, s.Body, nil)
	case *ir.For:
		r.loop(s.Label, s.Body, s)
	case *ir.Break:
		r.leave(slices.IndexFunc(r.targets, func(t *target) bool { return t.label == s.Label }))
	}
}

func (r *runner) enter(cond *Term) {
	if r.dead = r.dead || cond == r.no; cond != r.yes {
		r.path = append(slices.Clip(r.path), cond)
	}
}

func (r *runner) leave(depth int) {
	r.targets[depth].arrivals = append(r.targets[depth].arrivals, r.state)
	r.outermost, r.state = min(r.outermost, depth), state{dead: true}
}

// join merges another state into the current one.
func (r *runner) join(o state) {
	if o.dead {
		return
	}
	if r.dead {
		r.state = o
		return
	}
	common := 0
	for common < min(len(o.path), len(r.path)) && o.path[common] == r.path[common] {
		common++
	}
	theirs, ours := r.all(o.path[common:]), r.all(r.path[common:])
	r.path = r.path[:common]
	r.enter(r.or(theirs, ours))
	for id, value := range o.vars {
		r.vars[id] = r.choice(theirs, value, r.vars[id])
	}
	for element := range r.trace.Elements {
		r.stored[element] = r.choice(theirs, r.hasStored(&o, element), r.hasStored(&r.state, element))
	}
}

func (r *runner) hasStored(s *state, element int) *Term {
	if cond := s.stored[element]; cond != nil {
		return cond
	}
	return r.no
}

// within runs the body of a statement that has a label. It returns the states that break to that, and whether
// any break out of it.
func (r *runner) within(label ir.Label, body []ir.Stmt) (arrivals []state, escapes bool) {
	depth, outer := len(r.targets), r.outermost
	r.targets, r.outermost = append(r.targets, &target{label: label}), math.MaxInt
	r.list(body)
	arrivals, escapes = r.targets[depth].arrivals, r.outermost < depth
	r.targets, r.outermost = r.targets[:depth], min(outer, r.outermost)
	return arrivals, escapes
}

func (r *runner) block(s *ir.Block) {
	before := r.path
	arrivals, escapes := r.within(s.Label, s.Body)
	for _, arrival := range slices.Backward(arrivals) {
		r.join(arrival)
	}
	if !escapes {
		r.path = before
	}
}

// loop runs the body once, for any round. No term that belongs to a round outlives the loop, except in stored.
func (r *runner) loop(label ir.Label, body []ir.Stmt, counted *ir.For) {
	after, runs := r.clone(), r.yes
	var from, to *Term
	if counted != nil {
		from, to = r.value(counted.From), r.value(counted.To)
		if runs = r.less(from, to); counted.Step < 0 {
			runs = r.less(to, from)
		}
	}
	assigned := assignedIn(body)
	carried := make([]*Term, len(assigned))
	for i, v := range assigned {
		if before := r.vars[v.ID]; before != nil && v.Type.Integer() {
			carried[i] = r.fresh(Term{Op: Carried, Type: v.Type, Args: []*Term{before}, Name: v.Name})
			r.vars[v.ID] = carried[i]
		} else if before != nil {
			r.vars[v.ID] = r.opaque(v.Type, v.Name)
		}
		after.vars[v.ID] = r.unknown(v.Type, v.Name)
	}
	if counted != nil {
		r.vars[counted.Var.ID] = r.fresh(Term{Op: Counter, Type: ir.IntType, Args: []*Term{from, to}, N: counted.Step, Name: counted.Var.Name})
	}
	earlier := make([]int, len(r.targets))
	for depth, t := range r.targets {
		earlier[depth] = len(t.arrivals)
	}

	r.enter(runs)
	arrivals, escapes := r.within(label, body)

	for i, c := range carried {
		if c != nil && r.dead {
			c.Next = c
		} else if c != nil {
			c.Next, c.Again = r.value(assigned[i].Ref()), slices.Clip(r.path)
		}
	}
	if counted != nil && !r.dead && !escapes && len(arrivals) == 0 { // every round is run to its end
		for element := range r.trace.Elements {
			after.stored[element] = r.or(r.hasStored(&after, element), r.and(runs, r.hasStored(&r.state, element)))
		}
	}
	for depth, t := range r.targets {
		if len(t.arrivals) > earlier[depth] {
			left := r.opaque(ir.BoolType, "")
			t.arrivals, r.state = t.arrivals[:earlier[depth]], after.clone()
			r.enter(left)
			r.leave(depth)
			after.path = append(slices.Clip(after.path), r.not(left))
		}
	}
	r.state = after
}

func assignedIn(body []ir.Stmt) (vars []*ir.Var) {
	seen := map[*ir.Var]bool{nil: true}
	for s := range ir.Statements(body) {
		if v := ir.Assigned(s); !seen[v] && followed(v.Type) {
			seen[v], vars = true, append(vars, v)
		}
	}
	return vars
}

func (r *runner) access(a *ir.Access, kind Kind) {
	if r.kernel.Params[a.Param].Kind == ir.LocalParam {
		return
	}
	access, at := Access{kind, a.Param, a.Site, r.values(a.Index), slices.Clip(r.path), len(a.Path) == 0}, place{param: a.Param}
	copy(at.index[:], access.Index)
	element, known := r.elements[at]
	switch {
	case kind == Load && known && r.stored[element] == r.yes:
		access.Kind = Reload
	case kind == Store && access.Whole:
		if !known {
			element = len(r.trace.Elements)
			r.elements[at] = element
			r.trace.Elements = append(r.trace.Elements, Element{Param: a.Param, Site: a.Site, Index: access.Index})
		}
		r.stored[element] = r.yes
	}
	r.trace.Accesses = append(r.trace.Accesses, access)
}

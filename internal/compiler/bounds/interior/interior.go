// Package interior derives what a kernel does away from the edges of its range, where its clamps, guards and
// wrap-arounds have no effect. Indices that are left are an item plus a constant wherever they can be.
package interior

import (
	"cmp"
	"maps"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

// Of returns a kernel that does what k does for the items that are, on each axis, at or above all of lo and
// below all of hi. The bounds are uniform, and right for any arguments. It returns nil if there is nothing to
// leave out, and for a kernel with work groups, whose items must all run the same code.
func Of(k *ir.Kernel) (inner *ir.Kernel, lo, hi [grid.MaxDims][]*ir.Expr) {
	if k.Grouped() {
		return nil, lo, hi
	}
	r := rewriter{known: values{}, counters: map[*ir.Var]span{}, arrivals: map[ir.Label]values{}}
	body := r.list(k.Body)
	if len(r.limits) == 0 {
		return nil, lo, hi
	}
	inner = new(*k)
	inner.Body = sweep(body, r.periods)
	lo, hi = r.bounds()
	return inner, lo, hi
}

// values holds the variables that can be replaced by an expression of constants, uniform leaves, the item and
// counters. It is nil where control cannot reach.
type values map[*ir.Var]*ir.Expr

// meet returns what holds after either. It may change a.
func meet(a, b values) values {
	if a == nil {
		return b
	}
	if b != nil {
		maps.DeleteFunc(a, func(v *ir.Var, e *ir.Expr) bool { return b[v] == nil || !same(e, b[v]) })
	}
	return a
}

type rewriter struct {
	edges
	known    values
	counters map[*ir.Var]span    // of the enclosing loops
	arrivals map[ir.Label]values // what holds at all breaks so far
	periods  []*ir.Expr          // are positive if the interior has any items
	checking bool                // a Check's condition is no edge
}

func (r *rewriter) list(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		if r.known == nil {
			break
		}
		out = r.stmt(out, s)
	}
	return out
}

func (r *rewriter) stmt(out []ir.Stmt, s ir.Stmt) []ir.Stmt {
	switch s := s.(type) {
	case *ir.Assign:
		assign := &ir.Assign{Var: s.Var, Path: r.path(s.Path), Value: r.expr(s.Value, unsure)}
		if delete(r.known, s.Var); len(s.Path) == 0 && r.copyable(assign.Value) {
			r.known[s.Var] = assign.Value
		}
		return append(out, assign)
	case *ir.Load:
		out = append(out, &ir.Load{Var: s.Var, Access: r.access(s.Access)})
		delete(r.known, s.Var)
	case *ir.Store:
		out = append(out, &ir.Store{Access: r.access(s.Access), Value: r.expr(s.Value, unsure)})
	case *ir.Reduce:
		out = append(out, &ir.Reduce{Access: r.access(s.Access), Value: r.expr(s.Value, unsure)})
	case *ir.Atomic:
		out = append(out, &ir.Atomic{Var: s.Var, Op: s.Op, Access: r.access(s.Access), Value: r.expr(s.Value, unsure), Expected: r.expr(s.Expected, unsure)})
		delete(r.known, s.Var)
	case *ir.Check:
		r.checking = true
		out = append(out, &ir.Check{OK: r.expr(s.OK, unsure), Site: s.Site, Values: r.exprs(s.Values)})
		r.checking = false
	case *ir.If:
		return r.branch(out, s)
	case *ir.Block:
		out = append(out, &ir.Block{Label: s.Label, Body: r.list(s.Body)})
		r.known = meet(r.known, r.arrivals[s.Label])
	case *ir.Loop:
		out = append(out, &ir.Loop{Label: s.Label, Body: r.loop(s.Body)})
	case *ir.For:
		loop := *s
		loop.From, loop.To = r.expr(s.From, unsure), r.expr(s.To, unsure)
		r.counters[s.Var] = r.span(&loop)
		delete(r.known, s.Var)
		loop.Body = r.loop(s.Body)
		delete(r.counters, s.Var)
		out = append(out, &loop)
	case *ir.Break:
		r.arrivals[s.Label], r.known = meet(r.arrivals[s.Label], r.known), nil
		out = append(out, s)
	default:
		out = append(out, s)
	}
	return out
}

// maxCopied is the most nodes of an expression that replaces a variable.
const maxCopied = 24

func (r *rewriter) copyable(e *ir.Expr) bool {
	nodes := 0
	for range e.Nodes {
		if nodes++; nodes > maxCopied {
			return false
		}
	}
	_, isSum := r.sumOf(e)
	return isSum || uniform(e) && (interp.Whole(e.Type) || e.Op == ir.Scalar)
}

func (r *rewriter) span(loop *ir.For) span {
	from, okFrom := r.sumOf(loop.From)
	to, okTo := r.sumOf(loop.To)
	// An inclusive bound is clamped, so that the step beyond it cannot wrap.
	if e := loop.To; e.Op == ir.Add && same(e.Args[1], ir.Int(cmp.Compare(loop.Step, 0))) {
		if clamp := e.Args[0]; (clamp.Op == ir.Min && loop.Step > 0 || clamp.Op == ir.Max && loop.Step < 0) && clamp.Args[1].Op == ir.Const {
			to, okTo = r.sumOf(ir.Apply(ir.Add, clamp.Args[0], e.Args[1]))
		}
	}
	if loop.Step < 0 {
		return span{to.plus(1, number(1)), from, okFrom && okTo}
	}
	return span{from, to.plus(-1, number(1)), okFrom && okTo}
}

func (r *rewriter) branch(out []ir.Stmt, s *ir.If) []ir.Stmt {
	hint := unsure
	switch then, otherwise := touches(s.Then), touches(s.Else); {
	case then && !otherwise:
		hint = likely
	case otherwise && !then, !then && leaves(s.Then):
		hint = unlikely
	}
	cond := r.expr(s.Cond, hint)
	if cond.Op == ir.Const {
		return append(out, r.list([2][]ir.Stmt{s.Else, s.Then}[cond.Bits])...)
	}
	before := maps.Clone(r.known)
	then := r.list(s.Then)
	afterThen := r.known
	r.known = before
	otherwise := r.list(s.Else)
	r.known = meet(r.known, afterThen)
	return append(out, &ir.If{Cond: cond, Then: then, Else: otherwise})
}

func touches(list []ir.Stmt) bool {
	for s := range ir.Statements(list) {
		if ir.AccessOf(s) != nil {
			return true
		}
	}
	return false
}

func leaves(list []ir.Stmt) bool {
	return slices.ContainsFunc(list, func(s ir.Stmt) bool { _, ok := s.(*ir.Break); return ok })
}

// loop forgets what the body assigns: before it, after it, and wherever it breaks out to.
func (r *rewriter) loop(body []ir.Stmt) []ir.Stmt {
	forget := func(known values) {
		for s := range ir.Statements(body) {
			delete(known, ir.Assigned(s))
		}
	}
	forget(r.known)
	before := maps.Clone(r.known)
	rewritten := r.list(body)
	for s := range ir.Statements(rewritten) {
		if leave, ok := s.(*ir.Break); ok {
			forget(r.arrivals[leave.Label])
		}
	}
	r.known = before
	return rewritten
}

func (r *rewriter) access(a ir.Access) ir.Access {
	a.Index, a.Path = r.exprs(a.Index), r.path(a.Path)
	return a
}

func (r *rewriter) exprs(list []*ir.Expr) []*ir.Expr {
	list = slices.Clone(list)
	for i, e := range list {
		list[i] = r.expr(e, unsure)
	}
	return list
}

func (r *rewriter) path(path []ir.Step) []ir.Step {
	path = slices.Clone(path)
	for i := range path {
		path[i].Index = r.expr(path[i].Index, unsure)
	}
	return path
}

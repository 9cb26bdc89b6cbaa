package frontend

import (
	"go/ast"
	"go/types"
	"math"
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// loopBody returns one iteration, and the label that ends the loop.
func (l *lowering) loopBody(name string, body func()) ([]ir.Stmt, ir.Label) {
	t := target{name: name, loop: true, end: l.newLabel(), next: l.newLabel()}
	return l.capture(func() { l.within(t, t.next, body) }), t.end
}

func (l *lowering) forStmt(s *ast.ForStmt, name string) {
	l.list([]ast.Stmt{s.Init})
	counter := l.counterOf(s)
	var cond *ir.Expr
	outer := len(l.kernel.Vars)
	test := l.capture(func() {
		if s.Cond != nil {
			cond = l.condition(s.Cond)
		}
	})
	// Only the post statement assigns a counter, so the body may take it as fixed.
	delete(l.mutable, counter)
	body, end := l.loopBody(name, func() { l.list(s.Body.List) })
	if counter != nil {
		l.mutable[counter] = true
	}
	post := l.capture(func() { l.list([]ast.Stmt{s.Post}) })

	if c, ok := countOf(counter, cond, post); ok && c.exact() && invariant(c, test, body, outer) {
		l.emit(test...)
		l.emitCounted(c, end, body)
		return
	}
	if cond != nil {
		test = append(test, &ir.If{Cond: l.not(cond), Then: []ir.Stmt{l.breakTo(end)}})
	}
	l.emit(&ir.Loop{Label: end, Body: slices.Concat(test, body, post)})
}

// counterOf returns the integer that a loop declares and its post statement assigns, if nothing else does.
func (l *lowering) counterOf(s *ast.ForStmt) *ir.Var {
	var lhs ast.Expr
	switch post := s.Post.(type) {
	case *ast.IncDecStmt:
		lhs = post.X
	case *ast.AssignStmt:
		lhs = post.Lhs[0]
	}
	name, _ := lhs.(*ast.Ident)
	v, _ := l.frame.pkg.info.Uses[name].(*types.Var)
	if v == nil || s.Init == nil || !within(v.Pos(), s.Init) || len(l.mutations[l.frame.decl][v]) != 1 {
		return nil
	}
	if o := l.frame.vars[v]; o.kind == dataOperand && o.expr.Type.Integer() {
		return o.expr.Var
	}
	return nil
}

// A count is the header of a loop that steps its counter towards a bound.
type count struct {
	counter   *ir.Var
	bound     *ir.Expr
	inclusive bool
	step      int
}

func countOf(counter *ir.Var, cond *ir.Expr, post []ir.Stmt) (c count, ok bool) {
	if counter == nil || cond == nil || cond.Op != ir.Lt && cond.Op != ir.Le || len(post) != 1 {
		return c, false
	}
	next, ok := post[0].(*ir.Assign)
	if !ok || next.Value.Op != ir.Add && next.Value.Op != ir.Sub || next.Value.Args[0].Var != counter || next.Value.Args[1].Op != ir.Const {
		return c, false
	}
	c = count{counter: counter, inclusive: cond.Op == ir.Le, step: int(next.Value.Args[1].Bits)}
	if next.Value.Op == ir.Sub {
		c.step = -c.step
	}
	low, high := cond.Args[0], cond.Args[1]
	if c.step < 0 {
		low, high = high, low
	}
	c.bound = high
	return c, low.Var == counter && c.step != 0 && c.step != math.MinInt
}

// exact reports whether an int can count in the counter's stead. A smaller type must be unable to wrap.
func (c count) exact() bool {
	t := c.counter.Type
	switch {
	case t.Size() == 8:
		return t.Signed()
	case !c.inclusive && (c.step == 1 || c.step == -1):
		return true
	}
	beyond := c.bound.Bits + uint64(c.step)
	return c.bound.Op == ir.Const && ir.Integer(t, beyond).Bits == beyond
}

// invariant reports whether the bound, and the test's statements that lead to it, need evaluating only once.
// The first outer variables are from before the test.
func invariant(c count, test, body []ir.Stmt, outer int) bool {
	changing := assignedIn(body)
	changing[c.counter] = true
	writes := false
	for s := range ir.Statements(body) {
		switch s.(type) {
		case *ir.Store, *ir.Atomic, *ir.Barrier:
			writes = true
		}
	}
	for s := range ir.Statements(test) {
		switch s.(type) {
		case *ir.Store, *ir.Atomic, *ir.Reduce, *ir.Barrier:
			return false
		case *ir.Load:
			if writes {
				return false
			}
		}
		if v := ir.Assigned(s); v != nil && v.ID < outer {
			return false
		}
		if slices.ContainsFunc(ir.Operands(s), func(e *ir.Expr) bool { return reads(e, changing) }) {
			return false
		}
	}
	return !reads(c.bound, changing)
}

func (l *lowering) emitCounted(c count, end ir.Label, body []ir.Stmt) {
	loop := &ir.For{Label: end, Var: c.counter, From: l.takeStart(c.counter), Step: c.step, Body: body}
	loop.From, loop.To = l.convert(loop.From, ir.IntType), l.convert(c.bound, ir.IntType)
	if c.inclusive {
		clamp, limit, further := ir.Min, math.MaxInt-1, 1
		if c.step < 0 {
			clamp, limit, further = ir.Max, math.MinInt+1, -1
		}
		if !l.isModest(loop.To) {
			loop.To = l.apply(clamp, loop.To, ir.Int(limit))
		}
		loop.To = l.apply(ir.Add, loop.To, ir.Int(further))
	}
	if c.counter.Type.Kind != ir.Int64 {
		loop.Var = l.kernel.NewVar(c.counter.Name, ir.IntType)
		narrowed := &ir.Expr{Op: ir.Convert, Type: c.counter.Type, Args: []*ir.Expr{loop.Var.Ref()}}
		loop.Body = slices.Insert(body, 0, ir.Stmt(&ir.Assign{Var: c.counter, Value: narrowed}))
	}
	l.emit(loop)
}

// takeStart returns a counter's first value, and takes back the statement that assigned it.
func (l *lowering) takeStart(counter *ir.Var) *ir.Expr {
	i := len(l.out) - 1
	for ir.Assigned(l.out[i]) != counter {
		i--
	}
	start := l.out[i].(*ir.Assign)
	if reads(start.Value, assignedIn(l.out[i+1:])) {
		start.Var = l.kernel.NewVar("start", counter.Type)
		return start.Var.Ref()
	}
	l.out = slices.Delete(l.out, i, i+1)
	return start.Value
}

// isModest reports whether an int is a short sum of indices, lengths and small numbers, and so far from
// overflow.
func (l *lowering) isModest(e *ir.Expr) bool {
	switch e.Op {
	case ir.Const:
		return e.Type.Signed() && int64(e.Bits) == int64(int32(e.Bits))
	case ir.Get:
		return l.modest[e.Var]
	case ir.Convert:
		return e.Args[0].Type.Integer() && e.Args[0].Type.Size() < 8
	case ir.Neg, ir.Min, ir.Max:
		return !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !l.isModest(arg) })
	case ir.Add, ir.Sub:
		return l.isModest(e.Args[0]) && l.isModest(e.Args[1]) && (e.Args[0].Op == ir.Const || e.Args[1].Op == ir.Const)
	}
	return ir.Len <= e.Op && e.Op <= ir.GroupID
}

func (l *lowering) rangeStmt(s *ast.RangeStmt, name string) {
	loop := &ir.For{Var: l.kernel.NewVar("", ir.IntType), From: ir.Int(0), To: ir.Int(0), Step: 1}
	var array place
	var keyType *ir.Type
	l.try(func() { loop.To, keyType, array = l.rangeOver(s) })
	l.modest[loop.Var] = l.isModest(loop.To)
	loop.Body, loop.Label = l.loopBody(name, func() {
		if keyType != nil && s.Key != nil {
			key, element := l.destination(s.Key, s.Tok), destination{}
			var value operand
			if array.typ != nil {
				element = l.destination(s.Value, s.Tok)
				value = data(l.freeze(l.load(array.element(loop.Var.Ref()))))
			}
			l.put(key, data(l.convert(loop.Var.Ref(), keyType)))
			l.put(element, value)
		}
		l.list(s.Body.List)
	})
	l.emit(loop)
}

// rangeOver evaluates a range's operand. array is set only if the loop takes its elements.
func (l *lowering) rangeOver(s *ast.RangeStmt) (n *ir.Expr, keyType *ir.Type, array place) {
	t := l.typeOf(s.X)
	if !isArray(t.pointee()) {
		if _, ok := t.underlying().(*types.Basic); !ok {
			l.refuse(s.X, "a kernel cannot range over a %v; range over an integer or an array", t)
		}
		n = l.value(s.X)
		if keyType = n.Type; keyType.Kind == ir.Uint64 {
			n = l.apply(ir.Min, n, ir.Integer(keyType, math.MaxInt))
		}
		return l.convert(n, ir.IntType), keyType, place{}
	}
	switch blank, _ := s.Value.(*ast.Ident); {
	case s.Value == nil || blank != nil && blank.Name == "_":
		return l.arrayLen(s.X), ir.IntType, place{}
	case t.isPointer():
		array = l.operand(s.X).target
	default:
		array = valuePlace(l.pin(l.value(s.X)))
	}
	return ir.Int(array.typ.Len), ir.IntType, array
}

// arrayLen returns the length of an array or of a pointer to one. As in Go, that is evaluated only if it has
// a call.
func (l *lowering) arrayLen(e ast.Expr) *ir.Expr {
	t, info := l.typeOf(e).pointee(), l.frame.pkg.info
	array, ok := t.underlying().(*types.Array)
	if !ok {
		l.refuseValue(e)
	}
	for n := range ast.Preorder(e) {
		if call, ok := n.(*ast.CallExpr); ok && info.Types[call].Value == nil && !info.Types[call.Fun].IsType() {
			l.checked(l.whole(e))
			break
		}
	}
	return ir.Int(int(array.Len()))
}

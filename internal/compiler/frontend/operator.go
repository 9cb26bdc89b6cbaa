package frontend

import (
	"go/ast"
	"go/token"

	"github.com/celer/celer/internal/compiler/ir"
)

var countType = ir.Basic(ir.Uint64)

// apply returns an operation. It folds the integer arithmetic that inlining makes constant, so that steps,
// divisors and indices are seen to be.
func (l *lowering) apply(op ir.Op, args ...*ir.Expr) *ir.Expr {
	x, y := args[0], args[len(args)-1]
	if x.Op == ir.Const && y.Op == ir.Const && x.Type.Integer() {
		switch op {
		case ir.Neg:
			return ir.Integer(x.Type, -x.Bits)
		case ir.Add:
			return ir.Integer(x.Type, x.Bits+y.Bits)
		case ir.Sub:
			return ir.Integer(x.Type, x.Bits-y.Bits)
		case ir.Mul:
			return ir.Integer(x.Type, x.Bits*y.Bits)
		}
	}
	return l.bounded(ir.Apply(op, args...))
}

func (l *lowering) convert(e *ir.Expr, t *ir.Type) *ir.Expr {
	switch {
	case e.Type.Equal(t):
		return e
	case e.Op == ir.Const && e.Type.Integer() && t.Integer():
		return ir.Integer(t, e.Bits)
	}
	return l.bounded(&ir.Expr{Op: ir.Convert, Type: t, Args: []*ir.Expr{e}})
}

func (l *lowering) not(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.Const:
		return boolean(e.Bits == 0)
	case e.Op == ir.Not:
		return e.Args[0]
	case e.Op == ir.Eq:
		return ir.Apply(ir.Ne, e.Args...)
	case e.Op == ir.Ne:
		return ir.Apply(ir.Eq, e.Args...)
	case e.Op == ir.Lt && e.Args[0].Type.Integer():
		return ir.Apply(ir.Le, e.Args[1], e.Args[0])
	case e.Op == ir.Le && e.Args[0].Type.Integer():
		return ir.Apply(ir.Lt, e.Args[1], e.Args[0])
	}
	return ir.Apply(ir.Not, e)
}

func (l *lowering) binary(e *ast.BinaryExpr) *ir.Expr {
	x := l.value(e.X)
	switch e.Op {
	case token.LAND:
		return l.shortCircuit(ir.And, x, func() *ir.Expr { return l.value(e.Y) })
	case token.LOR:
		return l.shortCircuit(ir.Or, x, func() *ir.Expr { return l.value(e.Y) })
	}
	return l.operate(position(e.OpPos), e.Op, x, l.rightOperand(e.Op, e.Y))
}

func (l *lowering) rightOperand(op token.Token, e ast.Expr) *ir.Expr {
	if (op == token.SHL || op == token.SHR) && l.frame.pkg.info.Types[e].Value != nil {
		return l.valueAs(e, countType) // it may be untyped
	}
	return l.value(e)
}

// shortCircuit joins two conditions by And or Or, and has the second's effects only if the first leaves the
// result open. The first stays in the result, so that it still guards what depends on that.
func (l *lowering) shortCircuit(op ir.Op, first *ir.Expr, lowerSecond func() *ir.Expr) *ir.Expr {
	var second *ir.Expr
	effects := l.capture(func() { second = lowerSecond() })
	if len(effects) == 0 {
		return l.apply(op, first, second)
	}
	if reads(first, assignedIn(effects)) {
		first = l.hold(first)
	}
	open, result := first, l.hold(boolean(false))
	if op == ir.Or {
		open = l.not(first)
	}
	l.emit(&ir.If{Cond: open, Then: append(effects, &ir.Assign{Var: result.Var, Value: second})})
	return l.apply(op, first, result)
}

var binaryOps = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.BitAnd, token.OR: ir.BitOr, token.XOR: ir.BitXor, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.LSS: ir.Lt, token.LEQ: ir.Le,
}

// operate applies a binary operator that evaluates both sides.
func (l *lowering) operate(at ast.Node, op token.Token, x, y *ir.Expr) *ir.Expr {
	switch op {
	case token.EQL:
		return l.equal(x, y)
	case token.NEQ:
		return l.not(l.equal(x, y))
	case token.GTR:
		return l.apply(ir.Lt, y, x)
	case token.GEQ:
		return l.apply(ir.Le, y, x)
	case token.AND_NOT:
		return l.apply(ir.BitAnd, x, l.apply(ir.BitNot, y))
	case token.QUO, token.REM:
		if y.Type.Integer() && (y.Op != ir.Const || y.Bits == 0) {
			y = l.pin(y)
			l.emit(l.newCheck(ir.ZeroDivisor, at, ir.Apply(ir.Ne, y, ir.Zero(y.Type))))
		}
	case token.SHL, token.SHR:
		if y.Type.Signed() && (y.Op != ir.Const || int64(y.Bits) < 0) {
			y = l.pin(y)
			l.emit(l.newCheck(ir.NegativeShift, at, ir.Apply(ir.Le, ir.Zero(y.Type), y)))
		}
		y = l.convert(y, countType)
	}
	return l.apply(binaryOps[op], x, y)
}

func (l *lowering) equal(x, y *ir.Expr) *ir.Expr {
	if !x.Type.Composite() {
		return l.apply(ir.Eq, x, y)
	}
	return l.equalParts(valuePlace(l.share(x)), valuePlace(l.share(y)))
}

func (l *lowering) equalParts(x, y place) *ir.Expr {
	l.step()
	t := x.typ
	switch {
	case !t.Composite():
		return l.apply(ir.Eq, l.load(x), l.load(y))
	case t.Len > maxParts:
		same, i := l.hold(boolean(true)), l.kernel.NewVar("i", ir.IntType)
		l.emit(&ir.For{Label: l.newLabel(), Var: i, From: ir.Int(0), To: ir.Int(t.Len), Step: 1, Body: l.capture(func() {
			l.store(valuePlace(same), ir.Apply(ir.And, same, l.equalParts(x.element(i.Ref()), y.element(i.Ref()))))
		})})
		return same
	}
	same := boolean(true)
	for n := range partsOf(t) {
		if t.Kind == ir.Struct && t.Fields[n].Name == "_" {
			continue
		}
		if part := l.equalParts(x.part(n), y.part(n)); same.Op == ir.Const {
			same = part
		} else {
			same = l.apply(ir.And, same, part)
		}
	}
	return same
}

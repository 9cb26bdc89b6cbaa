package frontend

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// value lowers an expression of data.
func (l *lowering) value(e ast.Expr) *ir.Expr {
	o := l.operand(e)
	if o.kind != dataOperand {
		l.irType(e, l.typeOf(e)) // refuses it
	}
	return o.expr
}

// refuseValue refuses an expression for its type, unless it has been refused where it came from.
func (l *lowering) refuseValue(e ast.Expr) {
	l.operand(e)
	l.refuseType(e, l.typeOf(e))
}

// valueAs lowers a conversion of e to t.
func (l *lowering) valueAs(e ast.Expr, t *ir.Type) *ir.Expr {
	if c := l.frame.pkg.info.Types[e].Value; c != nil && c.Kind() != constant.String && c.Kind() != constant.Unknown {
		return constantOf(c, t)
	}
	return l.convert(l.value(e), t)
}

// operands lowers a list of expressions, or one call with any number of results.
func (l *lowering) operands(list []ast.Expr) []operand {
	if len(list) == 1 {
		if call, ok := ast.Unparen(list[0]).(*ast.CallExpr); ok && l.frame.pkg.info.Types[call].Value == nil {
			return l.call(call)
		}
	}
	operands := make([]operand, len(list))
	for i, e := range list {
		operands[i] = l.operand(e)
	}
	return operands
}

func (l *lowering) operand(e ast.Expr) operand {
	l.step()
	info := l.frame.pkg.info
	if c := info.Types[e].Value; c != nil {
		if c.Kind() == constant.Unknown {
			l.broken(e)
		}
		return data(constantOf(c, l.irType(e, l.typeOf(e))))
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.operand(e.X)
	case *ast.Ident:
		return l.named(e)
	case *ast.SelectorExpr:
		if s := info.Selections[e]; s == nil {
			return l.named(e.Sel)
		} else if s.Kind() == types.FieldVal {
			return data(l.load(l.locate(e)))
		}
	case *ast.IndexExpr, *ast.StarExpr:
		return data(l.load(l.locate(e)))
	case *ast.CallExpr:
		return l.call(e)[0]
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.BinaryExpr:
		return data(l.binary(e))
	case *ast.CompositeLit:
		return data(l.literal(e))
	case *ast.FuncLit:
		l.refuse(e, "a kernel cannot have closures; declare the function at the top level, and pass it what it needs")
	case *ast.TypeAssertExpr:
		l.refuse(e, "a kernel cannot assert types; use a concrete type, or a generic function")
	}
	l.refuseType(e, l.typeOf(e))
	return operand{}
}

func (l *lowering) named(name *ast.Ident) operand {
	v, ok := l.frame.pkg.info.Uses[name].(*types.Var)
	if !ok {
		l.refuseType(name, l.typeOf(name))
	}
	if v.Parent() == v.Pkg().Scope() {
		l.refuse(name, "a kernel cannot use the package variable %s; make it a constant, pass it as a parameter, or return it from a function", name.Name)
	}
	o := l.frame.vars[v]
	if o.kind == unknownOperand {
		panic(refused{}) // its declaration was
	}
	return o
}

func (l *lowering) unary(e *ast.UnaryExpr) operand {
	if e.Op == token.AND {
		return l.addressOf(e.X)
	}
	x := l.value(e.X)
	switch e.Op {
	case token.SUB:
		x = l.apply(ir.Neg, x)
	case token.XOR:
		x = l.apply(ir.BitNot, x)
	case token.NOT:
		x = l.not(x)
	}
	return data(x)
}

// maxParts is the most parts of a value that are composed or compared in one expression.
const maxParts = 16

func (l *lowering) literal(e *ast.CompositeLit) *ir.Expr {
	t := l.irType(e, l.typeOf(e))
	if len(e.Elts) == 0 {
		return ir.Zero(t)
	}
	positions, values := make([]int, len(e.Elts)), make([]*ir.Expr, len(e.Elts))
	n := 0
	for i, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if element = pair.Value; t.Kind == ir.Array {
				n = int(l.valueAs(pair.Key, ir.IntType).Bits)
			} else {
				n = slices.IndexFunc(t.Fields, func(f ir.Field) bool { return f.Name == pair.Key.(*ast.Ident).Name })
			}
		}
		positions[i], values[i] = n, l.value(element)
		if t.Kind == ir.Struct && t.Fields[n].Name == "_" {
			values[i] = ir.Zero(values[i].Type)
		}
		n++
	}
	if partsOf(t) > maxParts {
		whole := l.hold(ir.Zero(t))
		for i, value := range values {
			l.store(valuePlace(whole).part(positions[i]), value)
		}
		return whole
	}
	parts := make([]*ir.Expr, partsOf(t))
	for n := range parts {
		parts[n] = ir.Zero(place{typ: t}.part(n).typ)
	}
	for i, value := range values {
		parts[positions[i]] = value
	}
	return l.bounded(&ir.Expr{Op: ir.Compose, Type: t, Args: parts})
}

func partsOf(t *ir.Type) int { return t.Len + len(t.Fields) }

// part returns an element or a field.
func (p place) part(n int) place {
	if p.typ.Kind == ir.Array {
		return p.element(ir.Int(n))
	}
	return p.field(n)
}

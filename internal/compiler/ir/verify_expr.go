package ir

import (
	"math"
	"slices"
)

func (v *verifier) operand(e *Expr, want *Type) {
	if !v.expr(e).Equal(want) {
		v.fail("the result of %v is used as a value of another type", e.Op)
	}
}

// expr returns the type of a valid expression.
func (v *verifier) expr(e *Expr) *Type {
	v.require(e != nil && e.Op < Ops, "an expression is missing or unknown")
	v.descend()
	defer v.ascend()
	v.typ(e.Type)
	for _, arg := range e.Args {
		v.expr(arg)
	}
	if len(e.Args) != arity(e) || !v.wellTyped(e) {
		v.fail("%v has the wrong operands or type", e.Op)
	}
	return e.Type
}

func arity(e *Expr) int {
	switch e.Op {
	case Compose:
		return max(1, e.Type.Len+len(e.Type.Fields))
	case Select, FMA:
		return 3
	case Add, Sub, Mul, Div, Min, Max, Rem, BitAnd, BitOr, BitXor, Shl, Shr, MulHi,
		Eq, Ne, Lt, Le, And, Or, Element, Copysign, Mod, Pow, Atan2, Hypot:
		return 2
	}
	if e.Op <= GroupID {
		return 0
	}
	return 1
}

func number(t *Type) bool   { return t.Integer() || t.Float() }
func unsigned(t *Type) bool { return t.Integer() && !t.Signed() }

func allOf(t *Type, list []*Expr) bool {
	return !slices.ContainsFunc(list, func(e *Expr) bool { return !e.Type.Equal(t) })
}

func (v *verifier) wellTyped(e *Expr) bool {
	if e.Op <= GroupID {
		return v.validLeaf(e)
	}
	t, first := e.Type, e.Args[0].Type
	switch e.Op {
	case Neg, Add, Sub, Mul, Div, Min, Max, Abs:
		return number(t) && allOf(t, e.Args)
	case Rem, BitNot, BitAnd, BitOr, BitXor:
		return t.Integer() && allOf(t, e.Args)
	case Shl, Shr:
		return t.Integer() && first.Equal(t) && e.Args[1].Type.Kind == Uint64
	case MulHi:
		return unsigned(t) && t.Size() >= 4 && allOf(t, e.Args)
	case OnesCount, LeadingZeros, TrailingZeros:
		return t.Kind == Int64 && unsigned(first)
	case Eq, Ne, Lt, Le:
		return t.Kind == Bool && (number(first) || first.Kind == Bool && e.Op <= Ne) && allOf(first, e.Args)
	case Not, And, Or:
		return t.Kind == Bool && allOf(t, e.Args)
	case Select:
		return first.Kind == Bool && allOf(t, e.Args[1:])
	case Convert:
		return number(t) && number(first)
	case Bitcast:
		return (t.Float() && unsigned(first) || unsigned(t) && first.Float()) && t.Size() == first.Size()
	case Compose:
		return t.Kind == Array && allOf(t.Elem, e.Args) ||
			slices.EqualFunc(t.Fields, e.Args, func(f Field, arg *Expr) bool { return f.Type.Equal(arg.Type) })
	case Member:
		return uint(e.N) < uint(len(first.Fields)) && first.Fields[e.N].Type.Equal(t)
	case Element:
		return first.Kind == Array && first.Elem.Equal(t) && e.Args[1].Type.Kind == Int64
	}
	return t.Float() && allOf(t, e.Args)
}

func (v *verifier) validLeaf(e *Expr) bool {
	axes := v.kernel.Dims
	switch e.Op {
	case Const:
		return validConst(e.Type, e.Bits)
	case Get:
		v.use(e.Var)
		return e.Var.Type.Equal(e.Type)
	case Scalar:
		return v.param(e.Param, ScalarParam).Type.Equal(e.Type)
	case Len:
		axes = v.param(e.Param, BufferParam, ReductionParam).Dims
	case InGroup, GroupID:
		axes = v.kernel.Group.Dims()
	}
	return e.Type.Kind == Int64 && 0 <= e.N && e.N < axes
}

func validConst(t *Type, bits uint64) bool {
	switch {
	case t.Composite():
		return bits == 0
	case t.Kind == Bool:
		return bits <= 1
	case t.Float():
		value := math.Float64frombits(bits)
		return t.Kind == Float64 || math.IsNaN(value) || float64(float32(value)) == value
	}
	return Integer(t, bits).Bits == bits
}

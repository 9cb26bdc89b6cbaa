package ir

import "math"

// An Expr is a pure, total function of its arguments.
type Expr struct {
	Op   Op
	Type *Type
	Args []*Expr
	// Bits is a Const's value: 0 or 1, an integer extended to 64 bits as its type demands, or the bits of a
	// float64 that the type holds exactly. A composite Const is always zero.
	Bits  uint64
	Var   *Var    // of Get
	Param ParamID // of Scalar and Len
	N     int     // an axis, or the position of a Member
}

// An Op is an operation. Unless it says otherwise, its arguments have the type of its result, and it means
// what it does in Go: integers wrap, and each floating-point operation is rounded to its type.
type Op uint8

// Leaves. All from Len on are ints.
const (
	Const    Op = iota
	Get         // Var
	Scalar      // Param
	Len         // of axis N of buffer or reduction Param
	RangeMin    // of axis N of the task's range
	RangeLen
	Item    // axis N of the item's index, which includes RangeMin
	InGroup // the item's index in its work group: (Item - RangeMin) % the group's length
	GroupID // (Item - RangeMin) / the group's length
)

// Operations on integers and floats.
const (
	Neg Op = iota + GroupID + 1
	Add
	Sub
	Mul
	Div // of integers: truncates, wraps for the least value over -1, and gives 0 for a divisor of 0
	Min // Min and Max keep NaN, and put -0 below +0
	Max
	Abs
)

// Operations on integers.
const (
	Rem Op = iota + Abs + 1 // has the dividend's sign, and gives 0 for a divisor of 0
	BitNot
	BitAnd
	BitOr
	BitXor
	Shl // Shl and Shr take their count as a Uint64, which may exceed the width
	Shr
	MulHi     // the upper half of the full product, of Uint32 or Uint64
	OnesCount // these three take an unsigned integer, and give an int
	LeadingZeros
	TrailingZeros
)

// Operations that give a Bool. The comparisons take two of one basic type. And and Or evaluate both sides.
const (
	Eq Op = iota + TrailingZeros + 1
	Ne
	Lt
	Le
	Not
	And
	Or
)

// Operations on any type.
const (
	Select  Op = iota + Or + 1 // (condition, if true, if false)
	Convert                    // between numbers. A float is truncated, saturates, and gives 0 for NaN
	Bitcast                    // between a float and the unsigned integer of its size
	Compose                    // an array or struct from all of its parts
	Member                     // field N of a struct
	Element                    // (array, int). An index outside the array gives any of its elements
)

// Functions of floats, as in package math. Those up to FMA are exact or correctly rounded; the others may
// differ between backends by a few units in the last place.
const (
	Sqrt Op = iota + Element + 1
	Floor
	Ceil
	Trunc
	Round
	RoundToEven
	Copysign // two arguments
	Mod      // two
	FMA      // three
	Pow      // two
	Atan2    // two
	Hypot    // two
	Cbrt
	Exp
	Exp2
	Expm1
	Log
	Log2
	Log10
	Log1p
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Tanh
	Erf
	Erfc
	// Ops is the number of operations.
	Ops
)

var opNames = [Ops]string{
	"const", "get", "scalar", "len", "rangemin", "rangelen", "item", "ingroup", "groupid",
	"neg", "add", "sub", "mul", "div", "min", "max", "abs",
	"rem", "bitnot", "bitand", "bitor", "bitxor", "shl", "shr", "mulhi", "onescount", "leadingzeros", "trailingzeros",
	"eq", "ne", "lt", "le", "not", "and", "or",
	"select", "convert", "bitcast", "compose", "member", "element",
	"sqrt", "floor", "ceil", "trunc", "round", "roundtoeven", "copysign", "mod", "fma", "pow", "atan2", "hypot", "cbrt",
	"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
	"sinh", "cosh", "tanh", "erf", "erfc",
}

func (op Op) String() string { return opNames[op] }

// Int returns an int constant.
func Int(value int) *Expr { return &Expr{Op: Const, Type: IntType, Bits: uint64(value)} }

// Integer returns a constant of an integer type, from as many low bits as that has.
func Integer(t *Type, bits uint64) *Expr {
	spare := 64 - 8*t.Size()
	if bits <<= spare; t.Signed() {
		return &Expr{Op: Const, Type: t, Bits: uint64(int64(bits) >> spare)}
	}
	return &Expr{Op: Const, Type: t, Bits: bits >> spare}
}

// Float returns a constant, rounded to t.
func Float(t *Type, value float64) *Expr {
	if t.Kind == Float32 {
		value = float64(float32(value))
	}
	return &Expr{Op: Const, Type: t, Bits: math.Float64bits(value)}
}

// Zero returns the zero value of a type.
func Zero(t *Type) *Expr { return &Expr{Op: Const, Type: t} }

// Ref returns the expression that reads a variable.
func (v *Var) Ref() *Expr { return &Expr{Op: Get, Type: v.Type, Var: v} }

// Axis returns one of the leaves from RangeMin to GroupID.
func Axis(op Op, axis int) *Expr { return &Expr{Op: op, Type: IntType, N: axis} }

// Apply returns an operation whose type follows from its arguments: any but a leaf, Convert, Bitcast,
// Compose and Member.
func Apply(op Op, args ...*Expr) *Expr {
	t := args[len(args)-1].Type
	switch {
	case op == Shl || op == Shr:
		t = args[0].Type
	case OnesCount <= op && op <= TrailingZeros:
		t = IntType
	case Eq <= op && op <= Or:
		t = BoolType
	case op == Element:
		t = args[0].Type.Elem
	}
	return &Expr{Op: op, Type: t, Args: args}
}

// Nodes yields e and all expressions within it, parents first.
func (e *Expr) Nodes(yield func(*Expr) bool) { e.walk(yield) }

func (e *Expr) walk(yield func(*Expr) bool) bool {
	if !yield(e) {
		return false
	}
	for _, arg := range e.Args {
		if !arg.walk(yield) {
			return false
		}
	}
	return true
}

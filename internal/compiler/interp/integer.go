package interp

import (
	"math/bits"

	"github.com/celer/celer/internal/compiler/ir"
)

// Wrap returns the low bits of x that an integer type holds, extended to 64 bits as in an [ir.Const].
func Wrap(t *ir.Type, x uint64) uint64 {
	spare := 64 - 8*t.Size()
	if t.Signed() {
		return uint64(int64(x) << spare >> spare)
	}
	return x << spare >> spare
}

// Whole reports whether t is an integer or a Bool.
func Whole(t *ir.Type) bool { return t.Kind <= ir.Uint64 }

// Integer applies an operation on integers or Bools, other than Select, to arguments that are held as in an
// [ir.Const]. The first has the type arg. An operation with one argument ignores b.
func Integer(op ir.Op, result, arg *ir.Type, a, b uint64) uint64 {
	less := a < b
	if arg.Signed() {
		less = int64(a) < int64(b)
	}
	var x uint64
	switch op {
	case ir.Convert:
		x = a
	case ir.Neg:
		x = -a
	case ir.Abs:
		if x = a; arg.Signed() && int64(a) < 0 {
			x = -a
		}
	case ir.Add:
		x = a + b
	case ir.Sub:
		x = a - b
	case ir.Mul:
		x = a * b
	case ir.Div:
		x, _ = divide(arg, a, b)
	case ir.Rem:
		_, x = divide(arg, a, b)
	case ir.Min, ir.Max:
		if x = b; less == (op == ir.Min) {
			x = a
		}
	case ir.BitNot:
		x = ^a
	case ir.BitAnd, ir.And:
		x = a & b
	case ir.BitOr, ir.Or:
		x = a | b
	case ir.BitXor:
		x = a ^ b
	case ir.Shl:
		x = a << b
	case ir.Shr:
		if x = a >> b; arg.Signed() {
			x = uint64(int64(a) >> b)
		}
	case ir.MulHi:
		if x, _ = bits.Mul64(a, b); arg.Size() == 4 {
			x = a * b >> 32
		}
	case ir.OnesCount:
		x = uint64(bits.OnesCount64(a))
	case ir.LeadingZeros:
		x = uint64(8*arg.Size() - bits.Len64(a))
	case ir.TrailingZeros:
		x = uint64(min(bits.TrailingZeros64(a), 8*arg.Size()))
	case ir.Eq:
		x = truth(a == b)
	case ir.Ne:
		x = truth(a != b)
	case ir.Lt:
		x = truth(less)
	case ir.Le:
		x = truth(less || a == b)
	case ir.Not:
		x = a ^ 1
	default:
		panic("interp: " + op.String() + " is not an operation on integers")
	}
	return Wrap(result, x)
}

func divide(t *ir.Type, a, b uint64) (quotient, remainder uint64) {
	switch {
	case b == 0:
		return 0, 0
	case t.Signed():
		return uint64(int64(a) / int64(b)), uint64(int64(a) % int64(b))
	}
	return a / b, a % b
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

// ReadInteger returns the integer or Bool at the start of memory, held as in an [ir.Const].
func ReadInteger(t *ir.Type, memory []byte) uint64 {
	var x uint64
	for i, b := range memory[:t.Size()] {
		x |= uint64(b) << (8 * i)
	}
	return Wrap(t, x)
}

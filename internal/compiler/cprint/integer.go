package cprint

import (
	"fmt"

	"github.com/celer/celer/internal/compiler/ir"
)

// integer prints an operation on integers. Whatever may overflow is done on unsigned ones, which wrap.
func (p *Printer) integer(e *ir.Expr, args []string) string {
	t := e.Args[0].Type
	name, bits, wide := p.Type(t), 8*t.Size(), "uint"
	if bits == 64 {
		wide = "ulong"
	}
	switch e.Op {
	case ir.Neg:
		return fmt.Sprintf("((%s)(0 - (%s)%s))", name, wide, args[0])
	case ir.BitNot:
		return fmt.Sprintf("((%s)~%s)", name, args[0])
	case ir.Add, ir.Sub, ir.Mul:
		return fmt.Sprintf("((%s)((%s)%s %s (%[2]s)%[5]s))", name, wide, args[0], infix[e.Op], args[1])
	case ir.BitAnd, ir.BitOr, ir.BitXor:
		return fmt.Sprintf("((%s)(%s %s %s))", name, args[0], infix[e.Op], args[1])
	case ir.Div, ir.Rem:
		return p.divide(e, args, wide)
	case ir.Min:
		return p.call("min", e, args, "return a < b ? a : b;")
	case ir.Max:
		return p.call("max", e, args, "return a < b ? b : a;")
	case ir.Abs:
		if !t.Signed() {
			return args[0]
		}
		return p.call("abs", e, args, fmt.Sprintf("return a < 0 ? (%s)(0 - (%s)a) : a;", name, wide))
	case ir.Shl:
		return p.call("shl", e, args, fmt.Sprintf("return b < %d ? (%s)((%s)a << b) : 0;", bits, name, wide))
	case ir.Shr:
		if t.Signed() {
			return p.call("shr", e, args, fmt.Sprintf("return a >> (b < %d ? b : %d);", bits, bits-1))
		}
		return p.call("shr", e, args, fmt.Sprintf("return b < %d ? a >> b : 0;", bits))
	case ir.MulHi:
		if bits == 32 {
			return p.call("mulhi", e, args, "return (uint)((ulong)a * b >> 32);")
		}
		return p.call("mulhi", e, args, p.pick("return (ulong)((unsigned __int128)a * b >> 64);", "return mul_hi(a, b);", "return __umul64hi(a, b);"))
	}

	ones := p.pick("__builtin_popcountl", "popcount", "__popcll")
	switch e.Op {
	case ir.OnesCount:
		return p.call("ones", e, args, fmt.Sprintf("return %s((ulong)a);", ones))
	case ir.LeadingZeros:
		return p.call("leading", e, args, fmt.Sprintf("return a == 0 ? %d : (long)%s((ulong)a) - %d;", bits, p.pick("__builtin_clzl", "clz", "__clzll"), 64-bits))
	case ir.TrailingZeros:
		return p.call("trailing", e, args, fmt.Sprintf("return a == 0 ? %d : (long)%s(~(ulong)a & ((ulong)a - 1));", bits, ones))
	}
	panic("cprint: no integer form of " + e.Op.String())
}

func (p *Printer) pick(c, openCL, cuda string) string {
	return [...]string{c, openCL, cuda}[p.Language]
}

// divide keeps the two cases that trap on some processors away from the instruction.
func (p *Printer) divide(e *ir.Expr, args []string, wide string) string {
	t, divisor := e.Type, e.Args[1]
	if divisor.Op == ir.Const && divisor.Bits != 0 && int64(divisor.Bits) != -1 {
		return fmt.Sprintf("((%s)(%s %s %s))", p.Type(t), args[0], infix[e.Op], args[1])
	}
	byMinusOne := ""
	if t.Signed() && e.Op == ir.Div {
		byMinusOne = fmt.Sprintf("b == -1 ? (%s)(0 - (%s)a) : ", p.Type(t), wide)
	} else if t.Signed() {
		byMinusOne = "b == -1 ? 0 : "
	}
	return p.call(e.Op.String(), e, args, fmt.Sprintf("return b == 0 ? 0 : %sa %s b;", byMinusOne, infix[e.Op]))
}

package frontend

import (
	"math"
	"strings"

	"github.com/celer/celer/internal/compiler/ir"
)

func bitcast(e *ir.Expr, to ir.Kind) *ir.Expr {
	return &ir.Expr{Op: ir.Bitcast, Type: ir.Basic(to), Args: []*ir.Expr{e}}
}

func (l *lowering) shareAll(args []*ir.Expr) {
	for i, arg := range args {
		args[i] = l.share(arg)
	}
}

func results(list ...*ir.Expr) []*ir.Expr { return list }

// mathFunction returns the results of a function of package math or kernel, or nil if it has no IR.
func (l *lowering) mathFunction(name string, args []*ir.Expr) []*ir.Expr {
	for op := ir.Abs; op < ir.Ops; op++ {
		if (op == ir.Abs || op >= ir.Sqrt) && strings.EqualFold(name, op.String()) {
			return results(l.apply(op, args...))
		}
	}
	l.shareAll(args)
	double := ir.Basic(ir.Float64)
	zero, above, below := ir.Zero(double), ir.Float(double, math.Inf(1)), ir.Float(double, math.Inf(-1))
	switch name {
	case "NaN":
		return results(ir.Float(double, math.NaN()))
	case "Inf":
		return results(ir.Apply(ir.Select, ir.Apply(ir.Le, ir.Int(0), args[0]), above, below))
	case "IsNaN":
		return results(ir.Apply(ir.Ne, args[0], args[0]))
	case "IsInf":
		return results(ir.Apply(ir.Or,
			ir.Apply(ir.And, ir.Apply(ir.Le, ir.Int(0), args[1]), ir.Apply(ir.Eq, args[0], above)),
			ir.Apply(ir.And, ir.Apply(ir.Le, args[1], ir.Int(0)), ir.Apply(ir.Eq, args[0], below))))
	case "Signbit":
		return results(ir.Apply(ir.Le, ir.Integer(countType, 1<<63), bitcast(args[0], ir.Uint64)))
	case "Max", "Min":
		// Unlike the built-in ones, these let an infinity win over NaN.
		op, extreme := ir.Max, above
		if name == "Min" {
			op, extreme = ir.Min, below
		}
		wins := ir.Apply(ir.Or, ir.Apply(ir.Eq, args[0], extreme), ir.Apply(ir.Eq, args[1], extreme))
		return results(ir.Apply(ir.Select, wins, extreme, ir.Apply(op, args...)))
	case "Dim":
		difference := l.hold(ir.Apply(ir.Sub, args...))
		return results(ir.Apply(ir.Select, ir.Apply(ir.Le, difference, zero), zero, difference))
	case "Modf":
		whole := l.hold(ir.Apply(ir.Trunc, args[0]))
		return results(whole, ir.Apply(ir.Copysign, ir.Apply(ir.Sub, args[0], whole), args[0]))
	case "Sincos":
		return results(ir.Apply(ir.Sin, args[0]), ir.Apply(ir.Cos, args[0]))
	case "Float32bits":
		return results(bitcast(args[0], ir.Uint32))
	case "Float64bits":
		return results(bitcast(args[0], ir.Uint64))
	case "Float32frombits":
		return results(bitcast(args[0], ir.Float32))
	case "Float64frombits":
		return results(bitcast(args[0], ir.Float64))
	}
	return nil
}

// bitsFunction returns the results of a function of package math/bits, or nil if it has no IR.
func (l *lowering) bitsFunction(name string, args []*ir.Expr) []*ir.Expr {
	l.shareAll(args)
	x := args[0]
	width := uint64(8 * x.Type.Size())
	topBit := func(e *ir.Expr) *ir.Expr { return ir.Apply(ir.Shr, e, ir.Integer(countType, width-1)) }
	// majority has the bits that at least two of its arguments have.
	majority := func(a, b, c *ir.Expr) *ir.Expr {
		return ir.Apply(ir.BitOr, ir.Apply(ir.BitAnd, a, b), ir.Apply(ir.BitAnd, ir.Apply(ir.BitOr, a, b), c))
	}
	switch strings.TrimRight(name, "0123456789") {
	case "OnesCount":
		return results(ir.Apply(ir.OnesCount, x))
	case "LeadingZeros":
		return results(ir.Apply(ir.LeadingZeros, x))
	case "TrailingZeros":
		return results(ir.Apply(ir.TrailingZeros, x))
	case "Len":
		return results(ir.Apply(ir.Sub, ir.Int(int(width)), ir.Apply(ir.LeadingZeros, x)))
	case "RotateLeft":
		left := l.convert(args[1], countType)
		if left.Op == ir.Const {
			left = ir.Integer(countType, left.Bits%width)
		} else {
			left = l.hold(ir.Apply(ir.BitAnd, left, ir.Integer(countType, width-1)))
		}
		right := l.apply(ir.Sub, ir.Integer(countType, width), left)
		return results(ir.Apply(ir.BitOr, ir.Apply(ir.Shl, x, left), ir.Apply(ir.Shr, x, right)))
	case "Reverse":
		return results(l.reverse(x, 1))
	case "ReverseBytes":
		return results(l.reverse(x, 8))
	case "Mul":
		return results(ir.Apply(ir.MulHi, args...), l.apply(ir.Mul, args...))
	case "Add":
		sum := l.hold(l.apply(ir.Add, l.apply(ir.Add, x, args[1]), args[2]))
		return results(sum, topBit(majority(x, args[1], ir.Apply(ir.BitNot, sum))))
	case "Sub":
		difference := l.hold(l.apply(ir.Sub, l.apply(ir.Sub, x, args[1]), args[2]))
		return results(difference, topBit(majority(ir.Apply(ir.BitNot, x), args[1], difference)))
	}
	return nil
}

// reverse reverses the order of x's runs of the given number of bits, by swapping ever longer neighbours.
func (l *lowering) reverse(x *ir.Expr, run int) *ir.Expr {
	for ; run < 8*x.Type.Size(); run *= 2 {
		evenRuns, by := ir.Integer(x.Type, math.MaxUint64/(uint64(1)<<run+1)), ir.Integer(countType, uint64(run))
		x = l.hold(ir.Apply(ir.BitOr,
			ir.Apply(ir.Shl, ir.Apply(ir.BitAnd, x, evenRuns), by),
			ir.Apply(ir.BitAnd, ir.Apply(ir.Shr, x, by), evenRuns)))
	}
	return x
}

package random

import (
	"fmt"
	"strings"
)

var (
	integerTypes = []string{"int8", "int16", "int32", "int64", "int", "uint8", "uint16", "uint32", "uint64", "uint"}
	floatTypes   = []string{"float32", "float64"}
)

func isFloat(typ string) bool { return strings.HasPrefix(typ, "float") }

func (w *writer) numberType() string {
	if w.oneIn(4) {
		return w.pick(floatTypes...)
	}
	return w.pick(integerTypes...)
}

// expr returns an expression that is not constant, so that the Go compiler finds no overflow in it.
func (w *writer) expr(typ string, depth int) string {
	switch {
	case depth <= 0 || w.oneIn(8):
		return w.leaf(typ)
	case w.oneIn(12):
		return fmt.Sprintf("choose(%s, %s, %s)", w.condition(depth-1), w.expr(typ, depth-1), w.operand(typ, depth-1))
	case w.oneIn(8):
		return fmt.Sprintf("%s(%s, %s)", w.pick("min", "max"), w.expr(typ, depth-1), w.operand(typ, depth-1))
	case w.oneIn(4):
		from := w.numberType()
		if isFloat(from) && !isFloat(typ) {
			return fmt.Sprintf("%s(small(%s))", typ, w.expr(from, depth-1))
		}
		return fmt.Sprintf("%s(%s)", typ, w.expr(from, depth-1))
	case isFloat(typ):
		return w.floatExpr(typ, depth-1)
	}
	return w.integerExpr(typ, depth-1)
}

func (w *writer) leaf(typ string) string {
	if len(w.counters) > 0 && w.oneIn(4) {
		return fmt.Sprintf("%s(%s)", typ, w.pick(w.counters...))
	}
	return w.place(typ)
}

// place returns what can be assigned.
func (w *writer) place(typ string) string {
	place := w.pick(w.variables[typ]...)
	for strings.Contains(place, "?") {
		place = strings.Replace(place, "?", w.pick("0", "2", w.variables["uint8"][0]+"%3", "wrap("+w.variables["int"][0]+", 3)"), 1)
	}
	return place
}

// operand may be a constant, but not 0.
func (w *writer) operand(typ string, depth int) string {
	switch {
	case !w.oneIn(4):
		return w.expr(typ, depth)
	case isFloat(typ):
		return w.pick("1", "-1", "2", "0.1", "3", "1e-3", "-2.5", "1e30")
	case typ[0] == 'i' && w.oneIn(3):
		return w.pick("-1", "-2", "-7", "math.MinI"+typ[1:], "math.MaxI"+typ[1:])
	}
	return w.pick("1", "2", "3", "7", "8", "100", "127")
}

func (w *writer) integerExpr(typ string, depth int) string {
	a := w.expr(typ, depth)
	switch w.IntN(12) {
	case 0:
		return fmt.Sprintf("%s(%s)", w.pick("-", "^"), a)
	case 1, 2:
		count := w.pick("1", "7", "("+w.expr("uint8", depth)+" % 70)", "("+w.expr("int", depth)+" & 63)", w.expr("uint64", depth))
		return fmt.Sprintf("(%s %s %s)", a, w.pick("<<", ">>"), count)
	case 3, 4:
		divisor := w.operand(typ, depth)
		if w.oneIn(2) || strings.ContainsAny(divisor, "(vr[") {
			divisor = "(" + w.expr(typ, depth) + " | " + w.pick("1", "2", "64") + ")"
		}
		return fmt.Sprintf("(%s %s %s)", a, w.pick("/", "%"), divisor)
	case 5:
		size := w.pick("8", "16", "32", "64")
		return fmt.Sprintf("%s(bits.%s%s(uint%[3]s(%s)))", typ, w.pick("OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), size, a)
	case 6:
		return fmt.Sprintf("%s(h.add(uint64(%s)))", typ, a)
	}
	return fmt.Sprintf("(%s %s %s)", a, w.pick("+", "-", "*", "+", "-", "*", "&", "|", "^", "&^"), w.operand(typ, depth))
}

func (w *writer) floatExpr(typ string, depth int) string {
	a := w.expr(typ, depth)
	switch w.IntN(10) {
	case 0:
		return "-(" + a + ")"
	case 1, 2:
		return fmt.Sprintf("kernel.%s(%s)", w.pick("Abs", "Sqrt", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"), a)
	case 3:
		if w.oneIn(4) {
			return fmt.Sprintf("kernel.FMA(%s, %s, %s)", a, w.operand(typ, depth), w.operand(typ, depth))
		}
	}
	// The conversion keeps the Go compiler from fusing.
	return fmt.Sprintf("%s(%s %s %s)", typ, a, w.pick("+", "-", "*", "*", "/"), w.operand(typ, depth))
}

func (w *writer) condition(depth int) string {
	switch {
	case depth > 0 && w.oneIn(4):
		return fmt.Sprintf("%s(%s %s %s)", w.pick("", "", "!"), w.condition(depth-1), w.pick("&&", "||", "!="), w.condition(depth-1))
	case w.oneIn(12):
		return fmt.Sprintf("(%s == %s)", w.place("record"), w.place("record"))
	case w.oneIn(4):
		return fmt.Sprintf("(%s&%s == 0)", w.expr(w.pick(integerTypes...), depth), w.pick("1", "2", "3"))
	}
	typ := w.numberType()
	return fmt.Sprintf("(%s %s %s)", w.expr(typ, depth), w.pick("<", "<=", ">", ">=", "<", ">", "==", "!="), w.operand(typ, depth))
}

package gocode

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/celer/celer/internal/compiler/ir"
)

// A helper is a function that a file's loops share. All are small enough to be inlined, and none calls another.
type helper struct{ name, decl string }

// helper returns the name of a function, given what it is to be called, its doc comment after the name, and its
// declaration after the name.
func (f *file) helper(name, doc, decl string) string {
	if _, ok := f.helpers[name]; !ok {
		own := f.names.fresh(ownPrefix + name)
		f.helpers[name] = helper{own, fmt.Sprintf("\n// %s %s\nfunc %[1]s%[3]s\n", own, doc, decl)}
	}
	return f.helpers[name].name
}

func (f *file) usedHelpers(used map[string]bool) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f.helpers)) {
		if h := f.helpers[name]; used[h.name] {
			text.WriteString(h.decl)
		}
	}
	return text.String()
}

func (f *file) identity() string {
	return f.helper("Value", "returns a, but not as a constant.", "[T interface{}](a T) T { return a }")
}

func (f *file) choose() string {
	return f.helper("Choose", "returns a if the condition holds, and otherwise b.",
		fmt.Sprintf("[T interface{}](condition %s, a, b T) T {\nif condition {\nreturn a\n}\nreturn b\n}", f.basic(ir.BoolType)))
}

func (f *file) within() string {
	return f.helper("Within", "returns i if that is an index into n elements, and otherwise 0.",
		fmt.Sprintf("(i, n %s) %[1]s {\nif %s(i) < %[2]s(n) {\nreturn i\n}\nreturn 0\n}", f.basic(ir.IntType), f.universal("uint64")))
}

func (f *file) divide(op ir.Op, t *ir.Type) string {
	name, symbol := f.basic(t), operators[op].symbol
	return f.helper(functionName(op)+title(name), "returns a "+symbol+" b, or 0 if b is 0.",
		fmt.Sprintf("(a, b %s) %[1]s {\nif b == 0 {\nreturn 0\n}\nreturn a %s b\n}", name, symbol))
}

// extreme returns the built-in min or max, unless the package hides that.
func (f *file) extreme(op ir.Op, t *ir.Type) string {
	if f.target.Scope().Lookup(op.String()) == nil {
		return op.String()
	}
	name, first := f.basic(t), map[ir.Op]string{ir.Min: "a < b", ir.Max: "a > b"}[op]
	if t.Float() {
		negative := map[ir.Op]string{ir.Min: "a", ir.Max: "b"}[op]
		first += fmt.Sprintf(" || a != a || a == b && %s.Signbit(%s(%s))", f.pkg("math"), f.universal("float64"), negative)
	}
	return f.helper(functionName(op)+title(name), "is the built-in function that this package hides.",
		fmt.Sprintf("(a, b %s) %[1]s {\nif %s {\nreturn a\n}\nreturn b\n}", name, first))
}

func (f *file) mulHi(t *ir.Type) string {
	name := f.basic(t)
	return f.helper("MulHi"+title(name), "returns the upper half of a product.",
		fmt.Sprintf("(a, b %s) %[1]s {\nhi, _ := %s.Mul%d(a, b)\nreturn hi\n}", name, f.pkg("math/bits"), 8*t.Size()))
}

// saturate returns a conversion from float64. Both limits are powers of two, which that holds exactly.
func (f *file) saturate(to *ir.Type) string {
	name, bits := f.basic(to), 8*to.Size()
	least, greatest := "0", uint64(math.MaxUint64)>>(64-bits)
	if to.Signed() {
		bits, greatest = bits-1, greatest>>1
		least = fmt.Sprintf("-1 << %d", bits)
	}
	return f.helper("To"+title(name), "truncates a, or returns the nearest "+name+", or 0 for NaN.",
		fmt.Sprintf("(a %s) %s {\nswitch {\ncase a >= 1<<%d:\nreturn %d\ncase a > %s:\nreturn %[2]s(a)\ncase a <= %[5]s:\nreturn %[5]s\n}\nreturn 0\n}",
			f.universal("float64"), name, bits, greatest, least))
}

var atomicNames = [...]string{
	ir.AtomicAdd: "Add", ir.AtomicMin: "Min", ir.AtomicMax: "Max", ir.AtomicAnd: "And", ir.AtomicOr: "Or", ir.AtomicXor: "Xor",
	ir.AtomicSwap: "Swap", ir.AtomicCompareSwap: "CompareSwap",
}

// atomic returns a function like those of package kernel, which retry until they win. A sum, which is by far the
// commonest, has an instruction of its own.
func (f *file) atomic(op ir.AtomicOp, t *ir.Type) string {
	if op != ir.AtomicAdd {
		return f.pkg(kernelPath) + ".Atomic" + atomicNames[op]
	}
	name := f.basic(t)
	sum := fmt.Sprintf("%s.Add%s(p, a)", f.pkg("sync/atomic"), title(name))
	if t.Kind == ir.Int64 {
		sum = fmt.Sprintf("%s(%s.AddInt64((*%s)(%s.Pointer(p)), %[3]s(a)))", name, f.pkg("sync/atomic"), f.universal("int64"), f.pkg("unsafe"))
	}
	return f.helper("AtomicAdd"+title(name), "adds a to *p in one step, and returns the old value.",
		fmt.Sprintf("(p *%s, a %[1]s) %[1]s {\nreturn %s - a\n}", name, sum))
}

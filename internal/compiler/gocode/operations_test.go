package gocode_test

import (
	"math"
	"math/rand/v2"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/celer/celer/internal/compiler/ir"
	"github.com/celer/celer/internal/testenv"
)

// A table is a kernel that stores the results of operations in an array.
type table struct {
	*ir.Kernel
	random  *rand.Rand
	results *ir.Var
	count   int
}

// operand returns an edge value: as a constant, which Go treats in ways of its own, or in a variable.
func (b *table) operand(t *ir.Type) *ir.Expr {
	var e *ir.Expr
	switch bits := 8 * t.Size(); {
	case t.Kind == ir.Bool:
		e = &ir.Expr{Type: t, Bits: b.random.Uint64N(2)}
	case t.Float():
		edges := []float64{0, math.Copysign(0, -1), 0.1, -2.5, 127.9, -129, 1 << 31, 1 << 63, -1e30, 3e38, 1e-42, math.Inf(1), math.Inf(-1), math.NaN()}
		e = ir.Float(t, edges[b.random.IntN(len(edges))])
	default:
		edges := []uint64{0, 0, 1, 7, 40, 64, math.MaxUint64, 1 << (bits - 1), 1<<(bits-1) - 1}
		e = ir.Integer(t, edges[b.random.IntN(len(edges))])
	}
	if b.random.IntN(3) > 0 {
		return e
	}
	v := b.NewVar("", t)
	b.Body = append(b.Body, &ir.Assign{Var: v, Value: e})
	return v.Ref()
}

func convert(op ir.Op, to ir.Kind, e *ir.Expr) *ir.Expr {
	return &ir.Expr{Op: op, Type: ir.Basic(to), Args: []*ir.Expr{e}}
}

func (b *table) store(e *ir.Expr) {
	switch {
	case e.Type.Kind == ir.Bool:
		e = ir.Apply(ir.Select, e, ir.Int(1), ir.Int(0))
	case e.Type.Float():
		e = convert(ir.Convert, ir.Float64, e)
		e = convert(ir.Bitcast, ir.Uint64, ir.Apply(ir.Select, ir.Apply(ir.Eq, e, e), e, ir.Float(e.Type, math.NaN())))
	}
	b.Body = append(b.Body, &ir.Assign{Var: b.results, Path: []ir.Step{{Index: ir.Int(b.count)}}, Value: convert(ir.Convert, ir.Uint64, e)})
	b.count++
}

// fill stores each exact operation that a type has.
func (b *table) fill(t *ir.Type) {
	apply := func(arity int, ops ...ir.Op) {
		for _, op := range ops {
			var args []*ir.Expr
			for range arity {
				args = append(args, b.operand(t))
			}
			b.store(ir.Apply(op, args...))
		}
	}
	apply(2, ir.Eq, ir.Ne)
	b.store(ir.Apply(ir.Select, b.operand(ir.BoolType), b.operand(t), b.operand(t)))
	if t.Kind == ir.Bool {
		apply(1, ir.Not)
		apply(2, ir.And, ir.Or)
		n := b.operand(ir.IntType)
		b.store(ir.Apply(ir.Or, ir.Apply(ir.Ne, n, ir.Int(1)), ir.Apply(ir.Ne, ir.Int(0), n)))
		b.store(ir.Apply(ir.And, ir.Apply(ir.Eq, n, ir.Int(1)), ir.Apply(ir.Eq, n, ir.Int(1))))
		return
	}
	apply(1, ir.Neg, ir.Abs)
	apply(2, ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Min, ir.Max, ir.Lt, ir.Le)
	b.store(ir.Apply(ir.Sub, b.operand(t), ir.Apply(ir.Neg, ir.Apply(ir.Sub, b.operand(t), b.operand(t)))))
	for to := ir.Int8; to <= ir.Float64; to++ {
		b.store(convert(ir.Convert, to, b.operand(t)))
	}
	if t.Float() {
		apply(1, ir.Sqrt, ir.Floor, ir.Ceil, ir.Trunc, ir.Round, ir.RoundToEven)
		apply(2, ir.Mod)
		apply(3, ir.FMA)
		b.store(ir.Apply(ir.Copysign, b.operand(t), ir.Float(t, -1)))
		return
	}
	apply(1, ir.BitNot)
	apply(2, ir.Rem, ir.BitAnd, ir.BitOr, ir.BitXor)
	for _, op := range []ir.Op{ir.Shl, ir.Shr} {
		b.store(ir.Apply(op, b.operand(t), b.operand(ir.Basic(ir.Uint64))))
	}
	if !t.Signed() {
		apply(1, ir.OnesCount, ir.LeadingZeros, ir.TrailingZeros)
	}
	if !t.Signed() && t.Size() >= 4 {
		apply(2, ir.MulHi)
		b.store(convert(ir.Bitcast, ir.Float32+t.Kind-ir.Uint32, b.operand(t)))
	}
}

func TestEveryExactOperationPassesVetAndAgreesWithC(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("cc"); err != nil {
		testenv.Missing(t, "a C compiler", err)
	}
	g := NewWithT(t)
	kernels := compileDir(g, "operations")
	for i, k := range kernels {
		b := table{Kernel: k.IR, random: rand.New(rand.NewPCG(1, uint64(i))), results: k.IR.NewVar("results", k.IR.Params[0].Type)}
		b.Body = []ir.Stmt{&ir.Assign{Var: b.results, Value: ir.Zero(b.results.Type)}}
		for kind := ir.Bool; kind <= ir.Float64; kind++ {
			b.fill(ir.Basic(kind))
		}
		own := ir.Access{Index: []*ir.Expr{ir.Axis(ir.Item, 0)}, Site: b.NewSite(ir.BufferIndex, "kernels.go:1")}
		b.Body = append(b.Body, &ir.Store{Access: own, Value: b.results.Ref()})
		g.Expect(b.count).To(BeNumerically("<=", b.results.Type.Len))
		g.Expect(ir.Verify(k.IR)).To(Succeed())
	}
	run := goWith(t, "operations", kernels)
	run("vet", ".")
	run("run", "-ldflags=-s", ".", t.TempDir())
}

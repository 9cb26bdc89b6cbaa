package frontend_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/frontend"
	"github.com/celer/celer/internal/compiler/frontend/frontendtest"
	"github.com/celer/celer/internal/compiler/ir"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "frontend")
}

// source returns a kernel whose body starts on line 3, followed by more declarations.
func source(body string, declarations ...string) string {
	return "//celer:kernel group=4\nfunc k(at kernel.Item1, v kernel.View1[int], tile *[4]int, n int) {\n" +
		body + "\n}\n" + strings.Join(declarations, "\n")
}

func compile(source string) *ir.Kernel {
	GinkgoHelper()
	return frontendtest.Kernel(GinkgoT(), source)
}

func statements[S ir.Stmt](k *ir.Kernel) (found []S) {
	for s := range ir.Statements(k.Body) {
		if s, ok := s.(S); ok {
			found = append(found, s)
		}
	}
	return found
}

// refusals returns each as "line: message".
func refusals(source string) (lines []string) {
	GinkgoHelper()
	_, err := frontendtest.Compile(source)
	all, ok := errors.AsType[frontend.Refusals](err)
	Expect(ok || err == nil).To(BeTrue(), "%v", err)
	for _, r := range all {
		lines = append(lines, fmt.Sprintf("%d: %s", r.Pos.Line, r.Message))
	}
	return lines
}

var _ = Describe("A kernel", func() {
	It("takes its parameters and options from its declaration", func() {
		k := compile(`type Body struct{ M float32; _ int8 }
			// k does nothing.
			//
			//celer:kernel   fast mapper=b,a	group=2x8 // a remark
			func k(_ kernel.Item2, a kernel.View0[Body], b kernel.View3[uint], c kernel.View1[bool], _ kernel.Reducer2[int16], tile *[3]int32, by Body) {}`)
		body := &ir.Type{Kind: ir.Struct, Name: "Body", Fields: []ir.Field{{Name: "M", Type: ir.Basic(ir.Float32)}, {Name: "_", Type: ir.Basic(ir.Int8)}}}
		Expect(k).To(Equal(&ir.Kernel{Name: "k", Dims: 2, Group: grid.Size(2, 8), Fast: true, Params: []ir.Param{
			{Name: "a", Type: body, Declared: true},
			{Name: "b", Type: ir.Basic(ir.Uint64), Dims: 3, Declared: true},
			{Name: "c", Type: ir.BoolType, Dims: 1},
			{Name: "arg4", Kind: ir.ReductionParam, Type: ir.Basic(ir.Int16), Dims: 2},
			{Name: "tile", Kind: ir.LocalParam, Type: &ir.Type{Kind: ir.Array, Elem: ir.Basic(ir.Int32), Len: 3}},
			{Name: "by", Kind: ir.ScalarParam, Type: body},
		}}))
	})

	It("has a site for each thing that can fail, at its own line, and none for constants", func() {
		k := compile(source("x := tile[2] / 3 >> 1 << uint(n)\nx = tile[n]\nx %= n\nv.Set(0, f(x))",
			"func f(x int) int {\nif x < 0 { panic(`negative`) }\nreturn 1 << x }"))
		Expect(k.Sites).To(Equal([]ir.Site{
			{Fault: ir.ArrayIndex, Pos: "kernel.go:4"},
			{Fault: ir.ZeroDivisor, Pos: "kernel.go:5"},
			{Fault: ir.Panic, Pos: "kernel.go:9", Message: "negative"},
			{Fault: ir.NegativeShift, Pos: "kernel.go:10"},
			{Fault: ir.BufferIndex, Pos: "kernel.go:6"},
		}))
	})

	DescribeTable("has a counted loop", func(loop string, step int) {
		k := compile(source(loop, "func by(step int) { for i := 0; i < 9; i += 2 * step {} }"))
		Expect(statements[*ir.For](k)).To(ConsistOf(HaveField("Step", step)))
		Expect(statements[*ir.Loop](k)).To(BeEmpty())
	},
		Entry(nil, "for i := 0; i < n; i++ { v.Set(i, 0) }", 1),
		Entry(nil, "for i := -n; n >= i; i += 3 { if i == 2 { continue }; if i == 5 { break } }", 3),
		Entry(nil, "for i := v.Size() - 1; i >= 0; i-- {}", -1),
		Entry(nil, "for i, m := n, 2*n; i > m/n; i = i - 2 {}", -2),
		Entry(nil, "for i := int32(0); i < int32(n); i++ {}", 1),
		Entry(nil, "for i := uint8(0); i <= 250; i += 5 {}", 5),
		Entry(nil, "for i := v.At(0); i < v.At(1); i++ { n += v.At(i) }", 1),
		Entry(nil, "for i := range n { i, n = 0, 0; _ = i }", 1),
		Entry(nil, "by(4)", 8),
	)

	DescribeTable("has a general loop", func(loop string) {
		k := compile(source(loop, "func dec(p *int) int { *p--; return *p }"))
		Expect(statements[*ir.For](k)).To(BeEmpty())
		Expect(statements[*ir.Loop](k)).To(HaveLen(1))
	},
		Entry(nil, "for i := 0; i < n; i++ { dec(&i) }"),
		Entry(nil, "for i := 0; i < n; i++ { dec(&n) }"),
		Entry(nil, "for i := 0; i < dec(&n); i++ {}"),
		Entry(nil, "for i := 0; i < n-i; i++ {}"),
		Entry(nil, "for i := 0; i < n; i-- {}"),
		Entry(nil, "for i := 0; i < v.At(0); i++ { v.Set(0, 1) }"),
		Entry(nil, "for i := uint8(0); i <= 250; i += 6 {}"),
	)

	It("has plain conditions in place of early returns, continues and switches", func() {
		k := compile(source("if at.X >= n { return }\nfor i := range n { if i == 3 { continue }; v.Set(i, sign(i)) }",
			"func sign(x int) int { switch { case x < 0: return -1; case x > 0: return 1 }; return 0 }"))
		Expect(statements[*ir.If](k)).To(HaveLen(4))
		Expect(statements[*ir.Break](k)).To(BeEmpty())
	})

	It("grows no faster than its source with its calls inlined", func() {
		k := compile(source("v.Set(0, "+strings.Repeat("square(", 100)+"n"+strings.Repeat(")", 100)+strings.Repeat("+n", 5000)+")",
			"func square(x int) int { return x * x }"))
		Expect(len(ir.Format(k))).To(BeNumerically("<", 100_000))
	})

	DescribeTable("may have a barrier that all items reach", func(body string) {
		Expect(statements[*ir.Barrier](compile(source(body)))).To(HaveLen(1))
	},
		Entry(nil, "for s := n; s > 0; s /= 2 { if at.Local() < s { tile[0]++ }; at.Barrier() }"),
		Entry(nil, "if at.Group()*4 >= v.Size()+at.Origin() { return }; at.Barrier()"),
		Entry(nil, "for i := range at.X { if v.At(i) == 0 { break } }; at.Barrier()"),
		Entry(nil, "for i := range n { at.Barrier(); if at.X == i { continue }; tile[0]++ }"),
		Entry(nil, "if v.At(0) < 0 { tile[0] = 1; panic(1) }; at.Barrier()"),
	)

	DescribeTable("may not have one that some might miss", func(body string) {
		Expect(refusals(source(body))).To(ConsistOf(HavePrefix("3: some items of a work group might not reach this barrier")))
	},
		Entry(nil, "if at.Local() == 0 { at.Barrier() }"),
		Entry(nil, "if at.X >= n { return }; at.Barrier()"),
		Entry(nil, "for range v.At(0) { at.Barrier() }"),
		Entry(nil, "for range n { at.Barrier(); if tile[0] == 0 { break } }"),
		Entry(nil, "for range n { for range n { at.Barrier(); if at.X == 0 { return } } }"),
		Entry(nil, "for range n { at.Barrier(); if at.X == 0 { continue }; break }"),
		Entry(nil, "if at.X == 0 { n++ }; for range n { at.Barrier() }"),
		Entry(nil, "m := 0; for range at.X { m = 1 }; if m == 1 { at.Barrier() }"),
		Entry(nil, "m := 0; for { if n == 1 { at.Barrier() }; n = m; m = at.X }"),
	)
})

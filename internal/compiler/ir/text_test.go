package ir_test

import (
	_ "embed"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "ir")
}

// version1 uses every word of format 1. Users' generated files hold such text, so it must never change.
//
//go:embed testdata/version1.ir
var version1 string

// withBody returns the text of a kernel that has a few of everything.
func withBody(body string) string {
	return `celer ir 1 kernel "k" dims 1 group 4 buffer $0 "a" int dims 1 scalar $1 "n" int
		var %0 "x" int var %1 "i" int var %2 "v" [2]f32 site @0 buffer "k.go:1" site @1 array "k.go:2" body {` + body + "}"
}

var _ = Describe("The text of a kernel", func() {
	It("is read in version 1, and written back the same", func() {
		k, err := ir.Parse(version1)
		Expect(err).NotTo(HaveOccurred())
		Expect(ir.Format(k)).To(Equal(version1))

		Expect(k.Name).To(Equal("every`thing"))
		Expect(k.Group).To(Equal(grid.Size(4, 8)))
		Expect(k.Params[1]).To(Equal(ir.Param{Name: "counts", Type: ir.Basic(ir.Uint32), Dims: 1, Declared: true}))
		Expect(k.Sites[4]).To(Equal(ir.Site{Fault: ir.Panic, Pos: "a b.go:5", Message: "no } way"}))
		Expect(k.Body[1]).To(And(HaveField("Step", -2), HaveField("To", ir.Int(-1))))
		used := map[ir.Op]bool{}
		for s := range ir.Statements(k.Body) {
			for _, operand := range ir.Operands(s) {
				for e := range operand.Nodes {
					used[e.Op] = true
				}
			}
		}
		Expect(used).To(HaveLen(int(ir.Erfc) + 1))
	})

	It("means the same with other line ends and indentation", func() {
		k, err := ir.Parse(strings.NewReplacer("\n", "\r\n", "\t", "    ").Replace(version1))
		Expect(err).NotTo(HaveOccurred())
		Expect(ir.Format(k)).To(Equal(version1))
	})

	It("keeps any name as text, without a back quote", func() {
		const name = "a`\"\\\n\x00\xff\uFEFF%1 } $0"
		record := &ir.Type{Kind: ir.Struct, Name: name, Fields: []ir.Field{{Name: name, Type: ir.IntType}}}
		k := &ir.Kernel{Name: name, Dims: 1, Params: []ir.Param{{Name: name, Type: record}}}
		k.Body = []ir.Stmt{&ir.Load{Var: k.NewVar(name, record), Access: ir.Access{Site: k.NewSite(ir.BufferIndex, name)}}}
		Expect(ir.Format(k)).NotTo(ContainSubstring("`"))
		Expect(ir.Parse(ir.Format(k))).To(Equal(k))
	})

	It("is refused in a newer version, whatever follows", func() {
		Expect(ir.Parse("celer ir 2\n\"???")).Error().To(MatchError(And(ContainSubstring("format 2"), ContainSubstring("update celer"))))
	})

	It("is refused wherever it is cut short", func() {
		for n := range len(version1) - 1 {
			Expect(ir.Parse(version1[:n])).Error().To(MatchError(ContainSubstring("damaged")))
		}
	})

	It("is refused, or still valid, with words swapped", func() {
		random, refused := rand.New(rand.NewPCG(1, 2)), 0
		words := strings.Split(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ", "[", " [ ", "]", " ] ", "\n", " ").Replace(version1), " ")
		for range 1500 {
			i := random.IntN(len(words))
			old := words[i]
			words[i] = words[random.IntN(len(words))]
			if k, err := ir.Parse(strings.Join(words, " ")); err != nil {
				refused++
			} else {
				Expect(ir.Parse(ir.Format(k))).To(Equal(k))
			}
			words[i] = old
		}
		Expect(refused).To(BeNumerically("~", 1200, 280))
	})

	DescribeTable("is refused if the kernel is invalid", func(body, complaint string) {
		Expect(ir.Parse(withBody(body))).Error().To(MatchError(ContainSubstring(complaint)))
	},
		Entry(nil, "%0 = %1", "i%1 may be used before"),
		Entry(nil, "if true { %1 = 0 } %0 = %1", "i%1 may be used before"),
		Entry(nil, "block ^0 { if true { break ^0 } %1 = 0 } %0 = %1", "i%1 may be used before"),
		Entry(nil, "for ^0 %1 from 0 to 1 by 1 { } %0 = %1", "i%1 may be used before"),
		Entry(nil, "%2[0] = f32(1)", "v%2 may be used before"),
		Entry(nil, "for ^0 %1 from 0 to 1 by 1 { %1 = 0 }", "assigned within"),
		Entry(nil, "for ^0 %1 from 0 to 1 by 0 { }", "step of 0"),
		Entry(nil, "block ^0 { } break ^0", "break is outside"),
		Entry(nil, "block ^0 { } block ^0 { }", "repeated"),
		Entry(nil, "%0 = f32(1)", "another type"),
		Entry(nil, "%0 = add(i32(1), 1)", "add has the wrong operands"),
		Entry(nil, "%0 = shl(1, 1)", "shl has the wrong operands"),
		Entry(nil, "%0 = convert(int, u8(256))", "const has the wrong"),
		Entry(nil, "%0 = item(1)", "item has the wrong"),
		Entry(nil, "%0 = $0", "another kind"),
		Entry(nil, "%0 = load $0(0, 0) @0", "number of indices"),
		Entry(nil, "%0 = load $0(0) @1", "another fault"),
		Entry(nil, "%0 = element(zero([0]int), 0)", "empty or too large"),
		Entry(nil, "%0 = element(zero([4611686018427387904]int), 0)", "empty or too large"),
		Entry(nil, `if lt(item(0), 1) { barrier "k.go:3" }`, "k.go:3"),
		Entry("nested too deeply", "%0 = "+strings.Repeat("neg(", 100_000), "nests more than"),
	)

	It("may use a variable that every way out of a loop assigns", func() {
		Expect(ir.Parse(withBody("loop ^0 { if true { %1 = 0 break ^0 } } %0 = %1"))).Error().NotTo(HaveOccurred())
	})
})

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := ir.Parse(version1); err != nil {
			b.Fatal(err)
		}
	}
}

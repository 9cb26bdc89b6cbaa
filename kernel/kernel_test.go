package kernel_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/probe"
	"github.com/celer/celer/kernel"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kernel")
}

func add(a, b int) int { return a + b }

var _ = Describe("A view", func() {
	It("lays its elements out in row-major order", func() {
		data := make([]int, 24)
		v := kernel.NewView3(data, 2, 3, 4)
		v.Set(1, 2, 1, 7)
		*v.Ref(0, 1, 3) += 2
		Expect([]int{data[21], data[7], kernel.NewView2(data, 6, 4).At(5, 1), kernel.NewView1(data).At(7)}).To(Equal([]int{7, 2, 7, 2}))
		Expect(kernel.NewView0(data[21:22]).At()).To(Equal(7))
	})

	It("panics for an index that is out of range on one axis only", func() {
		v := kernel.NewView2(make([]int, 6), 2, 3)
		Expect(func() { v.At(0, 3) }).To(PanicWith("kernel: index [0 3] is out of range for a view of shape 2x3"))
		Expect(func() { v.Set(1, -1, 0) }).To(PanicWith(ContainSubstring("[1 -1]")))
	})

	It("refuses data that does not fit its shape", func() {
		Expect(func() { kernel.NewView2(make([]int, 5), 2, 3) }).To(PanicWith(ContainSubstring("5 elements")))
		Expect(func() { kernel.NewView2(make([]int, 6), -2, -3) }).To(PanicWith(ContainSubstring("negative")))
		Expect(func() { kernel.NewView2([]int{}, 1<<32, 1<<32) }).To(Panic())
	})

	It("tells an observer of every access, also through a reducer", func() {
		var kinds []probe.Kind
		var indices []grid.Point
		data := make([]int, 6)
		v := kernel.NewView2(data, 2, 3)
		probe.Watch(&v, func(kind probe.Kind, index grid.Point) { kinds, indices = append(kinds, kind), append(indices, index) })
		v.Set(1, 2, v.At(0, 1)+5)
		v.Ref(1, 0)
		kernel.NewReducer2(v, add).Add(1, 2, 3)
		Expect(kinds).To(Equal([]probe.Kind{probe.Read, probe.Write, probe.Refer, probe.Reduce}))
		Expect(indices).To(Equal([]grid.Point{{0, 1}, {1, 2}, {1, 0}, {1, 2}}))
		Expect(data[5]).To(Equal(8))
	})
})

var _ = Describe("Running a function", func() {
	It("gives each item its index, the range, and its place in its group", func() {
		var seen [][]int
		kernel.RunGroups(grid.Size(2, 6).At(10, -3), grid.Size(2, 3), func() func(kernel.Item2) {
			return func(at kernel.Item2) {
				oy, ox := at.Origin()
				h, w := at.Size()
				ly, lx := at.Local()
				gy, gx := at.Group()
				seen = append(seen, []int{at.Y, at.X, oy, ox, h, w, ly, lx, gy, gx})
			}
		})
		Expect(seen).To(HaveLen(12))
		Expect(seen[11]).To(Equal([]int{11, 2, 10, -3, 2, 6, 1, 2, 0, 1}))
	})

	It("lets a group's items see what the others wrote before a barrier", func() {
		out := make([]int, 8)
		kernel.RunGroups(grid.Span(0, 8), grid.Size(4), func() func(kernel.Item1) {
			var tile [4]int
			return func(at kernel.Item1) {
				tile[at.Local()] += at.X
				at.Barrier()
				out[at.X] = tile[3-at.Local()]
			}
		})
		Expect(out).To(Equal([]int{3, 2, 1, 0, 7, 6, 5, 4}))
	})

	DescribeTable("panics and does not hang", func(f func(kernel.Item1), message string) {
		Expect(func() {
			kernel.RunGroups(grid.Span(0, 4), grid.Size(4), func() func(kernel.Item1) { return f })
		}).To(PanicWith(ContainSubstring(message)))
	},
		Entry("if an item skips a barrier", func(at kernel.Item1) {
			if at.X != 2 {
				at.Barrier()
			}
		}, "only 3 of a work group's 4 items"),
		Entry("if an item panics while others wait", func(at kernel.Item1) {
			if at.X == 2 {
				panic("its own message")
			}
			at.Barrier()
		}, "its own message"),
	)

	It("refuses a range or a group that does not suit", func() {
		Expect(func() { kernel.Run(grid.Span(0, 4), func(kernel.Item3) {}) }).To(PanicWith(ContainSubstring("Item3")))
		Expect(func() { kernel.Run(grid.Span(0, 4), kernel.Item1.Barrier) }).To(PanicWith(ContainSubstring("RunGroups")))
		Expect(func() { kernel.RunGroups[kernel.Item1](grid.Span(0, 4), grid.Size(3), nil) }).To(PanicWith(ContainSubstring("do not divide")))
	})
})

var _ = Describe("Atomics", func() {
	It("return the old value", func() {
		x := int32(6)
		Expect([]int32{
			kernel.AtomicAdd(&x, -10), kernel.AtomicMin(&x, 3), kernel.AtomicMax(&x, 7), kernel.AtomicAnd(&x, 13), kernel.AtomicOr(&x, 3),
			kernel.AtomicXor(&x, 9), kernel.AtomicSwap(&x, 1), kernel.AtomicCompareSwap(&x, 2, 8), kernel.AtomicCompareSwap(&x, 1, 9),
		}).To(Equal([]int32{6, -4, -4, 7, 5, 7, 14, 1, 1}))
		Expect(x).To(BeEquivalentTo(9))
	})

	It("lose no update between goroutines", func() {
		var wg sync.WaitGroup
		total := 0
		for range 4 {
			wg.Go(func() {
				for range 10_000 {
					kernel.AtomicAdd(&total, 1<<33)
				}
			})
		}
		wg.Wait()
		Expect(total).To(Equal(40_000 << 33))
	})
})

var _ = Describe("Maths", func() {
	It("rounds a float32 FMA once", func() {
		exact := func(x, y, z float32) float32 {
			wide := func(v float32) *big.Float { return big.NewFloat(float64(v)).SetPrec(600) }
			sum := wide(x)
			rounded, _ := sum.Add(sum.Mul(sum, wide(y)), wide(z)).Float32()
			return rounded
		}
		// Odd factors of 13 bits often give a product halfway between two float32s, which a tiny addend decides.
		random, roundedTwice := rand.New(rand.NewPCG(1, 2)), 0
		for range 2000 {
			x, y := float32(4097+2*random.IntN(2000)), float32(4097+2*random.IntN(2000))
			z := float32(math.Ldexp(random.NormFloat64(), random.IntN(100)-70))
			Expect(kernel.FMA(x, y, z)).To(Equal(exact(x, y, z)), "%v*%v + %v", x, y, z)
			if float32(math.FMA(float64(x), float64(y), float64(z))) != exact(x, y, z) {
				roundedTwice++
			}
		}
		Expect(roundedTwice).To(BeNumerically(">", 50))
		Expect(kernel.FMA(float32(math.Inf(1)), 2, 3)).To(Equal(float32(math.Inf(1))))
	})

	It("clears the sign of a zero and wraps the least integer in Abs", func() {
		Expect(math.Signbit(kernel.Abs(math.Copysign(0, -1)))).To(BeFalse())
		Expect(kernel.Abs(float32(-2.5))).To(Equal(float32(2.5)))
		Expect(kernel.Abs(int8(-128))).To(Equal(int8(-128)))
	})
})

package instrgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

// peak returns the most bytes that a memory holds at once, in any order that the graph allows.
func peak(c *InstrContext, m instrgraph.MemoryID) (most int) {
	allocs := all[alloc](c, in(m))
	for i, next := range allocs.Each() {
		live := 0
		for _, a := range allocs.Records()[:i+1] {
			if next.TransitivePredecessors().Count(Where(func(f free) bool { return f.Allocation == a.Allocation })) == 0 {
				live += a.Bytes
			}
		}
		most = max(most, live)
	}
	return most
}

var _ = Describe("A device with little memory", func() {
	const capacity = 4000

	DescribeTable("never holds both copies when 70% of it is read with a halo", func(mode runtime.Lookahead, fenced bool) {
		c := NewSchedulerContext(GinkgoT(), Layout{Devices: 2, Capacity: capacity})
		c.SetLookahead(mode)
		b := c.NewBuffer(grid.Size(1400))
		c.DeviceCompute(b.Box()).DiscardWrite(b, oneToOne).Submit()
		if fenced {
			c.FenceBox(b, span(0, 1))
		}
		c.DeviceCompute(b.Box()).Name("reader").Read(b, grid.Neighborhood(1)).Submit()
		c.Finish()
		Expect(all[kernel](c.InstrContext, Named("reader"))).To(HaveCount(2))
		Expect(peak(c.InstrContext, c.Memory(0))).To(Equal(701 * 4))
		Expect(peak(c.InstrContext, c.Memory(1))).To(Equal(701 * 4))
	},
		Entry("without look-ahead", runtime.LookaheadNone, false),
		Entry("with look-ahead", runtime.LookaheadAuto, false),
		Entry("with a fence in between", runtime.LookaheadAuto, true),
	)

	It("resizes through host memory only if both allocations do not fit", func() {
		for length, target := range map[int]instrgraph.MemoryID{499: 2, 500: host} {
			c := newContext(Layout{Capacity: capacity})
			b := c.NewBuffer(grid.Size(length + 1))
			fill(c, b, span(0, length))
			c.DeviceCompute(b.Box()).Read(b, grid.Fixed(span(0, length))).DiscardWrite(b, oneToOne).Submit()
			Expect(all[copying](c, copiesFor(instrgraph.ForResize))).To(BeUnique(between(c.Memory(0), target)))
			last := the[copying](c, Where(func(copied copying) bool { return copied.Dest.Allocation.Memory == c.Memory(0) }))
			Expect(last.Record().Region).To(Equal(region(span(0, length))))
			Expect(all[kernel](c).At(1)).To(And(DirectlyFollow(last), Follow(all[copying](c))))
		}
	})

	DescribeTable("makes an alloc wait for earlier frees only when it must", func(length int, waits bool) {
		c := newContext(Layout{Capacity: capacity})
		first, second := c.NewBuffer(grid.Size(600)), c.NewBuffer(grid.Size(length))
		fill(c, first, first.Box())
		c.Release(first)
		fill(c, second, second.Box())
		Expect(the[alloc](c, OfBuffer(second)).DirectlyFollows(the[free](c), taskgraph.Lifetime)).To(Equal(waits))
	},
		Entry("when both fit", 400, false),
		Entry("when they do not", 401, true),
	)

	It("keeps a receive from waiting for a send of its own task, which would hang both nodes", func() {
		c := newContext(Layout{Nodes: 2, SharesHost: true, Capacity: capacity})
		a, b := c.NewBuffer(grid.Size(600)), c.NewBuffer(grid.Size(600))
		fill(c, a, a.Box())
		fill(c, b, b.Box())
		c.DeviceCompute(a.Box()).Read(a, grid.Neighborhood(1)).Read(b, grid.Neighborhood(1)).Submit()
		Expect(all[receive](c)).To(And(HaveCount(2), BeConcurrentWith(all[send](c))))
	})

	It("gives up idle staging memory before it runs out", func() {
		c := newContext(Layout{Devices: 2, NoDirectCopies: true, Capacity: capacity})
		columns := c.NewBuffer(grid.Size(20, 8))
		fill(c, columns, columns.Box())
		read(c, columns, grid.Fixed(span(0, 20).By(0, 1)))
		c.Release(columns)
		Expect(all[alloc](c, in(c.Memory(0)), allocsFor(instrgraph.ForStaging))).NotTo(HaveCount(0))
		b := c.NewBuffer(grid.Size(2000))
		fill(c, b, b.Box())
		Expect(peak(c, c.Memory(0))).To(Equal(capacity))
	})

	It("allocates only what is needed if what is foreseen does not fit", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Capacity: capacity})
		other, b := c.NewBuffer(grid.Size(600)), c.NewBuffer(grid.Size(800))
		c.DeviceCompute(other.Box()).DiscardWrite(other, oneToOne).Submit()
		c.DeviceCompute(span(0, 100)).DiscardWrite(b, oneToOne).Submit()
		c.Release(other)
		c.DeviceCompute(b.Box()).DiscardWrite(b, oneToOne).Submit()
		c.Finish()
		Expect(boxesOf(all[alloc](c.InstrContext, OfBuffer(b)))).To(Equal([]grid.Box{span(0, 100), b.Box()}))
	})

	It("fails with the task, the device, the bytes and the live buffers", func() {
		c := newContext(Layout{Capacity: capacity})
		small, large := c.NewBuffer(grid.Size(100), BufferName("small")), c.NewBuffer(grid.Size(500), BufferName("large"))
		fill(c, small, small.Box())
		fill(c, large, large.Box())
		b := c.NewBuffer(grid.Size(401), BufferName("extra"))
		err := c.DeviceCompute(b.Box()).Name("greedy").DiscardWrite(b, oneToOne).TrySubmit()
		Expect(err).To(MatchError(instrgraph.ErrOutOfMemory))
		Expect(err).To(MatchError(MatchRegexp(
			`^memory_test.go:\d+: kernel T3 "greedy": out of memory on device D0: it needs 1604 bytes .*"extra".* 2400 of 4000 .*"large" \(2000 bytes\).*"small" \(400 bytes\)`)))
	})
})

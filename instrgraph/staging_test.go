package instrgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

var _ = Describe("Staging", func() {
	staging, stagingMemory := copiesFor(instrgraph.ForStaging), allocsFor(instrgraph.ForStaging)
	coherence := copiesFor(instrgraph.ForCoherence)

	indirect := func(devices int, opts ...Option) *InstrContext {
		return newContext(Layout{Devices: devices, NoDirectCopies: true}, opts...)
	}
	writeOnFirstDevice := func(c *InstrContext, b *taskgraph.Buffer) {
		c.DeviceCompute(span(0, 1)).DiscardWrite(b, whole).Submit()
	}
	// pingPong runs a two-buffer stencil whose allocations do not change.
	pingPong := func(c *InstrContext, steps int) {
		from, to := c.NewBuffer(grid.Size(64)), c.NewBuffer(grid.Size(64))
		fill(c, from, from.Box())
		for range steps {
			c.DeviceCompute(from.Box()).Read(from, grid.Neighborhood(1)).DiscardWrite(to, oneToOne).Submit()
			from, to = to, from
		}
	}

	It("passes through a linear host area, which does not make the host's copy valid", func() {
		c := indirect(2)
		b := c.NewBuffer(grid.Size(100))
		writeOnFirstDevice(c, b)
		read(c, b, oneToOne)
		staged, onward := the[copying](c, staging, between(c.Memory(0), host)), the[copying](c, coherence, between(host, c.Memory(1)))
		Expect(staged.Record().Dest).To(Equal(instrgraph.Layout{Allocation: the[alloc](c, stagingMemory).Record().Allocation}))
		Expect(onward.Record().Source).To(Equal(staged.Record().Dest))
		Expect(onward).To(DirectlyFollow(staged, taskgraph.Data))

		readOnHost(c, b, grid.Fixed(span(50, 100)))
		Expect(all[copying](c, coherence, between(c.Memory(0), host))).To(HaveCount(1))
	})

	It("stages a broadcast once, and fans out to the devices that lack it", func() {
		c := indirect(4)
		b := c.NewBuffer(grid.Size(100))
		writeOnFirstDevice(c, b)
		c.DeviceCompute(span(0, 2)).Read(b, whole).Submit()
		broadcast := For(OfTask(c.DeviceCompute(span(0, 4)).Read(b, whole).Submit()))
		fanned := all[copying](c, broadcast, coherence)
		Expect(fanned).To(And(BeAllConcurrent(), DirectlyFollow(the[copying](c, broadcast, staging))))
		Expect(each(fanned, func(c copying) instrgraph.MemoryID { return c.Dest.Allocation.Memory })).To(ConsistOf(c.Memory(2), c.Memory(3)))
	})

	It("stages once what overlapping reads on several devices share", func() {
		c := newContext(Layout{Devices: 2})
		read(c, c.NewBuffer(grid.Size(100), Initialized()), grid.Neighborhood(10))
		Expect(regionsOf(all[copying](c, staging))).To(ConsistOf(region(span(0, 40)), region(span(40, 60)), region(span(60, 100))))
		Expect(all[copying](c, coherence)).To(HaveCount(4))
	})

	It("uses one area for each buffer, with slots that share no cache line and no order", func() {
		c := indirect(4)
		a, b := c.NewBuffer(grid.Size(400)), c.NewBuffer(grid.Size(400))
		fill(c, a, a.Box())
		fill(c, b, b.Box())
		c.DeviceCompute(a.Box()).Read(a, grid.Neighborhood(33)).Read(b, grid.Neighborhood(1)).Submit()
		Expect(each(all[alloc](c, stagingMemory), func(a alloc) [2]int { return [2]int{a.Bytes, a.Align} })).
			To(ConsistOf([2]int{6 * 256, 128}, [2]int{6 * 128, 128}))
		Expect(each(all[copying](c, staging, OfBuffer(a)), func(c copying) int { return c.Dest.Offset })).To(ConsistOf(0, 256, 512, 768, 1024, 1280))
		Expect(all[copying](c, staging)).To(BeAllConcurrent())
	})

	It("alternates between two areas when a horizon follows every step", func() {
		c := indirect(2)
		c.SetHorizonStep(1)
		pingPong(c, 10)
		areas := each(all[alloc](c, stagingMemory), func(a alloc) instrgraph.AllocationID { return a.Allocation })
		Expect(areas).To(HaveLen(2))
		for i, staged := range all[copying](c, staging).Records() {
			Expect(staged.Dest.Allocation).To(Equal(areas[i/2%2]))
		}
	})

	It("reuses no area whose last use is not behind the anchor", func() {
		c := indirect(2)
		c.SetHorizonStep(100)
		pingPong(c, 5)
		Expect(all[alloc](c, stagingMemory)).To(HaveCount(5))
	})

	It("reuses an area for the same size alone", func() {
		c := newContext(Layout{})
		for _, length := range []int{64, 32, 60, 65} {
			read(c, c.NewBuffer(grid.Size(length), Initialized()), whole)
			c.Epoch(taskgraph.Plain)
		}
		Expect(each(all[alloc](c, stagingMemory), func(a alloc) int { return a.Bytes })).To(Equal([]int{256, 128, 384}))
	})

	DescribeTable("keeps its areas until the shutdown, and frees them after their last use", func(horizons int) {
		c := indirect(2)
		pingPong(c, 1)
		area := the[alloc](c, stagingMemory)
		passHorizons(c, horizons)
		shutdown := c.Finish()
		Expect(freeOf(c, area)).To(And(AllMatch(For(OfTask(shutdown))), Follow(all[copying](c, coherence))))
		Expect(the[epoch](c, OfTask(shutdown))).To(Follow(freeOf(c, area)))
	}, Entry("that comes at once", 0), Entry("that comes much later", 20))

	It("frees an idle area early if asked to, but not one in steady use", func() {
		c := indirect(2, TrimStaging())
		c.SetHorizonStep(1)
		unowned := Where(func(f free) bool { return f.Buffer == nil })
		pingPong(c, 30)
		Expect(all[free](c, unowned)).To(HaveCount(0))
		passHorizons(c, 10)
		Expect(all[free](c, unowned)).To(HaveCount(2))
	})

	DescribeTable("packs runs under 64 bytes, judging each end alone", func(written, wanted, held grid.Box, legs ...instrgraph.Purpose) {
		c := indirect(2)
		b := c.NewBuffer(grid.Size(1<<23, 64))
		onSecond := func(box grid.Box) grid.Mapper {
			return grid.Func(func(chunk grid.Chunk) grid.Region {
				if chunk.Box.Contains(grid.Point{1}) {
					return box.Region()
				}
				return grid.Region{}
			})
		}
		c.DeviceCompute(span(0, 2)).DiscardWrite(b, onSecond(held)).Submit()
		c.DeviceCompute(span(0, 1)).DiscardWrite(b, grid.Fixed(written)).Submit()
		c.DeviceCompute(span(0, 2)).Read(b, onSecond(wanted)).Submit()

		copies := all[copying](c)
		Expect(each(copies, func(c copying) instrgraph.Purpose { return c.Purpose })).To(Equal(legs))
		for i := 1; i < len(legs); i++ {
			Expect(copies.At(i)).To(DirectlyFollow(copies.At(i-1), taskgraph.Data))
			Expect(copies.At(i).Record().Source).To(And(Equal(copies.At(i-1).Record().Dest), HaveField("Linear()", true)))
		}
		Expect(copies).To(And(HaveCount(1, between(c.Memory(0), host)), HaveCount(1, between(host, c.Memory(1)))))
	},
		Entry("columns 4 wide", rows(8, 64), rows(8, 4), rows(8, 64),
			instrgraph.ForLinearizing, instrgraph.ForStaging, instrgraph.ForCoherence, instrgraph.ForDelinearizing),
		Entry("columns that fill the target's allocation", rows(8, 64), rows(8, 15), rows(8, 15),
			instrgraph.ForLinearizing, instrgraph.ForStaging, instrgraph.ForCoherence),
		Entry("columns that fill the source's allocation", rows(8, 4), rows(8, 4), rows(8, 64),
			instrgraph.ForStaging, instrgraph.ForCoherence, instrgraph.ForDelinearizing),
		Entry("64 MiB of columns", rows(1<<22, 64), rows(1<<22, 4), rows(1<<22, 4),
			instrgraph.ForLinearizing, instrgraph.ForStaging, instrgraph.ForCoherence),
		Entry("but no more", rows(1<<22+1, 64), rows(1<<22+1, 4), rows(1<<22+1, 4), instrgraph.ForStaging, instrgraph.ForCoherence),
		Entry("nor columns 16 wide", rows(8, 64), rows(8, 16), rows(8, 64), instrgraph.ForStaging, instrgraph.ForCoherence),
		Entry("nor whole rows", rows(8, 4), rows(2, 4), rows(8, 4), instrgraph.ForStaging, instrgraph.ForCoherence),
	)

	It("packs nothing in the host's or the program's memory", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(8, 64), Initialized())
		read(c, b, grid.Fixed(rows(8, 4)))
		c.MasterTask().DiscardWrite(b, whole).Submit()
		read(c, b, grid.Fixed(rows(8, 4)))
		Expect(all[copying](c)).To(And(HaveCount(3), HaveCount(1, staging), HaveCount(2, coherence)))
	})
})

func rows(n, width int) grid.Box { return grid.Size(n, width).Box() }

package instrgraph_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

func gatherCopies(c *InstrContext, filters ...Filter) Query[copying] {
	GinkgoHelper()
	return all[copying](c, copiesFor(instrgraph.ForGather)).Filter(filters...)
}

// slotsOf returns, by byte offset, the memory from which each slot is filled.
func slotsOf(copies Query[copying]) map[int]instrgraph.MemoryID {
	slots := map[int]instrgraph.MemoryID{}
	for _, c := range copies.Records() {
		slots[c.Dest.Offset] = c.Source.Allocation.Memory
	}
	return slots
}

var _ = Describe("A local reduction", func() {
	gatherMemory := allocsFor(instrgraph.ForGather)

	It("is left to the kernel if there is one device and no old value", func() {
		c := newContext(Layout{})
		total := c.NewBuffer(grid.Size(1))
		c.DeviceCompute(span(0, 100)).Reduce(total).Submit()
		k, box := the[kernel](c).Record(), total.Box()
		Expect(k.Reductions).To(Equal([]instrgraph.Binding{{
			Buffer: total, Region: region(box), Reduction: k.Task().Reductions[0].ID,
			Part: instrgraph.Part{Allocation: the[alloc](c).Record().Allocation, Allocated: box, Accessed: box},
		}}))
		Expect(readOnHost(c, total, whole)).To(Follow(the[kernel](c)))
		Expect(all[reduce](c)).To(HaveCount(0))
	})

	It("gathers and combines the devices' results at once, read or not, without a fill", func() {
		c := newContext(Layout{Devices: 3})
		total := c.NewBuffer(grid.Size(1))
		c.DeviceCompute(span(0, 100)).Reduce(total).Submit()
		slots, combined := the[alloc](c, gatherMemory, in(host)), the[reduce](c)
		Expect(slots.Record()).To(And(HaveField("Slots", 3), HaveField("Bytes", 12)))
		Expect(combined.Record()).To(Equal(&instrgraph.Reduce{
			Header: combined.Record().Header, Reduction: combined.Record().Task().Reductions[0].ID, Buffer: total, Box: total.Box(), Slots: 3,
			Source: slots.Record().Allocation, Dest: the[alloc](c, allocsFor(instrgraph.ForBuffer), in(host)).Record().Allocation,
		}))
		Expect(gatherCopies(c)).To(And(HaveCount(3), BeAllConcurrent(), DirectlyFollow(slots, taskgraph.Lifetime)))
		Expect(combined).To(And(DirectlyFollow(gatherCopies(c), taskgraph.Data), Follow(all[kernel](c))))
		Expect(freeOf(c, slots)).To(DirectlyFollow(combined, taskgraph.Lifetime))
		Expect(all[fillIdentity](c)).To(HaveCount(0))
	})

	It("puts the old value first, then the devices that had a chunk, which do not wait for it", func() {
		c := newContext(Layout{Devices: 4})
		total := c.NewBuffer(grid.Size(1))
		writer := the[hostTask](c, OfTask(c.MasterTask().DiscardWrite(total, whole).Submit()))
		c.DeviceCompute(span(0, 2)).ReduceOnto(total).Submit()
		Expect(slotsOf(gatherCopies(c))).To(Equal(map[int]instrgraph.MemoryID{0: host, 4: c.Memory(0), 8: c.Memory(1)}))
		Expect(the[reduce](c).Record().Slots).To(Equal(3))
		Expect(the[reduce](c)).To(Follow(writer))
		Expect(all[kernel](c)).To(BeConcurrentWith(writer))
	})

	It("saves an old value on a device before the kernel overwrites it", func() {
		c := newContext(Layout{})
		total := c.NewBuffer(grid.Size(1))
		fill(c, total, total.Box())
		reducer := the[kernel](c, OfTask(c.DeviceCompute(span(0, 2)).ReduceOnto(total).Submit()))
		Expect(reducer).To(DirectlyFollow(the[copying](c, copiesFor(instrgraph.ForCoherence), between(c.Memory(0), host)), taskgraph.Anti))
	})

	It("counts the old value on node 0 alone", func() {
		c := newContext(Layout{Nodes: 2, Local: 1})
		c.DeviceCompute(span(0, 2)).ReduceOnto(c.NewBuffer(grid.Size(1), Initialized())).Submit()
		Expect(c.Instructions()).To(And(HaveCount(1, Is[kernel]()), HaveCount(0, Is[copying]()), HaveCount(0, Is[reduce]())))
	})

	It("gives pieces on one device a place each for their results", func() {
		c := newContext(Layout{MinPieces: 3})
		c.DeviceCompute(span(0, 9)).Reduce(c.NewBuffer(grid.Size(1))).Submit()
		places := each(all[kernel](c), func(k kernel) instrgraph.AllocationID { return k.Reductions[0].Allocation })
		Expect(each(gatherCopies(c), func(c copying) instrgraph.AllocationID { return c.Source.Allocation })).To(Equal(places))
		Expect(all[kernel](c)).To(And(HaveCount(3), BeAllConcurrent()))
		Expect(all[free](c)).To(HaveCount(3))
	})

	It("leaves the identity if the kernel has no items", func() {
		c := newContext(Layout{Devices: 2})
		histogram := c.NewBuffer(grid.Size(5), Initialized())
		c.DeviceCompute(grid.Box{}).Reduce(histogram).Submit()
		Expect(readOnHost(c, histogram, whole)).To(DirectlyFollow(the[fillIdentity](c), taskgraph.Data))
		Expect(the[fillIdentity](c).Record()).To(And(HaveField("Count", 5), HaveField("Allocation", the[alloc](c, in(host)).Record().Allocation)))
		Expect(c.Instructions()).To(And(HaveCount(0, Is[kernel]()), HaveCount(0, Is[copying]())))
	})

	It("leaves an included value alone if the kernel has no items", func() {
		c := newContext(Layout{})
		kept, reset := c.NewBuffer(grid.Size(1), Initialized()), c.NewBuffer(grid.Size(1))
		c.DeviceCompute(grid.Box{}).ReduceOnto(kept).Reduce(reset).Submit()
		Expect(all[alloc](c)).To(BeUnique(OfBuffer(reset)))
		readOnHost(c, kept, whole)
		Expect(all[copying](c)).To(BeUnique(between(user, host)))
	})
})

var _ = Describe("A global reduction", func() {
	// resolve reduces over so many items into a buffer, which all nodes then read.
	resolve := func(c *InstrContext, b *taskgraph.Buffer, items int) cmdgraph.TransferID {
		c.DeviceCompute(span(0, items)).Name("reducer").Reduce(b).Submit()
		reducer := c.Tasks().Filter(Named("reducer")).Record()
		return cmdgraph.TransferID{Task: c.CollectiveTask(0).Read(b, whole).Submit(), Buffer: b.ID, Reduction: reducer.Reductions[0].ID}
	}

	It("fills one slot per node with the identity, gathers beside the local copy, and waits for its sends", func() {
		c := newContext(Layout{Nodes: 3, Local: 1})
		total := c.NewBuffer(grid.Size(1))
		transfer := resolve(c, total, 30)
		slots, filled, gathered, combined := the[alloc](c, allocsFor(instrgraph.ForGather)), the[fillIdentity](c), the[gatherReceive](c), the[reduce](c)
		id := slots.Record().Allocation
		Expect(filled.Record()).To(Equal(&instrgraph.FillIdentity{Header: filled.Record().Header, Reduction: transfer.Reduction, Allocation: id, Count: 3}))
		Expect(gathered.Record()).To(Equal(&instrgraph.GatherReceive{
			Header: gathered.Record().Header, Transfer: transfer, Buffer: total, Allocation: id, SlotBytes: 4, Box: total.Box(), Nodes: 3,
		}))
		Expect(combined.Record()).To(And(HaveField("Global", true), HaveField("Slots", 3), HaveField("Command", BeAssignableToTypeOf(&cmdgraph.Reduction{}))))

		Expect(filled).To(DirectlyFollow(slots, taskgraph.Lifetime))
		Expect(gathered.Union(gatherCopies(c))).To(And(HaveCount(2), BeAllConcurrent(), DirectlyFollow(filled), BeConcurrentWith(all[send](c))))
		Expect(combined).To(And(DirectlyFollow(gathered.Union(gatherCopies(c))), DirectlyFollow(all[send](c).AssertCount(2), taskgraph.Anti)))
		Expect(freeOf(c, slots)).To(DirectlyFollow(combined, taskgraph.Lifetime))
		Expect(the[hostTask](c)).To(DirectlyFollow(combined, taskgraph.Data))
	})

	It("puts each node's result into the slot of its rank, so that all nodes combine the same list", func() {
		for node := range 3 {
			c := newContext(Layout{Nodes: 3, Local: cmdgraph.NodeID(node), Devices: 2})
			transfer := resolve(c, c.NewBuffer(grid.Size(1)), 30)
			Expect(slotsOf(gatherCopies(c, For(OfTask(transfer.Task))))).To(Equal(map[int]instrgraph.MemoryID{4 * node: host}))
		}
	})

	It("sends only empty pilots from a node without a chunk, and never counts its old value", func() {
		c := newContext(Layout{Nodes: 3, Local: 2})
		transfer := resolve(c, c.NewBuffer(grid.Size(1), Initialized()), 2)
		Expect(c.Pilots()).To(And(HaveCount(1, To(0)), HaveCount(1, To(1)), AllMatch(OfTransfer(transfer), WithBox(grid.Box{}))))
		Expect(c.Instructions()).To(And(HaveCount(0, Is[send]()), HaveCount(0, Is[copying]())))
		Expect(the[reduce](c)).To(DirectlyFollow(the[gatherReceive](c)))
	})

	It("treats a whole array as one partial result, which no cap on sends cuts", func() {
		c := newContext(Layout{Nodes: 2, Local: 1, Devices: 2, MaxSendExtent: 4})
		histogram := c.NewBuffer(grid.Size(10))
		transfer := resolve(c, histogram, 100)
		Expect(each(gatherCopies(c), func(c copying) int { return c.Dest.Offset })).To(Equal([]int{0, 40, 40}))
		Expect(regionsOf(gatherCopies(c))).To(HaveEach(region(histogram.Box())))
		Expect(c.Pilots()).To(BeUnique(OfTransfer(transfer), WithBox(histogram.Box())))
		Expect(the[fillIdentity](c).Record().Count).To(Equal(20))
		Expect(the[gatherReceive](c).Record().SlotBytes).To(Equal(40))
		Expect(all[reduce](c)).To(And(HaveCount(2), AllMatch(Where(func(r reduce) bool { return r.Box == histogram.Box() && r.Slots == 2 }))))
	})

	DescribeTable("is listed once, by the first epoch after it is finished", func(items int, finish func(*InstrContext, *taskgraph.Buffer)) {
		c := newContext(Layout{Nodes: 2})
		total := c.NewBuffer(grid.Size(1))
		c.DeviceCompute(span(0, items)).Reduce(total).Submit()
		finish(c, total)
		c.Epoch(taskgraph.Plain)
		c.Finish()
		listed := each(all[epoch](c), func(e epoch) []taskgraph.ReductionID { return e.Reductions })
		Expect(listed[len(listed)-2]).To(ConsistOf(the[kernel](c).Record().Reductions[0].Reduction))
		Expect(slices.Concat(listed...)).To(HaveLen(1))
	},
		Entry("by being resolved", 2, func(c *InstrContext, b *taskgraph.Buffer) {
			c.Epoch(taskgraph.Plain)
			readOnHost(c, b, whole)
		}),
		Entry("by being overwritten", 2, func(c *InstrContext, b *taskgraph.Buffer) { c.MasterTask().DiscardWrite(b, whole).Submit() }),
		Entry("by its buffer's release", 2, func(c *InstrContext, b *taskgraph.Buffer) { c.Release(b) }),
		Entry("by having one chunk", 1, func(*InstrContext, *taskgraph.Buffer) {}),
	)

	It("is listed by a horizon that follows its reduce instruction", func() {
		c := newContext(Layout{Nodes: 2})
		transfer := resolve(c, c.NewBuffer(grid.Size(1)), 2)
		passHorizons(c, 1)
		Expect(the[horizon](c).Record().Reductions).To(ConsistOf(transfer.Reduction))
		Expect(the[horizon](c)).To(Follow(the[reduce](c)))
	})
})

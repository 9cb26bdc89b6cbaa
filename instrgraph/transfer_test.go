package instrgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

func sentBoxes(c *InstrContext) []grid.Box {
	return each(all[send](c), func(s send) grid.Box { return s.Box })
}

var _ = Describe("A push", func() {
	It("makes one pilot for each send, numbered per sender, in buffer coordinates", func() {
		c := newContext(Layout{Nodes: 3, Local: 1})
		b := c.NewBuffer(grid.Size(30, 8))
		fill(c, b, b.Box())
		transfer := cmdgraph.TransferID{Task: c.DeviceCompute(b.Box()).Read(b, grid.Neighborhood(1, 1)).Submit(), Buffer: b.ID}
		Expect(c.Pilots()).To(And(HaveCount(2), AllMatch(OfTransfer(transfer))))
		Expect(c.Pilots().To(0)).To(BeUnique(WithBox(span(10, 11).By(0, 8))))
		Expect(c.Pilots().To(2)).To(BeUnique(WithBox(span(19, 20).By(0, 8))))
		for i, s := range all[send](c).Records() {
			Expect(s.Pilot).To(And(Equal(c.Pilots().At(i).Record()), HaveField("Message", BeEquivalentTo(i))))
			Expect(s.Command).To(BeIdenticalTo(c.Commands().Filter(Is[*cmdgraph.Push]()).Record()))
			Expect(s.Buffer).To(Equal(b))
			Expect(the[alloc](c, in(host), Where(func(a alloc) bool { return a.Allocation == s.Allocation })).Record().Box).To(Equal(s.Allocated))
		}
	})

	It("sends each producer's part to each target, side by side, from one copy in host memory", func() {
		c := newContext(Layout{Nodes: 3, Devices: 2})
		b := c.NewBuffer(grid.Size(60))
		writers := fill(c, b, b.Box())
		read(c, b, whole)
		Expect(sentBoxes(c)).To(ConsistOf(span(0, 10), span(0, 10), span(10, 20), span(10, 20)))
		Expect(all[send](c)).To(And(BeAllConcurrent(), HaveCount(2, To(1)), HaveCount(2, To(2))))
		early := all[send](c, WithBox(span(0, 10)))
		Expect(early).To(And(DirectlyFollow(the[copying](c, between(c.Memory(0), host)), taskgraph.Data), BeConcurrentWith(writers.At(1))))
	})

	It("sends what several devices produced before the anchor in one piece", func() {
		c := newContext(Layout{Nodes: 2, Devices: 4})
		b := c.NewBuffer(grid.Size(80))
		fill(c, b, b.Box())
		c.Epoch(taskgraph.Plain)
		read(c, b, whole)
		Expect(sentBoxes(c)).To(ConsistOf(span(0, 40)))
	})

	It("sends a region box by box, and allocates no corner between them", func() {
		c := newContext(Layout{Nodes: 2, Local: 1})
		b := c.NewBuffer(grid.Size(20, 20))
		fill(c, b, b.Box())
		row, column := span(10, 11).By(0, 20), span(11, 20).By(0, 1)
		c.MasterTask().Read(b, grid.Fixed(row)).Read(b, grid.Fixed(column)).Submit()
		Expect(sentBoxes(c)).To(ConsistOf(row, column))
		Expect(boxesOf(all[alloc](c, in(host)))).To(ConsistOf(row, column))
	})

	It("holds back a later write to the host data that it sends", func() {
		c := newContext(Layout{Nodes: 2})
		b := c.NewBuffer(grid.Size(20))
		write := func() Query[hostTask] {
			return the[hostTask](c, OfTask(c.MasterTask().DiscardWrite(b, whole).Submit()))
		}
		write()
		read(c, b, oneToOne)
		Expect(write()).To(DirectlyFollow(the[send](c), taskgraph.Anti))
	})

	DescribeTable("cuts sends to the transport's cap by the buffer's shape", func(shape grid.Shape, wanted grid.Box, pieces ...grid.Box) {
		program := func(local cmdgraph.NodeID) *InstrContext {
			c := newContext(Layout{Nodes: 2, Local: local, MaxSendExtent: 4})
			b := c.NewBuffer(shape)
			c.MasterTask().DiscardWrite(b, grid.Fixed(wanted)).Submit()
			c.HostTask(span(0, 2)).Read(b, grid.Fixed(wanted)).Submit()
			return c
		}
		Expect(sentBoxes(program(0))).To(Equal(pieces))
		Expect(the[receive](program(1)).Record().Region).To(Equal(region(wanted)))
	},
		Entry("a long run", grid.Size(20), span(1, 11), span(1, 5), span(5, 9), span(9, 11)),
		Entry("many short rows", grid.Size(6, 4), span(0, 6).By(0, 4), span(0, 4).By(0, 4), span(4, 6).By(0, 4)),
		Entry("parts of long rows", grid.Size(6, 5), span(1, 3).By(0, 2), span(1, 2).By(0, 2), span(2, 3).By(0, 2)),
		Entry("parts of tall planes", grid.Size(2, 5, 3), span(0, 2).By(0, 2).By(0, 3), span(0, 1).By(0, 2).By(0, 3), span(1, 2).By(0, 2).By(0, 3)),
	)
})

var _ = Describe("An await-push", func() {
	var (
		c *InstrContext
		b *taskgraph.Buffer
	)
	// onSecondNode makes node 1 the local one, and has node 0 write a buffer.
	onSecondNode := func(devices int) {
		c = newContext(Layout{Nodes: 2, Local: 1, Devices: devices})
		b = c.NewBuffer(grid.Size(1024))
		c.MasterTask().DiscardWrite(b, whole).Submit()
	}

	It("lands each connected part in one allocation of host memory, when its consumer is compiled", func() {
		onSecondNode(1)
		task := c.HostTask(span(0, 2)).Read(b, grid.Fixed(span(0, 1))).Read(b, grid.Fixed(span(1023, 1024))).Submit()
		Expect(boxesOf(all[alloc](c, in(host)))).To(ConsistOf(span(0, 1), span(1023, 1024)))
		Expect(all[receive](c)).To(HaveCount(2))
		for i, r := range all[receive](c).Records() {
			to := all[alloc](c).At(i).Record()
			Expect(r.Arrival).To(Equal(instrgraph.Arrival{
				Transfer: cmdgraph.TransferID{Task: task, Buffer: b.ID}, Buffer: b, Region: region(to.Box), Allocation: to.Allocation, Allocated: to.Box,
			}))
			Expect(r.Command).To(BeAssignableToTypeOf(&cmdgraph.Execution{}))
		}
	})

	It("keeps a connected part together across allocations that exist", func() {
		c := newContext(Layout{Nodes: 2, Local: 1})
		b := c.NewBuffer(grid.Size(20), Initialized())
		c.HostTask(span(0, 2)).Read(b, grid.Fixed(span(0, 10))).Submit()
		c.HostTask(span(0, 2)).Read(b, grid.Fixed(span(10, 20))).Submit()
		c.MasterTask().DiscardWrite(b, whole).Submit()
		read(c, b, grid.Fixed(span(5, 15)))
		Expect(the[receive](c).Record().Allocated).To(Equal(b.Box()))
	})

	It("is one receive if all readers need the same", func() {
		onSecondNode(2)
		readers := read(c, b, whole)
		Expect(readers).To(Follow(the[receive](c)))
		Expect(all[splitReceive](c)).To(HaveCount(0))
	})

	It("is split by set of readers, each of which follows only the parts that it needs", func() {
		onSecondNode(1)
		task := c.HostTask(b.Box()).Read(b, grid.Neighborhood(2)).Hint(taskgraph.Oversubscribe(2)).Submit()
		start, awaits := the[splitReceive](c), all[awaitReceive](c)
		regions := func(q Query[awaitReceive]) []grid.Region {
			return each(q, func(a awaitReceive) grid.Region { return a.Region })
		}
		Expect(start.Record().Region).To(Equal(region(span(510, 1024))))
		Expect(regions(awaits)).To(ConsistOf(region(span(510, 766)), region(span(766, 770)), region(span(770, 1024))))
		Expect(awaits).To(And(BeAllConcurrent(), DirectlyFollow(start, taskgraph.SplitReceive), AllMatch(OfTransfer(start.Record().Transfer))))
		needed := all[hostTask](c, OfTask(task)).At(0).Predecessors()
		Expect(needed).To(AllMatch(Is[awaitReceive]()))
		Expect(regions(Select[awaitReceive](needed))).To(ConsistOf(region(span(510, 766)), region(span(766, 770))))
	})

	DescribeTable("waits for earlier readers of its target", func(pieces int, kind Filter) {
		onSecondNode(1)
		readHalves := func() taskgraph.ID {
			return c.HostTask(b.Box()).Read(b, oneToOne).Hint(taskgraph.Oversubscribe(pieces)).Submit()
		}
		readers := all[hostTask](c, OfTask(readHalves()))
		c.MasterTask().DiscardWrite(b, whole).Submit()
		again := readHalves()
		Expect(the[any](c, For(OfTask(again)), kind)).To(DirectlyFollow(readers, taskgraph.Anti))
	}, Entry("as a receive", 1, Is[receive]()), Entry("as a split receive", 2, Is[splitReceive]()))

	It("runs beside the sends of other data", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Nodes: 2})
		b := c.NewBuffer(grid.Size(20))
		c.HostTask(b.Box()).DiscardWrite(b, oneToOne).Submit()
		c.HostTask(b.Box()).Read(b, whole).Submit()
		c.Finish()
		sent, received := the[send](c.InstrContext), the[receive](c.InstrContext)
		Expect(received.Record().Allocation).To(Equal(sent.Record().Allocation))
		Expect(received).To(BeConcurrentWith(sent))
	})
})

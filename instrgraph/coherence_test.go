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

var _ = Describe("Dependencies", func() {
	var (
		c *InstrContext
		b *taskgraph.Buffer
	)
	BeforeEach(func() {
		c = newContext(Layout{}, WithChecks(taskgraph.Checks{UninitializedRead: taskgraph.Ignore}))
		b = c.NewBuffer(grid.Size(100))
	})

	It("make a read follow the last writers of what it reads, and no others", func() {
		writers := fill(c, b, b.Box(), taskgraph.Oversubscribe(4))
		reader := read(c, b, grid.Fixed(span(20, 30)))
		Expect(reader.Predecessors()).To(EqualRecords(writers.At(0), writers.At(1)))
		Expect(reader).To(DirectlyFollow(writers.At(0), taskgraph.Data))
		Expect(writers).To(And(BeAllConcurrent(), DirectlyFollow(the[alloc](c), taskgraph.Lifetime)))
	})

	It("make a write follow all readers since the last write, which are concurrent", func() {
		fill(c, b, b.Box())
		readers := read(c, b, whole).Union(read(c, b, grid.Fixed(span(0, 10))))
		elsewhere := read(c, b, grid.Fixed(span(50, 60)))
		writer := fill(c, b, span(5, 20))
		Expect(readers).To(BeAllConcurrent())
		Expect(writer.Predecessors()).To(EqualRecords(readers))
		Expect(writer).To(And(DirectlyFollow(readers, taskgraph.Anti), BeConcurrentWith(elsewhere)))
	})

	It("make a write follow the last writer if nothing has read since", func() {
		first := fill(c, b, b.Box())
		Expect(fill(c, b, b.Box())).To(DirectlyFollow(first, taskgraph.Anti))
	})

	It("make a read of unwritten data follow the alloc, and a later write follow that read", func() {
		reader := read(c, b, whole)
		Expect(reader).To(DirectlyFollow(the[alloc](c), taskgraph.Lifetime))
		Expect(fill(c, b, b.Box())).To(DirectlyFollow(reader, taskgraph.Anti))
		Expect(all[copying](c)).To(HaveCount(0))
	})

	It("are kept per allocation, so a write does not wait for a reader of another memory's copy", func() {
		fill(c, b, b.Box())
		reader := readOnHost(c, b, whole)
		Expect(fill(c, b, b.Box())).To(And(DirectlyFollow(the[copying](c), taskgraph.Anti), BeConcurrentWith(reader)))
	})
})

var _ = Describe("Coherence", func() {
	coherence := copiesFor(instrgraph.ForCoherence)

	It("copies a version once to each memory, from where it was produced", func() {
		c := newContext(Layout{Devices: 2})
		b := c.NewBuffer(grid.Size(100))
		c.DeviceCompute(span(0, 1)).DiscardWrite(b, whole).Submit()
		readOnHost(c, b, whole)
		readers := read(c, b, whole).Union(read(c, b, whole))
		Expect(all[copying](c)).To(And(HaveCount(2), BeAllConcurrent(), HaveCount(1, between(c.Memory(0), host))))
		Expect(Select[kernel](readers, OnDevice(1))).To(DirectlyFollow(the[copying](c, between(c.Memory(0), c.Memory(1))), taskgraph.Data))
	})

	It("copies again just what a write has made invalid, after the old copy's readers", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(100))
		fill(c, b, b.Box())
		earlier := readOnHost(c, b, whole)
		fill(c, b, span(30, 40))
		readOnHost(c, b, whole)
		Expect(regionsOf(all[copying](c))).To(Equal([]grid.Region{region(b.Box()), region(span(30, 40))}))
		Expect(all[copying](c).At(1)).To(DirectlyFollow(earlier, taskgraph.Anti))
	})

	It("cuts copies by producer", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(100))
		writers := fill(c, b, b.Box(), taskgraph.Oversubscribe(2))
		readOnHost(c, b, whole)
		Expect(regionsOf(all[copying](c))).To(ConsistOf(region(span(0, 50)), region(span(50, 100))))
		for _, copied := range all[copying](c).Each() {
			Expect(copied.Predecessors().Intersect(writers)).To(HaveCount(1))
		}
	})

	It("cuts copies by set of reading chunks, and runs them side by side", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(10))
		c.MasterTask().DiscardWrite(b, whole).Submit()
		readers := read(c, b, grid.Neighborhood(1), taskgraph.Oversubscribe(2))
		Expect(regionsOf(all[copying](c))).To(ConsistOf(region(span(0, 4)), region(span(4, 6)), region(span(6, 10))))
		Expect(all[copying](c)).To(BeAllConcurrent())
		Expect(regionsOf(Select[copying](readers.At(0).Predecessors()))).To(ConsistOf(region(span(0, 4)), region(span(4, 6))))
	})

	It("cuts copies by source and destination allocation", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(100))
		c.MasterTask().DiscardWrite(b, grid.Fixed(span(0, 30))).Submit()
		c.MasterTask().DiscardWrite(b, grid.Fixed(span(30, 100))).Submit()
		c.Epoch(taskgraph.Plain) // so that there is one producer
		c.DeviceCompute(span(0, 1)).Read(b, grid.Fixed(span(0, 10))).Read(b, grid.Fixed(span(20, 40))).Submit()
		Expect(regionsOf(all[copying](c))).To(ConsistOf(region(span(0, 10)), region(span(20, 30)), region(span(30, 40))))
	})

	It("copies a ring from one producer in one instruction", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(10, 10))
		c.MasterTask().DiscardWrite(b, whole).Submit()
		inside := span(1, 9).By(1, 9)
		fill(c, b, inside)
		read(c, b, whole)
		Expect(regionsOf(all[copying](c, coherence))).To(ConsistOf(region(b.Box()).Subtract(region(inside))))
	})

	DescribeTable("counts producers older than the anchor as one", func(meanwhile func(*InstrContext), copies int) {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(100))
		fill(c, b, b.Box(), taskgraph.Oversubscribe(2))
		meanwhile(c)
		readOnHost(c, b, whole)
		Expect(all[copying](c)).To(HaveCount(copies))
	},
		Entry("after an epoch", func(c *InstrContext) { c.Epoch(taskgraph.Plain) }, 1),
		Entry("after an applied horizon", func(c *InstrContext) { passHorizons(c, 2) }, 1),
		Entry("but not after a horizon that has yet to be applied", func(c *InstrContext) { passHorizons(c, 1) }, 2),
	)

	It("takes only the part that is read out of the program's memory, straight to the host", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(100), Initialized())
		Expect(all[copying](c)).To(HaveCount(0))
		readOnHost(c, b, grid.Fixed(span(10, 30)))
		copied := the[copying](c, coherence, between(user, host)).Record()
		Expect(copied.Region).To(Equal(region(span(10, 30))))
		Expect(copied.Source).To(Equal(instrgraph.Layout{Allocation: b.Initial, Box: b.Box()}))
	})

	It("takes initial data to a device by way of staging memory", func() {
		c := newContext(Layout{})
		reader := read(c, c.NewBuffer(grid.Size(100), Initialized()), grid.Fixed(span(10, 30)))
		staged := the[copying](c, copiesFor(instrgraph.ForStaging), between(user, host))
		onward := the[copying](c, coherence, between(host, c.Memory(0)))
		Expect(onward).To(DirectlyFollow(staged, taskgraph.Data))
		Expect(reader).To(DirectlyFollow(onward, taskgraph.Data))
		Expect(regionsOf(all[copying](c))).To(HaveExactElements(region(span(10, 30)), region(span(10, 30))))
	})

	It("makes no copies for a device that works in host memory", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Nodes: 2, SharesHost: true})
		b, total := c.NewBuffer(grid.Size(100)), c.NewBuffer(grid.Size(1))
		c.DeviceCompute(b.Box()).Name("writer").DiscardWrite(b, oneToOne).Submit()
		c.DeviceCompute(b.Box()).Read(b, grid.Neighborhood(1)).Reduce(total).Submit()
		c.MasterTask().Read(b, whole).Submit()
		c.Finish()
		Expect(c.Memory(0)).To(Equal(host))
		Expect(c.Instructions()).To(HaveCount(0, Is[copying]()))
		Expect(the[send](c.InstrContext)).To(DirectlyFollow(the[kernel](c.InstrContext, Named("writer")), taskgraph.Data))
	})
})

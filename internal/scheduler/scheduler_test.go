package scheduler_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

func TestScheduler(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scheduler")
}

var (
	span     = grid.Span
	oneToOne = grid.OneToOne()
	kernels  = Is[*instrgraph.Kernel]()
	allocs   = Is[*instrgraph.Alloc]()
	resizes  = Where(func(c *instrgraph.Copy) bool { return c.Purpose == instrgraph.ForResize })
)

func allocatedIn(c *SchedulerContext, m instrgraph.MemoryID) (boxes []grid.Box) {
	for _, a := range Select[*instrgraph.Alloc](c.Instructions()).Records() {
		if a.Allocation.Memory == m && a.Purpose == instrgraph.ForBuffer {
			boxes = append(boxes, a.Box)
		}
	}
	return boxes
}

var _ = Describe("Look-ahead", func() {
	var (
		c *SchedulerContext
		b *taskgraph.Buffer
	)
	BeforeEach(func() {
		c = NewSchedulerContext(GinkgoT(), Layout{})
		b = c.NewBuffer(grid.Size(100))
	})
	write := func(lo, hi int) { c.DeviceCompute(span(lo, hi)).DiscardWrite(b, oneToOne).Submit() }

	It("delays instructions but never commands, and keeps their order", func() {
		write(0, 10)
		c.DeviceCompute(span(0, 1)).Submit()
		write(10, 20)
		Expect(c.Commands()).To(HaveCount(3, Is[*cmdgraph.Execution]()))
		Expect(c.Instructions()).To(BeUnique(Is[*instrgraph.Epoch]()))
		c.Flush()
		for i, k := range Select[*instrgraph.Kernel](c.Instructions()).AssertCount(3).Records() {
			Expect(k.Command.Links().ID).To(BeEquivalentTo(i + 1))
		}
	})

	It("compiles at once what needs no new memory, if nothing is held", func() {
		c.DeviceCompute(span(0, 1)).Submit()
		Expect(c.Instructions()).To(HaveCount(1, kernels))
		write(0, 100)
		c.Flush()
		write(10, 20)
		Expect(c.Instructions()).To(HaveCount(3, kernels))
	})

	It("holds until two horizons have followed the last command that needs new memory", func() {
		c.SetHorizonStep(1)
		write(0, 10)
		write(0, 20)
		write(0, 30)
		Expect(c.Instructions()).To(HaveCount(0, kernels))
		write(5, 25) // foreseen, and so no reason to hold on
		Expect(c.Instructions()).To(And(HaveCount(4, kernels), HaveCount(4, Is[*instrgraph.Horizon]()), HaveCount(1, allocs)))
	})

	It("holds past any number of horizons if it is infinite", func() {
		c.SetLookahead(runtime.LookaheadInfinite)
		for range 50 {
			write(0, 10)
		}
		Expect(c.Instructions()).To(HaveCount(0, kernels))
	})

	It("holds nothing if it is off", func() {
		c.SetLookahead(runtime.LookaheadNone)
		write(0, 10)
		Expect(c.Instructions()).To(HaveCount(1, kernels))
	})

	DescribeTable("lets go of all that it holds", func(release func()) {
		for i, mode := range []runtime.Lookahead{runtime.LookaheadAuto, runtime.LookaheadInfinite} {
			c.SetLookahead(mode)
			write(0, 10*(i+1))
			Expect(c.Instructions()).To(HaveCount(i, kernels))
			release()
			Expect(c.Instructions()).To(HaveCount(i+1, kernels))
		}
	},
		Entry("at a buffer fence", func() { c.FenceBox(b, span(0, 1)) }),
		Entry("at a host-object fence", func() { c.FenceHostObject(c.NewHostObject(false)) }),
		Entry("at an epoch", func() { c.Epoch(taskgraph.Plain) }),
		Entry("at a flush", func() { c.Flush() }),
		Entry("at a change of mode", func() { c.SetLookahead(runtime.LookaheadNone) }),
	)

	It("makes releases and new names wait their turn", func() {
		object := c.NewHostObject(true)
		c.Rename(b, "before")
		write(0, 10)
		c.Rename(b, "after")
		c.MasterTask().Read(b, grid.Fixed(span(0, 10))).Affect(object).Submit()
		c.Release(b)
		c.ReleaseHostObject(object)
		Expect(c.Instructions()).To(HaveCount(1))
		c.Flush()
		made := Select[*instrgraph.Alloc](c.Instructions()).AssertCount(2).Records()
		Expect([]string{made[0].Buffer.Name, made[1].Buffer.Name}).To(Equal([]string{"before", "after"}))
		Expect(Select[*instrgraph.Free](c.Instructions())).To(And(HaveCount(2), Follow(c.Instructions().Filter(kernels))))
		Expect(c.Instructions()).To(HaveCount(1, Is[*instrgraph.DestroyHostObject]()))
	})

	DescribeTable("makes one allocation of 20 adjacent writes", func(mode runtime.Lookahead, made, warnings int) {
		c.SetLookahead(mode)
		for i := range 20 {
			write(i, i+1)
		}
		c.Finish()
		Expect(c.Instructions()).To(HaveCount(made, allocs))
		Expect(c.Warnings()).To(HaveLen(warnings))
	},
		Entry("by default", runtime.LookaheadAuto, 1, 0),
		Entry("if it is infinite", runtime.LookaheadInfinite, 1, 0),
		Entry("unless it is off", runtime.LookaheadNone, 20, 1),
	)

	It("gives a two-buffer stencil on four devices eight allocations", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Devices: 4})
		from, to := c.NewBuffer(grid.Size(64, 64)), c.NewBuffer(grid.Size(64, 64))
		c.DeviceCompute(from.Box()).DiscardWrite(from, oneToOne).Submit()
		for range 20 {
			c.DeviceCompute(from.Box()).Read(from, grid.Neighborhood(1, 1)).DiscardWrite(to, oneToOne).Submit()
			from, to = to, from
		}
		c.Finish()
		Expect(c.Instructions()).To(And(HaveCount(8, allocs), HaveCount(0, resizes)))
	})

	It("foresees what pushes, await-pushes and fences need on the host", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Nodes: 2})
		b := c.NewBuffer(grid.Size(100))
		c.DeviceCompute(b.Box()).DiscardWrite(b, oneToOne).Submit()
		c.MasterTask().Read(b, grid.Fixed(span(45, 46))).Submit()
		c.DeviceCompute(b.Box()).Read(b, grid.Neighborhood(10)).Submit()
		c.FenceBox(b, span(30, 40))
		Expect(allocatedIn(c, instrgraph.HostMemory)).To(ConsistOf(span(30, 60)))
		Expect(c.Instructions()).To(HaveCount(0, resizes))
	})

	It("foresees what reductions need", func() {
		c := NewSchedulerContext(GinkgoT(), Layout{Devices: 2})
		histogram := c.NewBuffer(grid.Size(10))
		c.DeviceCompute(span(0, 4)).DiscardWrite(histogram, oneToOne).Submit()
		c.MasterTask().Read(histogram, grid.Fixed(span(0, 4))).Submit()
		c.DeviceCompute(span(0, 100)).Reduce(histogram).Submit()
		c.Finish()
		for _, m := range []instrgraph.MemoryID{instrgraph.HostMemory, c.Memory(0), c.Memory(1)} {
			Expect(allocatedIn(c, m)).To(ConsistOf(histogram.Box()))
		}
	})

	DescribeTable("foresees the very boxes in which a ragged push is sent", func(meanwhile func(*SchedulerContext), sent, allocated []grid.Box) {
		c := NewSchedulerContext(GinkgoT(), Layout{Nodes: 2, Local: 1})
		b := c.NewBuffer(grid.Size(8, 8))
		tall, stub := span(0, 6).By(0, 2), span(0, 2).By(2, 8)
		onLastNode := func(box grid.Box) grid.Mapper {
			return grid.Func(func(chunk grid.Chunk) grid.Region {
				if chunk.Box.Contains(grid.Point{1}) {
					return box.Region()
				}
				return grid.Region{}
			})
		}
		c.DeviceCompute(span(0, 2)).DiscardWrite(b, onLastNode(tall)).Submit()
		c.DeviceCompute(span(0, 2)).DiscardWrite(b, onLastNode(stub)).Submit()
		meanwhile(c)
		c.HostTask(span(0, 2)).Read(b, onLastNode(span(0, 1).By(0, 1))).Submit() // makes the host's first allocation
		c.MasterTask().Read(b, grid.Union(grid.Fixed(tall), grid.Fixed(stub))).Submit()
		c.Finish()
		Expect(c.Pilots().Records()).To(WithTransform(func(pilots []instrgraph.Pilot) (boxes []grid.Box) {
			for _, p := range pilots {
				boxes = append(boxes, p.Box)
			}
			return boxes
		}, ConsistOf(sent)))
		Expect(allocatedIn(c, instrgraph.HostMemory)).To(ConsistOf(allocated))
	},
		Entry("if its producers are held", func(*SchedulerContext) {},
			[]grid.Box{span(0, 6).By(0, 2), span(0, 2).By(2, 8)}, []grid.Box{span(0, 6).By(0, 8)}),
		Entry("if they have been compiled", (*SchedulerContext).Flush,
			[]grid.Box{span(0, 6).By(0, 2), span(0, 2).By(2, 8)}, []grid.Box{span(0, 6).By(0, 8)}),
		Entry("if one held horizon will make them one", func(c *SchedulerContext) {
			c.SetHorizonStep(1)
			growing := c.NewBuffer(grid.Size(100))
			c.DeviceCompute(span(0, 10)).DiscardWrite(growing, oneToOne).Submit()
			c.Flush()
			c.DeviceCompute(span(0, 20)).DiscardWrite(growing, oneToOne).Submit()
			c.SetHorizonStep(100)
			Expect(c.Commands().Count(Is[*cmdgraph.Horizon]()) - c.Instructions().Count(Is[*instrgraph.Horizon]())).To(Equal(1))
		}, []grid.Box{span(0, 2).By(0, 8), span(2, 6).By(0, 2)}, []grid.Box{span(0, 2).By(0, 8), span(2, 6).By(0, 2)}),
		Entry("if held horizons will make them one", func(c *SchedulerContext) {
			c.SetHorizonStep(1)
			growing := c.NewBuffer(grid.Size(100))
			for i := range 4 {
				c.DeviceCompute(span(0, 10*(i+1))).DiscardWrite(growing, oneToOne).Submit()
			}
			Expect(c.Instructions()).To(HaveCount(0, kernels))
		}, []grid.Box{span(0, 2).By(0, 8), span(2, 6).By(0, 2)}, []grid.Box{span(0, 2).By(0, 8), span(2, 6).By(0, 2)}),
	)
})

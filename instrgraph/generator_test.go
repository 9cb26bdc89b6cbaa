package instrgraph_test

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

var _ = Describe("Host objects", func() {
	It("chain their tasks and fences, and end with a destroy only if the runtime owns them", func() {
		c := newContext(Layout{})
		owned, borrowed := c.NewHostObject(true), c.NewHostObject(false)
		first := the[hostTask](c, OfTask(c.MasterTask().Affect(owned).Submit()))
		other := the[hostTask](c, OfTask(c.MasterTask().Affect(borrowed).Submit()))
		c.FenceHostObject(owned)
		last := the[hostTask](c, OfTask(c.HostTask(span(0, 4)).Affect(owned).Submit()))
		c.Finish()
		Expect(the[fence](c)).To(DirectlyFollow(first, taskgraph.SideEffect))
		Expect(last).To(And(DirectlyFollow(the[fence](c), taskgraph.SideEffect), BeConcurrentWith(other)))
		Expect(the[destroy](c)).To(DirectlyFollow(last, taskgraph.SideEffect))
		Expect([]*taskgraph.HostObject{the[fence](c).Record().Object, the[destroy](c).Record().Object}).To(HaveEach(BeIdenticalTo(owned)))
	})
})

var _ = Describe("Collective groups", func() {
	It("are cloned from the root in order of first use, and order only their own tasks", func() {
		c := newContext(Layout{Nodes: 2})
		collective := func(group taskgraph.GroupID) Query[hostTask] {
			return the[hostTask](c, OfTask(c.CollectiveTask(group).Submit()))
		}
		first, other, second := collective(7), collective(0), collective(7)
		clones := all[clone](c)
		Expect(each(clones, func(c clone) [2]taskgraph.GroupID { return [2]taskgraph.GroupID{c.From, c.To} })).
			To(Equal([][2]taskgraph.GroupID{{instrgraph.RootGroup, 7}, {instrgraph.RootGroup, 0}}))
		Expect(clones.At(1)).To(DirectlyFollow(clones.At(0), taskgraph.CollectiveOrder))
		Expect(first.Predecessors()).To(EqualRecords(clones.At(0)))
		Expect(other.Predecessors()).To(EqualRecords(clones.At(1)))
		Expect(second).To(And(DirectlyFollow(first, taskgraph.CollectiveOrder), BeConcurrentWith(other)))
		Expect(second.Record().Task().Group).To(BeEquivalentTo(7))
	})
})

var _ = Describe("A buffer fence", func() {
	It("brings the host up to date, copies its box to the program, and then signals", func() {
		c := newContext(Layout{})
		b, box := c.NewBuffer(grid.Size(10, 10)), span(2, 4).By(3, 9)
		fill(c, b, b.Box())
		signal := the[fence](c, OfTask(c.FenceBox(b, box)))
		snapshot := the[copying](c, copiesFor(instrgraph.ForFence), between(host, user))
		Expect(snapshot).To(DirectlyFollow(the[copying](c, between(c.Memory(0), host)), taskgraph.Data))
		Expect(signal).To(DirectlyFollow(snapshot, taskgraph.Data))
		Expect(snapshot.Record().Dest).To(Equal(instrgraph.Layout{Allocation: signal.Record().Task().Snapshot, Box: box}))
		Expect(signal.Record()).To(And(HaveField("Buffer", b), HaveField("Box", box)))
		Expect(regionsOf(all[copying](c))).To(HaveEach(region(box)))
	})

	It("moves nothing for an empty box, and follows the anchor", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(10))
		fill(c, b, b.Box())
		c.FenceBox(b, grid.Box{})
		Expect(the[fence](c).Predecessors()).To(EqualRecords(the[epoch](c)))
		Expect(all[copying](c)).To(HaveCount(0))
	})
})

var _ = Describe("Horizons and epochs", func() {
	It("follow exactly the front", func() {
		c := newContext(Layout{Devices: 2})
		c.SetHorizonStep(2)
		b := c.NewBuffer(grid.Size(10))
		fill(c, b, b.Box())
		readers := read(c, b, oneToOne)
		Expect(the[horizon](c).Predecessors()).To(EqualRecords(readers))
		Expect(the[horizon](c)).To(DirectlyFollow(readers, taskgraph.Front))
		wait := the[epoch](c, OfTask(c.Epoch(taskgraph.Barrier)))
		Expect(wait.Predecessors()).To(EqualRecords(the[horizon](c)))
		Expect(wait.Record().Action).To(Equal(taskgraph.Barrier))
	})

	It("stand in for older work, a horizon only once the next is made", func() {
		c := newContext(Layout{})
		b := c.NewBuffer(grid.Size(10))
		writer := fill(c, b, b.Box())
		passHorizons(c, 1)
		Expect(read(c, b, whole).Predecessors()).To(EqualRecords(writer))
		passHorizons(c, 1)
		Expect(read(c, b, whole).Predecessors()).To(EqualRecords(all[horizon](c).At(0)))
		wait := c.Epoch(taskgraph.Plain)
		Expect(read(c, b, whole).Predecessors()).To(EqualRecords(the[epoch](c, OfTask(wait))))
	})

	It("list the program's memory of past fences and released buffers, once", func() {
		c := newContext(Layout{})
		released, kept := c.NewBuffer(grid.Size(10), Initialized()), c.NewBuffer(grid.Size(10), Initialized())
		snapshot := the[fence](c, OfTask(c.Fence(kept))).Record().Task().Snapshot
		c.Release(released)
		passHorizons(c, 2)
		shutdown := c.Finish()
		Expect(all[horizon](c).At(0).Record().UserAllocations).To(ConsistOf(snapshot, released.Initial))
		Expect(all[horizon](c).At(1).Record().UserAllocations).To(BeEmpty())
		Expect(the[epoch](c, OfTask(shutdown)).Record().UserAllocations).To(ConsistOf(kept.Initial))
	})
})

var _ = Describe("Instructions", func() {
	It("have ids in topological order and a priority by kind, 10 higher if made for a push", func() {
		c := newContext(Layout{Nodes: 2, Devices: 2})
		b, total := c.NewBuffer(grid.Size(64)), c.NewBuffer(grid.Size(1))
		fill(c, b, b.Box())
		read(c, b, grid.Neighborhood(1))
		read(c, b, grid.Shift(32))
		c.DeviceCompute(b.Box()).Reduce(total).Submit()
		c.CollectiveTask(0).Read(total, whole).Affect(c.NewHostObject(true)).Submit()
		c.Fence(b)
		passHorizons(c, 1)
		c.Finish()

		priorities, pushing := map[string]int{}, map[string]int{}
		for id, instr := range c.Instructions().Records() {
			Expect(instr.Links().ID).To(BeEquivalentTo(id))
			for _, edge := range instr.Links().Edges {
				Expect(edge.From).To(BeNumerically("<", id))
			}
			kind, seen := reflect.TypeOf(instr).Elem().Name(), priorities
			if _, ok := instr.Head().Command.(*cmdgraph.Push); ok {
				seen = pushing
			}
			if earlier, ok := seen[kind]; ok {
				Expect(instr.Head().Priority).To(Equal(earlier), kind)
			}
			seen[kind] = instr.Head().Priority
		}
		Expect(priorities).To(Equal(map[string]int{
			"Copy": 6, "Horizon": 5, "Epoch": 5, "Kernel": 4, "HostTask": 4, "Fence": 3, "Receive": 2, "SplitReceive": 2, "AwaitReceive": 2,
			"Alloc": 1, "Free": -1, "GatherReceive": 0, "FillIdentity": 0, "Reduce": 0, "CloneGroup": 0, "DestroyHostObject": 0,
		}))
		Expect(pushing).To(Equal(map[string]int{"Copy": 16, "Send": 12, "Alloc": 11}))
	})
})

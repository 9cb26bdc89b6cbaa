package cmdgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

var _ = Describe("the order of a node's commands", func() {
	var (
		f fixture
		b *taskgraph.Buffer
	)
	span := grid.Span
	BeforeEach(func() {
		f = newFixture(2)
		b = f.NewBuffer(grid.Size(20))
	})

	It("makes a push follow all local writers of what it sends, and no others", func() {
		first, second := f.only(b, taskgraph.DiscardWrite, span(0, 5), 0), f.only(b, taskgraph.DiscardWrite, span(5, 10), 0)
		f.only(b, taskgraph.DiscardWrite, span(10, 20), 0)
		push := f.pushes(f.only(b, taskgraph.Read, span(0, 10), 1)).On(0)
		writers := f.of(first).Union(f.of(second)).On(0)
		Expect(push).To(DirectlyFollow(writers, taskgraph.Data))
		Expect(push.Predecessors()).To(EqualRecords(writers))
	})

	It("makes a later write wait for the push of what it overwrites, and for no other", func() {
		f.fill(b)
		push := f.pushes(f.read(b, grid.Neighborhood(1))).On(0)
		Expect(f.of(f.only(b, taskgraph.DiscardWrite, span(0, 9), 0))).To(BeConcurrentWith(push))
		Expect(f.of(f.only(b, taskgraph.DiscardWrite, span(9, 10), 0))).To(DirectlyFollow(push, taskgraph.Anti))
	})

	It("makes an await-push wait for the push of what it overwrites", func() {
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		there := f.only(b, taskgraph.ReadWrite, b.Box(), 1)
		back := f.only(b, taskgraph.Read, b.Box(), 0)
		Expect(f.awaits(back)).To(DirectlyFollow(f.pushes(there), taskgraph.Anti))
	})

	It("makes a task's execution wait for its own push only if it overwrites that region", func() {
		f.fill(b)
		reading := f.DeviceCompute(b.Box()).Read(b, grid.Neighborhood(1)).Submit()
		Expect(f.of(reading)).To(BeConcurrentWith(f.pushes(reading)))
		inPlace := f.DeviceCompute(b.Box()).Read(b, grid.Neighborhood(2)).DiscardWrite(b, grid.OneToOne()).Submit()
		Expect(f.of(inPlace)).To(DirectlyFollow(f.pushes(inPlace).AssertCountPerNode(1), taskgraph.Anti))
	})

	It("makes an await-push wait for the executions and fences that read the old contents", func() {
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		readers := f.of(f.read(b, grid.All())).Union(f.of(f.Fence(b))).On(1)
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		await := f.awaits(f.read(b, grid.All())).On(1)
		Expect(await).To(DirectlyFollow(readers, taskgraph.Anti))
		Expect(await.Predecessors()).To(EqualRecords(readers, f.of(InitEpoch).On(1)))
	})

	It("makes an await-push wait for the last local writer of stale data that nothing read", func() {
		stale := f.only(b, taskgraph.DiscardWrite, b.Box(), 1)
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		Expect(f.awaits(f.read(b, grid.All())).On(1)).To(DirectlyFollow(f.of(stale), taskgraph.Anti))
	})

	It("gives each await-push a true edge from the anchor", func() {
		epoch := f.Epoch(taskgraph.Plain)
		for range 2 {
			f.fill(b)
			await := f.awaits(f.read(b, grid.All())).On(1)
			Expect(await).To(DirectlyFollow(f.of(epoch)))
			Expect(await.Record().Edges[0].Reasons.True()).To(BeTrue())
		}
	})

	It("drops a task's edge on a node whose chunks do not touch the same elements", func() {
		writer := f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		reader := f.read(b, grid.OneToOne())
		Expect(f.of(reader).On(0)).To(DirectlyFollow(f.of(writer), taskgraph.Data))
		Expect(f.of(reader).On(1)).To(BeConcurrentWith(f.of(writer)))
	})

	It("turns a task's true edge into an anti edge on a node that only overwrites", func() {
		table := f.NewBuffer(grid.Size(20), Initialized())
		first := f.DeviceCompute(b.Box()).Read(table, grid.OneToOne()).DiscardWrite(b, grid.OneToOne()).Submit()
		second := f.DeviceCompute(b.Box()).DiscardWrite(table, grid.OneToOne()).Read(b, grid.Shift(-10)).Submit()
		Expect(f.Tasks().Filter(WithID(second))).To(DirectlyFollow(f.Tasks().Filter(WithID(first)), taskgraph.Data, taskgraph.Anti))
		Expect(f.of(second)).To(DirectlyFollow(f.of(first), taskgraph.Anti))
	})

	It("runs a node's chunks of one task side by side, each after the chunks that it reads", func() {
		f := newFixtureOf(Layout{Nodes: 1, ChunksPerNode: 4})
		b := f.NewBuffer(grid.Size(20))
		writers, readers := f.of(f.fill(b)), f.of(f.read(b, grid.Neighborhood(1)))
		Expect(readers.AssertCount(4)).To(BeAllConcurrent())
		Expect(readers.At(0).Predecessors()).To(EqualRecords(writers.At(0), writers.At(1)))
		Expect(f.of(f.fill(b)).At(3).Predecessors()).To(EqualRecords(f.of(InitEpoch), readers.At(2), readers.At(3)))
	})

	It("chains side effects and object fences on the nodes where they run", func() {
		object := f.NewHostObject(true)
		everywhere := f.HostTask(b.Box()).Affect(object).Submit()
		master := f.MasterTask().Affect(object).Submit()
		aside := f.HostTask(b.Box()).Affect(f.NewHostObject(true)).Submit()
		fence := f.of(f.FenceHostObject(object))
		Expect(fence.Predecessors()).To(EqualRecords(f.of(master), f.of(everywhere).On(1)))
		Expect(f.of(master)).To(DirectlyFollow(f.of(everywhere), taskgraph.SideEffect))
		Expect(fence).To(BeConcurrentWith(f.of(aside)))
	})

	It("chains collective tasks within their group", func() {
		first, other, second := f.CollectiveTask(0).Submit(), f.CollectiveTask(1).Submit(), f.CollectiveTask(0).Submit()
		Expect(f.of(second)).To(DirectlyFollow(f.of(first), taskgraph.CollectiveOrder))
		Expect(f.of(other)).To(BeConcurrentWith(f.of(first).Union(f.of(second))))
	})

	It("overwrites unwritten data without waiting for its readers, unlike initial contents", func() {
		f := newFixture(2, WithChecks(taskgraph.Checks{UninitializedRead: taskgraph.Ignore}))
		blank, table := f.NewBuffer(grid.Size(20)), f.NewBuffer(grid.Size(20), Initialized())
		Expect(f.of(f.read(blank, grid.All()))).To(BeConcurrentWith(f.of(f.fill(blank))))
		reader := f.read(table, grid.All())
		Expect(f.of(f.fill(table))).To(DirectlyFollow(f.of(reader), taskgraph.Anti))
	})

	It("makes an epoch follow each node's own front, and lets no edge cross it", func() {
		f.fill(b)
		gather := f.MasterTask().Read(b, grid.All()).Submit()
		epoch := f.of(f.Epoch(taskgraph.Plain))
		Expect(epoch.Predecessors()).To(EqualRecords(f.of(gather), f.pushes(gather)))
		Expect(f.of(f.fill(b)).Predecessors()).To(EqualRecords(epoch))
	})

	It("lets a horizon follow each node's own front, and stand in for it once the next is made", func() {
		writer := f.fill(b)
		f.SetHorizonStep(1)
		gather := f.MasterTask().Read(b, grid.All()).Submit()
		horizon := f.of(gather + 1).AssertUnique(Is[*cmdgraph.Horizon]())
		Expect(horizon.Predecessors()).To(EqualRecords(f.of(gather), f.pushes(gather)))
		Expect(f.of(f.read(b, grid.OneToOne())).Predecessors()).To(EqualRecords(f.of(writer)))
		Expect(f.of(f.read(b, grid.OneToOne())).Predecessors()).To(EqualRecords(horizon))
	})

	It("remembers across horizons and epochs what is stale and what was received", func() {
		f.SetHorizonStep(1)
		f.fill(b)
		f.read(b, grid.Neighborhood(1))
		f.MasterTask().Submit()
		f.MasterTask().Submit()
		f.Epoch(taskgraph.Plain)
		task := f.read(b, grid.Neighborhood(2))
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, span(8, 9)), move(1, 0, span(11, 12))))
		Expect(f.awaits(task).Records()).To(HaveExactElements(haveRegion(span(11, 12)), haveRegion(span(8, 9))))
	})

	It("reaches back no further than the applied horizon, however long a loop runs", func() {
		f.SetHorizonStep(1)
		for range 100 {
			f.fill(b)
			f.read(b, grid.Neighborhood(1))
		}
		horizons := Select[*cmdgraph.Horizon](f.Commands().On(0))
		last := f.read(b, grid.All())
		n := horizons.Count()
		Expect(n).To(BeNumerically(">=", 100))
		applied := horizons.At(n - 2)
		recent := applied.Union(f.Commands().Filter(AfterTask(applied.Record().Task.ID)))
		Expect(recent).To(ContainRecords(madeFor[cmdgraph.Record](f, last).On(0).Predecessors()))
	})
})

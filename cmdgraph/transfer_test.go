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

var _ = Describe("transfers between nodes", func() {
	var (
		f fixture
		b *taskgraph.Buffer
	)
	span := grid.Span
	BeforeEach(func() {
		f = newFixture(3)
		b = f.NewBuffer(grid.Size(30))
	})

	It("moves only the halos of a stencil, each under one transfer id at both ends", func() {
		f.fill(b)
		task := f.read(b, grid.Neighborhood(2))
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, span(8, 10)), move(1, 0, span(10, 12)), move(1, 2, span(18, 20)), move(2, 1, span(20, 22))))
		Expect(f.awaits(task).Records()).To(HaveExactElements(
			haveRegion(span(10, 12)), haveRegion(span(8, 10), span(20, 22)), haveRegion(span(18, 20))))
		Expect(f.pushes(task).Union(f.awaits(task))).To(AllMatch(OfTransfer(cmdgraph.TransferID{Task: task, Buffer: b.ID})))
	})

	It("makes one push and one await-push per buffer, however many writers, accesses, targets and chunks there are", func() {
		f := newFixtureOf(Layout{Nodes: 3, ChunksPerNode: 2})
		b, c := f.NewBuffer(grid.Size(30)), f.NewBuffer(grid.Size(30))
		f.fill(b)
		f.fill(c)
		task := f.DeviceCompute(b.Box()).Read(b, grid.Shift(1)).Read(b, grid.Shift(-12)).Read(c, grid.All()).Submit()
		for _, buffer := range []*taskgraph.Buffer{b, c} {
			Expect(f.pushes(task)).To(HaveCountPerNode(1, OfBuffer(buffer)))
			Expect(f.awaits(task)).To(HaveCountPerNode(1, OfBuffer(buffer)))
		}
		Expect(f.pushes(task).Filter(OfBuffer(b)).On(0).Record().Targets).To(HaveExactElements(haveRegion(span(0, 8)), haveRegion(span(8, 10))))
	})

	It("orders a task's commands: pending reductions, pushes, await-pushes, the execution", func() {
		other, sum := f.NewBuffer(grid.Size(30)), f.NewBuffer(grid.Size(1))
		f.DeviceCompute(b.Box()).DiscardWrite(b, grid.OneToOne()).DiscardWrite(other, grid.OneToOne()).Reduce(sum).Submit()
		task := f.DeviceCompute(b.Box()).Read(b, grid.All()).Read(other, grid.All()).Read(sum, grid.All()).Submit()
		Expect(kinds(madeFor[cmdgraph.Record](f, task).On(1))).To(HaveExactElements(
			"Push", "AwaitPush", "Reduction", "Push", "Push", "AwaitPush", "AwaitPush", "Execution"))
	})

	It("has a node without a chunk push what others need, and forget what they write", func() {
		f.fill(b)
		gather := f.MasterTask().ReadWrite(b, grid.All()).Submit()
		Expect(f.moves(gather)).To(ConsistOf(move(1, 0, span(10, 20)), move(2, 0, span(20, 30))))
		Expect(f.moves(f.read(b, grid.OneToOne()))).To(ConsistOf(move(0, 1, span(10, 20)), move(0, 2, span(20, 30))))
		Expect(Select[*cmdgraph.AwaitPush](f.Commands())).To(HaveCountPerNode(1))
	})

	It("never forwards a received copy, even after horizons", func() {
		f.SetHorizonStep(1)
		f.only(b, taskgraph.DiscardWrite, b.Box(), 1)
		f.only(b, taskgraph.Read, b.Box(), 0)
		for range 3 {
			f.MasterTask().Submit()
		}
		Expect(f.moves(f.only(b, taskgraph.Read, b.Box(), 0, 2))).To(ConsistOf(move(1, 2, b.Box())))
	})

	It("sends a version to each node once, and has later readers follow its await-push", func() {
		f.fill(b)
		first, second := f.read(b, grid.All()), f.read(b, grid.Neighborhood(1))
		Expect(f.pushes(second).Union(f.awaits(second))).To(HaveCount(0))
		Expect(f.of(second)).To(DirectlyFollow(f.awaits(first).AssertCountPerNode(1), taskgraph.Data))
	})

	It("sends only the part that a node does not have yet", func() {
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		f.only(b, taskgraph.Read, span(5, 10), 1)
		f.only(b, taskgraph.Read, span(10, 15), 1)
		task := f.only(b, taskgraph.Read, span(0, 20), 1, 2)
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, span(0, 5), span(15, 20)), move(0, 2, span(0, 20))))
		Expect(f.awaits(task).On(1).Record()).To(haveRegion(span(0, 5), span(15, 20)))
	})

	It("sends again what has been written since, and only that", func() {
		f.fill(b)
		f.read(b, grid.All())
		f.DeviceCompute(span(0, 1)).Write(b, grid.OneToOne()).Submit()
		Expect(f.moves(f.read(b, grid.All()))).To(ConsistOf(move(0, 1, span(0, 1)), move(0, 2, span(0, 1))))
	})

	It("serves one mapper anew under another split", func() {
		f.fill(b)
		Expect(f.moves(f.read(b, grid.OneToOne()))).To(BeEmpty())
		Expect(f.moves(f.DeviceCompute(span(0, 9)).Read(b, grid.OneToOne()).Submit())).To(ConsistOf(move(0, 1, span(3, 6)), move(0, 2, span(6, 9))))
	})

	It("asks a func anew in each task", func() {
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		wanted := span(0, 1)
		moving := grid.Func(func(grid.Chunk) grid.Region { return wanted.Region() })
		f.read(b, moving)
		wanted = span(1, 2)
		Expect(f.moves(f.read(b, moving))).To(ConsistOf(move(0, 1, wanted), move(0, 2, wanted)))
	})

	It("makes a node that writes a received copy its owner", func() {
		f.only(b, taskgraph.DiscardWrite, b.Box(), 0)
		f.read(b, grid.All())
		Expect(f.moves(f.only(b, taskgraph.ReadWrite, span(0, 10), 2))).To(BeEmpty())
		task := f.read(b, grid.All())
		Expect(f.moves(task)).To(ConsistOf(move(2, 0, span(0, 10)), move(2, 1, span(0, 10))))
		Expect(f.awaits(task).Records()).To(HaveExactElements(haveRegion(span(0, 10)), haveRegion(span(0, 10))))
	})

	It("counts initial contents and unwritten data as present everywhere", func() {
		f := newFixture(3, WithChecks(taskgraph.Checks{UninitializedRead: taskgraph.Ignore}))
		for _, b := range []*taskgraph.Buffer{f.NewBuffer(grid.Size(30), Initialized()), f.NewBuffer(grid.Size(30))} {
			f.only(b, taskgraph.DiscardWrite, span(0, 1), 1)
			task := f.read(b, grid.All())
			Expect(f.moves(task)).To(ConsistOf(move(1, 0, span(0, 1)), move(1, 2, span(0, 1))))
			Expect(f.awaits(task).Records()).To(HaveExactElements(haveRegion(span(0, 1)), haveRegion(span(0, 1))))
		}
	})

	DescribeTable("moves the old contents only for a mode that consumes them",
		func(mode taskgraph.Mode, mapper grid.Mapper, transfers int) {
			f.fill(b)
			task := f.MasterTask().Access(b, mode, mapper).Submit()
			Expect(f.pushes(task).Union(f.awaits(task))).To(HaveCount(transfers))
		},
		Entry("write", taskgraph.Write, grid.All(), 3),
		Entry("discard-write", taskgraph.DiscardWrite, grid.All(), 0),
		Entry("discard-read-write", taskgraph.DiscardReadWrite, grid.All(), 0),
		Entry("an empty read", taskgraph.Read, grid.Fixed(grid.Box{}), 0),
	)

	It("brings a fence's box to every node", func() {
		f.fill(b)
		fence := f.FenceBox(b, span(8, 12))
		Expect(f.moves(fence)).To(ConsistOf(move(0, 1, span(8, 10)), move(0, 2, span(8, 10)), move(1, 0, span(10, 12)), move(1, 2, span(10, 12))))
		Expect(f.of(fence)).To(DirectlyFollow(f.awaits(fence).AssertCountPerNode(1), taskgraph.Data))
	})

	DescribeTable("pushes to the diagonal tile only if the neighbourhood has corners",
		func(mapper grid.Mapper, diagonal ...any) {
			f := newFixture(4)
			b := f.NewBuffer(grid.Size(8, 8))
			f.DeviceCompute(b.Box()).Hint(taskgraph.Split2D()).DiscardWrite(b, grid.OneToOne()).Submit()
			task := f.DeviceCompute(b.Box()).Hint(taskgraph.Split2D()).Read(b, mapper).Submit()
			Expect(f.pushes(task).On(0).Record().Targets).To(HaveExactElements(
				append([]any{haveRegion(span(0, 4).By(3, 4)), haveRegion(span(3, 4).By(0, 4))}, diagonal...)...))
		},
		Entry("star", grid.Star(1, 1)),
		Entry("square", grid.Neighborhood(1, 1), haveRegion(grid.Span(3, 4).By(3, 4))),
	)

	It("joins the first and the last node under a periodic mapper", func() {
		f.fill(b)
		task := f.read(b, grid.Neighborhood(1).Wrapped())
		Expect(f.moves(task)).To(SatisfyAll(HaveLen(6), ContainElements(move(0, 2, span(0, 1)), move(2, 0, span(29, 30)))))
		Expect(f.awaits(task).On(0).Record()).To(haveRegion(span(10, 11), span(29, 30)))
	})

	It("sends both periodic halos to the one peer in one push", func() {
		f := newFixture(2)
		b := f.NewBuffer(grid.Size(8))
		f.fill(b)
		Expect(f.moves(f.read(b, grid.Neighborhood(1).Wrapped()))).To(ConsistOf(move(0, 1, span(0, 1), span(3, 4)), move(1, 0, span(4, 5), span(7, 8))))
	})

	DescribeTable("takes as written only what chunks write, where that is less than their whole range",
		func(diagonal grid.Mapper) {
			f := newFixture(2)
			b := f.NewBuffer(grid.Size(4, 4), Initialized())
			f.DeviceCompute(span(0, 4)).DiscardWrite(b, diagonal).Submit()
			upper, lower := grid.Size(2, 2).Box(), grid.Size(2, 2).At(2, 2)
			task := f.read(b, grid.All())
			Expect(f.moves(task)).To(ConsistOf(move(0, 1, upper), move(1, 0, lower)))
			Expect(f.awaits(task).Records()).To(HaveExactElements(haveRegion(lower), haveRegion(upper)))
		},
		Entry("a diagonal", grid.Axes(grid.Along(0), grid.Along(0))),
		Entry("a func", grid.Func(func(c grid.Chunk) grid.Region { return c.Box.By(c.Box.Span(0)).Region() })),
	)
})

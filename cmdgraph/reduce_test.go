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

var _ = Describe("a reduction", func() {
	var (
		f   fixture
		sum *taskgraph.Buffer
	)
	BeforeEach(func() {
		f = newFixture(3)
		sum = f.NewBuffer(grid.Size(1), Initialized())
	})
	whole := grid.Span(0, 1)
	reduce := func(items int) taskgraph.ID { return f.DeviceCompute(grid.Span(0, items)).Reduce(sum).Submit() }
	include := func(items int) taskgraph.ID {
		return f.DeviceCompute(grid.Span(0, items)).ReduceOnto(sum).Submit()
	}
	readOn := func(nodes ...int) taskgraph.ID { return f.only(sum, taskgraph.Read, whole, nodes...) }
	transfers := func(task taskgraph.ID) Query[any] { return f.pushes(task).Union(f.awaits(task), f.reductions(task)) }

	It("that includes the current value fetches it to node 0 like any read, and counts it there only", func() {
		writer := f.only(sum, taskgraph.DiscardWrite, whole, 2)
		task := include(30)
		Expect(f.moves(task)).To(ConsistOf(move(2, 0, whole)))
		Expect(transfers(task)).To(AllMatch(OfTransfer(cmdgraph.TransferID{Task: task, Buffer: sum.ID})))
		Expect(f.of(task).On(0)).To(DirectlyFollow(f.awaits(task).AssertCount(1)))
		Expect(f.of(task).On(2)).To(DirectlyFollow(f.pushes(task), taskgraph.Anti))
		Expect(f.of(task).On(1)).To(BeConcurrentWith(f.of(writer)))
		for _, e := range madeFor[*cmdgraph.Execution](f, task).AssertCountPerNode(1).Records() {
			Expect(e.Includes(&e.Task.Reductions[0])).To(Equal(e.Node == 0))
		}
	})

	It("does not fetch a current value that node 0 has already", func() {
		f.only(sum, taskgraph.DiscardWrite, whole, 2)
		readOn(0)
		Expect(transfers(include(30))).To(HaveCount(0))
	})

	It("that replaces the value never transfers the old one", func() {
		f.only(sum, taskgraph.DiscardWrite, whole, 2)
		Expect(transfers(reduce(30))).To(HaveCount(0))
	})

	It("with one chunk is an ordinary write", func() {
		reduce(1)
		task := readOn(0, 1, 2)
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, whole), move(0, 2, whole)))
		Expect(transfers(task)).To(AllMatch(OfTransfer(cmdgraph.TransferID{Task: task, Buffer: sum.ID})))
		Expect(f.reductions(task)).To(HaveCount(0))
	})

	It("is split by node, whatever the chunks per node", func() {
		f := newFixtureOf(Layout{Nodes: 2, ChunksPerNode: 3})
		Expect(f.of(f.DeviceCompute(grid.Span(0, 30)).Reduce(f.NewBuffer(grid.Size())).Submit())).To(HaveCountPerNode(1))
	})

	It("stays pending through empty accesses and epochs, until a task consumes it", func() {
		reduce(30)
		f.only(sum, taskgraph.ReadWrite, grid.Box{}, 0)
		f.FenceBox(sum, grid.Box{})
		f.Epoch(taskgraph.Barrier)
		Expect(f.Commands()).To(HaveCount(0, OfBuffer(sum)))
		Expect(f.reductions(f.Fence(sum))).To(HaveCountPerNode(1))
	})

	It("is cancelled on every node when one overwrites it", func() {
		reduce(30)
		Expect(transfers(f.only(sum, taskgraph.DiscardWrite, whole, 1))).To(HaveCount(0))
		task := readOn(0, 1, 2)
		Expect(f.moves(task)).To(ConsistOf(move(1, 0, whole), move(1, 2, whole)))
		Expect(f.reductions(task)).To(HaveCount(0))
	})

	It("is cancelled by another that replaces it", func() {
		reduce(30)
		Expect(transfers(reduce(30))).To(HaveCount(0))
		task := readOn(0)
		Expect(transfers(task).AssertCount(4)).To(AllMatch(OfTransfer(cmdgraph.TransferID{Task: task, Buffer: sum.ID, Reduction: 2})))
	})

	It("is resolved once on each consumer, however many accesses and tasks read it", func() {
		reduce(30)
		task := f.DeviceCompute(grid.Span(0, 30)).Read(sum, grid.All()).Read(sum, grid.Fixed(whole)).Submit()
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, whole), move(0, 2, whole), move(1, 0, whole), move(1, 2, whole), move(2, 0, whole), move(2, 1, whole)))
		Expect(f.awaits(task)).To(HaveCountPerNode(1))
		Expect(f.reductions(task)).To(HaveCountPerNode(1))
		Expect(transfers(task)).To(AllMatch(OfTransfer(cmdgraph.TransferID{Task: task, Buffer: sum.ID, Reduction: 1})))

		later := readOn(0, 1, 2)
		Expect(transfers(later)).To(HaveCount(0))
		Expect(f.of(task).Union(f.of(later))).To(DirectlyFollow(f.reductions(task), taskgraph.Data))
	})

	It("gets an empty push, and never the old value, from a node that had no chunk", func() {
		f.only(sum, taskgraph.DiscardWrite, whole, 2)
		reduce(2)
		task := readOn(0, 2)
		Expect(f.moves(task)).To(ConsistOf(move(0, 2, whole), move(1, 0, whole), move(1, 2, whole), move(2, 0)))
		Expect(f.pushes(task).On(2).Predecessors()).To(EqualRecords(f.of(InitEpoch).On(2)))
		Expect(f.reductions(task).On(0).Record().HasPartial).To(BeTrue())
		Expect(f.reductions(task).On(2).Record().HasPartial).To(BeFalse())
	})

	It("combines after its await-push and the local partial, once that has been pushed", func() {
		kernel := reduce(30)
		task := readOn(0, 1, 2)
		Expect(f.reductions(task)).To(SatisfyAll(
			DirectlyFollow(f.awaits(task), taskgraph.Data), DirectlyFollow(f.of(kernel), taskgraph.Data), DirectlyFollow(f.pushes(task), taskgraph.Anti)))
		Expect(f.pushes(task)).To(DirectlyFollow(f.of(kernel), taskgraph.Data))
		Expect(f.awaits(task).Predecessors()).To(EqualRecords(f.of(InitEpoch)))
	})

	It("has a later kernel wait for the push of the partial that it overwrites", func() {
		reduce(30)
		task := readOn(0)
		Expect(f.of(reduce(30))).To(DirectlyFollow(f.pushes(task).AssertCount(2), taskgraph.Anti))
	})

	It("belongs to its only consumer, which pushes it like any data", func() {
		reduce(30)
		first := readOn(1)
		Expect(f.moves(first)).To(ConsistOf(move(0, 1, whole), move(2, 1, whole)))
		later := readOn(0, 1, 2)
		Expect(f.moves(later)).To(ConsistOf(move(1, 0, whole), move(1, 2, whole)))
		Expect(f.pushes(later)).To(DirectlyFollow(f.reductions(first).AssertCount(1), taskgraph.Data))
		Expect(f.awaits(later)).To(HaveCount(2, OfTransfer(cmdgraph.TransferID{Task: later, Buffer: sum.ID})))
	})

	It("reaches a later reader exactly once if some nodes consumed it", func() {
		reduce(30)
		Expect(f.reductions(readOn(1, 2))).To(HaveCount(2))
		later := readOn(0, 1, 2)
		Expect(f.moves(later)).To(ConsistOf(move(1, 0, whole)))
		Expect(f.awaits(later).Record().Node).To(BeEquivalentTo(0))
	})

	It("that includes a pending value first resolves that, on node 0 only", func() {
		reduce(30)
		task := include(30)
		Expect(f.moves(task)).To(ConsistOf(move(1, 0, whole), move(2, 0, whole)))
		Expect(f.reductions(task).Record().Transfer.Reduction).To(BeEquivalentTo(1))
		Expect(f.of(task).On(0)).To(DirectlyFollow(f.reductions(task)))
		Expect(f.reductions(readOn(2)).Record().Transfer.Reduction).To(BeEquivalentTo(2))
	})

	It("without items leaves the identity on node 0", func() {
		reduce(30)
		Expect(f.chunks(reduce(0))).To(Equal([][]grid.Box{{{}}, nil, nil}))
		task := readOn(1)
		Expect(f.moves(task)).To(ConsistOf(move(0, 1, whole)))
		Expect(f.reductions(task)).To(HaveCount(0))
	})

	It("without items keeps an included value, even a pending one", func() {
		reduce(30)
		Expect(madeFor[cmdgraph.Record](f, include(0))).To(HaveCount(0))
		Expect(f.reductions(readOn(1)).Record().Transfer.Reduction).To(BeEquivalentTo(1))
	})

	It("is independent of another in the same kernel", func() {
		other := f.NewBuffer(grid.Size(1, 1))
		f.DeviceCompute(grid.Span(0, 30)).Reduce(sum).Reduce(other).Submit()
		Expect(transfers(f.Fence(other)).AssertCountPerNode(3)).To(AllMatch(OfBuffer(other)))
		Expect(transfers(f.Fence(sum)).AssertCountPerNode(3)).To(AllMatch(OfBuffer(sum)))
	})

	Describe("into an array", func() {
		BeforeEach(func() {
			sum = f.NewBuffer(grid.Size(9))
			reduce(30)
		})

		It("moves whole arrays, even to nodes that read only a part", func() {
			task := f.DeviceCompute(grid.Span(0, 2)).Read(sum, grid.OneToOne()).Submit()
			Expect(f.moves(task)).To(ConsistOf(move(0, 1, sum.Box()), move(1, 0, sum.Box()), move(2, 0, sum.Box()), move(2, 1, sum.Box())))
			Expect(f.awaits(task).Records()).To(HaveExactElements(haveRegion(sum.Box()), haveRegion(sum.Box())))
			Expect(transfers(f.only(sum, taskgraph.Read, sum.Box(), 0, 1))).To(HaveCount(0))
		})

		It("is resolved before a part of it is overwritten", func() {
			task := f.only(sum, taskgraph.DiscardWrite, grid.Span(0, 3), 2)
			Expect(f.reductions(task).Record().Node).To(BeEquivalentTo(0))
			Expect(f.of(task).On(2)).To(DirectlyFollow(f.pushes(task), taskgraph.Anti))
			Expect(f.moves(f.only(sum, taskgraph.Read, sum.Box(), 1))).To(ConsistOf(move(2, 1, grid.Span(0, 3)), move(0, 1, grid.Span(3, 9))))
		})

		It("is cancelled when the nodes overwrite all of it between them", func() {
			Expect(transfers(f.fill(sum))).To(HaveCount(0))
			Expect(f.reductions(f.Fence(sum))).To(HaveCount(0))
		})
	})

	DescribeTable("is listed once, on every node, by the horizon or epoch after it ends",
		func(items int, end func()) {
			expectListed := func(task taskgraph.ID, want ...taskgraph.ReductionID) {
				GinkgoHelper()
				Expect(f.of(task).AssertCountPerNode(1).Records()).To(HaveEach(HaveField("Finished", Equal(want))))
			}
			for i, barrier := range []func() taskgraph.ID{
				func() taskgraph.ID { return f.Epoch(taskgraph.Plain) },
				func() taskgraph.ID {
					f.SetHorizonStep(1)
					defer f.SetHorizonStep(1 << 16)
					return f.MasterTask().Submit() + 1
				},
			} {
				sum = f.NewBuffer(grid.Size(1), Initialized())
				if include(items); items > 1 {
					expectListed(barrier())
				}
				end()
				expectListed(barrier(), taskgraph.ReductionID(i+1))
				expectListed(barrier())
			}
		},
		Entry("resolved", 30, func() { readOn(1) }),
		Entry("overwritten", 30, func() { f.only(sum, taskgraph.DiscardWrite, whole, 1) }),
		Entry("released", 30, func() { f.Release(sum) }),
		Entry("with one chunk", 1, func() {}),
		Entry("without items", 0, func() {}),
	)
})

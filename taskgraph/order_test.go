package taskgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

var _ = Describe("the order of tasks", func() {
	var (
		f    fixture
		a, b *taskgraph.Buffer
	)
	BeforeEach(func() {
		f = newFixture()
		a, b = f.NewBuffer(grid.Size(100)), f.NewBuffer(grid.Size(100))
	})

	It("numbers tasks of every kind from the init epoch on", func() {
		f.DeviceCompute(a.Box()).DiscardWrite(a, grid.OneToOne()).Submit()
		f.HostTask(a.Box()).Submit()
		f.MasterTask().Submit()
		f.SetHorizonStep(1)
		f.CollectiveTask(0).Submit()
		f.Fence(a)
		f.Epoch(taskgraph.Plain)
		f.Epoch(taskgraph.Barrier)
		f.Finish()

		var kinds []string
		for i, r := range f.Tasks().Records() {
			Expect(r.ID).To(BeEquivalentTo(i))
			if kinds = append(kinds, r.Kind.String()); r.Kind == taskgraph.Epoch {
				kinds[i] = r.Action.String()
			}
		}
		Expect(kinds).To(HaveExactElements(
			"init", "kernel", "host task", "master-node task", "collective task", "horizon", "fence", "plain", "barrier", "shutdown"))
		Expect(f.edges(InitEpoch)).To(BeEmpty())
	})

	DescribeTable("a mode says whether a task consumes and whether it produces",
		func(mode taskgraph.Mode, consumes, produces bool) {
			writer := f.overwrite(a, 0, 100)
			task := f.access(a, mode, 0, 100)
			reader := f.read(a, 0, 100)

			Expect(f.task(task)).To(DirectlyFollow(f.task(writer)))
			Expect(f.task(task).DirectlyFollows(f.task(writer), taskgraph.Anti)).To(Equal(!consumes))
			if produces {
				writer = task
			}
			Expect(f.edges(reader)).To(ConsistOf(edge(writer, taskgraph.Data)))
		},
		Entry(nil, taskgraph.Read, true, false),
		Entry(nil, taskgraph.Write, true, true),
		Entry(nil, taskgraph.ReadWrite, true, true),
		Entry(nil, taskgraph.DiscardWrite, false, true),
		Entry(nil, taskgraph.DiscardReadWrite, false, true),
	)

	DescribeTable("accesses to one buffer are united into one true edge, and no self edge",
		func(first, second taskgraph.Mode) {
			writer := f.overwrite(a, 0, 100)
			task := f.MasterTask().Access(a, first, grid.All()).Access(a, second, grid.All()).Submit()
			Expect(f.edges(task)).To(ConsistOf(edge(writer, taskgraph.Data|taskgraph.Anti)))
			Expect(f.edges(f.read(a, 0, 1))).To(ConsistOf(edge(task, taskgraph.Data)))
		},
		Entry(nil, taskgraph.Read, taskgraph.DiscardWrite),
		Entry(nil, taskgraph.DiscardWrite, taskgraph.Read),
	)

	It("gives a consumer a true edge from each last writer of what it consumes, and from no other", func() {
		f.overwrite(a, 0, 20)
		left, middle := f.overwrite(a, 0, 30), f.overwrite(a, 30, 60)
		f.overwrite(a, 60, 100)
		f.overwrite(b, 0, 100)
		Expect(f.edges(f.read(a, 10, 60))).To(ConsistOf(edge(left, taskgraph.Data), edge(middle, taskgraph.Data)))
	})

	It("makes no edge for an empty access", func() {
		f.overwrite(a, 0, 100)
		Expect(f.edges(f.access(a, taskgraph.ReadWrite, 5, 5))).To(ConsistOf(anchored))
		Expect(f.edges(f.access(a, taskgraph.ReadWrite, 100, 200))).To(ConsistOf(anchored))
	})

	It("lets readers run side by side", func() {
		f.overwrite(a, 0, 100)
		Expect(f.task(f.read(a, 0, 100))).To(BeConcurrentWith(f.task(f.read(a, 0, 100))))
	})

	It("makes a producer wait for the readers of what it overwrites, instead of the writer", func() {
		f.overwrite(a, 0, 100)
		f.overwrite(b, 0, 100)
		first, second := f.read(a, 0, 10), f.read(a, 40, 60)
		f.read(a, 50, 100)
		f.read(b, 0, 100)
		Expect(f.edges(f.overwrite(a, 0, 50))).To(ConsistOf(anchored, edge(first, taskgraph.Anti), edge(second, taskgraph.Anti)))
	})

	It("makes a producer wait for the last writer if only other parts were read", func() {
		writer := f.overwrite(a, 0, 100)
		f.read(a, 50, 100)
		Expect(f.edges(f.overwrite(a, 0, 50))).To(ConsistOf(anchored, edge(writer, taskgraph.Anti)))
	})

	It("forgets the readers of what has been overwritten since, and only those", func() {
		f.overwrite(a, 0, 100)
		reader := f.read(a, 0, 100)
		writer := f.overwrite(a, 0, 50)
		Expect(f.edges(f.overwrite(a, 0, 50))).To(ConsistOf(anchored, edge(writer, taskgraph.Anti)))
		Expect(f.edges(f.overwrite(a, 50, 100))).To(ConsistOf(anchored, edge(reader, taskgraph.Anti)))
	})

	DescribeTable("two tasks share one edge, which is true if any reason is",
		func(readFirst bool) {
			f.overwrite(b, 0, 100)
			first := f.MasterTask().DiscardWrite(a, grid.All()).Read(b, grid.All()).Submit()
			second := f.MasterTask()
			if readFirst {
				second.Read(a, grid.All()).DiscardWrite(b, grid.All())
			} else {
				second.DiscardWrite(b, grid.All()).Read(a, grid.All())
			}
			edges := f.edges(second.Submit())
			Expect(edges).To(ConsistOf(edge(first, taskgraph.Data|taskgraph.Anti)))
			Expect(edges[0].Reasons.True()).To(BeTrue())
		},
		Entry("with the read declared first", true),
		Entry("with the write declared first", false),
	)

	It("anchors exactly the tasks that have no true edge", func() {
		epoch := f.Epoch(taskgraph.Plain)
		first := f.overwrite(a, 0, 100)
		second := f.overwrite(a, 0, 100)
		Expect(f.edges(first)).To(ConsistOf(edge(epoch, taskgraph.Anchor)))
		Expect(f.edges(second)).To(ConsistOf(edge(epoch, taskgraph.Anchor), edge(first, taskgraph.Anti)))
		Expect(f.edges(f.read(a, 0, 100))).To(ConsistOf(edge(second, taskgraph.Data)))
	})

	It("counts the anchor as the writer of initial contents", func() {
		epoch := f.Epoch(taskgraph.Plain)
		table := f.NewBuffer(grid.Size(100), Initialized())
		reader := f.read(table, 0, 100)
		Expect(f.edges(reader)).To(ConsistOf(edge(epoch, taskgraph.Data)))
		Expect(f.task(f.overwrite(table, 0, 100))).To(DirectlyFollow(f.task(reader), taskgraph.Anti))
	})

	It("overwrites unwritten data without waiting for its readers", func() {
		f := newFixture(ignoringUnwrittenReads())
		blank := f.NewBuffer(grid.Size(100))
		Expect(f.edges(f.read(blank, 0, 100))).To(ConsistOf(anchored))
		Expect(f.edges(f.overwrite(blank, 0, 100))).To(ConsistOf(anchored))
	})

	It("chains the side effects on each host object, and no others", func() {
		x, y := f.NewHostObject(true), f.NewHostObject(false)
		onX, onY := f.MasterTask().Affect(x).Submit(), f.HostTask(a.Box()).Affect(y).Submit()
		onBoth := f.MasterTask().Affect(x).Affect(y).Affect(x).Submit()
		Expect(f.task(onX)).To(BeConcurrentWith(f.task(onY)))
		Expect(f.edges(onBoth)).To(ConsistOf(edge(onX, taskgraph.SideEffect), edge(onY, taskgraph.SideEffect)))
		Expect(f.edges(f.MasterTask().Affect(y).Submit())).To(ConsistOf(edge(onBoth, taskgraph.SideEffect)))
	})

	It("gives collective tasks an item per node, and chains them within their group", func() {
		first, other := f.CollectiveTask(0).Submit(), f.CollectiveTask(7).Submit()
		f.idle()
		second, another := f.CollectiveTask(0).Submit(), f.CollectiveTask(7).Submit()
		Expect(f.task(first).Record().Range).To(Equal(grid.Span(0, 2)))
		Expect(f.edges(other)).To(ConsistOf(anchored))
		Expect(f.edges(second)).To(ConsistOf(edge(first, taskgraph.CollectiveOrder)))
		Expect(f.edges(another)).To(ConsistOf(edge(other, taskgraph.CollectiveOrder)))
	})

	It("treats a buffer fence as a reader of its box", func() {
		left, right := f.overwrite(a, 0, 50), f.overwrite(a, 50, 100)
		fence := f.FenceBox(a, grid.Span(10, 20))
		Expect(f.edges(fence)).To(ConsistOf(edge(left, taskgraph.Data)))
		Expect(f.edges(f.overwrite(a, 0, 100))).To(ConsistOf(anchored, edge(right, taskgraph.Anti), edge(fence, taskgraph.Anti)))
	})

	It("links a host-object fence into the object's chain", func() {
		object := f.NewHostObject(true)
		before := f.MasterTask().Affect(object).Submit()
		fence := f.FenceHostObject(object)
		Expect(f.edges(fence)).To(ConsistOf(edge(before, taskgraph.SideEffect)))
		Expect(f.edges(f.MasterTask().Affect(object).Submit())).To(ConsistOf(edge(fence, taskgraph.SideEffect)))
	})

	It("lets a task without items touch nothing, and never calls its mappers", func() {
		writer := f.overwrite(a, 0, 100)
		never := grid.Func(func(grid.Chunk) grid.Region { panic("called on an empty range") })
		Expect(f.edges(f.DeviceCompute(grid.Box{}).ReadWrite(a, grid.All()).Read(b, never).Submit())).To(ConsistOf(anchored))
		Expect(f.edges(f.HostTask(grid.Box{}).ReadWrite(a, grid.All()).Submit())).To(ConsistOf(anchored))
		Expect(f.edges(f.read(a, 0, 100))).To(ConsistOf(edge(writer, taskgraph.Data)))
	})

	It("follows a periodic halo round the edge of the buffer", func() {
		first := f.overwrite(a, 0, 30)
		f.overwrite(a, 30, 60)
		last := f.overwrite(a, 60, 100)
		reader := f.DeviceCompute(grid.Span(0, 10)).Read(a, grid.Neighborhood(1).Wrapped()).Submit()
		Expect(f.edges(reader)).To(ConsistOf(edge(first, taskgraph.Data), edge(last, taskgraph.Data)))
	})

	DescribeTable("a reduction writes all of its target, and reads it only if it includes the current value",
		func(shape grid.Shape) {
			target := f.NewBuffer(shape)
			first := f.DeviceCompute(a.Box()).Reduce(target).Submit()
			including := f.DeviceCompute(a.Box()).ReduceOnto(target).Submit()
			replacing := f.DeviceCompute(a.Box()).Reduce(target).Submit()
			Expect(f.edges(including)).To(ConsistOf(edge(first, taskgraph.Data|taskgraph.Anti)))
			Expect(f.edges(replacing)).To(ConsistOf(anchored, edge(including, taskgraph.Anti)))
			Expect(f.edges(f.Fence(target))).To(ConsistOf(edge(replacing, taskgraph.Data)))
		},
		Entry(nil, grid.Size()), Entry(nil, grid.Size(1)), Entry(nil, grid.Size(1, 1, 1)), Entry(nil, grid.Size(16, 4)),
	)

	It("numbers the reductions that share a kernel from 1", func() {
		reductions := f.task(f.DeviceCompute(a.Box()).Reduce(a).Reduce(b).Submit()).Record().Reductions
		Expect(reductions).To(HaveExactElements(HaveField("ID", taskgraph.ReductionID(1)), HaveField("ID", taskgraph.ReductionID(2))))
	})

	It("keeps the order across a renaming, and records each task's name for the buffer", func() {
		writer := f.overwrite(a, 0, 100)
		f.Rename(a, "pressure")
		reader := f.read(a, 0, 100)
		Expect(f.edges(reader)).To(ConsistOf(edge(writer, taskgraph.Data)))
		Expect(f.task(writer).Record().Accesses[0].Buffer.Name).To(BeEmpty())
		Expect(f.task(reader).Record().Accesses[0].Buffer.Name).To(Equal("pressure"))
	})
})

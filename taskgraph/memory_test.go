package taskgraph_test

import (
	"runtime"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
)

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

var _ = Describe("a generator that does not record", func() {
	var (
		g *taskgraph.Generator
		b *taskgraph.Buffer
	)
	newBuffer := func() *taskgraph.Buffer {
		b, err := g.NewBuffer(taskgraph.BufferSpec{Shape: grid.Size(1 << 20), ElemSize: 4, Initialized: true})
		Expect(err).To(Succeed())
		return b
	}
	submit := func(b *taskgraph.Buffer, mode taskgraph.Mode, mapper grid.Mapper) *taskgraph.Record {
		r, err := g.Submit(taskgraph.Spec{Kind: taskgraph.Master, Accesses: []taskgraph.Access{{Buffer: b, Mode: mode, Mapper: mapper}}})
		if err != nil {
			Fail(err.Error())
		}
		return r
	}
	BeforeEach(func() {
		g = taskgraph.New(taskgraph.Config{HorizonStep: 2})
		b = newBuffer()
	})

	It("keeps at most 8 of 1000 chained tasks alive", func() {
		var tasks []weak.Pointer[taskgraph.Record]
		for range 1000 {
			tasks = append(tasks, weak.Make(submit(b, taskgraph.ReadWrite, grid.All())))
			g.Take()
		}
		runtime.GC()
		live := 0
		for _, task := range tasks {
			if task.Value() != nil {
				live++
			}
		}
		Expect(live).To(BeNumerically("<=", 8))
		Expect(g.Records()).To(BeEmpty())
	})

	DescribeTable("needs no more memory as the program goes on",
		func(step func(i int)) {
			const steps = 20_000
			run := func(from int) {
				for i := range steps {
					step(from + i)
					g.Take()
				}
			}
			run(0)
			before := liveHeap()
			run(steps)
			Expect(liveHeap()-before).To(BeNumerically("<", 4*steps), "bytes gained")
		},
		Entry("in a chain", func(int) { submit(b, taskgraph.ReadWrite, grid.All()) }),
		Entry("reading one table", func(int) { submit(b, taskgraph.Read, grid.All()) }),
		Entry("writing element by element", func(i int) { submit(b, taskgraph.DiscardWrite, grid.Fixed(grid.Span(i, i+1))) }),
		Entry("fencing element by element", func(i int) { Expect(g.FenceBuffer(b, grid.Span(i, i+1), "")).Error().To(Succeed()) }),
		Entry("making and releasing temporaries", func(int) {
			temporary, object := newBuffer(), g.NewHostObject(true)
			submit(temporary, taskgraph.ReadWrite, grid.All())
			Expect(g.FenceHostObject(object, "")).Error().To(Succeed())
			g.ReleaseBuffer(temporary)
			g.ReleaseHostObject(object)
		}),
	)
})

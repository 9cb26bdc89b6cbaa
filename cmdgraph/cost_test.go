package cmdgraph_test

import (
	"runtime"
	"weak"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/opaque"
	"github.com/celer/celer/taskgraph"
)

// A stencil plays one node of a job that swaps two buffers, with 4x4 elements per node, without recording.
type stencil struct {
	tasks     *taskgraph.Generator
	commands  *cmdgraph.Generator
	cur, next *taskgraph.Buffer
	halo      grid.Mapper
	split     taskgraph.Hint
}

// newStencil returns a node in the middle of rows x columns nodes.
func newStencil(rows, columns int, halo grid.Mapper) *stencil {
	nodes := rows * columns
	s := &stencil{
		tasks:    taskgraph.New(taskgraph.Config{Nodes: nodes, HorizonStep: 1}),
		commands: cmdgraph.New(cmdgraph.Config{Node: cmdgraph.NodeID(rows/2*columns + columns/2), Nodes: nodes}),
		halo:     halo,
	}
	if columns > 1 {
		s.split = taskgraph.Split2D()
	}
	for _, b := range []**taskgraph.Buffer{&s.cur, &s.next} {
		var err error
		*b, err = s.tasks.NewBuffer(taskgraph.BufferSpec{Shape: grid.Size(4*rows, 4*columns), ElemSize: 4, Initialized: true})
		Expect(err).To(Succeed())
	}
	return s
}

// run makes some steps, and shows each command to visit.
func (s *stencil) run(steps int, visit func(cmdgraph.Record)) {
	for range steps {
		_, err := s.tasks.Submit(taskgraph.Spec{Range: s.cur.Box(), Hints: []taskgraph.Hint{s.split}, Accesses: []taskgraph.Access{
			{Buffer: s.cur, Mode: taskgraph.Read, Mapper: s.halo}, {Buffer: s.next, Mode: taskgraph.DiscardWrite, Mapper: grid.OneToOne()},
		}})
		Expect(err).To(Succeed())
		s.cur, s.next = s.next, s.cur
		for _, task := range s.tasks.Take() {
			lowered, err := s.commands.Lower(task)
			Expect(err).To(Succeed())
			for _, step := range lowered {
				visit(opaque.Open(step).Command)
			}
		}
	}
}

func memStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

var _ = Describe("the cost of a stencil to one node", func() {
	// work counts the bytes that 100 steps allocate, the commands that they make and the pushes' targets.
	work := func(s *stencil) (bytes uint64, commands, targets int) {
		before := memStats().TotalAlloc
		s.run(100, func(command cmdgraph.Record) {
			commands++
			if push, ok := command.(*cmdgraph.Push); ok {
				targets += len(push.Targets)
			}
		})
		return memStats().TotalAlloc - before, commands, targets
	}

	DescribeTable("does not grow with the job",
		func(halo grid.Mapper, tiled bool, peers int) {
			job := func(side int) *stencil {
				if tiled {
					return newStencil(side, side, halo)
				}
				return newStencil(side*side, 1, halo)
			}
			bytes, commands, targets := work(job(4))
			Expect(targets).To(Equal(99 * peers))
			// No loop over all nodes would get through the last of these jobs.
			for _, side := range []int{1 << 8, 1 << 20} {
				moreBytes, moreCommands, moreTargets := work(job(side))
				Expect(moreBytes).To(BeNumerically("<", 2*bytes))
				Expect([]int{moreCommands, moreTargets}).To(Equal([]int{commands, targets}))
			}
		},
		Entry("in slabs", grid.Star(1, 1), false, 2),
		Entry("in periodic slabs", grid.Star(1, 1).Wrapped(), false, 2),
		Entry("in tiles", grid.Star(1, 1), true, 4),
		Entry("in periodic tiles with corners", grid.Neighborhood(1, 1).Wrapped(), true, 8),
	)

	It("is a call per node for a func", func() {
		calls := 0
		s := newStencil(1000, 1, grid.Func(func(c grid.Chunk) grid.Region {
			calls++
			return grid.Star(1, 1).Apply(c)
		}))
		s.run(2, func(cmdgraph.Record) {})
		Expect(calls).To(BeNumerically("~", 1000, 5))
	})

	It("leaves at most 3 of 100 horizons alive", func() {
		s := newStencil(4, 1, grid.Star(1, 1))
		var horizons []weak.Pointer[cmdgraph.Horizon]
		s.run(100, func(command cmdgraph.Record) {
			if h, ok := command.(*cmdgraph.Horizon); ok {
				horizons = append(horizons, weak.Make(h))
			}
		})
		runtime.GC()
		Expect(horizons).To(HaveLen(100))
		Expect(horizons[:97]).To(HaveEach(WithTransform(weak.Pointer[cmdgraph.Horizon].Value, BeNil())))
		Expect(s.commands.Records()).To(BeEmpty())
	})

	It("needs no more memory as the program goes on", func() {
		const steps = 10_000
		s := newStencil(4, 4, grid.Star(1, 1))
		s.run(100, func(cmdgraph.Record) {})
		before := int(memStats().HeapAlloc)
		s.run(steps, func(cmdgraph.Record) {})
		Expect(int(memStats().HeapAlloc)-before).To(BeNumerically("<", 4*steps), "bytes gained")
		runtime.KeepAlive(s)
	})
})

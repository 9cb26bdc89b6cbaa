package dispatch_test

import (
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/executor/dispatch"
	"github.com/celer/celer/internal/ids"
)

type id = ids.Instruction

var (
	immediate  = dispatch.Target{}
	allocation = dispatch.Target{Place: dispatch.Allocation}
	host       = dispatch.Target{Place: dispatch.Host}
)

func on(d ids.Device) dispatch.Target { return between(d, d) }

func between(source, dest ids.Device) dispatch.Target {
	return dispatch.Target{Place: dispatch.Device, Preferred: dest, Allowed: source}
}

// A rig drives an engine by id, because jobs are reused.
type rig struct {
	dispatch.Engine[struct{}]
	jobs  []*dispatch.Job[struct{}]
	lanes map[id]*dispatch.Lane
}

func newRig() *rig { return &rig{lanes: map[id]*dispatch.Lane{}} }

func (r *rig) add(target dispatch.Target, after ...id) id { return r.addUrgent(0, target, after...) }

func (r *rig) addUrgent(priority int, target dispatch.Target, after ...id) id {
	v := &dag.Vertex[id]{ID: id(len(r.jobs))}
	for _, from := range after {
		v.Edges = append(v.Edges, dag.Edge[id]{From: from})
	}
	r.jobs = append(r.jobs, r.Submit(v, priority, target))
	return v.ID
}

// assign returns all that can start, in order.
func (r *rig) assign() (assigned []id) {
	for job := r.Next(); job != nil; job = r.Next() {
		assigned, r.lanes[job.ID] = append(assigned, job.ID), job.Lane
	}
	return assigned
}

func (r *rig) complete(done ...id) {
	for _, i := range done {
		r.Complete(r.jobs[i])
	}
}

func (r *rig) running() (running []id) {
	for _, job := range r.Running() {
		running = append(running, job.ID)
	}
	return running
}

var _ = Describe("The dispatcher", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })

	It("assigns each instruction once, the most urgent and then the oldest first, and ends idle", func() {
		low, first, high, second := r.addUrgent(-1, allocation), r.addUrgent(2, host), r.addUrgent(14, on(0)), r.addUrgent(2, immediate)
		Expect(r.assign()).To(HaveExactElements(high, first, second, low))
		Expect(r.assign()).To(BeEmpty())
		r.complete(low, first, high)
		Expect(r.Pending()).To(Equal(1))
		r.complete(second)
		Expect(r.Pending()).To(BeZero())
	})

	It("takes a predecessor that it no longer knows for complete", func() {
		a := r.add(immediate)
		r.assign()
		r.complete(a)
		b := r.add(immediate, a)
		Expect(r.assign()).To(HaveExactElements(b))
	})

	It("gives lanes to host and device work only, and a copy one of its destination", func() {
		alloc, send, task, kernel, copied := r.add(allocation), r.add(immediate), r.add(host), r.add(on(2)), r.add(between(0, 1))
		r.assign()
		Expect(r.lanes[alloc]).To(BeNil())
		Expect(r.lanes[send]).To(BeNil())
		Expect(r.lanes[task].Place).To(Equal(dispatch.Host))
		Expect(r.lanes[kernel]).To(And(HaveField("Place", dispatch.Device), HaveField("Device", ids.Device(2))))
		Expect(r.lanes[copied].Device).To(Equal(ids.Device(1)))
	})

	DescribeTable("never queues independent work behind other work, and reuses empty lanes", func(target dispatch.Target) {
		a, b := r.add(target), r.add(target)
		r.assign()
		r.complete(a)
		c, d := r.add(target), r.add(target)
		r.assign()
		Expect([]int{r.lanes[a].Index, r.lanes[b].Index, r.lanes[c].Index, r.lanes[d].Index}).To(Equal([]int{0, 1, 0, 2}))
	}, Entry("on the host", host), Entry("on a device", on(1)))

	DescribeTable("lets an instruction join the lane of its unfinished predecessor only if it may run there",
		func(first, second dispatch.Target, joins bool) {
			a := r.add(first)
			b := r.add(second, a)
			if joins {
				Expect(r.assign()).To(HaveExactElements(a, b))
				Expect(r.lanes[b]).To(BeIdenticalTo(r.lanes[a]))
				return
			}
			Expect(r.assign()).To(HaveExactElements(a))
			r.complete(a)
			Expect(r.assign()).To(HaveExactElements(b))
		},
		Entry("kernel after kernel", on(0), on(0), true),
		Entry("host task after host task", host, host, true),
		Entry("copy after a kernel on its destination", on(1), between(0, 1), true),
		Entry("copy after a kernel on its source", on(0), between(0, 1), true),
		Entry("copy after a kernel elsewhere", on(2), between(0, 1), false),
		Entry("kernel after one on another device", on(0), on(1), false),
		Entry("kernel after host task", host, on(0), false),
		Entry("host task after kernel", on(0), host, false),
		Entry("kernel after alloc", allocation, on(0), false),
		Entry("free after kernel", on(0), allocation, false),
		Entry("free after alloc", allocation, allocation, false),
		Entry("kernel after receive", immediate, on(0), false),
		Entry("send after host copy", host, immediate, false),
		Entry("horizon after receive", immediate, immediate, false),
	)

	It("joins a lane as soon as the predecessors elsewhere have finished", func() {
		a, b := r.add(on(0)), r.add(on(0))
		c := r.add(on(0), a, b)
		Expect(r.assign()).To(HaveExactElements(a, b))
		r.complete(a)
		Expect(r.assign()).To(HaveExactElements(c))
		Expect(r.lanes[c]).To(BeIdenticalTo(r.lanes[b]))
	})

	It("joins behind several predecessors on one lane", func() {
		a := r.add(on(0))
		b := r.add(on(0), a)
		c := r.add(on(0), a, b)
		Expect(r.assign()).To(HaveExactElements(a, b, c))
	})

	It("has an instruction wait once a sibling has taken its place, and then gives it a lane of its own", func() {
		a := r.add(on(0))
		late, urgent := r.add(on(0), a), r.addUrgent(1, on(0), a)
		Expect(r.assign()).To(HaveExactElements(a, urgent))
		r.complete(a)
		Expect(r.assign()).To(HaveExactElements(late))
		Expect(r.lanes[late]).NotTo(BeIdenticalTo(r.lanes[urgent]))
	})

	It("takes completions against dependencies, and counts as running only what waits for nothing", func() {
		a := r.add(on(0))
		b := r.add(on(0), a)
		c := r.add(on(0), b)
		r.add(host, c)
		r.assign()
		Expect(r.running()).To(HaveExactElements(a))
		r.complete(b)
		Expect(r.running()).To(HaveExactElements(a, c))
		r.complete(a)
		Expect(r.running()).To(HaveExactElements(c))
	})

	It("runs random graphs to the end, with nothing ahead of a predecessor or behind a stranger", func() {
		targets := []dispatch.Target{immediate, allocation, host, host, on(0), on(0), on(1), between(0, 1), between(1, 0)}
		for seed := range uint64(100) {
			r, random := newRig(), rand.New(rand.NewPCG(seed, 0))
			var predecessors [][]id
			var inFlight []id // in the order of assignment
			done := map[id]bool{}
			for len(done) < 100 {
				for n := random.IntN(4); n > 0 && len(r.jobs) < 100; n-- {
					var after []id
					for from := max(len(r.jobs)-5, 0); from < len(r.jobs); from++ {
						if random.IntN(3) == 0 {
							after = append(after, id(from))
						}
					}
					r.addUrgent(random.IntN(3), targets[random.IntN(len(targets))], after...)
					predecessors = append(predecessors, after)
				}
				for _, i := range r.assign() {
					Expect(done[i] || slices.Contains(inFlight, i)).To(BeFalse(), "seed %d: %v again", seed, i)
					ahead := slices.DeleteFunc(slices.Clone(inFlight), func(j id) bool { return r.lanes[i] == nil || r.lanes[j] != r.lanes[i] })
					unfinished := slices.DeleteFunc(slices.Clone(predecessors[i]), func(j id) bool { return done[j] })
					if len(ahead)+len(unfinished) > 0 {
						Expect(ahead).To(ContainElements(unfinished), "seed %d: %v after %v, with %v in flight", seed, i, predecessors[i], inFlight)
						Expect(unfinished).To(ContainElement(ahead[len(ahead)-1]), "seed %d", seed)
					}
					inFlight = append(inFlight, i)
				}
				Expect(len(inFlight) > 0).To(Equal(r.Pending() > 0), "seed %d", seed)
				if len(inFlight) > 0 {
					k := random.IntN(len(inFlight))
					r.complete(inFlight[k])
					done[inFlight[k]] = true
					inFlight = slices.Delete(inFlight, k, k+1)
				}
			}
			Expect(r.Pending()).To(BeZero())
		}
	})
})

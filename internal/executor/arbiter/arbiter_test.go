package arbiter_test

import (
	"bytes"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/executor/arbiter"
	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/transport"
)

const untouched = 0xff

var (
	buffer   = &taskgraph.Buffer{Name: "field", Shape: grid.Size(10, 12), ElemSize: 1}
	transfer = ids.Transfer{Task: 5}
)

func box(y0, y1, x0, x1 int) grid.Box { return grid.Span(y0, y1).By(x0, x1) }

// A piece is what a peer sends. Each byte holds its element's position in the buffer, plus the sender.
type piece struct {
	from    ids.Node
	message ids.Message
	box     grid.Box
}

func (p piece) value(at grid.Point) byte { return byte(buffer.Box().Index(at) + int(p.from)) }

// A rig plays the transport, in which a payload lands once it has been both sent and requested.
type rig struct {
	arbiter.Arbiter[string]
	requested map[[2]int]*arbiter.Fragment[string]
	sent      []piece
	landed    grid.Region
	completed []string
}

func newRig() *rig {
	r := &rig{requested: map[[2]int]*arbiter.Fragment[string]{}}
	r.Complete = func(name string) { r.completed = append(r.completed, name) }
	r.Request = func(f *arbiter.Fragment[string]) {
		key := [2]int{int(f.From), int(f.Message)}
		Expect(r.requested[key]).To(BeNil())
		r.requested[key] = f
	}
	return r
}

func (r *rig) request(p piece) *arbiter.Fragment[string] {
	return r.requested[[2]int{int(p.from), int(p.message)}]
}

func (r *rig) announce(p piece) error {
	return r.Pilot(p.from, transport.Pilot{Message: p.message, Transfer: transfer, Box: p.box})
}

func (r *rig) deliver() {
	r.sent = slices.DeleteFunc(r.sent, func(p piece) bool {
		f := r.request(p)
		if f == nil {
			return false
		}
		l, n := f.Payload.Layout, 0
		Expect(l.Size()).To(Equal(p.box.Area()))
		for at := range p.box.Points {
			run := n / l.Run
			f.Payload.Data[l.Offset+run/l.Count[1]*l.Stride[0]+run%l.Count[1]*l.Stride[1]+n%l.Run] = p.value(at)
			n++
		}
		r.landed = r.landed.Union(p.box.Region())
		r.Landed(f)
		return true
	})
}

// A step is one piece of news for the arbiter.
type step func(*rig)

func pilot(p piece) step   { return func(r *rig) { Expect(r.announce(p)).To(Succeed()) } }
func payload(p piece) step { return func(r *rig) { r.sent = append(r.sent, p) } }

func arrival(region grid.Region, allocated grid.Box) *instrgraph.Arrival {
	return &instrgraph.Arrival{Transfer: transfer, Buffer: buffer, Region: region, Allocated: allocated}
}

func blank(size int) []byte { return bytes.Repeat([]byte{untouched}, size) }

func filled(allocated grid.Box, pieces ...piece) []byte {
	data := blank(allocated.Area())
	for _, p := range pieces {
		for at := range p.box.Points {
			data[allocated.Index(at)] = p.value(at)
		}
	}
	return data
}

// inEveryOrder plays each permutation on a new rig, and calls check after each step, with those taken.
func inEveryOrder(steps []step, check func(r *rig, taken []int)) {
	var extend func(order []int)
	extend = func(order []int) {
		for i := range steps {
			if !slices.Contains(order, i) {
				extend(append(order, i))
			}
		}
		if len(order) < len(steps) {
			return
		}
		r := newRig()
		for n, i := range order {
			steps[i](r)
			r.deliver()
			check(r, order[:n+1])
		}
		Expect(r.Idle()).To(BeTrue(), "after %v", order)
	}
	extend(nil)
}

var _ = Describe("The arbiter, in every order of calls, pilots and payloads,", func() {
	It("requests a payload once its pilot and call are in, and completes a receive with its last fragment", func() {
		allocated, left, right := box(1, 8, 2, 11), piece{1, 7, box(2, 6, 3, 5)}, piece{2, 7, box(2, 4, 5, 9)}
		region := grid.RegionOf(left.box, right.box)
		var data []byte
		call := func(r *rig) {
			data = blank(allocated.Area())
			Expect(r.Receive(arrival(region, allocated), data, "receive")).To(Succeed())
		}
		inEveryOrder([]step{call, pilot(left), pilot(right), payload(left), payload(right)}, func(r *rig, taken []int) {
			Expect(r.request(left) != nil).To(Equal(slices.Contains(taken, 0) && slices.Contains(taken, 1)))
			if len(taken) < 5 {
				Expect(r.completed).To(BeEmpty())
				return
			}
			Expect(r.completed).To(HaveExactElements("receive"))
			Expect(data).To(Equal(filled(allocated, left, right)))
		})
	})

	It("completes an await exactly when its own region is covered, however late it is issued", func() {
		allocated := box(0, 4, 0, 6)
		top, bottom := piece{1, 0, box(0, 2, 0, 6)}, piece{1, 1, box(2, 4, 0, 6)}
		parts := map[string]grid.Region{"corner": box(0, 1, 0, 3).Region(), "rest": allocated.Region().Subtract(box(0, 1, 0, 3).Region())}
		var data []byte
		var awaited []string
		// An await follows its split receive, so whichever comes first posts that.
		post := func(r *rig) {
			if data == nil {
				data = blank(allocated.Area())
				Expect(r.SplitReceive(arrival(allocated.Region(), allocated), data)).To(Succeed())
			}
		}
		await := func(name string) step {
			return func(r *rig) {
				post(r)
				awaited = append(awaited, name)
				r.Await(&instrgraph.AwaitReceive{Transfer: transfer, Region: parts[name]}, name)
			}
		}
		inEveryOrder([]step{post, await("corner"), await("rest"), pilot(top), pilot(bottom), payload(top), payload(bottom)}, func(r *rig, taken []int) {
			due := slices.DeleteFunc(slices.Clone(awaited), func(name string) bool { return !r.landed.Covers(parts[name]) })
			if !slices.Equal(slices.Sorted(slices.Values(r.completed)), slices.Sorted(slices.Values(due))) {
				Expect(r.completed).To(ConsistOf(due), "after %v", taken)
			}
			if len(taken) == 7 {
				Expect(r.completed).To(HaveLen(2))
				Expect(data).To(Equal(filled(allocated, top, bottom)))
				data, awaited = nil, nil
			}
		})
	})

	It("finishes disjoint receives of one transfer independently", func() {
		pieces := []piece{{1, 0, box(0, 1, 0, 4)}, {1, 1, box(9, 10, 0, 4)}}
		names, data := []string{"first", "last"}, make([][]byte, 2)
		var steps []step
		for i, p := range pieces {
			steps = append(steps, pilot(p), payload(p), func(r *rig) {
				data[i] = blank(4)
				Expect(r.Receive(arrival(p.box.Region(), p.box), data[i], names[i])).To(Succeed())
			})
		}
		inEveryOrder(steps, func(r *rig, taken []int) {
			for i, p := range pieces {
				due := slices.Contains(taken, 3*i) && slices.Contains(taken, 3*i+1) && slices.Contains(taken, 3*i+2)
				Expect(slices.Contains(r.completed, names[i])).To(Equal(due))
				if due {
					Expect(data[i]).To(Equal(filled(p.box, p)))
				}
			}
		})
	})

	It("gathers each peer's partial result into its slot, and nothing for this node or an empty pilot", func() {
		whole := box(0, 1, 0, 2)
		first, none, last := piece{0, 4, whole}, piece{2, 4, grid.Box{}}, piece{3, 9, whole}
		var data []byte
		call := func(r *rig) {
			data = blank(8)
			Expect(r.Gather(&instrgraph.GatherReceive{Transfer: transfer, SlotBytes: 2, Box: whole, Nodes: 4}, 1, data, "gather")).To(Succeed())
		}
		inEveryOrder([]step{call, pilot(first), pilot(none), pilot(last), payload(first), payload(last)}, func(r *rig, taken []int) {
			Expect(r.request(none)).To(BeNil())
			Expect(r.completed).To(HaveLen(len(taken) / 6))
			if len(taken) == 6 {
				Expect(data).To(Equal(slices.Concat(filled(whole, first), blank(4), filled(whole, last))))
			}
		})
	})
})

var _ = Describe("The arbiter", func() {
	It("keeps transfers apart, and is not idle while a pilot is unclaimed", func() {
		r, p := newRig(), piece{1, 0, box(0, 1, 0, 4)}
		Expect(r.Pilot(1, transport.Pilot{Message: 1, Transfer: ids.Transfer{Task: 6}, Box: p.box})).To(Succeed())
		Expect(r.Receive(arrival(p.box.Region(), p.box), blank(4), "receive")).To(Succeed())
		Expect(r.requested).To(BeEmpty())
		pilot(p)(r)
		payload(p)(r)
		r.deliver()
		Expect(r.completed).To(HaveExactElements("receive"))
		Expect(r.Idle()).To(BeFalse())
	})

	// refuses plays the pilots both before and after the call. Only the last one is at fault.
	refuses := func(call func(*rig) error, problem string, pieces []piece) {
		for _, early := range []bool{true, false} {
			r := newRig()
			var err error
			if !early {
				err = call(r)
			}
			for _, p := range pieces {
				Expect(err).To(Succeed())
				err = r.announce(p)
			}
			if early {
				err = call(r)
			}
			Expect(err).To(MatchError(And(ContainSubstring(problem), ContainSubstring("T5"), HavePrefix(pieces[len(pieces)-1].from.String()))))
			Expect(r.requested).To(HaveLen(len(pieces) - 1))
		}
	}

	DescribeTable("refuses a pilot that does not fit its receive, and requests nothing for it", func(problem string, pieces ...piece) {
		awaited := box(2, 4, 0, 12)
		refuses(func(r *rig) error { return r.Receive(arrival(awaited.Region(), awaited), blank(24), "") }, problem, pieces)
	},
		Entry("outside the buffer", `not a part of B0 "field"`, piece{1, 0, box(2, 4, 0, 13)}),
		Entry("at a negative index", "not a part of", piece{1, 0, box(-1, 3, 0, 12)}),
		Entry("huge", "not a part of", piece{1, 0, box(0, 1<<40, 0, 1<<40)}),
		Entry("empty", "not a part of", piece{1, 0, grid.Box{}}),
		Entry("partly outside the region", "goes beyond the awaited [2,4)x[0,12)", piece{1, 0, box(3, 5, 0, 2)}),
		Entry("the same again", "goes beyond", piece{1, 0, box(2, 4, 0, 12)}, piece{2, 0, box(2, 4, 0, 12)}),
	)

	DescribeTable("refuses a pilot that does not fit its gather", func(problem string, pieces ...piece) {
		gather := &instrgraph.GatherReceive{Transfer: transfer, SlotBytes: 1, Box: grid.Span(0, 1), Nodes: 3}
		refuses(func(r *rig) error { return r.Gather(gather, 0, blank(3), "") }, problem, pieces)
	},
		Entry("a second from one peer", "too many", piece{1, 0, grid.Span(0, 1)}, piece{1, 1, grid.Span(0, 1)}),
		Entry("from this node", "too many", piece{0, 0, grid.Span(0, 1)}),
		Entry("from outside the job", "too many", piece{3, 0, grid.Span(0, 1)}),
		Entry("of another size", "is not the partial result", piece{1, 0, grid.Span(0, 2)}),
	)
})

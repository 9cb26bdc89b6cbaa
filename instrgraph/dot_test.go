package instrgraph_test

import (
	"fmt"
	"math/bits"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/dag/dottest"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil"
)

var _ = Describe("A drawn instruction graph", Ordered, func() {
	var (
		records []instrgraph.Record
		pilots  []instrgraph.Pilot
		picture dottest.Picture
	)
	BeforeAll(func() {
		ctx := testutil.NewInstrContext(GinkgoT(), testutil.Layout{Nodes: 3, Local: 2, Devices: 2, NoDirectCopies: true})
		field, sum := ctx.NewBuffer(grid.Size(12), testutil.BufferName("<u>")), ctx.NewBuffer(grid.Size(1))
		object, items := ctx.NewHostObject(true), field.Shape.Box()
		ctx.SetHorizonStep(2)
		ctx.DeviceCompute(items).Name("a&b").DiscardWrite(field, grid.OneToOne()).Submit()
		ctx.DeviceCompute(items).Name("halo").Read(field, grid.Neighborhood(1).Wrapped()).Submit()
		ctx.DeviceCompute(grid.Span(0, 2)).Reduce(sum).Submit()
		ctx.CollectiveTask(1).Affect(object).Read(sum, grid.All()).Submit()
		ctx.DeviceCompute(items).DiscardWrite(field, grid.OneToOne()).Submit()
		ctx.DeviceCompute(items).Read(field, grid.Axes(grid.Strided(0, -1).Shifted(11))).Submit()
		ctx.Fence(field)
		ctx.FenceHostObject(object)
		ctx.Finish()
		records, pilots = ctx.Instructions().Records(), ctx.Pilots().Records()
		picture = dottest.Render(GinkgoTB(), instrgraph.DOT("node 2", records, pilots))
	})

	It("has a vertex for each instruction of all kinds and each pilot, the same every time", func() {
		kinds := map[string]bool{}
		for _, r := range records {
			kinds[fmt.Sprintf("%T", r)] = true
			Expect(picture.Vertices[r.Head().ID.String()].Lines[0]).To(HavePrefix(r.Head().ID.String() + " "))
		}
		Expect(kinds).To(HaveLen(17))
		Expect(picture.Vertices).To(HaveLen(len(records) + len(pilots)))
		Expect(instrgraph.DOT("x", records, pilots)).To(Equal(instrgraph.DOT("x", records, pilots)))
	})

	DescribeTable("shows the main fields, task and command of",
		func(pattern string) {
			var labels []string
			for _, v := range picture.Vertices {
				labels = append(labels, strings.Join(v.Lines, " / "))
			}
			// A # stands for a number that depends on the order of lowering.
			exact := strings.NewReplacer("#", `\d+`, "[", `\[`, ")", `\)`, "{", `\{`, ".", `\.`).Replace(pattern)
			Expect(labels).To(ContainElement(MatchRegexp("^" + exact + "$")))
		},
		Entry("an alloc", `I# buffer alloc M2.A1 / B0 "<u>" [8,10) / 8 bytes, aligned to 4 / for T1 "a&b", C1`),
		Entry("a free", `I# free M2.A1 / B0 "<u>" [8,10) / 8 bytes / for T2 "halo", C4`),
		Entry("a copy", `I# staging copy / B0 "<u>" [9,10), 1 x 4 bytes / from M2.A# [7,11) / to M1.A#, linear from byte # / for T2 "halo", C4`),
		Entry("a kernel", `I# kernel on D1 / range [10,12) / read B0 "<u>" {[0,1), [9,12)} in M3.A#, M3.A# / traffic 16 bytes / for T2 "halo", C4`),
		Entry("a host task", `I# host task / in CG1 / range [2,3) / read B1 [0,1) in M1.A# / affect H0 / for T5, C#`),
		Entry("a send", `I# send MSG# to N1 / transfer T2.B0 / B0 "<u>" [8,9), 1 x 4 bytes / from M1.A# [#,#) / for T2 "halo", C2`),
		Entry("a receive", `I# receive / transfer T#.B0 / B0 "<u>" [#,#), # x 4 bytes / into M1.A# [#,#) / for T#, C#`),
		Entry("a gather receive", `I# gather receive / transfer T5.B1.R1 / B1 [0,1) / into M1.A#, 3 nodes x 4 bytes / for T5, C#`),
		Entry("a fill", `I# fill identity of R1 / 3 elements of M1.A# / for T5, C#`),
		Entry("a reduce", `I# global reduce R1 / B1 [0,1) / 3 slots of M1.A# into M1.A# / for T5, C#`),
		Entry("a buffer fence", `I# fence / B0 "<u>" [0,12) / for T#, C#`),
		Entry("a host object's fence", `I# fence / H0 / for T#, C#`),
		Entry("a destruction", `I# destroy H0`),
		Entry("a clone", `I# clone CG root as CG1 / for T5, C#`),
		Entry("a horizon", `I# horizon / finished R1 / for T#, C#`),
		Entry("an epoch", `I# shutdown epoch / done with M0.A1 / for T#, C#`),
		Entry("a pilot", `pilot MSG# to N1 / transfer T2.B0 / [8,9)`),
	)

	It("joins a pilot to its send by a dashed undirected line, and lets an empty one stand alone", func() {
		var want []dottest.Edge
		for _, r := range records {
			if send, ok := r.(*instrgraph.Send); ok {
				want = append(want, dottest.Edge{From: fmt.Sprintf("P%d", send.Message), To: send.ID.String(), Color: "gray40", Dashed: true, Undirected: true})
			}
		}
		var got []dottest.Edge
		Expect(picture.Edges).To(ContainElement(HaveField("From", HavePrefix("P")), &got))
		Expect(got).To(ConsistOf(want))
		Expect(pilots).To(HaveLen(len(want) + 2))
	})

	It("colours an edge by its reason, and black if it has several", func() {
		colors := map[taskgraph.Reasons]string{
			taskgraph.Data: "black", taskgraph.SideEffect: "black", taskgraph.Anti: "green3", taskgraph.CollectiveOrder: "blue",
			taskgraph.Front: "orange", taskgraph.Anchor: "purple", taskgraph.Lifetime: "cyan3", taskgraph.SplitReceive: "gray",
		}
		var seen taskgraph.Reasons
		for _, r := range records {
			for _, e := range r.Head().Edges {
				want := dottest.Edge{From: e.From.String(), To: r.Head().ID.String(), Color: colors[e.Reasons]}
				if seen |= e.Reasons; bits.OnesCount8(uint8(e.Reasons)) > 1 {
					want.Color = "black"
				}
				Expect(picture.Between(want.From, want.To)).To(ConsistOf(want))
			}
		}
		Expect(bits.OnesCount8(uint8(seen))).To(Equal(len(colors)), "only %v occur", seen)
	})

	It("may be a window, without the edges that enter it", func() {
		last := records[len(records)-1:]
		window := dottest.Render(GinkgoTB(), instrgraph.DOT("window", last, pilots[:1]))
		Expect(window.Vertices).To(HaveLen(2))
		Expect(window.Edges).To(BeEmpty())
	})
})

package taskgraph_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/dag/dottest"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil"
)

var _ = Describe("A drawn task graph", Ordered, func() {
	const name = `<a> & "b" \N 圧力`
	var (
		records []*taskgraph.Record
		picture dottest.Picture
	)
	BeforeAll(func() {
		ctx := testutil.NewTaskContext(GinkgoT(), testutil.Layout{Nodes: 2})
		ctx.SetHorizonStep(3)
		field, object := ctx.NewBuffer(grid.Size(4, 6), testutil.BufferName(name)), ctx.NewHostObject(false)
		sum := ctx.NewBuffer(grid.Size(1), testutil.Initialized())
		items := field.Shape.Box()
		ctx.DeviceCompute(items).Name(name).DiscardWrite(field, grid.OneToOne()).Read(sum, grid.Mapper{}).Submit()
		ctx.DeviceCompute(items).Read(field, grid.OneToOne()).ReduceOnto(sum).Submit()
		ctx.HostTask(items).ReadWrite(field, grid.OneToOne()).Submit()
		ctx.CollectiveTask(2).Affect(object).Submit()
		ctx.CollectiveTask(2).Submit()
		ctx.MasterTask().Name("two\nlines").Affect(object).Submit()
		ctx.FenceBox(field, grid.Size(1, 2).Box())
		ctx.Finish()
		records = ctx.Tasks().Records()
		picture = dottest.Render(GinkgoTB(), taskgraph.DOT(name, records))
	})

	It("is titled, the same every time, and has one line per edge", func() {
		Expect(picture.Title).To(Equal(name))
		Expect(taskgraph.DOT(name, records)).To(And(HavePrefix("digraph"), Equal(taskgraph.DOT(name, records))))
		edges := 0
		for _, r := range records {
			for _, e := range r.Edges {
				Expect(picture.Between(e.From.String(), r.ID.String())).To(HaveLen(1))
				edges++
			}
		}
		Expect(picture.Vertices).To(HaveLen(len(records)))
		Expect(picture.Edges).To(HaveLen(edges))
	})

	It("shows id, name, kind, range or group, reductions, non-empty accesses and side effects", func() {
		buffer := `B0 "` + name + `"`
		for id, lines := range map[string][]string{
			"T0": {"T0", "init epoch"},
			"T1": {`T1 "` + name + `"`, "kernel over [0,4)x[0,6)", "discard-write " + buffer + " [0,4)x[0,6)"},
			"T2": {"T2", "kernel over [0,4)x[0,6)", "reduction R1: read-write B1 [0,1)", "read " + buffer + " [0,4)x[0,6)"},
			"T3": {"T3", "host task over [0,4)x[0,6)", "read-write " + buffer + " [0,4)x[0,6)"},
			"T4": {"T4", "horizon"},
			"T5": {"T5", "collective task in CG2", "affect H0"},
			"T7": {`T7 "two\nlines"`, "master-node task", "affect H0"},
			"T8": {"T8", "fence", "read " + buffer + " [0,1)x[0,2)"},
			"T9": {"T9", "shutdown epoch"},
		} {
			Expect(picture.Vertices[id].Lines).To(Equal(lines))
		}
	})

	It("gives epochs and horizons shapes of their own", func() {
		Expect([]string{picture.Vertices["T0"].Shape, picture.Vertices["T1"].Shape, picture.Vertices["T4"].Shape}).
			To(Equal([]string{"octagon", "box", "ellipse"}))
	})

	It("has the submitting line as a tooltip", func() {
		Expect(picture.Vertices["T1"].Tooltip).To(MatchRegexp(`dot_test\.go:\d+$`))
	})

	It("colours edges by their reason, a true one before anti", func() {
		Expect(picture.Edges).To(ContainElements(
			dottest.Edge{From: "T0", To: "T1", Color: "purple"},
			dottest.Edge{From: "T1", To: "T3", Color: "black"},
			dottest.Edge{From: "T2", To: "T3", Color: "green3"},
			dottest.Edge{From: "T3", To: "T4", Color: "orange"},
			dottest.Edge{From: "T5", To: "T6", Color: "blue"},
			dottest.Edge{From: "T5", To: "T7", Color: "black"},
		))
	})

	It("may be a window, without the edges that enter it", func() {
		window := dottest.Render(GinkgoTB(), taskgraph.DOT("window", records[2:4]))
		Expect(window.Vertices).To(HaveLen(2))
		Expect(window.Edges).To(ConsistOf(dottest.Edge{From: "T2", To: "T3", Color: "green3"}))
	})
})

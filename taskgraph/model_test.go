package taskgraph_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
)

// An element is what the model knows of one element of a buffer.
type element struct {
	writer  taskgraph.ID
	readers []taskgraph.ID // since the write
}

func TestRandomTasksFollowExactlyTheTasksThatTheyConflictWith(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		f := fixture{NewTaskContext(t, Layout{})}
		step := rapid.SampledFrom([]int{1, 2, 4, 1 << 16}).Draw(t, "horizon step")
		f.SetHorizonStep(step)
		shape := grid.Size(4, 4)
		buffers := []*taskgraph.Buffer{f.NewBuffer(shape, Initialized()), f.NewBuffer(shape, Initialized())}
		var model [2][16]element

		for range rapid.IntRange(1, 30).Draw(t, "tasks") {
			builder := f.MasterTask()
			for range rapid.IntRange(1, 3).Draw(t, "accesses") {
				y, x, length := rapid.IntRange(0, 3).Draw(t, "y"), rapid.IntRange(0, 3).Draw(t, "x"), rapid.IntRange(1, 4)
				box := grid.Size(length.Draw(t, "rows"), length.Draw(t, "columns")).At(y, x)
				mode := rapid.SampledFrom([]taskgraph.Mode{taskgraph.Read, taskgraph.Read, taskgraph.Write, taskgraph.DiscardWrite}).Draw(t, "mode")
				builder.Access(buffers[rapid.IntRange(0, 1).Draw(t, "buffer")], mode, grid.Fixed(box))
			}
			task := f.task(builder.Submit())
			record := task.Record()
			visit := func(test func(taskgraph.Mode) bool, do func(*element)) {
				for _, a := range record.Accesses {
					for p := range a.Region.Bounds().Points {
						if test(a.Mode) {
							do(&model[a.Buffer.ID][shape.Box().Index(p)])
						}
					}
				}
			}

			var sources, conflicts []taskgraph.ID
			visit(taskgraph.Mode.Consumes, func(e *element) { sources = append(sources, e.writer) })
			visit(taskgraph.Mode.Produces, func(e *element) { conflicts = append(append(conflicts, e.writer), e.readers...) })
			conflicts = append(conflicts, sources...)
			needed := f.Tasks().Filter(Where(func(r *taskgraph.Record) bool { return slices.Contains(conflicts, r.ID) }))
			if !task.Follows(needed) {
				t.Fatalf("%v does not follow all of %v", task, needed)
			}
			for _, e := range record.Edges {
				work := f.task(e.From).Record().Kind == taskgraph.Master
				if work && (!slices.Contains(conflicts, e.From) || e.Reasons.True() != slices.Contains(sources, e.From)) {
					t.Fatalf("%v has the edge %v, but reads from %v and conflicts with %v", task, e, sources, conflicts)
				}
			}

			visit(taskgraph.Mode.Consumes, func(e *element) { e.readers = append(e.readers, record.ID) })
			visit(taskgraph.Mode.Produces, func(e *element) { *e = element{writer: record.ID} })
		}
	})
}

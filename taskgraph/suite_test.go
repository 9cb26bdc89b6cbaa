package taskgraph_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "taskgraph")
}

// A fixture is a context with shorthands for the tasks that most specs need.
type fixture struct{ *TaskContext }

// newFixture returns a context in which depth brings on no horizon.
func newFixture(opts ...Option) fixture {
	f := fixture{NewTaskContext(GinkgoT(), Layout{Nodes: 2}, opts...)}
	f.SetHorizonStep(1 << 16)
	return f
}

func (f fixture) task(id taskgraph.ID) Query[*taskgraph.Record] {
	GinkgoHelper()
	return f.Tasks().Filter(WithID(id))
}

func (f fixture) edges(id taskgraph.ID) []taskgraph.Edge {
	GinkgoHelper()
	return f.task(id).Record().Edges
}

func (f fixture) horizons() (ids []taskgraph.ID) {
	for _, r := range f.Tasks().Filter(OfKind(taskgraph.Horizon)).Records() {
		ids = append(ids, r.ID)
	}
	return ids
}

func (f fixture) access(b *taskgraph.Buffer, mode taskgraph.Mode, lo, hi int) taskgraph.ID {
	GinkgoHelper()
	return f.MasterTask().Access(b, mode, grid.Fixed(grid.Span(lo, hi))).Submit()
}

func (f fixture) read(b *taskgraph.Buffer, lo, hi int) taskgraph.ID {
	GinkgoHelper()
	return f.access(b, taskgraph.Read, lo, hi)
}

func (f fixture) overwrite(b *taskgraph.Buffer, lo, hi int) taskgraph.ID {
	GinkgoHelper()
	return f.access(b, taskgraph.DiscardWrite, lo, hi)
}

func (f fixture) update(b *taskgraph.Buffer) taskgraph.ID {
	GinkgoHelper()
	return f.MasterTask().ReadWrite(b, grid.All()).Submit()
}

func (f fixture) idle() taskgraph.ID {
	GinkgoHelper()
	return f.MasterTask().Submit()
}

func edge(from taskgraph.ID, why taskgraph.Reasons) taskgraph.Edge {
	return taskgraph.Edge{From: from, Reasons: why}
}

var anchored = edge(InitEpoch, taskgraph.Anchor)

func ignoringUnwrittenReads() Option {
	return WithChecks(taskgraph.Checks{UninitializedRead: taskgraph.Ignore})
}

package cmdgraph_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
)

func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "cmdgraph")
}

// A fixture is a context with shorthands for the tasks and queries that most specs need.
type fixture struct{ *CommandContext }

// newFixture returns a context in which depth brings on no horizon.
func newFixture(nodes int, opts ...Option) fixture {
	return newFixtureOf(Layout{Nodes: nodes}, opts...)
}

func newFixtureOf(layout Layout, opts ...Option) fixture {
	f := fixture{NewCommandContext(GinkgoT(), layout, opts...)}
	f.SetHorizonStep(1 << 16)
	return f
}

func (f fixture) kernel(b *taskgraph.Buffer, mode taskgraph.Mode, mapper grid.Mapper) taskgraph.ID {
	GinkgoHelper()
	return f.DeviceCompute(b.Box()).Access(b, mode, mapper).Submit()
}

func (f fixture) fill(b *taskgraph.Buffer) taskgraph.ID {
	GinkgoHelper()
	return f.kernel(b, taskgraph.DiscardWrite, grid.OneToOne())
}

func (f fixture) read(b *taskgraph.Buffer, mapper grid.Mapper) taskgraph.ID {
	GinkgoHelper()
	return f.kernel(b, taskgraph.Read, mapper)
}

// only submits a task in which the given nodes access a box, and the others nothing.
func (f fixture) only(b *taskgraph.Buffer, mode taskgraph.Mode, box grid.Box, nodes ...int) taskgraph.ID {
	GinkgoHelper()
	return f.CollectiveTask(f.newGroup()).Access(b, mode, grid.Func(func(c grid.Chunk) grid.Region {
		for _, node := range nodes {
			if c.Box.Contains(grid.Point{node}) {
				return box.Region()
			}
		}
		return grid.Region{}
	})).Submit()
}

func (f fixture) newGroup() taskgraph.GroupID { return taskgraph.GroupID(f.Tasks().Count()) }

// of returns the commands that carry out a task.
func (f fixture) of(task taskgraph.ID) Query[cmdgraph.Record] {
	GinkgoHelper()
	return f.Commands().Filter(OfTask(task))
}

// madeFor returns the commands of one kind that were made for a task.
func madeFor[K cmdgraph.Record](f fixture, task taskgraph.ID) Query[K] {
	GinkgoHelper()
	return Select[K](f.Commands(), For(WithID(task)))
}

func (f fixture) pushes(task taskgraph.ID) Query[*cmdgraph.Push] {
	GinkgoHelper()
	return madeFor[*cmdgraph.Push](f, task)
}

func (f fixture) awaits(task taskgraph.ID) Query[*cmdgraph.AwaitPush] {
	GinkgoHelper()
	return madeFor[*cmdgraph.AwaitPush](f, task)
}

func (f fixture) reductions(task taskgraph.ID) Query[*cmdgraph.Reduction] {
	GinkgoHelper()
	return madeFor[*cmdgraph.Reduction](f, task)
}

// moves describes all that is pushed for a task, in the form of move.
func (f fixture) moves(task taskgraph.ID) (moves []string) {
	GinkgoHelper()
	for _, push := range f.pushes(task).Records() {
		for _, target := range push.Targets {
			moves = append(moves, fmt.Sprintf("%v to %v: %v", push.Node, target.Node, target.Region))
		}
	}
	return moves
}

func move(from, to cmdgraph.NodeID, boxes ...grid.Box) string {
	return fmt.Sprintf("%v to %v: %v", from, to, grid.RegionOf(boxes...))
}

// chunks returns the chunks that each node runs of a task.
func (f fixture) chunks(task taskgraph.ID) (chunks [][]grid.Box) {
	GinkgoHelper()
	for node, executions := range madeFor[*cmdgraph.Execution](f, task).Nodes() {
		chunks = append(chunks, nil)
		for _, e := range executions.Records() {
			chunks[node] = append(chunks[node], e.Chunk)
		}
	}
	return chunks
}

// kinds names a query's commands in their order.
func kinds(q Query[cmdgraph.Record]) (names []string) {
	for _, r := range q.Records() {
		names = append(names, fmt.Sprintf("%T", r)[len("*cmdgraph."):])
	}
	return names
}

func haveRegion(boxes ...grid.Box) OmegaMatcher {
	return HaveField("Region", Satisfy(grid.RegionOf(boxes...).Equal))
}

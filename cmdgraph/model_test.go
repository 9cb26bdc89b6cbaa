package cmdgraph_test

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
)

func TestRandomProgramsGiveEveryCommandTheNewestDataAndMoveNothingTwice(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		layout := Layout{Nodes: rapid.IntRange(1, 7).Draw(t, "nodes"), ChunksPerNode: rapid.IntRange(1, 2).Draw(t, "chunks")}
		c := NewCommandContext(t, layout)
		c.SetHorizonStep(rapid.SampledFrom([]int{1, 3, 100}).Draw(t, "horizon step"))
		buffers := []*taskgraph.Buffer{c.NewBuffer(grid.Size(6, 6), Initialized()), c.NewBuffer(grid.Size(6, 6), Initialized())}
		m := newModel(t, c, layout.Nodes)
		for range rapid.IntRange(5, 25).Draw(t, "tasks") {
			m.play(submitRandomTask(t, c, buffers))
		}
		for _, b := range buffers {
			m.play(c.Fence(b))
		}
	})
}

var (
	diagonal = grid.Axes(grid.Along(0), grid.Along(0))
	mirror   = grid.Axes(grid.Strided(0, -1).Shifted(5), grid.Along(1))
	writing  = []grid.Mapper{grid.OneToOne(), grid.Transpose(), grid.Shift(2, -1), grid.Shift(1, 4).Wrapped(), mirror, grid.Func(mirror.Apply)}
	reading  = append([]grid.Mapper{
		grid.All(), grid.Slice(0), grid.Star(1, 2), grid.Neighborhood(1, 1).Wrapped(), grid.Fixed(grid.Size(2, 1).At(3, 3)), diagonal,
		grid.Func(grid.Star(1, 1).Apply), grid.Union(grid.Transpose(), grid.Shift(3, 3)),
	}, writing...)
)

func submitRandomTask(t *rapid.T, c *CommandContext, buffers []*taskgraph.Buffer) taskgraph.ID {
	buffers = rapid.Permutation(buffers).Draw(t, "buffers")
	y, x := rapid.IntRange(0, 3).Draw(t, "y"), rapid.IntRange(0, 3).Draw(t, "x")
	box := grid.Size(6-y-rapid.IntRange(0, 3).Draw(t, "fewer rows"), 6-x).At(y, x)
	action := rapid.SampledFrom([]string{"write", "write", "write", "in place", "diagonal", "read", "reduce", "include", "fence", "epoch"}).Draw(t, "action")
	switch action {
	case "fence":
		return c.FenceBox(buffers[0], box)
	case "epoch":
		return c.Epoch(taskgraph.Plain)
	}
	task := c.DeviceCompute(box).HintIf(action != "diagonal" && rapid.Bool().Draw(t, "tiled"), taskgraph.Split2D()).
		Read(buffers[0], rapid.SampledFrom(reading).Draw(t, "read"))
	mode := rapid.SampledFrom([]taskgraph.Mode{taskgraph.DiscardWrite, taskgraph.ReadWrite}).Draw(t, "mode")
	switch action {
	case "write":
		task.Access(buffers[1], mode, rapid.SampledFrom(writing).Draw(t, "write"))
	case "in place":
		task.Access(buffers[0], mode, grid.OneToOne())
	case "diagonal":
		task.Access(buffers[1], mode, diagonal)
	case "reduce":
		task.Reduce(buffers[1])
	case "include":
		task.ReduceOnto(buffers[1])
	}
	return task.Submit()
}

type element struct {
	buffer taskgraph.BufferID
	at     grid.Point
}

// A version is the task that wrote an element, or one node's partial result of that task.
type version struct {
	task      taskgraph.ID
	partialOf cmdgraph.NodeID // plus one
}

// A replica is one node's copy of an element.
type replica struct {
	version version
	writer  cmdgraph.ID
	readers []cmdgraph.ID
}

type delivery struct {
	transfer cmdgraph.TransferID
	to       cmdgraph.NodeID
	at       grid.Point
}

// A model runs commands on versions instead of values, element by element.
type model struct {
	t        *rapid.T
	context  *CommandContext
	newest   map[element]version
	replicas []map[element]replica // by node
	partials map[taskgraph.BufferID][]version
	inFlight map[delivery][]version
}

func newModel(t *rapid.T, c *CommandContext, nodes int) *model {
	m := &model{t: t, context: c, newest: map[element]version{}, partials: map[taskgraph.BufferID][]version{}, inFlight: map[delivery][]version{}}
	for range nodes {
		m.replicas = append(m.replicas, map[element]replica{})
	}
	return m
}

func elements(b *taskgraph.Buffer, r grid.Region) (all []element) {
	for box := range r.Boxes {
		for p := range box.Points {
			all = append(all, element{b.ID, p})
		}
	}
	return all
}

// A step is a command together with all that is sure to run before it.
type step struct {
	*model
	*cmdgraph.Header
	before map[cmdgraph.ID]bool
}

func (m *model) step(command Query[cmdgraph.Record]) step {
	s := step{m, command.Record().Head(), map[cmdgraph.ID]bool{}}
	for _, r := range Select[cmdgraph.Record](command.TransitivePredecessors()).Records() {
		s.before[r.Links().ID] = true
	}
	if !slices.ContainsFunc(s.Edges, func(e cmdgraph.Edge) bool { return e.Reasons.True() }) {
		m.t.Fatalf("no true edge leads to %v", command)
	}
	return s
}

// follow checks the order of two commands, unless they are chunks of one task.
func (s step) follow(other cmdgraph.ID, e element) {
	if s.before[other] || other == s.ID {
		return
	}
	if both := Select[*cmdgraph.Execution](s.context.Commands().On(s.Node), OfTask(s.Task.ID)); both.Count(WithID(other))+both.Count(WithID(s.ID)) < 2 {
		s.t.Fatalf("on %v, %v races with %v for %v", s.Node, s.ID, other, e)
	}
}

func (s step) read(e element) version {
	r := s.replicas[s.Node][e]
	s.follow(r.writer, e)
	r.readers = append(r.readers, s.ID)
	s.replicas[s.Node][e] = r
	return r.version
}

func (s step) write(e element, v version) {
	r := s.replicas[s.Node][e]
	for _, other := range append(r.readers, r.writer) {
		s.follow(other, e)
	}
	s.replicas[s.Node][e] = replica{version: v, writer: s.ID}
}

func (s step) consume(b *taskgraph.Buffer, r grid.Region) {
	for _, e := range elements(b, r) {
		if got := s.read(e); got != s.newest[e] {
			s.t.Fatalf("on %v, %v reads %v of %v, not %v", s.Node, s.ID, got, e, s.newest[e])
		}
	}
}

func (s step) take(transfer cmdgraph.TransferID, e element) []version {
	d := delivery{transfer, s.Node, e.at}
	defer delete(s.inFlight, d)
	return s.inFlight[d]
}

// play runs a task's commands on all nodes: first those that resolve reductions, then the others.
func (m *model) play(task taskgraph.ID) {
	commands := m.context.Commands().Filter(For(WithID(task)))
	each := func(kind Filter, do func(step, cmdgraph.Record)) {
		for _, command := range commands.Filter(kind).Each() {
			do(m.step(command), command.Record())
		}
	}
	each(Where(func(p *cmdgraph.Push) bool { return p.Transfer.Reduction != 0 }), step.push)
	each(Is[*cmdgraph.Reduction](), step.reduce)
	each(Where(func(p *cmdgraph.Push) bool { return p.Transfer.Reduction == 0 }), step.push)
	each(Where(func(a *cmdgraph.AwaitPush) bool { return a.Transfer.Reduction == 0 }), step.await)
	if len(m.inFlight) > 0 {
		m.t.Fatalf("nothing awaits %v", slices.Collect(maps.Keys(m.inFlight)))
	}
	each(Is[*cmdgraph.Fence](), func(s step, _ cmdgraph.Record) { s.consume(s.Task.Accesses[0].Buffer, s.Task.Accesses[0].Region) })
	each(Is[*cmdgraph.Execution](), step.consumeChunk)
	each(Is[*cmdgraph.Execution](), step.produceChunk)
}

func (s step) push(command cmdgraph.Record) {
	push := command.(*cmdgraph.Push)
	for _, target := range push.Targets {
		for _, e := range elements(push.Buffer, target.Region) {
			d := delivery{push.Transfer, target.Node, e.at}
			s.inFlight[d] = append(s.inFlight[d], s.read(e))
		}
	}
}

func (s step) await(command cmdgraph.Record) {
	await := command.(*cmdgraph.AwaitPush)
	for _, e := range elements(await.Buffer, await.Region) {
		got := s.take(await.Transfer, e)
		if len(got) != 1 || got[0] == s.replicas[s.Node][e].version {
			s.t.Fatalf("on %v, %v gets %v for %v, and has %v", s.Node, s.ID, got, e, s.replicas[s.Node][e].version)
		}
		s.write(e, got[0])
	}
}

func (s step) reduce(command cmdgraph.Record) {
	reduction := command.(*cmdgraph.Reduction)
	want := s.partials[reduction.Buffer.ID]
	for _, e := range elements(reduction.Buffer, reduction.Buffer.Box().Region()) {
		got := s.take(reduction.Transfer, e)
		if reduction.HasPartial {
			got = append(got, s.read(e))
		}
		slices.SortFunc(got, func(a, b version) int { return int(a.partialOf - b.partialOf) })
		if !slices.Equal(got, want) {
			s.t.Fatalf("on %v, %v combines %v, not %v", s.Node, s.ID, got, want)
		}
		s.write(e, version{task: want[0].task})
	}
}

func (s step) consumeChunk(command cmdgraph.Record) {
	execution := command.(*cmdgraph.Execution)
	for i, a := range s.Task.Accesses {
		if a.Mode.Consumes() {
			s.consume(a.Buffer, execution.Regions[i])
		}
	}
	for _, r := range s.Task.Reductions {
		if execution.Includes(&r) && !execution.Chunk.Empty() {
			s.consume(r.Buffer, r.Buffer.Box().Region())
		}
	}
}

func (s step) produceChunk(command cmdgraph.Record) {
	execution, result := command.(*cmdgraph.Execution), version{task: s.Task.ID}
	produce := func(b *taskgraph.Buffer, r grid.Region, v version) {
		for _, e := range elements(b, r) {
			s.write(e, v)
			s.newest[e] = result
		}
	}
	for i, a := range s.Task.Accesses {
		if a.Mode.Produces() {
			produce(a.Buffer, execution.Regions[i], result)
		}
	}
	for _, r := range s.Task.Reductions {
		v := result
		if s.context.Commands().Count(OfTask(s.Task.ID)) > 1 {
			v.partialOf = s.Node + 1
			s.partials[r.Buffer.ID] = append(s.partials[r.Buffer.ID][:s.Node], v)
		}
		produce(r.Buffer, r.Buffer.Box().Region(), v)
	}
}

package cmdgraph

import (
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/diag"
	"github.com/celer/celer/internal/split"
	"github.com/celer/celer/taskgraph"
)

// A use is all that the task being lowered does with one buffer.
type use struct {
	*buffer
	desc      *taskgraph.Buffer
	reduction *taskgraph.Reduction
	// consumed and produced are this node's; written is what all nodes produce.
	consumed, produced, written grid.Region
}

// splitTask finds the task's chunks, and makes the executions of the local ones.
func (g *Generator) splitTask() {
	task, perNode := g.task, 1
	if (task.Kind == taskgraph.Kernel || task.Kind == taskgraph.Host) && len(task.Reductions) == 0 {
		perNode = max(g.config.ChunksPerNode, 1)
	}
	g.chunks = chunking{split.New(task.Range, task.Granularity, g.config.Nodes*perNode, task.Split2D), perNode}

	g.local = g.local[:0]
	first := int(g.config.Node) * perNode
	for chunk := first; chunk < min(first+perNode, g.chunks.Len()); chunk++ {
		g.local = append(g.local, g.newExecution(g.chunks.Chunk(chunk)))
	}
	resets := func(r taskgraph.Reduction) bool { return !r.IncludesCurrent }
	if task.Range.Empty() && g.config.Node == 0 && slices.ContainsFunc(task.Reductions, resets) {
		g.local = append(g.local, g.newExecution(grid.Box{}))
	}
}

func (g *Generator) newExecution(chunk grid.Box) *Execution {
	e := &Execution{Chunk: chunk, Regions: make([]grid.Region, len(g.task.Accesses))}
	for i := range e.Regions {
		e.Regions[i] = g.touched(&g.task.Accesses[i], chunk)
	}
	return e
}

// checkMonotonic refuses a local chunk that touches more than the whole range does. The other nodes
// would not know of it, and this one would wait for ever for data that they never send.
func (g *Generator) checkMonotonic() error {
	for _, e := range g.local {
		for i := range e.Regions {
			if a := &g.task.Accesses[i]; !a.Region.Covers(e.Regions[i]) {
				return g.task.Errorf("%v of %v: the mapper is not monotonic: it gives %v for the chunk %v, but not for the whole range",
					a.Mode, a.Buffer, e.Regions[i].Subtract(a.Region), e.Chunk)
			}
		}
	}
	return nil
}

func (g *Generator) touched(a *taskgraph.Access, chunk grid.Box) grid.Region {
	if chunk == g.task.Range {
		return a.Region
	}
	return a.Mapper.Apply(grid.Chunk{Box: chunk, Range: g.task.Range, Buffer: a.Buffer.Shape})
}

// touchedBy returns what a chunk touches of a buffer through the accesses whose mode passes the test.
func (g *Generator) touchedBy(chunk int, desc *taskgraph.Buffer, test func(taskgraph.Mode) bool) (r grid.Region) {
	box := g.chunks.Chunk(chunk)
	for i := range g.task.Accesses {
		if a := &g.task.Accesses[i]; a.Buffer == desc && test(a.Mode) {
			r = r.Union(g.touched(a, box))
		}
	}
	return r
}

// touches returns what one of the task's local executions consumes and produces of a buffer.
func (g *Generator) touches(e *Execution, u *use) (consumed, produced grid.Region) {
	if u.reduction != nil {
		produced = u.desc.Shape.Box().Region()
		if u.reduction.IncludesCurrent && g.config.Node == 0 {
			consumed = produced
		}
		return consumed, produced
	}
	for i := range e.Regions {
		a := &g.task.Accesses[i]
		if a.Buffer == u.desc && a.Mode.Consumes() {
			consumed = consumed.Union(e.Regions[i])
		}
		if a.Buffer == u.desc && a.Mode.Produces() {
			produced = produced.Union(e.Regions[i])
		}
	}
	return consumed, produced
}

func (g *Generator) collectUses() {
	g.uses = g.uses[:0]
	for desc := range g.task.Buffers {
		reduction := g.task.ReductionInto(desc)
		if reduction != nil && reduction.IncludesCurrent && g.task.Range.Empty() {
			g.finished = append(g.finished, reduction.ID) // the old contents are the result
			continue
		}
		g.uses = append(g.uses, use{buffer: g.buffer(desc), desc: desc, reduction: reduction})
		u := &g.uses[len(g.uses)-1]
		for _, e := range g.local {
			consumed, produced := g.touches(e, u)
			u.consumed, u.produced = u.consumed.Union(consumed), u.produced.Union(produced)
		}
		u.written = g.writtenByAll(u)
	}
}

func (g *Generator) writtenByAll(u *use) (written grid.Region) {
	if u.reduction != nil {
		return u.desc.Shape.Box().Region()
	}
	for i := range g.task.Accesses {
		switch a := &g.task.Accesses[i]; {
		case a.Buffer != u.desc || !a.Mode.Produces():
		case a.Mapper.Additive():
			written = written.Union(a.Region)
		default:
			var boxes []grid.Box
			for chunk := range g.chunks.Len() {
				boxes = slices.AppendSeq(boxes, g.touched(a, g.chunks.Chunk(chunk)).Boxes)
			}
			written = written.Union(grid.RegionOf(boxes...))
		}
	}
	return written
}

// findChunks adds to g.peers the chunks whose access may touch r.
func (g *Generator) findChunks(a *taskgraph.Access, r grid.Region) {
	g.sources = g.sources[:0]
	for box := range r.Intersect(a.Region).Boxes {
		n := len(g.sources)
		g.sources = a.Mapper.AppendSources(g.sources, box, g.task.Range, a.Buffer.Shape)
		if slices.Contains(g.sources[n:], g.task.Range) {
			g.sources = append(g.sources[:0], g.task.Range)
			break
		}
	}
	for _, items := range g.sources {
		g.peers = g.chunks.AppendOverlapping(g.peers, items)
	}
}

// takePeers returns the chunks found so far, once each and in ascending order, until the next search.
func (g *Generator) takePeers() []int {
	slices.Sort(g.peers)
	peers := slices.Compact(g.peers)
	g.peers = g.peers[:0]
	return peers
}

func (g *Generator) check(u *use) error {
	checks := &g.config.Checks
	if checks.UninitializedRead != taskgraph.Ignore && !u.defined.Covers(u.consumed) {
		for _, e := range g.local {
			if consumed, _ := g.touches(e, u); !u.defined.Covers(consumed) {
				err := g.task.Errorf("%w: its execution command on %v, for the chunk %v, reads %v of %v, which no node has written",
					taskgraph.ErrUninitializedRead, g.config.Node, e.Chunk, consumed.Subtract(u.defined), u.desc)
				if err := diag.Report(checks.UninitializedRead, checks.Warn, err); err != nil {
					return err
				}
			}
		}
	}
	if checks.OverlappingWrites == taskgraph.Ignore || u.reduction != nil || u.produced.Empty() || g.chunks.Len() == 1 {
		return nil
	}
	for i := range g.task.Accesses {
		if a := &g.task.Accesses[i]; a.Buffer == u.desc && a.Mode.Produces() {
			g.findChunks(a, u.produced)
		}
	}
	var overlap grid.Region
	for _, chunk := range g.takePeers() {
		if g.chunks.node(chunk) != g.config.Node {
			overlap = overlap.Union(g.touchedBy(chunk, u.desc, taskgraph.Mode.Produces).Intersect(u.produced))
		}
	}
	if overlap.Empty() {
		return nil
	}
	return diag.Report(checks.OverlappingWrites, checks.Warn,
		g.task.Errorf("%w: %v and other nodes write %v of %v; choose a mapper that gives each chunk its own elements, or constrain the split",
			taskgraph.ErrOverlappingWrites, g.config.Node, overlap, u.desc))
}

// execute emits the local chunks, which are concurrent.
func (g *Generator) execute() {
	batch := g.next
	for _, e := range g.local {
		if g.edges != nil {
			for i := range g.uses {
				consumed, produced := g.touches(e, &g.uses[i])
				g.edges.order(g.uses[i].buffer, consumed, produced)
			}
			g.edges.chain(g.task)
		}
		if g.task.Kind == taskgraph.Fence {
			g.add(&Fence{})
		} else {
			g.add(e)
		}
	}
	if g.edges == nil {
		return
	}
	for n, e := range g.local {
		for i := range g.uses {
			consumed, produced := g.touches(e, &g.uses[i])
			g.edges.note(g.uses[i].buffer, consumed, produced, batch+ID(n), batch)
		}
	}
}

// commit enters the writes of all nodes.
func (g *Generator) commit(u *use) {
	if u.written.Empty() {
		return
	}
	u.defined = u.defined.Union(u.written)
	u.fresh = u.fresh.Subtract(u.written).Union(u.produced)
	u.owned = u.owned.Subtract(u.written).Union(u.produced)
	u.forgetSent(u.written)
	switch {
	case u.reduction == nil:
	case g.chunks.Len() > 1:
		u.pending = pendingReduction{u.reduction.ID, len(g.local) > 0}
		u.fresh, u.owned = grid.Region{}, grid.Region{}
	default:
		g.finished = append(g.finished, u.reduction.ID)
	}
}

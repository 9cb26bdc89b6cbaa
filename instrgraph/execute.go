package instrgraph

import (
	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/diag"
	"github.com/celer/celer/taskgraph"
)

// compileExecution brings the pieces' data to them and launches them side by side.
func (g *Generator) compileExecution(e *cmdgraph.Execution, pieces []piece) error {
	task := e.Task
	for desc := range task.Buffers {
		if err := g.prepareReads(e, desc, pieces); err != nil {
			return err
		}
	}
	reductions, err := g.beginReductions(e, pieces)
	if err != nil {
		return err
	}
	if task.Kind == taskgraph.Collective && !g.groups.Has(task.Group) {
		g.groups.Extend(&g.graph, RootGroup, dag.Collective)
		g.groups.Start(&g.graph, task.Group)
		g.emit(&CloneGroup{From: RootGroup, To: task.Group})
	}

	batch := g.graph.Next()
	for i := range pieces {
		g.orderPiece(task, &pieces[i])
		for j := range reductions {
			g.bindPartial(&reductions[j], i, &pieces[i])
		}
		g.emit(pieces[i].instr)
	}
	for i := range pieces {
		g.notePiece(task, &pieces[i], batch)
	}
	for i := range reductions {
		g.finishReduction(&reductions[i], pieces)
	}
	return nil
}

func (g *Generator) prepareReads(e *cmdgraph.Execution, desc *taskgraph.Buffer, pieces []piece) error {
	b, wants := g.buffer(desc), g.wants[:0]
	b.settle(g.graph.Anchor())
	for i := range pieces {
		if consumed, _ := pieces[i].touches(e.Task, desc); !consumed.Empty() {
			wants = append(wants, want{pieces[i].memory, consumed})
		}
	}
	if r := e.Task.ReductionInto(desc); r != nil && e.Includes(r) && len(pieces) > 0 {
		wants = append(wants, want{HostMemory, desc.Shape.Box().Region()})
	}
	if err := g.satisfy(b, wants); err != nil {
		return err
	}
	checks := &g.config.Checks
	if checks.UninitializedRead == taskgraph.Ignore {
		return nil
	}
	var absent grid.Region
	for i := range wants {
		absent = absent.Union(wants[i].region.Subtract(b.present))
	}
	if absent.Empty() {
		return nil
	}
	return diag.Report(checks.UninitializedRead, checks.Warn,
		e.Task.Errorf("%w: %v of %v is neither present on %v nor awaited", taskgraph.ErrUninitializedRead, absent, desc, e.Node))
}

// orderPiece binds a piece to its allocations and collects its edges.
func (g *Generator) orderPiece(task *taskgraph.Record, p *piece) {
	for i := range p.work.Accesses {
		binding, mode := &p.work.Accesses[i], task.Accesses[i].Mode
		residence := &g.buffers[binding.Buffer.ID].in[p.memory]
		for part := range binding.parts {
			a := residence.holder(part.Accessed)
			part.Allocation, part.Allocated = a.id, a.box
			region := binding.Region.Intersect(part.Accessed.Region())
			if mode.Consumes() {
				a.history.OrderRead(&g.graph, region)
			}
			if mode.Produces() {
				a.history.OrderWrite(&g.graph, region, dag.Anti)
			}
		}
	}
	for _, object := range task.Effects {
		g.effects.Extend(&g.graph, object.ID, dag.SideEffect)
	}
	if task.Kind == taskgraph.Collective {
		g.groups.Extend(&g.graph, task.Group, dag.Collective)
	}
}

// notePiece enters a piece's accesses, once all pieces of its batch have their edges.
func (g *Generator) notePiece(task *taskgraph.Record, p *piece, batch ID) {
	id := p.instr.Links().ID
	for desc := range task.Buffers {
		b := g.buffers[desc.ID]
		consumed, produced := p.touches(task, desc)
		readOnly := consumed.Subtract(produced)
		for _, a := range b.in[p.memory].allocations {
			if read := readOnly.Intersect(a.box.Region()); !read.Empty() {
				a.history.NoteRead(read, id, batch)
			}
			if written := produced.Intersect(a.box.Region()); !written.Empty() {
				a.history.NoteWrite(written, id, batch)
			}
		}
		if !produced.Empty() {
			b.produce(produced, producer{p.memory, id})
		}
	}
}

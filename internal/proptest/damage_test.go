package proptest

import (
	"slices"
	"strings"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/taskgraph"
)

// haloExchange writes a buffer on two nodes, reads it with a halo, and writes it again.
func haloExchange() *program {
	b := &buffer{shape: grid.Size(8), bits: 32, spoilt: make([]bool, 8)}
	writer := &task{kind: taskgraph.Kernel, items: b.shape.Box(), pieces: 1}
	reader := new(*writer)
	a, _ := claims{}.write(writer, b, taskgraph.DiscardWrite, oneToOne())
	writer.accesses, reader.accesses = []access{a}, []access{read(reader, b, neighborhood(1))}
	return &program{
		layout{nodes: 2, devices: 1, memory: direct, horizonStep: 100, breadth: 64},
		[]step{create{b, unwritten}, writer, reader, writer},
	}
}

// last returns a graph's last instruction of a kind.
func last[R instrgraph.Record](g *engine.Graphs) (found R) {
	for _, r := range g.Instructions {
		if r, ok := r.(R); ok {
			found = r
		}
	}
	return found
}

// A fault in a graph mostly spoils the result too, so a passing sweep says little about these checks.
func TestGraphChecksNoticeDamage(t *testing.T) {
	for complaint, damage := range map[string]func(g *engine.Graphs){
		"races with": func(g *engine.Graphs) {
			kernel := last[*instrgraph.Kernel](g)
			kernel.Edges = kernel.Edges[:1]
		},
		"outside the lifetime": func(g *engine.Graphs) { last[*instrgraph.Receive](g).Edges = nil },
		"before it ends the allocation": func(g *engine.Graphs) {
			free := last[*instrgraph.Free](g)
			free.Edges = slices.Clone(free.Edges)
			free.Edges[len(free.Edges)-1] = free.Edges[0]
		},
		"never freed": func(g *engine.Graphs) {
			free := last[*instrgraph.Free](g)
			g.Instructions[free.ID] = &instrgraph.Fence{Header: free.Header}
		},
		"goes beyond":            func(g *engine.Graphs) { last[*instrgraph.Send](g).Box = grid.Span(0, 99) },
		"shutdown does not wait": func(g *engine.Graphs) { last[*instrgraph.Epoch](g).Edges = nil },
		"but announces":          func(g *engine.Graphs) { g.Pilots = nil },
		"no receive expects":     func(g *engine.Graphs) { last[*instrgraph.Receive](g).Transfer.Task++ },
		"is left waiting for": func(g *engine.Graphs) {
			send := last[*instrgraph.Send](g)
			g.Instructions[send.ID], g.Pilots = &instrgraph.Fence{Header: send.Header}, nil
		},
	} {
		graphs, err := check(t, haloExchange())
		if err != nil {
			t.Fatal(err)
		}
		damage(&graphs[0])
		if err := checkGraphs(graphs); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("the complaint is %v, not %q", err, complaint)
		}
	}
}

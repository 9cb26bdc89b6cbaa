// Package graphs measures what it costs to make one node's task, command and instruction graphs.
package graphs

import (
	"fmt"
	"math"
	"time"

	"github.com/celer/celer/bench/internal/suite"
	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/scheduler"
	"github.com/celer/celer/taskgraph"
)

// Benchmarks returns the package's benchmarks.
func Benchmarks() []suite.Benchmark { return []suite.Benchmark{{Name: "graphs-scaling", Run: scaling}} }

const stencilSteps = 1000

func scaling(*suite.Env) (rows []suite.Row, err error) {
	for _, split := range []struct {
		name string
		hint taskgraph.Hint
	}{{"1d", taskgraph.Split1D()}, {"2d", taskgraph.Split2D()}} {
		best, err := suite.Fastest(30,
			func() error { return stencil(1024, split.hint) },
			func() error { return stencil(16, split.hint) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, suite.Row{
			Measure: fmt.Sprintf("graphs for a stencil step, 1,024 nodes, %s split", split.name), Unit: "us",
			Celer: suite.Each(best[0], stencilSteps, time.Microsecond),
			Peer:  suite.Each(best[1], stencilSteps, time.Microsecond), PeerName: "celer on 16 nodes",
			Target: suite.AtMost(1.2),
		})
	}
	return rows, nil
}

// stencil lowers a five-point stencil on 4096 x 4096, with fresh generators, for a node that has
// neighbours on all sides.
func stencil(nodes int, split taskgraph.Hint) error {
	checks := taskgraph.Checks{UninitializedRead: taskgraph.Ignore} // as in a live run
	side := int(math.Sqrt(float64(nodes)))
	tasks := taskgraph.New(taskgraph.Config{Nodes: nodes, Checks: checks})
	lower := scheduler.New(scheduler.Config{
		Commands:     cmdgraph.Config{Node: cmdgraph.NodeID(nodes/2 + side/2), Nodes: nodes, Checks: checks},
		Instructions: instrgraph.Config{Devices: []instrgraph.Device{{}}, Checks: checks},
	})
	var buffers [2]*taskgraph.Buffer
	for i := range buffers {
		var err error
		if buffers[i], err = tasks.NewBuffer(taskgraph.BufferSpec{Shape: grid.Size(4096, 4096), ElemSize: 4, ElemAlign: 4}); err != nil {
			return err
		}
	}
	for step := range stencilSteps + 1 {
		accesses := []taskgraph.Access{
			{Buffer: buffers[step%2], Mode: taskgraph.DiscardWrite, Mapper: grid.OneToOne()},
			{Buffer: buffers[1-step%2], Mode: taskgraph.Read, Mapper: grid.Star(1, 1)},
		}
		if step == 0 {
			accesses = accesses[:1]
		}
		if _, err := tasks.Submit(taskgraph.Spec{Range: buffers[0].Shape.Box(), Accesses: accesses, Hints: []taskgraph.Hint{split}}); err != nil {
			return err
		}
		if err := lower.Submit(tasks.Take()); err != nil {
			return err
		}
	}
	if _, err := tasks.Epoch(taskgraph.Shutdown); err != nil {
		return err
	}
	return lower.Submit(tasks.Take())
}

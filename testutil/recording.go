package testutil

import (
	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil/internal/query"
)

// A Recording holds the graphs that a program made on a [Cluster]. Its commands, instructions and pilots
// span all nodes that were played.
type Recording struct {
	t                                     T
	job                                   query.Job
	tasks, commands, instructions, pilots *query.Graph
	log                                   string
}

func newRecording(t T, p *play) *Recording {
	graphs, nodes := p.graphs, p.Only
	r := &Recording{t: t, log: p.log.String()}
	// After a failure, some nodes may have got further than others.
	var tasks []*taskgraph.Record
	for _, node := range nodes {
		if len(graphs[node].Tasks) > len(tasks) {
			tasks = graphs[node].Tasks
		}
	}
	r.job = query.Job{Nodes: p.Nodes, Devices: len(p.devices()), Tasks: func() []*taskgraph.Record { return tasks }}
	r.tasks = taskGraph(&r.job)
	r.commands = query.NewGraph("Commands", &r.job, nodes, func(node cmdgraph.NodeID) []cmdgraph.Record { return graphs[node].Commands })
	r.instructions = query.NewGraph("Instructions", &r.job, nodes, func(node cmdgraph.NodeID) []instrgraph.Record { return graphs[node].Instructions })
	r.pilots = query.NewList("Pilots", &r.job, nodes, func(node cmdgraph.NodeID) []instrgraph.Pilot { return graphs[node].Pilots })
	return r
}

// Tasks returns the task graph.
func (r *Recording) Tasks() Query[*taskgraph.Record] {
	return newQuery[*taskgraph.Record](r.t, r.tasks.All(), nil)
}

// Commands returns the nodes' commands.
func (r *Recording) Commands() Query[cmdgraph.Record] {
	return newQuery[cmdgraph.Record](r.t, r.commands.All(), nil)
}

// Instructions returns the nodes' instructions.
func (r *Recording) Instructions() Query[instrgraph.Record] {
	return newQuery[instrgraph.Record](r.t, r.instructions.All(), nil)
}

// Pilots returns the nodes' outbound pilots.
func (r *Recording) Pilots() Query[instrgraph.Pilot] {
	return newQuery[instrgraph.Pilot](r.t, r.pilots.All(), nil)
}

// Log returns the lines that the nodes logged, which the test's log has too.
func (r *Recording) Log() string { return r.log }

// Buffer returns the buffer that some task knew by a name, for [OfBuffer]. It stops the test unless there
// is exactly one.
func (r *Recording) Buffer(name string) *taskgraph.Buffer {
	r.t.Helper()
	var found *taskgraph.Buffer
	var names []string
	for _, b := range buffersOf(&r.job) {
		if names = append(names, b.Name); b.Name != name {
			continue
		}
		if found != nil && found.ID != b.ID {
			r.t.Fatalf("%v and %v have the same name", found, b)
		}
		found = b
	}
	if found == nil {
		r.t.Fatalf("%v", unknownName("buffer", name, names))
	}
	return found
}

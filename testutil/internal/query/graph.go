// Package query holds sets of graph records, and what can be asked of them. It is written once for all
// graphs and reports by errors, which package testutil turns into test failures and package matchers
// into messages.
package query

import (
	"reflect"

	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/taskgraph"
)

// A Job is what filters are checked against.
type Job struct {
	Nodes, Devices int
	Tasks          func() []*taskgraph.Record
	// Buffers returns the buffers that are known besides those that the tasks use.
	Buffers func() []*taskgraph.Buffer
}

// A Graph is one kind of graph on some nodes, which share no edge. It may grow between calls.
type Graph struct {
	name  string
	job   *Job
	nodes []ids.Node
	base  reflect.Type // of all records

	size   func(ids.Node) int
	record func(key) any
	edges  func(key, func(from int, why dag.Reasons)) // nil if the records have none
}

// A key names a record by its node and its place in that node's order of creation.
type key struct {
	node  ids.Node
	index int
}

// NewList returns a graph without edges.
func NewList[R any](name string, job *Job, nodes []ids.Node, records func(ids.Node) []R) *Graph {
	return &Graph{
		name: name, job: job, nodes: nodes, base: reflect.TypeFor[R](),
		size:   func(node ids.Node) int { return len(records(node)) },
		record: func(k key) any { return records(k.node)[k.index] },
	}
}

// NewGraph returns the graph of records that are indexed by their ids.
func NewGraph[I dag.ID, R dag.Record[I]](name string, job *Job, nodes []ids.Node, records func(ids.Node) []R) *Graph {
	g := NewList(name, job, nodes, records)
	g.edges = func(k key, visit func(int, dag.Reasons)) {
		for _, e := range records(k.node)[k.index].Links().Edges {
			visit(int(e.From), e.Reasons)
		}
	}
	return g
}

// All returns the records so far.
func (g *Graph) All() Set {
	s := Set{graph: g, nodes: g.nodes, kind: g.base, chain: g.name + "()", tasks: len(g.job.Tasks())}
	for _, node := range g.nodes {
		for i := range g.size(node) {
			s.keys = append(s.keys, key{node, i})
		}
	}
	return s
}

// A Direction is a way along the edges.
type Direction bool

// The directions.
const (
	Back    Direction = false
	Forward Direction = true
)

// unreached marks a record to which a walk did not lead.
const unreached = -1

// walk follows edges from the starts, which lie on one node, and goes on from the records that through
// accepts. For each of the node's records it returns a start from which that was reached, or unreached.
func (g *Graph) walk(starts []key, dir Direction, through func(key) bool) []int {
	node := starts[0].node
	size := g.size(node)
	reached, origin := make([]int, size), make([]int, size) // origin is set for records that are left again
	for i := range size {
		reached[i], origin[i] = unreached, unreached
	}
	for _, k := range starts {
		origin[k.index] = k.index
	}
	arrive := func(from, to int) {
		if origin[from] == unreached || reached[to] != unreached {
			return
		}
		reached[to] = origin[from]
		if origin[to] == unreached && through(key{node, to}) {
			origin[to] = origin[from]
		}
	}
	// Ids are in topological order, so one sweep sees every record after all that lead to it.
	for i := range size {
		if dir == Forward {
			g.edges(key{node, i}, func(from int, _ dag.Reasons) { arrive(from, i) })
		} else {
			g.edges(key{node, size - 1 - i}, func(from int, _ dag.Reasons) { arrive(size-1-i, from) })
		}
	}
	return reached
}

func always(key) bool { return true }
func never(key) bool  { return false }

// reasons returns why one record directly follows another of its node, or 0.
func (g *Graph) reasons(from, to key) (reasons dag.Reasons) {
	g.edges(to, func(index int, why dag.Reasons) {
		if from == (key{to.node, index}) {
			reasons = why
		}
	})
	return reasons
}

package testutil

import (
	"iter"
	"reflect"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/testutil/internal/query"
)

// A Query is an immutable set of tasks, commands, instructions or pilots, all of type R, in the order of
// their creation. Queries come from a context, and stop its test when they are misused.
//
// A query may span several nodes, and then lists their records node by node. No edge joins two nodes.
type Query[R any] struct {
	handle
	t T
}

type handle = query.Handle

// A Selection is a [Query] of any type.
type Selection interface {
	query.Selection
	test() T
}

func (q Query[R]) test() T { return q.t }

func (q Query[R]) records() query.Set { return query.Of(q) }

// must returns a value, or stops the test.
func must[V any](t T, value V, err error) V {
	if err != nil {
		t.Helper()
		t.Fatalf("%v", err)
	}
	return value
}

func newQuery[R any](t T, set query.Set, err error) Query[R] {
	t.Helper()
	return Query[R]{query.Hold(must(t, set, err)), t}
}

// Select returns the records of kind K that pass all filters: Select[*instrgraph.Send](q, To(1)).
func Select[K any](from Selection, filters ...Filter) Query[K] {
	from.test().Helper()
	set, err := query.Of(from).Select(reflect.TypeFor[K](), filters)
	return newQuery[K](from.test(), set, err)
}

// SelectUnique is [Select], but stops the test unless it finds exactly one record on each node.
func SelectUnique[K any](from Selection, filters ...Filter) Query[K] {
	from.test().Helper()
	return Select[K](from, filters...).AssertUnique()
}

// Filter returns the records that pass all filters.
func (q Query[R]) Filter(filters ...Filter) Query[R] {
	q.t.Helper()
	set, err := q.records().Filter(filters)
	return newQuery[R](q.t, set, err)
}

// To is short for Filter(To(node)).
func (q Query[R]) To(node cmdgraph.NodeID) Query[R] {
	q.t.Helper()
	return q.Filter(To(node))
}

// On returns the records of one node.
func (q Query[R]) On(node cmdgraph.NodeID) Query[R] {
	q.t.Helper()
	set, err := q.records().On(node)
	return newQuery[R](q.t, set, err)
}

// Nodes yields each node that the query spans, with its records, if any.
func (q Query[R]) Nodes() iter.Seq2[cmdgraph.NodeID, Query[R]] {
	return func(yield func(cmdgraph.NodeID, Query[R]) bool) {
		for _, node := range q.records().Nodes() {
			if !yield(node, q.On(node)) {
				return
			}
		}
	}
}

// At returns the query of the i-th record alone.
func (q Query[R]) At(i int) Query[R] {
	q.t.Helper()
	set, err := q.records().At(i)
	return newQuery[R](q.t, set, err)
}

// Each yields a query for each record, with its index.
func (q Query[R]) Each() iter.Seq2[int, Query[R]] {
	return func(yield func(int, Query[R]) bool) {
		for i := range q.records().Len() {
			if !yield(i, q.At(i)) {
				return
			}
		}
	}
}

// Record returns the query's record, and stops the test unless there is exactly one.
func (q Query[R]) Record() R {
	q.t.Helper()
	record, err := q.records().Only()
	return must(q.t, record, err).(R)
}

// Records returns the records in a new slice.
func (q Query[R]) Records() []R {
	set := q.records()
	records := make([]R, set.Len())
	for i := range records {
		records[i] = set.Record(i).(R)
	}
	return records
}

// Predecessors returns the records that any of the query's directly follows.
func (q Query[R]) Predecessors() Query[any] {
	q.t.Helper()
	set, err := q.records().Neighbors("Predecessors", query.Back)
	return newQuery[any](q.t, set, err)
}

// Successors returns the records so far that directly follow any of the query's.
func (q Query[R]) Successors() Query[any] {
	q.t.Helper()
	set, err := q.records().Neighbors("Successors", query.Forward)
	return newQuery[any](q.t, set, err)
}

// TransitivePredecessors returns the records from which a path leads to any of the query's. With
// filters, a path ends at the first record that does not pass them, which is included.
func (q Query[R]) TransitivePredecessors(across ...Filter) Query[any] {
	q.t.Helper()
	set, err := q.records().Across("TransitivePredecessors", query.Back, across)
	return newQuery[any](q.t, set, err)
}

// TransitiveSuccessors is [Query.TransitivePredecessors] in the other direction.
func (q Query[R]) TransitiveSuccessors(across ...Filter) Query[any] {
	q.t.Helper()
	set, err := q.records().Across("TransitiveSuccessors", query.Forward, across)
	return newQuery[any](q.t, set, err)
}

func setsOf(selections []Selection) []query.Set {
	sets := make([]query.Set, len(selections))
	for i, s := range selections {
		sets[i] = query.Of(s)
	}
	return sets
}

// Union returns the records that are in the query or in any of the others.
func (q Query[R]) Union(others ...Selection) Query[any] {
	q.t.Helper()
	set, err := q.records().Union(setsOf(others))
	return newQuery[any](q.t, set, err)
}

// Intersect returns the query's records that are in all of the others.
func (q Query[R]) Intersect(others ...Selection) Query[R] {
	q.t.Helper()
	set, err := q.records().Intersect(setsOf(others))
	return newQuery[R](q.t, set, err)
}

// Subtract returns the query's records that are in none of the others.
func (q Query[R]) Subtract(others ...Selection) Query[R] {
	q.t.Helper()
	set, err := q.records().Subtract(setsOf(others))
	return newQuery[R](q.t, set, err)
}

// String gives the chain of selections behind the query, and its first records.
func (q Query[R]) String() string { return q.records().String() }

// GomegaString is [Query.String], for Gomega's messages.
func (q Query[R]) GomegaString() string { return q.String() }

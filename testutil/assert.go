package testutil

import (
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil/internal/query"
)

func (q Query[R]) holds(v query.Verdict, err error) bool {
	q.t.Helper()
	return must(q.t, v, err).Holds
}

func (q Query[R]) assert(v query.Verdict, err error) Query[R] {
	q.t.Helper()
	if !q.holds(v, err) {
		q.t.Fatalf("%s", v.Explain())
	}
	return q
}

// Count returns how many records pass all filters, on all nodes together.
func (q Query[R]) Count(filters ...Filter) int {
	q.t.Helper()
	return q.Filter(filters...).records().Len()
}

// CountPerNode returns how many records pass all filters on each node, and stops the test if nodes differ.
func (q Query[R]) CountPerNode(filters ...Filter) int {
	q.t.Helper()
	n, err := q.records().CountPerNode(filters)
	return must(q.t, n, err)
}

// AllMatch reports whether every record passes all filters, which is so if there are no records.
func (q Query[R]) AllMatch(filters ...Filter) bool {
	q.t.Helper()
	return q.holds(q.records().AllMatch(filters))
}

// IsUnique reports whether the query has exactly one record on each node, and that passes all filters.
func (q Query[R]) IsUnique(filters ...Filter) bool {
	q.t.Helper()
	return q.holds(q.records().IsUnique(filters))
}

// Contains reports whether the query has every record of another.
func (q Query[R]) Contains(other Selection) bool {
	q.t.Helper()
	return q.holds(q.records().Contains(query.Of(other)))
}

// Equal reports whether both queries have the same records.
func (q Query[R]) Equal(other Selection) bool {
	q.t.Helper()
	return q.holds(q.records().Equals(query.Of(other)))
}

// AllConcurrent reports whether no path joins two of the records. It stops the test if there are none.
func (q Query[R]) AllConcurrent() bool {
	q.t.Helper()
	return q.holds(q.records().AllConcurrent())
}

// IsConcurrentWith reports whether no path joins a record of the query and one of the other. Like
// [Query.Follows] and [Query.DirectlyFollows], it stops the test unless some node has records of both.
func (q Query[R]) IsConcurrentWith(other Selection) bool {
	q.t.Helper()
	return q.holds(q.records().ConcurrentWith(query.Of(other)))
}

// Follows reports whether a path leads to every record from each of the other's on its node.
func (q Query[R]) Follows(other Selection) bool {
	q.t.Helper()
	return q.holds(q.records().Follows(query.Of(other)))
}

// DirectlyFollows reports whether an edge leads to every record from each of the other's on its node. If
// reasons are given, each edge must have those and no others.
func (q Query[R]) DirectlyFollows(other Selection, reasons ...taskgraph.Reasons) bool {
	q.t.Helper()
	return q.holds(q.records().DirectlyFollows(query.Of(other), reasons))
}

// AssertCount returns the query if [Query.Count] gives n, and else stops the test.
func (q Query[R]) AssertCount(n int, filters ...Filter) Query[R] {
	q.t.Helper()
	return q.assert(q.records().HasCount(n, filters))
}

// AssertCountPerNode returns the query if [Query.CountPerNode] gives n, and else stops the test.
func (q Query[R]) AssertCountPerNode(n int, filters ...Filter) Query[R] {
	q.t.Helper()
	return q.assert(q.records().HasCountPerNode(n, filters))
}

// AssertAll returns the query if [Query.AllMatch] holds, and else stops the test.
func (q Query[R]) AssertAll(filters ...Filter) Query[R] {
	q.t.Helper()
	return q.assert(q.records().AllMatch(filters))
}

// AssertUnique returns the query if [Query.IsUnique] holds, and else stops the test.
func (q Query[R]) AssertUnique(filters ...Filter) Query[R] {
	q.t.Helper()
	return q.assert(q.records().IsUnique(filters))
}

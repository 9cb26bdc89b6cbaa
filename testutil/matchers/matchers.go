// Package matchers holds Gomega matchers for the queries of package testutil. Import it with a dot, as
// Gomega itself. A failure prints the chain of selections behind the query and the offending records.
//
// A question that cannot have a meaningful answer, such as whether an empty selection is concurrent,
// fails under both To and NotTo.
package matchers

import (
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil"
	"github.com/celer/celer/testutil/internal/query"
)

// HaveCount succeeds if n records pass all filters, on all nodes together.
func HaveCount(n int, filters ...testutil.Filter) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.HasCount(n, filters) }}
}

// HaveCountPerNode succeeds if n records pass all filters on each node.
func HaveCountPerNode(n int, filters ...testutil.Filter) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.HasCountPerNode(n, filters) }}
}

// AllMatch succeeds if every record passes all filters, and so if there are none.
func AllMatch(filters ...testutil.Filter) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.AllMatch(filters) }}
}

// BeUnique succeeds if the query has exactly one record on each node, and that passes all filters.
func BeUnique(filters ...testutil.Filter) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.IsUnique(filters) }}
}

// ContainRecords succeeds if the query has every record of another.
func ContainRecords(other testutil.Selection) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.Contains(query.Of(other)) }}
}

// EqualRecords succeeds if the query has exactly the records that the others have together.
func EqualRecords(first testutil.Selection, more ...testutil.Selection) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (_ query.Verdict, err error) {
		want := query.Of(first)
		for _, other := range more {
			if want, err = want.Union([]query.Set{query.Of(other)}); err != nil {
				return query.Verdict{}, err
			}
		}
		return s.Equals(want)
	}}
}

// BeAllConcurrent succeeds if no path joins two of the records.
func BeAllConcurrent() types.GomegaMatcher { return &matcher{claim: query.Set.AllConcurrent} }

// BeConcurrentWith succeeds if no path joins a record of the query and one of the other.
func BeConcurrentWith(other testutil.Selection) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.ConcurrentWith(query.Of(other)) }}
}

// Follow succeeds if a path leads to every record from each of the other's on its node.
func Follow(other testutil.Selection) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.Follows(query.Of(other)) }}
}

// DirectlyFollow succeeds if an edge leads to every record from each of the other's on its node. If
// reasons are given, each edge must have those and no others.
func DirectlyFollow(other testutil.Selection, reasons ...taskgraph.Reasons) types.GomegaMatcher {
	return &matcher{claim: func(s query.Set) (query.Verdict, error) { return s.DirectlyFollows(query.Of(other), reasons) }}
}

type matcher struct {
	claim   func(query.Set) (query.Verdict, error)
	verdict query.Verdict // of the last match
}

func (m *matcher) Match(actual any) (holds bool, err error) {
	selection, ok := actual.(testutil.Selection)
	if !ok || !query.Of(selection).Valid() {
		return false, fmt.Errorf("the matcher needs a query from a testutil context, not this %T", actual)
	}
	m.verdict, err = m.claim(query.Of(selection))
	return m.verdict.Holds, err
}

func (m *matcher) FailureMessage(any) string        { return m.verdict.Explain() }
func (m *matcher) NegatedFailureMessage(any) string { return m.verdict.Explain() }

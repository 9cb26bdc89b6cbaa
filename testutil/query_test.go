package testutil_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	. "github.com/celer/celer/testutil"
	. "github.com/celer/celer/testutil/matchers"
)

// A diamond is this task graph, in which "right" is the only host task:
//
//	T0 -> T1 "top" -> T2 "left"  -> T4 "bottom"
//	               -> T3 "right" ->
//	   -> T5 "aside"
type diamond struct {
	*TaskContext
	t *fakeT
}

func newDiamond() diamond {
	t := &fakeT{}
	c := NewTaskContext(t, Layout{})
	a, b, d := c.NewBuffer(grid.Size(1)), c.NewBuffer(grid.Size(1)), c.NewBuffer(grid.Size(1))
	c.DeviceCompute(a.Box()).Name("top").DiscardWrite(a, grid.All()).Submit()
	c.DeviceCompute(a.Box()).Name("left").Read(a, grid.All()).DiscardWrite(b, grid.All()).Submit()
	c.HostTask(a.Box()).Name("right").Read(a, grid.All()).DiscardWrite(d, grid.All()).Submit()
	c.DeviceCompute(a.Box()).Name("bottom").Read(b, grid.All()).Read(d, grid.All()).Submit()
	c.DeviceCompute(a.Box()).Name("aside").Submit()
	return diamond{c, t}
}

func (d diamond) pick(ids ...taskgraph.ID) Query[*taskgraph.Record] {
	q := d.Tasks().Subtract(d.Tasks())
	for _, id := range ids {
		q = Select[*taskgraph.Record](q.Union(d.Tasks().Filter(WithID(id))))
	}
	return q
}

func idsOf(s Selection) []int {
	ids := []int{}
	for _, r := range Select[*taskgraph.Record](s).Records() {
		ids = append(ids, int(r.ID))
	}
	return ids
}

var _ = Describe("a query", func() {
	var d diamond
	BeforeEach(func() { d = newDiamond() })
	kernel := OfKind(taskgraph.Kernel)

	It("holds each record once, in the order of creation", func() {
		Expect(idsOf(d.pick(4, 1, 4, 2))).To(HaveExactElements(1, 2, 4))
	})

	It("never changes, and keeps its records behind an epoch", func() {
		all := d.Tasks()
		all.Filter(Named("top"))
		all.Records()[0] = nil
		d.Finish()
		Expect(idsOf(all)).To(HaveExactElements(0, 1, 2, 3, 4, 5))
		Expect(d.Tasks().Filter(Named("top")).Record().Accesses).To(HaveLen(1))
	})

	It("keeps the records that pass all filters", func() {
		reads := Where(func(r *taskgraph.Record) bool { return r.Depth == 2 })
		Expect(idsOf(d.Tasks().Filter(reads))).To(HaveExactElements(2, 3))
		Expect(idsOf(d.Tasks().Filter(reads, kernel))).To(HaveExactElements(2))
		Expect(idsOf(d.Tasks().Filter(AfterTask(3)))).To(HaveExactElements(4, 5))
		Expect(d.Tasks().Count(kernel)).To(Equal(4))
	})

	It("demands exactly one result of a unique selection", func() {
		Expect(SelectUnique[*taskgraph.Record](d.Tasks(), OfKind(taskgraph.Host)).Record().Name).To(Equal("right"))
		Expect(d.t.failure(func() { SelectUnique[*taskgraph.Record](d.Tasks(), kernel) })).To(HavePrefix("expected the query to have 1 record, but it has 4"))
		Expect(d.t.failure(func() { SelectUnique[*taskgraph.Record](d.Tasks(), OfKind(taskgraph.Fence)) })).To(ContainSubstring("it has 0"))
	})

	It("finds the direct neighbours of any member, and their closure", func() {
		Expect(idsOf(d.pick(2, 3).Predecessors())).To(HaveExactElements(1))
		Expect(idsOf(d.pick(0, 1).Successors())).To(HaveExactElements(1, 2, 3, 5))
		Expect(idsOf(d.pick(4).TransitivePredecessors())).To(HaveExactElements(0, 1, 2, 3))
		Expect(idsOf(d.pick(1).TransitiveSuccessors())).To(HaveExactElements(2, 3, 4))
		Expect(idsOf(d.pick().TransitiveSuccessors())).To(BeEmpty())
	})

	It("goes on only through matching records, and keeps those that it stops at", func() {
		Expect(idsOf(d.pick(4).TransitivePredecessors(Named("right")))).To(HaveExactElements(1, 2, 3))
		Expect(idsOf(d.pick(4).TransitivePredecessors(Named("top")))).To(HaveExactElements(2, 3))
		Expect(idsOf(d.pick(0).TransitiveSuccessors(Named("top")))).To(HaveExactElements(1, 2, 3, 5))
	})

	DescribeTable("gives one answer by method, matcher and negated matcher",
		func(ask func() (Query[*taskgraph.Record], bool, OmegaMatcher), want bool) {
			q, answer, matcher := ask()
			Expect(answer).To(Equal(want))
			Expect(InterceptGomegaFailure(func() { Expect(q).To(matcher) }) == nil).To(Equal(want))
			Expect(InterceptGomegaFailure(func() { Expect(q).NotTo(matcher) }) == nil).To(Equal(!want))
		},
		func() (entries []TableEntry) {
			type tasks = Query[*taskgraph.Record]
			type ids = []taskgraph.ID
			add := func(name string, a, b ids, want bool, ask func(a, b tasks) (bool, OmegaMatcher)) {
				entries = append(entries, Entry(name, func() (tasks, bool, OmegaMatcher) {
					answer, matcher := ask(d.pick(a...), d.pick(b...))
					return d.pick(a...), answer, matcher
				}, want))
			}
			concurrent := func(a, b tasks) (bool, OmegaMatcher) { return a.IsConcurrentWith(b), BeConcurrentWith(b) }
			add("concurrent: siblings", ids{2}, ids{3, 5}, true, concurrent)
			add("concurrent: ordered only within one side", ids{1, 4}, ids{5}, true, concurrent)
			add("concurrent: a long path forwards", ids{1}, ids{4, 5}, false, concurrent)
			add("concurrent: a long path backwards", ids{4, 5}, ids{1}, false, concurrent)
			all := func(a, _ tasks) (bool, OmegaMatcher) { return a.AllConcurrent(), BeAllConcurrent() }
			add("all concurrent: unrelated", ids{2, 3, 5}, nil, true, all)
			add("all concurrent: one", ids{2}, nil, true, all)
			add("all concurrent: one pair with a path", ids{1, 4, 5}, nil, false, all)
			follows := func(a, b tasks) (bool, OmegaMatcher) { return a.Follows(b), Follow(b) }
			add("follows: every pair", ids{2, 4}, ids{0, 1}, true, follows)
			add("follows: not every pair", ids{4, 5}, ids{0, 1}, false, follows)
			add("follows: the other way", ids{1}, ids{4}, false, follows)
			directly := func(why ...taskgraph.Reasons) func(a, b tasks) (bool, OmegaMatcher) {
				return func(a, b tasks) (bool, OmegaMatcher) { return a.DirectlyFollows(b, why...), DirectlyFollow(b, why...) }
			}
			add("directly follows: every pair", ids{4}, ids{2, 3}, true, directly())
			add("directly follows: by a path", ids{4}, ids{1, 2}, false, directly())
			add("directly follows: for the reason", ids{4}, ids{2}, true, directly(taskgraph.Data))
			add("directly follows: for fewer reasons", ids{4}, ids{2}, false, directly(taskgraph.Data, taskgraph.Anti))
			contains := func(a, b tasks) (bool, OmegaMatcher) { return a.Contains(b), ContainRecords(b) }
			add("contains: a subset", ids{1, 2}, ids{2}, true, contains)
			add("contains: a superset", ids{2}, ids{1, 2}, false, contains)
			equal := func(a, b tasks) (bool, OmegaMatcher) { return a.Equal(b), EqualRecords(b.At(0), b) }
			add("equal: the same", ids{1, 2}, ids{2, 1}, true, equal)
			add("equal: more", ids{1, 2}, ids{2}, false, equal)
			add("equal: fewer", ids{2}, ids{1, 2}, false, equal)
			kernels := func(a, _ tasks) (bool, OmegaMatcher) { return a.AllMatch(kernel), AllMatch(kernel) }
			add("all match: all", ids{1, 2}, nil, true, kernels)
			add("all match: no records", nil, nil, true, kernels)
			add("all match: not all", ids{2, 3}, nil, false, kernels)
			unique := func(a, _ tasks) (bool, OmegaMatcher) { return a.IsUnique(kernel), BeUnique(kernel) }
			add("unique: one that matches", ids{2}, nil, true, unique)
			add("unique: one that does not", ids{3}, nil, false, unique)
			add("unique: two of which one matches", ids{2, 3}, nil, false, unique)
			add("unique: none", nil, nil, false, unique)
			two := func(a, _ tasks) (bool, OmegaMatcher) { return a.Count(kernel) == 2, HaveCount(2, kernel) }
			add("count: right", ids{1, 2, 3}, nil, true, two)
			add("count: too few", ids{2, 3}, nil, false, two)
			add("count: too many", ids{1, 2, 4}, nil, false, two)
			return entries
		}(),
	)

	It("returns itself from an assertion that holds, and stops the test at one that does not", func() {
		Expect(idsOf(d.pick(2, 3).AssertCount(1, kernel).AssertAll(AfterTask(1)))).To(HaveExactElements(2, 3))
		Expect(idsOf(d.pick(2).AssertUnique(kernel))).To(HaveExactElements(2))
		Expect(d.t.failure(func() { d.pick(2, 3).AssertCount(2, kernel) })).To(ContainSubstring("have 2 records, but it has 1"))
		Expect(d.t.failure(func() { d.pick(2, 3).AssertAll(kernel) })).To(ContainSubstring("match (OfKind(kernel))"))
		Expect(d.t.failure(func() { d.pick(3).AssertUnique(kernel) })).To(ContainSubstring("match (OfKind(kernel))"))
	})

	It("gives one-record queries by index and by iteration", func() {
		q := d.pick(2, 4, 5)
		Expect(q.At(1).Record().Name).To(Equal("bottom"))
		var names []string
		for i, one := range q.Each() {
			if names = append(names, one.Record().Name); i == 1 {
				break
			}
		}
		Expect(names).To(HaveExactElements("left", "bottom"))
	})

	It("fails at a bad index, and at field access without exactly one record", func() {
		Expect(d.t.failure(func() { d.pick(2).At(1) })).To(HavePrefix("there is no record at index 1"))
		Expect(d.t.failure(func() { d.pick(2).At(-1) })).To(HavePrefix("there is no record at index -1"))
		Expect(d.t.failure(func() { d.pick(2, 3).Record() })).To(HavePrefix("exactly one record is needed, but the query has 2"))
		Expect(d.t.failure(func() { d.pick().Record() })).To(ContainSubstring("has 0"))
	})

	It("keeps the order of creation through set operations on any number of queries", func() {
		Expect(idsOf(d.pick(5).Union(d.pick(3, 1), d.pick(1, 2)))).To(HaveExactElements(1, 2, 3, 5))
		Expect(idsOf(d.Tasks().Intersect(d.pick(5, 3, 1), d.pick(1, 2, 5)))).To(HaveExactElements(1, 5))
		Expect(idsOf(d.Tasks().Subtract(d.pick(3, 1), d.pick(1, 0)))).To(HaveExactElements(2, 4, 5))
	})

	It("prints the chain of selections, its records and the offending ones", func() {
		Expect(d.t.failure(func() { d.Tasks().Filter(Named("top")).Successors().AssertAll(kernel) })).To(Equal(
			`expected the query to match (OfKind(kernel)) in every record, but it does not in 1
  query: Tasks().Filter(Named("top")).Successors()
    T2 kernel "left", read [0,1) of B0, discard-write [0,1) of B1
    T3 host task "right", read [0,1) of B0, discard-write [0,1) of B2
  offending:
    T3 host task "right", read [0,1) of B0, discard-write [0,1) of B2`))
		Expect(InterceptGomegaFailure(func() { Expect(d.Tasks().Filter(kernel)).To(BeAllConcurrent()) })).To(MatchError(SatisfyAll(
			ContainSubstring("but T2 runs after T1"), ContainSubstring("query: Tasks().Filter(OfKind(kernel))"))))
		Expect(InterceptGomegaFailure(func() { Expect(d.Tasks()).NotTo(HaveCount(6)) })).To(MatchError(HavePrefix("expected the query not to have 6 records")))
	})

	It("cuts a long list of records short", func() {
		for range 50 {
			d.MasterTask().Submit()
		}
		Expect(d.Tasks().String()).To(HaveSuffix("\n    and 40 more"))
	})

	DescribeTable("does not let a typo pass as a check",
		func(mistake func(), message string) { Expect(d.t.failure(mistake)).To(ContainSubstring(message)) },
		Entry("a name", func() { d.Tasks().Count(Named("botom")) }, `no task is named "botom"; names in use: ["aside" "bottom" "left" "right" "top"]`),
		Entry("a name, asked of no records", func() { d.pick().AllMatch(For(Named("botom"))) }, `no task is named "botom"`),
		Entry("a name to walk across", func() { d.pick(1).TransitiveSuccessors(Named("botom")) }, `no task is named "botom"`),
		Entry("a task id", func() { d.Tasks().Filter(OfTask(6)) }, "there is no task T6; the last is T5"),
		Entry("a task that is newer than the query", func() { d.Tasks().Filter(OfTask(d.MasterTask().Submit())) }, "after the query was made"),
		Entry("a task to count from", func() { d.Tasks().IsUnique(AfterTask(-1)) }, "there is no task T-1"),
		Entry("a kind of another graph", func() { Select[*cmdgraph.Fence](d.Tasks()) }, "can never be of type *cmdgraph.Fence"),
		Entry("a filter of another graph", func() { d.Tasks().Count(Is[*instrgraph.Kernel]()) }, "can never match"),
		Entry("the zero filter", func() { d.Tasks().Count(Filter{}) }, "can never match"),
		Entry("the concurrency of nothing", func() { d.pick().AllConcurrent() }, "an empty selection"),
		Entry("concurrency with nothing", func() { d.pick(1).IsConcurrentWith(d.pick()) }, "an empty selection"),
		Entry("concurrency with itself", func() { d.pick(1).IsConcurrentWith(d.pick(1)) }, "no two records"),
		Entry("the order of nothing", func() { d.pick().Follows(d.pick(1)) }, "an empty selection"),
		Entry("an edge from nothing", func() { d.pick(1).DirectlyFollows(d.pick()) }, "an empty selection"),
		Entry("another context's query", func() { d.Tasks().Equal(newDiamond().Tasks()) }, "different graphs"),
		Entry("the zero query", func() { d.Tasks().Union(Query[any]{}) }, "the zero value"),
	)

	It("fails a senseless matcher whether or not it is negated", func() {
		for _, c := range []struct {
			actual  any
			matcher OmegaMatcher
		}{
			{d.pick(), BeAllConcurrent()}, {d.pick(), BeConcurrentWith(d.pick(1))}, {d.Tasks(), HaveCount(0, Named("botom"))},
			{[]int{}, HaveCount(0)}, {Query[any]{}, HaveCount(0)},
		} {
			Expect(InterceptGomegaFailure(func() { Expect(c.actual).To(c.matcher) })).To(HaveOccurred())
			Expect(InterceptGomegaFailure(func() { Expect(c.actual).NotTo(c.matcher) })).To(HaveOccurred())
		}
	})
})

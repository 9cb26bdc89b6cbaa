package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/ids"
)

// A Verdict says whether a claim about a set holds. A claim that makes no sense gives an error instead.
type Verdict struct {
	Holds bool

	claim     string // completes "expected the query to"
	set       Set
	other     Set
	finding   string
	offenders []key
}

// Explain says why the claim, or its opposite if it holds, is false.
func (v Verdict) Explain() string {
	if v.Holds {
		return "expected the query not to " + v.claim + v.showSets()
	}
	text := "expected the query to " + v.claim + ", but " + v.finding + v.showSets()
	if len(v.offenders) > 0 {
		text += "\n  offending:" + v.set.graph.list(v.offenders)
	}
	return text
}

func (v Verdict) showSets() string {
	if v.other.Valid() {
		return v.set.show("query") + v.other.show("other")
	}
	return v.set.show("query")
}

func (v Verdict) refuted(offenders []key, format string, args ...any) Verdict {
	v.Holds, v.offenders, v.finding = false, offenders, fmt.Sprintf(format, args...)
	return v
}

func (s Set) claim(other Set, format string, args ...any) Verdict {
	return Verdict{Holds: true, claim: fmt.Sprintf(format, args...), set: s, other: other}
}

// HasCount claims that n records pass the filters, on all nodes together.
func (s Set) HasCount(n int, filters []Filter) (Verdict, error) {
	s, err := s.Filter(filters)
	if err != nil {
		return Verdict{}, err
	}
	v := s.claim(Set{}, "have %s", records(n))
	if s.Len() != n {
		return v.refuted(nil, "it has %d", s.Len()), nil
	}
	return v, nil
}

// HasCountPerNode claims that n records pass the filters on each node.
func (s Set) HasCountPerNode(n int, filters []Filter) (Verdict, error) {
	if len(s.nodes) == 1 {
		return s.HasCount(n, filters)
	}
	s, err := s.Filter(filters)
	if err != nil {
		return Verdict{}, err
	}
	v := s.claim(Set{}, "have %s on each node", records(n))
	for _, node := range s.nodes {
		if keys := s.keysOn(node); len(keys) != n {
			return v.refuted(keys, "it has %d on %v", len(keys), node), nil
		}
	}
	return v, nil
}

// CountPerNode returns how many records pass the filters on each node, which must agree.
func (s Set) CountPerNode(filters []Filter) (int, error) {
	s, err := s.Filter(filters)
	if err != nil {
		return 0, err
	}
	n := len(s.keysOn(s.nodes[0]))
	for _, node := range s.nodes {
		if m := len(s.keysOn(node)); m != n {
			return 0, s.errorf("the nodes differ: %v has %s and %v has %d", s.nodes[0], records(n), node, m)
		}
	}
	return n, nil
}

// Only returns the set's one record.
func (s Set) Only() (any, error) {
	if s.Len() != 1 {
		return nil, s.errorf("exactly one record is needed, but the query has %d", s.Len())
	}
	return s.Record(0), nil
}

// AllMatch claims that every record passes the filters.
func (s Set) AllMatch(filters []Filter) (Verdict, error) {
	test, err := s.conjunction(s.kind, filters)
	if err != nil {
		return Verdict{}, err
	}
	v := s.claim(Set{}, "%s in every record", call("match ", filters...))
	if failing := s.keysWhere(func(k key) bool { return !test(k) }); len(failing) > 0 {
		return v.refuted(failing, "it does not in %d", len(failing)), nil
	}
	return v, nil
}

// IsUnique claims that each node has one record, which passes the filters.
func (s Set) IsUnique(filters []Filter) (Verdict, error) {
	matching, err := s.AllMatch(filters)
	if err != nil {
		return Verdict{}, err
	}
	v, err := s.HasCountPerNode(1, nil)
	if v.Holds && !matching.Holds {
		return matching, nil
	}
	return v, err
}

// Contains claims that the set has every record of another.
func (s Set) Contains(o Set) (Verdict, error) {
	if err := s.needSameGraph(o); err != nil {
		return Verdict{}, err
	}
	v := s.claim(o, "contain the other")
	if missing := o.keysWhere(func(k key) bool { return !s.has(k) }); len(missing) > 0 {
		return v.refuted(missing, "it lacks %s", records(len(missing))), nil
	}
	return v, nil
}

// Equals claims that both sets have the same records.
func (s Set) Equals(o Set) (Verdict, error) {
	if err := s.needSameGraph(o); err != nil {
		return Verdict{}, err
	}
	v := s.claim(o, "have the same records as the other")
	missing := o.keysWhere(func(k key) bool { return !s.has(k) })
	extra := s.keysWhere(func(k key) bool { return !o.has(k) })
	if len(missing)+len(extra) > 0 {
		return v.refuted(slices.Concat(missing, extra), "it lacks %d and has %d besides", len(missing), len(extra)), nil
	}
	return v, nil
}

// AllConcurrent claims that no record reaches another.
func (s Set) AllConcurrent() (Verdict, error) {
	if err := s.needEdges(); err != nil {
		return Verdict{}, err
	}
	if s.Len() == 0 {
		return Verdict{}, s.errorf("an empty selection is neither concurrent nor ordered")
	}
	return s.claim(Set{}, "be all concurrent").unlessPath(s, s), nil
}

// ConcurrentWith claims that no record of either set reaches one of the other.
func (s Set) ConcurrentWith(o Set) (Verdict, error) {
	if err := s.needPairs(o); err != nil {
		return Verdict{}, err
	}
	return s.claim(o, "be concurrent with the other").unlessPath(s, o).unlessPath(o, s), nil
}

func (v Verdict) unlessPath(from, to Set) Verdict {
	g := from.graph
	for _, node := range from.nodes {
		starts := from.keysOn(node)
		if !v.Holds || len(starts) == 0 {
			continue
		}
		origins := g.walk(starts, Forward, always)
		for _, k := range to.keysOn(node) {
			if origin := (key{node, origins[k.index]}); origin.index != unreached {
				return v.refuted([]key{origin, k}, "%s runs after %s", g.label(k), g.label(origin))
			}
		}
	}
	return v
}

// Follows claims that a path leads to every record from every record of another set on its node.
func (s Set) Follows(o Set) (Verdict, error) {
	if err := s.needPairs(o); err != nil {
		return Verdict{}, err
	}
	g, v := s.graph, s.claim(o, "follow the other")
	for _, from := range o.keys {
		origins := g.walk([]key{from}, Forward, always)
		for _, to := range s.keysOn(from.node) {
			if origins[to.index] == unreached {
				return v.refuted([]key{from, to}, "no path leads from %s to %s", g.label(from), g.label(to)), nil
			}
		}
	}
	return v, nil
}

// DirectlyFollows claims that an edge leads to every record from every record of another set on its
// node, for exactly the given reasons if there are any.
func (s Set) DirectlyFollows(o Set, reasons []dag.Reasons) (Verdict, error) {
	if err := s.needPairs(o); err != nil {
		return Verdict{}, err
	}
	var want dag.Reasons
	for _, reason := range reasons {
		want |= reason
	}
	g, v := s.graph, s.claim(o, "directly follow the other")
	if want != 0 {
		v.claim += fmt.Sprintf(" (%v)", want)
	}
	for _, from := range o.keys {
		for _, to := range s.keysOn(from.node) {
			switch got := g.reasons(from, to); {
			case got == 0:
				return v.refuted([]key{from, to}, "no edge leads from %s to %s", g.label(from), g.label(to)), nil
			case want != 0 && got != want:
				return v.refuted([]key{from, to}, "the edge from %s to %s is (%v)", g.label(from), g.label(to), got), nil
			}
		}
	}
	return v, nil
}

// needPairs refuses to compare the order of two sets if no answer could depend on the edges.
func (s Set) needPairs(o Set) error {
	if err := errors.Join(s.needSameGraph(o), s.needEdges()); err != nil {
		return err
	}
	paired := func(node ids.Node) bool {
		a, b := s.keysOn(node), o.keysOn(node)
		return len(a) > 0 && len(b) > 0 && (len(a) > 1 || !slices.Equal(a, b))
	}
	if slices.ContainsFunc(s.nodes, paired) {
		return nil
	}
	why := "the queries have no two records on one node whose order could be compared"
	if s.Len() == 0 || o.Len() == 0 {
		why = "an empty selection is neither concurrent nor ordered"
	}
	return errors.New(why + s.show("query") + o.show("other"))
}

func records(n int) string {
	if n == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", n)
}

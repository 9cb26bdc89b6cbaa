package query

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/taskgraph"
)

// A Set is an immutable set of one graph's records.
type Set struct {
	graph *Graph
	nodes []ids.Node   // that it spans, with or without records there; ascending
	keys  []key        // ascending
	kind  reflect.Type // what all its records are known to be
	chain string       // the operations that made it
	tasks int          // how many there were when its records were taken from the graph
}

// A Handle gives the type that embeds it a set that only this package can take out again.
type Handle struct{ held Set }

// A Selection is anything that embeds a [Handle].
type Selection interface{ set() Set }

func (h Handle) set() Set { return h.held }

// Hold wraps a set.
func Hold(s Set) Handle { return Handle{s} }

// Of unwraps a set.
func Of(s Selection) Set { return s.set() }

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.index, b.index))
}

// Valid reports whether the set belongs to a graph, which the zero Set does not.
func (s Set) Valid() bool { return s.graph != nil }

// Len returns the number of records.
func (s Set) Len() int { return len(s.keys) }

// Record returns the i-th record.
func (s Set) Record(i int) any { return s.graph.record(s.keys[i]) }

// Nodes returns the nodes that the set spans.
func (s Set) Nodes() []ids.Node { return s.nodes }

func (s Set) derive(operation string, keys []key) Set {
	s.chain, s.keys = s.chain+"."+operation, keys
	return s
}

func (s Set) has(k key) bool {
	_, found := slices.BinarySearchFunc(s.keys, k, compareKeys)
	return found
}

func (s Set) keysOn(node ids.Node) []key {
	lo, _ := slices.BinarySearchFunc(s.keys, key{node, 0}, compareKeys)
	hi, _ := slices.BinarySearchFunc(s.keys, key{node + 1, 0}, compareKeys)
	return s.keys[lo:hi]
}

func (s Set) keysWhere(test func(key) bool) (keys []key) {
	for _, k := range s.keys {
		if test(k) {
			keys = append(keys, k)
		}
	}
	return keys
}

// conjunction returns the test that all filters pass, for records of the given kind.
func (s Set) conjunction(kind reflect.Type, filters []Filter) (func(key) bool, error) {
	then := *s.graph.job
	then.Tasks = func() []*taskgraph.Record { return s.graph.job.Tasks()[:s.tasks] }
	for _, f := range filters {
		if err := f.validate(s.graph.job, kind); err != nil {
			return nil, s.errorf("%w", err)
		}
		if f.validate(&then, kind) != nil {
			return nil, s.errorf("%v names what was submitted after the query was made", f)
		}
	}
	return func(k key) bool {
		record := s.graph.record(k)
		return !slices.ContainsFunc(filters, func(f Filter) bool { return !f.matches(record) })
	}, nil
}

// Filter returns the records that pass all filters.
func (s Set) Filter(filters []Filter) (Set, error) {
	if len(filters) == 0 {
		return s, nil
	}
	test, err := s.conjunction(s.kind, filters)
	if err != nil {
		return Set{}, err
	}
	return s.derive(call("Filter", filters...), s.keysWhere(test)), nil
}

// Select returns the records of one kind that pass all filters.
func (s Set) Select(kind reflect.Type, filters []Filter) (Set, error) {
	if !compatible(kind, s.kind) {
		return Set{}, s.errorf("a record of type %v can never be of type %v", s.kind, kind)
	}
	if kind.AssignableTo(s.kind) {
		s.kind = kind
	}
	test, err := s.conjunction(s.kind, filters)
	if err != nil {
		return Set{}, err
	}
	keys := s.keysWhere(func(k key) bool { return reflect.TypeOf(s.graph.record(k)).AssignableTo(kind) && test(k) })
	return s.derive(call("Select["+kind.String()+"]", filters...), keys), nil
}

// At returns the i-th record, as a set that spans only its node.
func (s Set) At(i int) (Set, error) {
	if i < 0 || i >= len(s.keys) {
		return Set{}, s.errorf("there is no record at index %d", i)
	}
	s.nodes = []ids.Node{s.keys[i].node}
	return s.derive(call("At", i), s.keys[i:i+1]), nil
}

// On returns the records of one node.
func (s Set) On(node ids.Node) (Set, error) {
	if !slices.Contains(s.nodes, node) {
		return Set{}, s.errorf("the query spans %v, not %v", s.nodes, node)
	}
	s.nodes = []ids.Node{node}
	return s.derive(call("On", node), s.keysOn(node)), nil
}

// Neighbors returns the direct neighbours of any record.
func (s Set) Neighbors(operation string, dir Direction) (Set, error) {
	return s.reach(call[int](operation), dir, never)
}

// Across returns all that lies in one direction, going on only from the records that pass all filters.
func (s Set) Across(operation string, dir Direction, filters []Filter) (Set, error) {
	s.tasks = len(s.graph.job.Tasks())
	through, err := s.conjunction(s.graph.base, filters)
	if err != nil {
		return Set{}, err
	}
	return s.reach(call(operation, filters...), dir, through)
}

func (s Set) reach(operation string, dir Direction, through func(key) bool) (Set, error) {
	if err := s.needEdges(); err != nil {
		return Set{}, err
	}
	var keys []key
	for _, node := range s.nodes {
		if starts := s.keysOn(node); len(starts) > 0 {
			for index, origin := range s.graph.walk(starts, dir, through) {
				if origin != unreached {
					keys = append(keys, key{node, index})
				}
			}
		}
	}
	s.kind, s.tasks = s.graph.base, len(s.graph.job.Tasks())
	return s.derive(operation, keys), nil
}

func (s Set) needEdges() error {
	if s.graph.edges == nil {
		return s.errorf("a %v has no edges", s.graph.base)
	}
	return nil
}

func (s Set) needSameGraph(others ...Set) error {
	for _, o := range others {
		if !o.Valid() {
			return s.errorf("the other query is the zero value")
		}
		if o.graph != s.graph {
			return errors.New("the queries belong to different graphs" + s.show("query") + o.show("other"))
		}
	}
	return nil
}

func chains(sets []Set) []string {
	texts := make([]string, len(sets))
	for i, s := range sets {
		texts[i] = s.chain
	}
	return texts
}

// Union returns the records that are in any of the sets.
func (s Set) Union(others []Set) (Set, error) {
	if err := s.needSameGraph(others...); err != nil {
		return Set{}, err
	}
	keys, nodes := slices.Clone(s.keys), slices.Clone(s.nodes)
	for _, o := range others {
		keys, nodes = append(keys, o.keys...), append(nodes, o.nodes...)
		s.tasks = max(s.tasks, o.tasks)
		if o.kind != s.kind {
			s.kind = s.graph.base
		}
	}
	slices.SortFunc(keys, compareKeys)
	slices.Sort(nodes)
	s.nodes = slices.Compact(nodes)
	return s.derive(call("Union", chains(others)...), slices.Compact(keys)), nil
}

// Intersect returns the records that are in all of the sets.
func (s Set) Intersect(others []Set) (Set, error) { return s.keep("Intersect", others, true) }

// Subtract returns the records that are in none of the other sets.
func (s Set) Subtract(others []Set) (Set, error) { return s.keep("Subtract", others, false) }

func (s Set) keep(operation string, others []Set, inOthers bool) (Set, error) {
	if err := s.needSameGraph(others...); err != nil {
		return Set{}, err
	}
	return s.derive(call(operation, chains(others)...), s.keysWhere(func(k key) bool {
		return !slices.ContainsFunc(others, func(o Set) bool { return o.has(k) != inOthers })
	})), nil
}

// errorf returns an error that ends with the set's chain and records.
func (s Set) errorf(format string, args ...any) error {
	return fmt.Errorf("%w%s", fmt.Errorf(format, args...), s.show("query"))
}

package gocode

import (
	"fmt"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

// Go's compiler moves nothing out of a loop. So where an access stays put or walks along a row as a loop counts,
// that row is looked up, and thereby checked, once before the loop. If a row is not all there, a second version
// of the loop checks each access as it is made.

const (
	// maxIndexNodes bounds an index whose variables have been replaced by their values.
	maxIndexNodes = 64
	// fewIterations cost less to check one by one.
	fewIterations = 8
)

// A row is the elements that an access touches during a loop.
type row struct {
	access *ir.Access
	// first is its index in the first iteration, in terms of what does not change during the loop.
	first []*ir.Expr
	walks bool
}

// A flow knows the value of each variable of a kernel that is assigned in just one place.
type flow struct {
	kernel *ir.Kernel
	values map[*ir.Var]*ir.Expr // nil for the others
}

func newFlow(k *ir.Kernel) *flow {
	f := &flow{k, map[*ir.Var]*ir.Expr{}}
	for s := range ir.Statements(k.Body) {
		v := ir.Assigned(s)
		_, seen := f.values[v]
		f.values[v] = nil
		if assign, ok := s.(*ir.Assign); ok && !seen && len(assign.Path) == 0 {
			f.values[v] = assign.Value
		}
	}
	return f
}

// rows returns those of a loop's body, apart from the ones that skip has. The loop counts up by one from first.
func (f *flow) rows(body []ir.Stmt, counter func(*ir.Expr) bool, first *ir.Expr, skip map[*ir.Access]string) (rows []row) {
	w := walk{flow: f, counter: counter, first: first, assigned: map[*ir.Var]bool{}}
	for s := range ir.Statements(body) {
		w.assigned[ir.Assigned(s)] = true
	}
next:
	for s := range ir.Statements(body) {
		a := ir.AccessOf(s)
		if a == nil || skip[a] != "" || len(a.Index) == 0 && f.kernel.Params[a.Param].Kind != ir.BufferParam {
			continue
		}
		r := row{access: a}
		for _, index := range a.Index {
			w.budget = maxIndexNodes
			first, steps := w.start(index)
			if first == nil || r.walks {
				continue next
			}
			r.first, r.walks = append(r.first, first), steps
		}
		rows = append(rows, r)
	}
	return rows
}

// A walk follows expressions through the iterations of a loop.
type walk struct {
	*flow
	counter  func(*ir.Expr) bool
	first    *ir.Expr
	assigned map[*ir.Var]bool
	budget   int
}

// start returns an expression's value in the first iteration, and whether it grows by one in each rather than
// staying the same. It returns nil if it does neither.
func (w *walk) start(e *ir.Expr) (first *ir.Expr, steps bool) {
	switch w.budget--; {
	case w.budget < 0:
		return nil, false
	case w.counter(e):
		return w.first, true
	case e.Op == ir.Get && w.assigned[e.Var]:
		if w.values[e.Var] == nil {
			return nil, false
		}
		return w.start(w.values[e.Var])
	}
	out := *e
	out.Args = make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		first, argSteps := w.start(arg)
		if first == nil || argSteps && (steps || e.Op != ir.Add && (e.Op != ir.Sub || i > 0)) {
			return nil, false
		}
		out.Args[i], steps = first, steps || argSteps
	}
	return &out, steps
}

// overRows appends to setup the lines that look up rows of n elements. It returns the conditions under which
// they are valid, and a loop over them, whose body is given its index into them.
func (fn *function) overRows(setup *[]*line, rows []row, n *local, label *label, body func(i *local) []*line) (valid []string, lines []*line) {
	i, known := fn.newLocal("i", ""), map[string]*local{}
	i.inHead = true
	for _, r := range rows {
		args, length, element := []string{"0", "0", "0"}, "1", "[0]"
		for axis, index := range r.first {
			args[grid.MaxDims-len(r.first)+axis] = fn.expr(index).text
		}
		if r.walks {
			length, element = n.name, "["+i.name+"]"
		}
		view := fn.params[r.access.Param].value.name
		lookup := fmt.Sprintf("%s.Row(%s, %s)", view, strings.Join(args, ", "), length)
		if known[lookup] == nil {
			slice := fn.define(setup, view+"Row", "%s", lookup)
			known[lookup], valid = slice, append(valid, slice.name+" != "+fn.universal("nil"))
			// This tells the compiler the length, so that it drops its own checks.
			lines = append(lines, fn.newLine(line{sets: slice, text: fmt.Sprintf("%s[:%s]", slice.name, length)}))
		}
		fn.hoisted[r.access] = known[lookup].name + element
	}
	loop := fn.newLine(line{kind: counted, text: fmt.Sprintf("for %s := 0; %[1]s < %s; %[1]s++ {", i.name, n.name), label: label})
	loop.bodies = [][]*line{body(i)}
	for _, r := range rows {
		delete(fn.hoisted, r.access)
	}
	return valid, append(lines, loop)
}

// versioned returns a loop in two versions, or nil if one is as good.
func (fn *function) versioned(s *ir.For) (lines []*line) {
	short := s.From.Op == ir.Const && s.To.Op == ir.Const && int(s.To.Bits-s.From.Bits) < fewIterations
	if fn.plain || s.Step != 1 || short || hasLoop(s.Body) {
		return nil
	}
	counter, bounded := fn.localOf(s.Var), *s
	bounded.From = fn.defineInt(&lines, counter.name+"First", fn.typed(s.From))
	rows := fn.flow.rows(s.Body, func(e *ir.Expr) bool { return e.Op == ir.Get && e.Var == s.Var }, bounded.From, fn.hoisted)
	if len(rows) == 0 {
		return nil
	}
	bounded.To = fn.defineInt(&lines, counter.name+"End", fn.typed(s.To))
	first, end := fn.expr(bounded.From), fn.expr(bounded.To)
	n := fn.define(&lines, "n", "%v - %v", end, first)
	valid, fast := fn.overRows(&lines, rows, n, fn.newLabel(s.Label, "loop"), func(i *local) []*line {
		fn.vars[s.Var] = fn.twin(counter, false)
		count := fn.newLine(line{sets: fn.vars[s.Var], text: fmt.Sprintf("%v + %s", first, i.name)})
		body, _ := fn.list(s.Body, nil)
		return append([]*line{count}, body...)
	})
	condition := fmt.Sprintf("%v < %v && %s > 0 && %s", first, end, n.name, strings.Join(valid, " && ")) // n may have overflowed
	return append(lines, fn.newLine(line{kind: branch, text: condition, bodies: [][]*line{fast, {fn.counted(&bounded)}}}))
}

package gocode

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/bounds"
	"github.com/celer/celer/internal/compiler/ir"
	"github.com/celer/celer/internal/compiler/serial"
)

// A function is one kernel's loops while they are printed.
type function struct {
	*file
	kernel *ir.Kernel // whose body is being printed
	flow   *flow

	scope, labelNames *names
	vars              map[*ir.Var]*local
	byName            map[string]*local
	labels            map[ir.Label]*label
	structs           []structType

	call   string
	params []param
	// These are by axis. In a kernel with work groups, item holds the group's id.
	item, rangeMin, rangeLen [grid.MaxDims]*local
	// hoisted holds the accesses that the loops being printed need not check, as elements of rows.
	hoisted map[*ir.Access]string
	// counters holds the least and the greatest value of the loop counters for which they are constants.
	counters map[*ir.Var][2]int
	// plain says that the body being printed runs too seldom to deserve two versions of its loops.
	plain bool
}

// A param holds the variables for one parameter.
type param struct {
	value *local // a view, or a scalar
	lens  []*local
	// These are a reduction's. If it has one element, that is kept in total.
	symbol, combine, total *local
}

// loops returns the parameters and the body of a kernel's function.
func (f *file) loops(analysis *bounds.Analysis) string {
	k, interior := analysis.Program().Kernel, analysis.Program().Interior
	lo, hi := analysis.InteriorBounds()
	if k.Grouped() {
		k, interior = serial.Group(k), nil
	}
	if interior == nil {
		lo, hi = [grid.MaxDims][]*ir.Expr{}, [grid.MaxDims][]*ir.Expr{}
	}
	fn := &function{
		file: f, kernel: k, scope: newNames(nil), labelNames: newNames(nil),
		vars: map[*ir.Var]*local{}, byName: map[string]*local{}, labels: map[ir.Label]*label{},
		hoisted: map[*ir.Access]string{}, counters: map[*ir.Var][2]int{},
	}
	for _, name := range types.Universe.Names() {
		fn.scope.take(name)
	}
	for _, path := range loopImports {
		fn.scope.take(f.pkg(path))
	}
	fn.call = fn.scope.fresh("call")
	setup, finish := fn.parameters()
	body := render(slices.Concat(setup, fn.items(interior, lo, hi), finish))
	return fmt.Sprintf("(%s *%s.Call) {\n%s%s}", fn.call, f.pkg(abiPath), fn.structDecls(), body)
}

func (fn *function) newLocal(name, typ string) *local {
	v := &local{name: fn.scope.fresh(name), typ: typ}
	fn.byName[v.name] = v
	return v
}

// twin returns another variable of the same name, for a scope that is apart from the first one's.
func (fn *function) twin(v *local, inHead bool) *local {
	v = &local{name: v.name, typ: v.typ, inHead: inHead}
	fn.byName[v.name] = v
	return v
}

func (fn *function) localOf(v *ir.Var) *local {
	if fn.vars[v] == nil {
		fn.vars[v] = fn.newLocal(identifier(v.Name, "v"), fn.typ(v.Type))
	}
	return fn.vars[v]
}

// newLine finds the variables that a line reads.
func (fn *function) newLine(l line) *line {
	for _, name := range slices.Sorted(maps.Keys(identifiers(l.part + " " + l.text))) {
		if v := fn.byName[name]; v != nil {
			l.uses = append(l.uses, v)
		}
	}
	return &l
}

func (fn *function) do(format string, args ...any) *line {
	return fn.newLine(line{text: fmt.Sprintf(format, args...), effect: true})
}

// define appends the line that gives a new variable its value.
func (fn *function) define(lines *[]*line, name, format string, args ...any) *local {
	v := fn.newLocal(name, "")
	*lines = append(*lines, fn.newLine(line{sets: v, text: fmt.Sprintf(format, args...)}))
	return v
}

// defineInt is like define, and returns the expression that reads the variable.
func (fn *function) defineInt(lines *[]*line, name, value string) *ir.Expr {
	v := &ir.Var{Type: ir.IntType}
	fn.vars[v] = fn.define(lines, name, "%s", value)
	return v.Ref()
}

// parameters returns what comes before the loops, and after them.
func (fn *function) parameters() (setup, finish []*line) {
	abi := fn.pkg(abiPath)
	fn.params = make([]param, len(fn.kernel.Params))
	for i, p := range fn.kernel.Params {
		at, name := &fn.params[i], identifier(p.Name, "arg")
		switch p.Kind {
		case ir.LocalParam:
			continue
		case ir.ScalarParam:
			at.value = fn.define(&setup, name, "%s.Scalar[%s](%s, %d)", abi, fn.typ(p.Type), fn.call, i)
			continue
		case ir.BufferParam, ir.ReductionParam:
			at.value = fn.define(&setup, name, "%s.ViewOf[%s](%s, %d)", abi, fn.typ(p.Type), fn.call, i)
		}
		for axis := range p.Dims {
			at.lens = append(at.lens, fn.define(&setup, name+"Len"+axisName(axis, p.Dims), "%s.Len(%d, %d)", fn.call, i, axis))
		}
		if p.Kind != ir.ReductionParam {
			continue
		}
		at.symbol = fn.define(&setup, name+"Operator", "%s.Operator(%d)", fn.call, i)
		at.combine = fn.define(&setup, name+"Combine", "%s.Combiner[%s](%s, %d)", abi, fn.typ(p.Type), fn.call, i)
		if p.Dims == 0 {
			at.total = fn.define(&setup, name+"SoFar", "*%s.At1(0, 0)", at.value.name)
			finish = append(finish, fn.do("*%s.At1(0, 0) = %s", at.value.name, at.total.name))
		}
	}
	for axis := range fn.kernel.Dims {
		name := axisName(axis, fn.kernel.Dims)
		fn.rangeMin[axis] = fn.define(&setup, "origin"+name, "%s.Range.Min()[%d]", fn.call, axis)
		fn.rangeLen[axis] = fn.define(&setup, "size"+name, "%s.Range.Len(%d)", fn.call, axis)
	}
	return setup, finish
}

func axisName(axis, dims int) string { return "ZYX"[grid.MaxDims-dims+axis:][:1] }

// items returns the loops over a call's items or work groups, in row-major order.
func (fn *function) items(interior *ir.Kernel, lo, hi [grid.MaxDims][]*ir.Expr) (lines []*line) {
	k := fn.kernel
	var first, end [grid.MaxDims]*ir.Expr
	for axis := range k.Dims {
		name, counter := axisName(axis, k.Dims), "item"
		bound := func(corner string) string { return fmt.Sprintf("%s.Box.%s()[%d]", fn.call, corner, axis) }
		from, to := bound("Min"), bound("Max")
		if k.Grouped() {
			groups := fmt.Sprintf(" - %s) / %d", fn.rangeMin[axis].name, k.Group.Len(axis))
			from, to, counter = "("+from+groups, "("+to+groups, "group"
		}
		first[axis], end[axis] = fn.defineInt(&lines, "first"+name, from), fn.defineInt(&lines, "end"+name, to)
		fn.item[axis] = fn.newLocal(counter+name, "")
		fn.item[axis].inHead = true
	}

	var body []*line
	if interior == nil && !k.Grouped() && !hasLoop(k.Body) {
		interior = k
	}
	if interior != nil {
		var from, to [grid.MaxDims]*ir.Expr
		for axis := range k.Dims {
			name := axisName(axis, k.Dims)
			from[axis] = fn.narrow(&lines, "innerFirst"+name, ir.Max, first[axis], lo[axis])
			to[axis] = fn.narrow(&lines, "innerEnd"+name, ir.Min, end[axis], hi[axis])
		}
		body = fn.interior(interior, from, to, first, end)
	}
	fn.plain = len(body) > 0
	body = append(body, fn.body(k)...)
	for axis := k.Dims - 1; axis >= 0; axis-- {
		head := fmt.Sprintf("for %s := %s; %[1]s < %[3]s; %[1]s++ {", fn.item[axis].name, fn.expr(first[axis]), fn.expr(end[axis]))
		body = []*line{fn.newLine(line{kind: counted, text: head, label: &label{}, bodies: [][]*line{body}})}
	}
	return append(lines, body...)
}

// narrow returns the greatest or least of a bound of the call's box and those of the interior.
func (fn *function) narrow(lines *[]*line, name string, op ir.Op, bound *ir.Expr, others []*ir.Expr) *ir.Expr {
	if len(others) == 0 {
		return bound
	}
	for _, other := range others {
		bound = ir.Apply(op, bound, other)
	}
	return fn.defineInt(lines, name, fn.typed(bound))
}

// interior returns what a row's first item in the interior does: it runs all of those, if their accesses are
// valid, and skips them. If they are not, the general body finds the first fault.
func (fn *function) interior(k *ir.Kernel, from, to, first, end [grid.MaxDims]*ir.Expr) []*line {
	general, last := fn.kernel, k.Dims-1
	scope, vars, byName, counter := newNames(fn.scope), maps.Clone(fn.vars), maps.Clone(fn.byName), fn.item[last]
	defer func() { fn.kernel, fn.scope, fn.vars, fn.byName, fn.item[last] = general, scope, vars, byName, counter }()

	fn.enter(k)
	rows := fn.flow.rows(k.Body, func(e *ir.Expr) bool { return e.Op == ir.Item && e.N == last }, from[last], nil)
	if len(rows) == 0 && k == general {
		return nil
	}
	start, stop := fn.expr(from[last]).text, fn.expr(to[last]).text
	inside := []string{counter.name + " == " + start, start + " < " + stop}
	for axis := range last {
		if from[axis] != first[axis] {
			inside = append(inside, fmt.Sprintf("%v <= %s", fn.expr(from[axis]), fn.item[axis].name))
		}
		if to[axis] != end[axis] {
			inside = append(inside, fmt.Sprintf("%s < %v", fn.item[axis].name, fn.expr(to[axis])))
		}
	}
	enter, skip := fn.newLine(line{kind: branch, text: strings.Join(inside, " && ")}), fn.do("%s = %s - 1\ncontinue", counter.name, stop)
	var lines []*line
	n := fn.define(&lines, "n", "%s - %s", stop, start)
	valid, fast := fn.overRows(&lines, rows, n, &label{}, func(i *local) []*line {
		fn.item[last] = fn.twin(counter, false)
		return append([]*line{fn.newLine(line{sets: fn.item[last], text: start + " + " + i.name})}, fn.body(k)...)
	})
	if fast = append(fast, skip); len(valid) > 0 {
		fast = []*line{fn.newLine(line{kind: branch, text: strings.Join(valid, " && "), bodies: [][]*line{fast, nil}})}
	}
	enter.bodies = [][]*line{append(lines, fast...), nil}
	return []*line{enter}
}

func (fn *function) enter(k *ir.Kernel) { fn.kernel, fn.flow = k, newFlow(k) }

func (fn *function) body(k *ir.Kernel) []*line {
	fn.enter(k)
	lines, _ := fn.list(k.Body, nil)
	return lines
}

func hasLoop(list []ir.Stmt) bool {
	for s := range ir.Statements(list) {
		switch s.(type) {
		case *ir.Loop, *ir.For:
			return true
		}
	}
	return false
}

package gocode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celer/celer/internal/compiler/ir"
)

// list returns the lines of the statements that can be reached, and whether their end can. exits are the blocks
// that end where the list does.
func (fn *function) list(list []ir.Stmt, exits []ir.Label) (lines []*line, goesOn bool) {
	for i, s := range list {
		rest, own := list[i+1:], []ir.Label(nil)
		if branch, ok := s.(*ir.If); ok && len(branch.Else) == 0 && endsByLeaving(branch.Then, exits) {
			s, rest = &ir.If{Cond: branch.Cond, Then: branch.Then, Else: rest}, nil
		}
		if len(rest) == 0 {
			own = exits
		}
		more, goesOn := fn.stmt(s, own)
		if lines = append(lines, more...); !goesOn || len(rest) == 0 {
			return lines, goesOn
		}
	}
	return lines, true
}

func endsByLeaving(list []ir.Stmt, exits []ir.Label) bool {
	if len(list) == 0 {
		return false
	}
	last, ok := list[len(list)-1].(*ir.Break)
	return ok && slices.Contains(exits, last.Label)
}

func (fn *function) stmt(s ir.Stmt, exits []ir.Label) (lines []*line, goesOn bool) {
	switch s := s.(type) {
	case *ir.If:
		branch := fn.newLine(line{kind: branch, text: fn.expr(s.Cond).text})
		then, afterThen := fn.list(s.Then, exits)
		otherwise, afterElse := fn.list(s.Else, exits)
		branch.bodies = [][]*line{then, otherwise}
		return []*line{branch}, afterThen || afterElse
	case *ir.Block:
		label := fn.newLabel(s.Label, "block")
		body, goesOn := fn.list(s.Body, append(slices.Clip(exits), s.Label))
		if !label.reached {
			return body, goesOn
		}
		return []*line{{kind: endless, text: "switch {\ndefault:", label: label, bodies: [][]*line{body}}}, true
	case *ir.Loop:
		label := fn.newLabel(s.Label, "loop")
		body, _ := fn.list(s.Body, nil)
		return []*line{{kind: endless, text: "for {", effect: true, label: label, bodies: [][]*line{body}}}, label.reached
	case *ir.For:
		delete(fn.counters, s.Var)
		if s.From.Op == ir.Const && s.To.Op == ir.Const && s.Step > 0 && int(s.From.Bits) < int(s.To.Bits) {
			fn.counters[s.Var] = [2]int{int(s.From.Bits), int(s.To.Bits) - 1}
		}
		if lines = fn.versioned(s); lines == nil {
			lines = []*line{fn.counted(s)}
		}
		return lines, true
	case *ir.Break:
		if slices.Contains(exits, s.Label) {
			return nil, true
		}
		fn.labels[s.Label].reached = true
		return []*line{{kind: breakOut, effect: true, label: fn.labels[s.Label]}}, false
	}
	return fn.simple(s), true
}

func (fn *function) newLabel(id ir.Label, name string) *label {
	fn.labels[id] = &label{name: fn.labelNames.fresh(name)}
	return fn.labels[id]
}

func (fn *function) counted(s *ir.For) *line {
	counter := fn.twin(fn.localOf(s.Var), true)
	fn.vars[s.Var] = counter
	v, to, start := counter.name, fn.expr(s.To).operand(sum), counter.name+" := "+fn.typed(s.From)
	if s.To.Op > ir.GroupID || s.To.Op == ir.Get && assigns(s.Body, s.To.Var) {
		to = fn.scope.fresh(v + "End")
		start = fmt.Sprintf("%s, %s := %s, %s", v, to, fn.typed(s.From), fn.typed(s.To))
	}
	test, step, left, stride := "<", fmt.Sprintf("%s += %d", v, s.Step), to+" - "+v, uint64(s.Step)
	if s.Step < 0 {
		test, left, stride = ">", v+" - "+to, -stride
	}
	if stride == 1 {
		step = v + map[int]string{1: "++", -1: "--"}[s.Step]
	}
	label := fn.newLabel(s.Label, "loop")
	loop := fn.newLine(line{kind: counted, text: fmt.Sprintf("for %s; %s %s %s; %s {", start, v, test, to, step), label: label})
	body, goesOn := fn.list(s.Body, nil)
	if stride != 1 && goesOn { // only then can the counter overflow
		body = append(body, fn.do("if %s(%s) <= %d {\nbreak\n}", fn.universal("uint64"), left, stride))
	}
	loop.bodies = [][]*line{body}
	return loop
}

func assigns(list []ir.Stmt, v *ir.Var) bool {
	for s := range ir.Statements(list) {
		if ir.Assigned(s) == v {
			return true
		}
	}
	return false
}

// simple returns the lines of a statement that holds no others.
func (fn *function) simple(s ir.Stmt) []*line {
	var l *line
	switch s := s.(type) {
	case *ir.Assign:
		value := fn.typed(s.Value)
		v, part := fn.localOf(s.Var), fn.path(s.Var.Type, s.Path)
		if v.name+part == value {
			return nil
		}
		l = fn.newLine(line{sets: v, part: part, text: value})
	case *ir.Load:
		l = fn.newLine(line{sets: fn.localOf(s.Var), text: fn.place(&s.Access), effect: fn.hoisted[&s.Access] == ""})
	case *ir.Store:
		l = fn.do("%s = %v", fn.place(&s.Access), fn.expr(s.Value))
	case *ir.Atomic:
		operands := fn.expr(s.Value).text
		if s.Expected != nil {
			operands = fn.expr(s.Expected).text + ", " + operands
		}
		update := call(fn.atomic(s.Op, s.Var.Type), fn.address(&s.Access), operands)
		l = fn.newLine(line{sets: fn.localOf(s.Var), text: update.text, effect: true})
	case *ir.Reduce:
		return fn.reduce(s)
	case *ir.Check:
		values := []string{"0", "0", "0"}
		for i, value := range s.Values {
			values[i] = fn.expr(value).text
		}
		l = fn.do("if %s {\n%s.Fail(%d, %s)\n}", fn.negation(s.OK), fn.call, s.Site, strings.Join(values, ", "))
	default:
		panic(fmt.Sprintf("gocode: a %T is left in a kernel that runs on one thread", s))
	}
	return []*line{l}
}

// reduce tests for the built-in operators one by one, which costs less than a call.
func (fn *function) reduce(s *ir.Reduce) (lines []*line) {
	p, t := &fn.params[s.Param], s.Value.Type
	var place string
	if p.total != nil {
		place = p.total.name
	} else {
		place = "*" + fn.define(&lines, "into", "%s", fn.address(&s.Access)).name
	}
	value := fn.define(&lines, "value", "%s", fn.typed(s.Value)).name
	custom := fmt.Sprintf("%s = %s(%[1]s, %[3]s)", place, p.combine.name, value)
	if !t.Integer() && !t.Float() {
		return append(lines, fn.do("%s", custom))
	}
	return append(lines, fn.do(`switch {
case %[1]s == '+':
%[2]s += %[3]s
case %[1]s == '>':
%[2]s = %[4]s(%[2]s, %[3]s)
case %[1]s == '<':
%[2]s = %[5]s(%[2]s, %[3]s)
case %[1]s == '*':
%[2]s = %[6]s(%[2]s * %[3]s)
default:
%[7]s
}`, p.symbol.name, place, value, fn.extreme(ir.Max, t), fn.extreme(ir.Min, t), fn.typ(t), custom))
}

// place returns what an access names, as an addressable operand.
func (fn *function) place(a *ir.Access) string {
	path := fn.path(fn.kernel.Params[a.Param].Type, a.Path)
	if element := fn.hoisted[a]; element != "" {
		return element + path
	}
	index := []string{"0"}
	for axis, e := range a.Index {
		index = append(index[:axis], fn.expr(e).text)
	}
	pointer := fmt.Sprintf("%s.At%d(%d, %s)", fn.params[a.Param].value.name, len(index), a.Site, strings.Join(index, ", "))
	if path == "" {
		return "*" + pointer
	}
	return pointer + path
}

func (fn *function) address(a *ir.Access) string { return strings.TrimPrefix("&"+fn.place(a), "&*") }

func (fn *function) path(t *ir.Type, path []ir.Step) (text string) {
	for i, step := range path {
		if whole := ir.PartType(t, path[:i]); step.Index != nil {
			text += fn.subscript(whole, step.Index)
		} else {
			text += "." + fn.structOf(whole).fields[step.Field]
		}
	}
	return text
}

// subscript stays within the array, whatever the index.
func (fn *function) subscript(array *ir.Type, index *ir.Expr) string {
	i := fn.expr(index)
	switch least, greatest, known := fn.span(index); {
	case known && least >= 0 && greatest < array.Len:
		return "[" + i.text + "]"
	case i.constant:
		return "[0]"
	case array.Len&(array.Len-1) == 0:
		return fmt.Sprintf("[%s&%d]", i.operand(product), array.Len-1)
	}
	return fmt.Sprintf("[%s(%v, %d)]", fn.within(), i, array.Len)
}

// span returns the bounds of a small int that is made of constants and the counters of constant loops.
func (fn *function) span(e *ir.Expr) (least, greatest int, known bool) {
	const small = 1 << 31
	switch e.Op {
	case ir.Const:
		least, greatest, known = int(e.Bits), int(e.Bits), true
	case ir.Get:
		var bounds [2]int
		bounds, known = fn.counters[e.Var]
		least, greatest = bounds[0], bounds[1]
	case ir.Add, ir.Mul:
		a0, a1, first := fn.span(e.Args[0])
		b0, b1, second := fn.span(e.Args[1])
		if least, greatest, known = a0+b0, a1+b1, first && second; e.Op == ir.Mul {
			least, greatest = a0*b0, a1*b1
		}
	}
	return least, greatest, known && least >= 0 && greatest < small
}

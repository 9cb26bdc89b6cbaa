package gocode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Go refuses unused variables and labels, and vet refuses code that cannot be reached. So a function is first
// built as a tree of lines, from which all that has no effect is dropped before its variables are declared.

// A local is a variable of the generated function.
type local struct {
	name, typ string
	// inHead says that the head of a loop declares it.
	inHead bool
	live   bool
}

// A label marks a statement that can be broken out of.
type label struct {
	name string
	// reached says that something breaks out of it, and spelled that something has to say its name.
	reached, spelled bool
}

type lineKind uint8

const (
	simple   lineKind = iota
	branch            // text is the condition, and there are two bodies
	counted           // a loop that ends by itself; text is its head
	endless           // a loop, or a block, that has to be there even if it is empty
	breakOut          // of its label
)

// A line is a statement.
type line struct {
	kind lineKind
	text string
	// sets is the variable that text is assigned to, and part selects within that. The line is dropped if
	// nothing reads the variable, unless the evaluation of text has an effect.
	sets   *local
	part   string
	effect bool
	uses   []*local
	label  *label
	bodies [][]*line

	kept     bool
	declares []*local
}

// keep marks the lines that matter, given the variables that are known to. It reports whether there are any,
// and whether it has learnt of more.
func keep(lines []*line) (some, more bool) {
	for _, l := range slices.Backward(lines) {
		needed := l.effect || l.sets != nil && l.sets.live
		for _, body := range l.bodies {
			inBody, learnt := keep(body)
			needed, more = needed || inBody, more || learnt
		}
		if needed && !l.kept {
			l.kept, more = true, true
			for _, v := range l.uses {
				v.live = true
			}
		}
		some = some || needed
	}
	return some, more
}

// sweep drops the lines that were not kept, and reports whether there were any.
func sweep(lines *[]*line) (dropped bool) {
	before := len(*lines)
	*lines = slices.DeleteFunc(*lines, func(l *line) bool { return !l.kept })
	for _, l := range *lines {
		l.kept = false
		for i := range l.bodies {
			dropped = sweep(&l.bodies[i]) || dropped
		}
	}
	return dropped || len(*lines) < before
}

// own calls f for each place where the line itself names a variable, and all does so for the lines within it too.
func (l *line) own(f func(**local)) {
	if l.sets != nil {
		f(&l.sets)
	}
	for i := range l.uses {
		f(&l.uses[i])
	}
}

func (l *line) all(f func(**local)) {
	l.own(f)
	for _, body := range l.bodies {
		for _, inner := range body {
			inner.all(f)
		}
	}
}

// declare gives each pending variable a declaration in the innermost lists that have its uses, and makes it a
// new variable for each. That is sound because one that carries a value from an iteration of a loop to the next
// is also set before the loop.
func declare(lines []*line, pending func(*local) bool) {
	var order []*local
	first, here := map[*local]*line{}, map[*local]bool{}
	for _, l := range lines {
		l.declares = nil
		l.own(func(v **local) { here[*v] = true })
		l.all(func(v **local) {
			if first[*v] == nil && pending(*v) {
				first[*v], order = l, append(order, *v)
			}
			here[*v] = here[*v] || first[*v] != l
		})
	}
	declared := map[*local]*local{}
	for _, v := range order {
		if here[v] {
			declared[v] = &local{name: v.name, typ: v.typ}
			first[v].declares = append(first[v].declares, declared[v])
		}
	}
	for _, l := range lines {
		l.all(func(v **local) { *v = cmp.Or(declared[*v], *v) })
		for _, body := range l.bodies {
			declare(body, func(v *local) bool { return first[v] != nil })
		}
	}
}

// render returns the text of a function's body.
func render(lines []*line) string {
	for dropped := true; dropped; dropped = sweep(&lines) {
		declare(lines, func(v *local) bool { return !v.inHead })
		for more := true; more; {
			_, more = keep(lines)
		}
	}
	return renderList(lines, nil)
}

// renderList is given the label of the statement that a bare break would leave.
func renderList(lines []*line, innermost *label) string {
	var text strings.Builder
	for _, l := range lines {
		assign := "="
		for _, v := range l.declares {
			switch {
			case !v.live:
			case v == l.sets && l.part == "" && !slices.Contains(l.uses, v):
				assign = ":="
			default:
				fmt.Fprintf(&text, "var %s %s\n", v.name, v.typ)
			}
		}
		switch {
		case l.sets != nil && l.sets.live:
			fmt.Fprintf(&text, "%s%s %s %s", l.sets.name, l.part, assign, l.text)
		case l.sets != nil:
			text.WriteString("_ = " + l.text)
		default:
			text.WriteString(l.render(innermost))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func (l *line) render(innermost *label) string {
	switch l.kind {
	case simple:
		return l.text
	case breakOut:
		if l.label == innermost {
			return "break"
		}
		l.label.spelled = true
		return "break " + l.label.name
	case branch:
		then, otherwise := renderList(l.bodies[0], innermost), renderList(l.bodies[1], innermost)
		switch {
		case otherwise == "":
			return "if " + l.text + " {\n" + then + "}"
		case then == "":
			return "if !(" + l.text + ") {\n" + otherwise + "}"
		case len(l.bodies[1]) == 1 && strings.HasPrefix(otherwise, "if "):
			return "if " + l.text + " {\n" + then + "} else " + strings.TrimSuffix(otherwise, "\n")
		}
		return "if " + l.text + " {\n" + then + "} else {\n" + otherwise + "}"
	}
	text := l.text + "\n" + renderList(l.bodies[0], l.label) + "}"
	if l.label.spelled {
		text = l.label.name + ":\n" + text
	}
	return text
}

package frontend

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// A target is a loop or a switch that encloses the statement being lowered.
type target struct {
	name      string
	loop      bool
	end, next ir.Label // where break and continue go
}

func (l *lowering) newLabel() ir.Label {
	l.breaks = append(l.breaks, 0)
	return ir.Label(len(l.breaks) - 1)
}

func (l *lowering) breakTo(label ir.Label) ir.Stmt {
	l.breaks[label]++
	return &ir.Break{Label: label}
}

func (l *lowering) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.GOTO:
		l.refuse(s, "a kernel cannot use goto; use a loop, with a labelled break or continue")
	case token.FALLTHROUGH:
		return // the switch sees to it
	}
	for _, t := range slices.Backward(l.frame.targets) {
		switch {
		case s.Label != nil && s.Label.Name != t.name:
		case s.Tok == token.BREAK:
			l.emit(l.breakTo(t.end))
			return
		case t.loop:
			l.emit(l.breakTo(t.next))
			return
		}
	}
}

// within emits the body of a target, as a block with the given label.
func (l *lowering) within(t target, label ir.Label, body func()) {
	outer := l.frame.targets
	l.frame.targets = append(outer, t)
	l.block(label, body)
	l.frame.targets = outer
}

// maxUntangled bounds how much deeper a block's statements nest for being rid of its breaks.
const maxUntangled = 16

// block emits a body, and a Block round it only if it still has to be broken out of. Plain conditions are
// what analyses see through and compilers vectorise.
func (l *lowering) block(label ir.Label, body func()) {
	if list := l.untangle(l.capture(body), label, maxUntangled); l.breaks[label] > 0 {
		l.emit(&ir.Block{Label: label, Body: list})
	} else {
		l.emit(list...)
	}
}

func lastBreak(list []ir.Stmt) *ir.Break {
	if len(list) == 0 {
		return nil
	}
	last, _ := list[len(list)-1].(*ir.Break)
	return last
}

// untangle rewrites a list whose end is that of the labelled block: `if c { a; break }; b` becomes
// `if c { a } else { b }`.
func (l *lowering) untangle(list []ir.Stmt, label ir.Label, depth int) []ir.Stmt {
	if l.breaks[label] == 0 {
		return list
	}
	if last := lastBreak(list); last != nil && last.Label == label {
		l.breaks[label]--
		list = list[:len(list)-1]
	}
	for i, s := range list {
		branch, ok := s.(*ir.If)
		if !ok {
			continue
		}
		rest, leaves := list[i+1:], lastBreak(branch.Then)
		if len(rest) > 0 && (depth <= 0 || leaves == nil || leaves.Label != label) {
			continue
		}
		branch.Then = l.untangle(branch.Then, label, depth-1)
		branch.Else = l.untangle(slices.Concat(branch.Else, rest), label, depth-1)
		if len(branch.Then) == 0 {
			*branch = ir.If{Cond: l.not(branch.Cond), Then: branch.Else}
		}
		return list[:i+1]
	}
	return list
}

package interior

import (
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// A sweeper removes what has no effect from statements that the rewriter made, and may change them.
type sweeper struct {
	read     map[*ir.Var]bool
	targets  map[ir.Label]bool
	positive []*ir.Expr
	changed  bool
}

func sweep(body []ir.Stmt, positive []*ir.Expr) []ir.Stmt {
	for w := (sweeper{positive: positive, changed: true}); w.changed; {
		w.read, w.targets, w.changed = map[*ir.Var]bool{}, map[ir.Label]bool{}, false
		for s := range ir.Statements(body) {
			w.note(s)
		}
		body = w.list(body)
	}
	return body
}

func (w *sweeper) note(s ir.Stmt) {
	if leave, ok := s.(*ir.Break); ok {
		w.targets[leave.Label] = true
	}
	for _, operand := range ir.Operands(s) {
		for e := range operand.Nodes {
			if e.Op == ir.Get {
				w.read[e.Var] = true
			}
		}
	}
}

func (w *sweeper) list(list []ir.Stmt) (kept []ir.Stmt) {
	for _, s := range list {
		keep := true
		switch s := s.(type) {
		case *ir.Assign:
			keep = w.read[s.Var]
		case *ir.Check:
			keep = !w.holds(s.OK)
		case *ir.If:
			s.Then, s.Else = w.list(s.Then), w.list(s.Else)
			keep = len(s.Then)+len(s.Else) > 0
		case *ir.Block:
			s.Body = w.list(s.Body)
			if last := len(s.Body) - 1; last >= 0 {
				if leave, ok := s.Body[last].(*ir.Break); ok && leave.Label == s.Label {
					s.Body, w.changed = s.Body[:last], true
				}
			}
			if keep = w.targets[s.Label]; !keep {
				kept = append(kept, s.Body...)
			}
		case *ir.Loop:
			s.Body = w.list(s.Body)
		case *ir.For:
			s.Body = w.list(s.Body)
			keep = len(s.Body) > 0
		}
		if keep {
			kept = append(kept, s)
		} else {
			w.changed = true
		}
	}
	return kept
}

func (w *sweeper) holds(ok *ir.Expr) bool {
	if ok.Op == ir.Ne && same(ok.Args[1], ir.Int(0)) {
		return slices.ContainsFunc(w.positive, func(e *ir.Expr) bool { return same(e, ok.Args[0]) })
	}
	return same(ok, boolean(true))
}

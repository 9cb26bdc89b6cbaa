package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

func (l *lowering) list(list []ast.Stmt) {
	for _, s := range list {
		if l.steps < maxSteps {
			l.try(func() { l.stmt(s, "") })
		}
	}
}

// stmt lowers a statement, which may be nil. label is its label in Go, if it has one.
func (l *lowering) stmt(s ast.Stmt, label string) {
	l.step()
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.BlockStmt:
		l.list(s.List)
	case *ast.LabeledStmt:
		l.stmt(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		l.operands([]ast.Expr{s.X})
	case *ast.DeclStmt:
		l.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			l.assign(s.Lhs, s.Tok, s.Rhs)
		} else {
			op, p := s.Tok-token.ADD_ASSIGN+token.ADD, l.locate(s.Lhs[0])
			l.update(position(s.TokPos), p, op, l.rightOperand(op, s.Rhs[0]))
		}
	case *ast.IncDecStmt:
		p := l.locate(s.X)
		l.update(s, p, map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok], one(p.typ))
	case *ast.IfStmt:
		l.ifStmt(s)
	case *ast.SwitchStmt:
		l.switchStmt(s, label)
	case *ast.ForStmt:
		l.forStmt(s, label)
	case *ast.RangeStmt:
		l.rangeStmt(s, label)
	case *ast.BranchStmt:
		l.branch(s)
	case *ast.ReturnStmt:
		for i, result := range l.returned(s) {
			l.emit(&ir.Assign{Var: l.frame.results[i], Value: result.expr})
		}
		l.emit(l.breakTo(l.frame.end))
	case *ast.DeferStmt:
		l.refuse(s, "a kernel cannot defer; make the call before each return")
	case *ast.GoStmt:
		l.refuse(s, "a kernel cannot start goroutines; its items already run in parallel, so call the function directly")
	case *ast.TypeSwitchStmt:
		l.refuse(s, "a kernel cannot switch on types; switch on an integer, or use a generic function")
	default:
		l.refuse(s, "a kernel cannot use channels; items share data through local memory, atomics and reducers")
	}
}

func one(t *ir.Type) *ir.Expr {
	if t.Float() {
		return ir.Float(t, 1)
	}
	return ir.Integer(t, 1)
}

func (l *lowering) declaration(decl *ast.GenDecl) {
	if decl.Tok != token.VAR {
		return
	}
	for _, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		var names []ast.Expr
		for _, name := range spec.Names {
			names = append(names, name)
			if v := l.frame.pkg.info.Defs[name].(*types.Var); spec.Values == nil {
				l.declareZero(v)
			}
		}
		if spec.Values != nil {
			l.assign(names, token.DEFINE, spec.Values)
		}
	}
}

func (l *lowering) declareZero(v *types.Var) {
	l.declare(v, data(ir.Zero(l.irType(position(v.Pos()), goType{v.Type(), l.frame.env}))))
}

// requireConcrete refuses an interface, to which Go would convert a value without a word.
func (l *lowering) requireConcrete(at ast.Node, t goType) {
	if types.IsInterface(t.underlying()) {
		l.refuseType(at, t)
	}
}

func (l *lowering) assign(lhs []ast.Expr, tok token.Token, rhs []ast.Expr) {
	destinations := make([]destination, len(lhs))
	for i, e := range lhs {
		if destinations[i] = l.destination(e, tok); destinations[i].declares != nil {
			l.requireConcrete(e, goType{destinations[i].declares.Type(), l.frame.env})
		}
	}
	values := l.operands(rhs)
	if len(values) > 1 && slices.ContainsFunc(destinations, func(d destination) bool { return d.place != nil }) {
		l.freezeAll(values)
	}
	for i, d := range destinations {
		l.put(d, values[i])
	}
}

func (l *lowering) update(at ast.Node, p place, op token.Token, y *ir.Expr) {
	p = l.checked(p)
	l.store(p, l.operate(at, op, l.load(p), y))
}

// condition lowers one such that what it guards is looked at even if it is refused.
func (l *lowering) condition(e ast.Expr) *ir.Expr {
	cond := ir.Apply(ir.Not, boolean(false))
	l.try(func() { cond = l.value(e) })
	return cond
}

func (l *lowering) ifStmt(s *ast.IfStmt) {
	l.list([]ast.Stmt{s.Init})
	cond := l.condition(s.Cond)
	then, otherwise := func() { l.list(s.Body.List) }, func() { l.list([]ast.Stmt{s.Else}) }
	switch {
	case cond.Op != ir.Const:
		l.emitIf(cond, l.capture(then), l.capture(otherwise))
	case cond.Bits != 0:
		then()
	default:
		otherwise()
	}
}

// emitIf makes a guarded panic one check, which can be proved to hold.
func (l *lowering) emitIf(cond *ir.Expr, then, otherwise []ir.Stmt) {
	if len(then) == 1 {
		if check, ok := then[0].(*ir.Check); ok && check.OK.Op == ir.Const && check.OK.Bits == 0 {
			check.OK = l.not(cond)
			l.emit(check)
			l.emit(otherwise...)
			return
		}
	}
	l.emit(&ir.If{Cond: cond, Then: then, Else: otherwise})
}

// switchStmt tests the cases in turn, in a block that each leaves. A fallthrough repeats the next body.
func (l *lowering) switchStmt(s *ast.SwitchStmt, label string) {
	l.list([]ast.Stmt{s.Init})
	matches := l.value
	if s.Tag != nil {
		tag := l.pin(l.value(s.Tag))
		matches = func(e ast.Expr) *ir.Expr { return l.equal(tag, l.value(e)) }
	}
	body := func(clause int) {
		for more := true; more; clause++ {
			list := s.Body.List[clause].(*ast.CaseClause).Body
			l.list(list)
			more = fallsThrough(list)
		}
	}
	end := l.newLabel()
	l.within(target{name: label, end: end}, end, func() {
		fallback := -1
		for clause, c := range s.Body.List {
			cases := c.(*ast.CaseClause).List
			if cases == nil {
				fallback = clause
				continue
			}
			cond := matches(cases[0])
			for _, e := range cases[1:] {
				cond = l.shortCircuit(ir.Or, cond, func() *ir.Expr { return matches(e) })
			}
			then := l.capture(func() { body(clause) })
			if lastBreak(then) == nil {
				then = append(then, l.breakTo(end))
			}
			l.emit(&ir.If{Cond: cond, Then: then})
		}
		if fallback >= 0 {
			body(fallback)
		}
	})
}

func fallsThrough(list []ast.Stmt) bool {
	for _, s := range slices.Backward(list) {
		switch s := s.(type) {
		case *ast.EmptyStmt:
			continue
		case *ast.LabeledStmt:
			return fallsThrough([]ast.Stmt{s.Stmt})
		case *ast.BranchStmt:
			return s.Tok == token.FALLTHROUGH
		}
		break
	}
	return false
}

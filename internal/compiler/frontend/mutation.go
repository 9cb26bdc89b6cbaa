package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
)

// mutations lists where each variable of a function is assigned after its declaration, wholly or in part,
// or has its address taken.
type mutations map[*types.Var][]token.Pos

func findMutations(info *types.Info, body *ast.BlockStmt) mutations {
	m := mutations{}
	for n := range ast.Preorder(body) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, lhs := range n.Lhs {
				m.note(info, lhs)
			}
		case *ast.IncDecStmt:
			m.note(info, n.X)
		case *ast.RangeStmt:
			m.note(info, n.Key)
			m.note(info, n.Value)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				m.note(info, n.X)
			}
		case *ast.SelectorExpr:
			if s := info.Selections[n]; s != nil && s.Kind() == types.MethodVal && takesPointer(s.Obj().(*types.Func)) {
				m.notePart(info, n.X)
			}
		}
	}
	return m
}

func takesPointer(method *types.Func) bool {
	receiver := method.Signature().Recv()
	return receiver != nil && goType{Type: receiver.Type()}.isPointer()
}

func (m mutations) note(info *types.Info, e ast.Expr) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := info.Uses[e].(*types.Var); ok {
			m[v] = append(m[v], e.Pos())
		}
	case *ast.SelectorExpr:
		m.notePart(info, e.X)
	case *ast.IndexExpr:
		m.notePart(info, e.X)
	}
}

// notePart notes a change within whole or, if that is a pointer, somewhere else.
func (m mutations) notePart(info *types.Info, whole ast.Expr) {
	if t := info.TypeOf(whole); t != nil && !(goType{Type: t}).isPointer() {
		m.note(info, whole)
	}
}

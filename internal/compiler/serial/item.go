package serial

import "github.com/celer/celer/internal/compiler/ir"

// alone rewrites statements that each item runs by itself.
func (t *transform) alone(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		out = append(out, t.stmt(s)...)
	}
	return out
}

func (t *transform) stmt(s ir.Stmt) []ir.Stmt {
	switch s := s.(type) {
	case *ir.Assign:
		return []ir.Stmt{t.assign(s.Var, t.path(s.Path), t.expr(s.Value))}
	case *ir.Load:
		if local := t.locals[s.Param]; local != nil {
			return []ir.Stmt{t.assign(s.Var, nil, partOf(local.Ref(), t.path(s.Path)))}
		}
		return t.keep(&ir.Load{Var: s.Var, Access: t.access(s.Access)}, s.Var)
	case *ir.Store:
		if local := t.locals[s.Param]; local != nil {
			return []ir.Stmt{&ir.Assign{Var: local, Path: t.path(s.Path), Value: t.expr(s.Value)}}
		}
		return []ir.Stmt{&ir.Store{Access: t.access(s.Access), Value: t.expr(s.Value)}}
	case *ir.Atomic:
		if local := t.locals[s.Param]; local != nil {
			return t.localAtomic(s, local)
		}
		return t.keep(&ir.Atomic{Var: s.Var, Op: s.Op, Access: t.access(s.Access), Value: t.expr(s.Value), Expected: t.expr(s.Expected)}, s.Var)
	case *ir.Reduce:
		return []ir.Stmt{&ir.Reduce{Access: t.access(s.Access), Value: t.expr(s.Value)}}
	case *ir.Check:
		return []ir.Stmt{&ir.Check{OK: t.expr(s.OK), Site: s.Site, Values: t.exprs(s.Values)}}
	case *ir.If:
		return []ir.Stmt{&ir.If{Cond: t.expr(s.Cond), Then: t.alone(s.Then), Else: t.alone(s.Else)}}
	case *ir.Block:
		return []ir.Stmt{&ir.Block{Label: s.Label, Body: t.alone(s.Body)}}
	case *ir.Loop:
		return []ir.Stmt{&ir.Loop{Label: s.Label, Body: t.alone(s.Body)}}
	case *ir.For:
		return []ir.Stmt{&ir.For{Label: s.Label, Var: s.Var, From: t.expr(s.From), To: t.expr(s.To), Step: s.Step, Body: t.alone(s.Body)}}
	case *ir.Break:
		if !t.inside[s.Label] {
			return []ir.Stmt{t.setTarget(int(s.Label) + 1), &ir.Break{Label: t.stretch}}
		}
	}
	return []ir.Stmt{s}
}

func (t *transform) assign(v *ir.Var, path []ir.Step, value *ir.Expr) ir.Stmt {
	if array := t.carried[v]; array != nil {
		v, path = array, append([]ir.Step{{Index: t.member}}, path...)
	}
	return &ir.Assign{Var: v, Path: path, Value: value}
}

// keep follows a statement that sets v with one that stores the item's value, if v is carried.
func (t *transform) keep(s ir.Stmt, v *ir.Var) []ir.Stmt {
	if t.carried[v] == nil {
		return []ir.Stmt{s}
	}
	return []ir.Stmt{s, t.assign(v, nil, v.Ref())}
}

var atomicOps = [...]ir.Op{
	ir.AtomicAdd: ir.Add, ir.AtomicMin: ir.Min, ir.AtomicMax: ir.Max, ir.AtomicAnd: ir.BitAnd, ir.AtomicOr: ir.BitOr, ir.AtomicXor: ir.BitXor,
}

// localAtomic needs no atomic instruction, since one thread runs the group.
func (t *transform) localAtomic(s *ir.Atomic, local *ir.Var) []ir.Stmt {
	path, old, value := t.path(s.Path), t.out.NewVar("old", s.Var.Type), t.expr(s.Value)
	switch s.Op {
	case ir.AtomicSwap:
	case ir.AtomicCompareSwap:
		value = ir.Apply(ir.Select, ir.Apply(ir.Eq, old.Ref(), t.expr(s.Expected)), value, old.Ref())
	default:
		value = ir.Apply(atomicOps[s.Op], old.Ref(), value)
	}
	return []ir.Stmt{
		&ir.Assign{Var: old, Value: partOf(local.Ref(), path)},
		&ir.Assign{Var: local, Path: path, Value: value},
		t.assign(s.Var, nil, old.Ref()),
	}
}

func partOf(e *ir.Expr, path []ir.Step) *ir.Expr {
	for _, step := range path {
		if step.Index != nil {
			e = ir.Apply(ir.Element, e, step.Index)
		} else {
			e = &ir.Expr{Op: ir.Member, Type: e.Type.Fields[step.Field].Type, Args: []*ir.Expr{e}, N: step.Field}
		}
	}
	return e
}

func (t *transform) access(a ir.Access) ir.Access {
	a.Index, a.Path = t.exprs(a.Index), t.path(a.Path)
	return a
}

func (t *transform) path(path []ir.Step) (out []ir.Step) {
	for _, step := range path {
		out = append(out, ir.Step{Field: step.Field, Index: t.expr(step.Index)})
	}
	return out
}

func (t *transform) exprs(list []*ir.Expr) (out []*ir.Expr) {
	for _, e := range list {
		out = append(out, t.expr(e))
	}
	return out
}

func (t *transform) expr(e *ir.Expr) *ir.Expr {
	switch {
	case e == nil:
		return nil
	case e.Op == ir.Get && t.carried[e.Var] != nil:
		return ir.Apply(ir.Element, t.carried[e.Var].Ref(), t.member)
	case e.Op == ir.InGroup:
		return t.inGroup[e.N]
	case e.Op == ir.Item:
		first := ir.Apply(ir.Mul, ir.Axis(ir.GroupID, e.N), ir.Int(t.out.Group.Len(e.N)))
		return ir.Apply(ir.Add, ir.Apply(ir.Add, ir.Axis(ir.RangeMin, e.N), first), t.inGroup[e.N])
	}
	out := *e
	out.Args = t.exprs(e.Args)
	return &out
}

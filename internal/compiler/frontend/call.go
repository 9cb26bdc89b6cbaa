package frontend

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/celer/celer/internal/compiler/ir"
)

// A callee is a function, with what is known of it before its arguments are.
type callee struct {
	fn       *types.Func
	typeArgs []goType
	receiver []operand // one for a method
}

// call lowers a call or a conversion, and returns its results.
func (l *lowering) call(e *ast.CallExpr) []operand {
	l.step()
	info := l.frame.pkg.info
	if info.Types[e.Fun].IsType() {
		return []operand{l.conversion(e)}
	}
	fun := ast.Unparen(e.Fun)
	switch instance := fun.(type) {
	case *ast.IndexExpr:
		fun = ast.Unparen(instance.X)
	case *ast.IndexListExpr:
		fun = ast.Unparen(instance.X)
	}
	name, _ := fun.(*ast.Ident)
	selector, _ := fun.(*ast.SelectorExpr)
	if selector != nil {
		name = selector.Sel
	}
	var c callee
	switch object := info.Uses[name].(type) {
	case *types.Builtin:
		return l.builtin(object.Name(), e)
	case *types.Func:
		if s := info.Selections[selector]; s != nil {
			c = l.method(selector, s)
			break
		}
		c.fn = object
		for arg := range info.Instances[name].TypeArgs.Types() {
			c.typeArgs = append(c.typeArgs, goType{arg, l.frame.env})
		}
	default:
		l.refuseValue(e.Fun)
	}
	if c.fn.Pkg() != nil && libraries[c.fn.Pkg().Path()] {
		return l.library(e, c.fn, append(c.receiver, l.operands(e.Args)...))
	}
	f := l.frameFor(e, c)
	return l.inline(f, append(c.receiver, l.operands(e.Args)...))
}

func (l *lowering) conversion(e *ast.CallExpr) operand {
	t := l.typeOf(e)
	if t.isPointer() || handleOf(t).kind != unknownOperand {
		return l.operand(e.Args[0])
	}
	return data(l.valueAs(e.Args[0], l.irType(e, t)))
}

// method evaluates a receiver. It looks the method up anew, since the type may be a type parameter.
func (l *lowering) method(e *ast.SelectorExpr, s *types.Selection) callee {
	if s.Kind() != types.MethodVal {
		l.refuse(e, "a kernel cannot use method expressions; call the method on its receiver")
	}
	t := l.typeOf(e.X)
	if types.IsInterface(t.underlying()) {
		l.refuseValue(e.X)
	}
	t = t.pointee()
	object, path, _ := types.LookupFieldOrMethod(t.Type, true, s.Obj().Pkg(), e.Sel.Name)
	fn, ok := object.(*types.Func)
	if !ok {
		l.refuse(e, "a kernel cannot call this method of another package through a type parameter; export the method")
	}
	if handleOf(t).kind != unknownOperand {
		return callee{fn: fn, receiver: []operand{l.operand(e.X)}}
	}
	p := l.checked(l.whole(e.X))
	for _, n := range path[:len(path)-1] {
		p, t = p.field(n), t.part(t.underlying().(*types.Struct).Field(n).Type())
	}
	c := callee{fn: fn, receiver: []operand{pointerTo(p)}}
	if !takesPointer(fn) {
		c.receiver[0] = data(l.load(p))
	}
	for arg := range t.Type.(*types.Named).TypeArgs().Types() {
		c.typeArgs = append(c.typeArgs, t.part(arg))
	}
	return c
}

// frameFor finds the source of a function.
func (l *lowering) frameFor(at *ast.CallExpr, c callee) *frame {
	f := &frame{caller: l.frame, pkg: l.pkg}
	name := c.fn.Pkg().Name() + "." + funcKey(c.fn)
	if path := c.fn.Pkg().Path(); path != l.pkg.Types.Path() {
		var err error
		if f.pkg, err = l.sources(path); err != nil {
			l.refuse(at, "cannot read the source of %s: %v", name, err)
		}
		if f.pkg == nil {
			l.refuse(at, "a kernel cannot call %s; of the standard library it may call only math and math/bits, so write the function yourself, or call it outside the kernel", name)
		}
	}
	if f.decl = f.pkg.funcs[funcKey(c.fn)]; f.decl == nil || f.decl.Body == nil {
		l.refuse(at, "a kernel cannot call %s, which is not written in Go; write the function yourself", name)
	}
	for outer := l.frame; outer != nil; outer = outer.caller {
		if outer.decl == f.decl {
			l.refuse(at, "a kernel cannot be recursive, and this calls %s from within itself; write a loop, with an array as its stack if need be", funcKey(c.fn))
		}
	}
	l.requireWellTyped(f.pkg, f.decl)
	signature := f.signature()
	if signature.Variadic() {
		l.refuse(at, "a kernel cannot call %s, which is variadic; give it a fixed number of parameters, or an array", name)
	}
	if params := slices.Concat(slices.Collect(signature.TypeParams().TypeParams()), slices.Collect(signature.RecvTypeParams().TypeParams())); len(params) > 0 {
		f.env = &typeEnv{}
		for i, param := range params {
			(*f.env)[param] = c.typeArgs[i]
		}
	}
	return f
}

func (f *frame) signature() *types.Signature {
	return f.pkg.info.Defs[f.decl.Name].(*types.Func).Signature()
}

// inline emits a function's body, and returns its frozen results.
func (l *lowering) inline(f *frame, args []operand) (results []operand) {
	outer := l.frame
	l.frame, f.vars, f.end = f, map[*types.Var]operand{}, l.newLabel()
	if l.mutations[f.decl] == nil {
		l.mutations[f.decl] = findMutations(f.pkg.info, f.decl.Body)
	}
	l.bind(args)
	body := f.decl.Body.List
	if last := soleReturn(f.decl.Body); last != nil {
		// Such a function can also return pointers and views.
		l.list(body[:len(body)-1])
		results = l.freezeAll(l.returned(last))
	} else {
		for v := range f.signature().Results().Variables() {
			t := goType{v.Type(), f.env}
			if t.isPointer() || handleOf(t).kind != unknownOperand {
				l.refuse(position(v.Pos()), "a function that returns a %v must have one return, as its last statement; return an index instead", t)
			}
			result := l.hold(ir.Zero(l.irType(position(v.Pos()), t)))
			l.modest[result.Var] = false
			f.results, results = append(f.results, result.Var), append(results, data(result))
		}
		l.block(f.end, func() { l.list(body) })
	}
	l.frame = outer
	return results
}

// bind declares the parameters, and the named results, which are ordinary variables.
func (l *lowering) bind(args []operand) {
	signature := l.frame.signature()
	params := slices.Collect(signature.Params().Variables())
	if signature.Recv() != nil {
		params = slices.Insert(params, 0, signature.Recv())
	}
	for i, v := range params {
		l.requireConcrete(position(v.Pos()), goType{v.Type(), l.frame.env})
		l.declare(v, args[i])
	}
	for v := range signature.Results().Variables() {
		if l.requireConcrete(position(v.Pos()), goType{v.Type(), l.frame.env}); v.Name() != "" {
			l.declareZero(v)
		}
	}
}

// soleReturn returns a body's last statement if that is its only return.
func soleReturn(body *ast.BlockStmt) *ast.ReturnStmt {
	for n := range ast.Preorder(body) {
		if first, ok := n.(*ast.ReturnStmt); ok {
			if first == body.List[len(body.List)-1] {
				return first
			}
			break
		}
	}
	return nil
}

func (l *lowering) returned(s *ast.ReturnStmt) []operand {
	if len(s.Results) > 0 {
		return l.operands(s.Results)
	}
	var results []operand
	for v := range l.frame.signature().Results().Variables() {
		o := l.frame.vars[v]
		if v.Name() == "_" {
			o = data(ir.Zero(l.irType(s, goType{v.Type(), l.frame.env})))
		}
		results = append(results, o)
	}
	return results
}

func (l *lowering) builtin(name string, e *ast.CallExpr) []operand {
	info := l.frame.pkg.info
	switch name {
	case "len", "cap":
		return []operand{data(l.arrayLen(e.Args[0]))}
	case "min", "max":
		t := l.irType(e, l.typeOf(e))
		args := l.operands(e.Args)
		result := l.convert(args[0].expr, t)
		for _, arg := range args[1:] {
			result = l.apply(map[string]ir.Op{"min": ir.Min, "max": ir.Max}[name], result, l.convert(arg.expr, t))
		}
		return []operand{data(result)}
	case "new":
		t := l.irType(e, l.typeOf(e).pointee())
		if info.Types[e.Args[0]].IsType() {
			return []operand{l.allocate(ir.Zero(t))}
		}
		return []operand{l.allocate(l.valueAs(e.Args[0], t))}
	case "panic":
		message := info.Types[e.Args[0]].Value
		if message == nil {
			l.refuse(e, "a kernel can panic only with a constant; write a fixed message, to which celer adds the file and line")
		}
		check := l.newCheck(ir.Panic, e, boolean(false))
		if l.kernel.Sites[check.Site].Message = message.String(); message.Kind() == constant.String {
			l.kernel.Sites[check.Site].Message = constant.StringVal(message)
		}
		l.emit(check)
		return nil
	case "print", "println":
		l.refuse(e, "a kernel cannot print; write the values to a buffer, or debug it as a plain function with kernel.Run")
	case "complex", "real", "imag":
		l.refuse(e, "a kernel cannot use complex numbers; use a struct of two floats")
	}
	l.refuse(e, "a kernel cannot call %s; use arrays of a fixed size, which can be assigned as a whole, and buffers", name)
	return nil
}

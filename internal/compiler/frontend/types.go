package frontend

import (
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"github.com/celer/celer/internal/compiler/ir"
)

// A goType is a type, with the meaning of the type parameters in it.
type goType struct {
	types.Type
	env *typeEnv
}

// A typeEnv gives the type arguments of one inlined call.
type typeEnv map[*types.TypeParam]goType

// resolved returns the type that an alias or a type parameter stands for.
func (t goType) resolved() goType {
	t.Type = types.Unalias(t.Type)
	if param, ok := t.Type.(*types.TypeParam); ok && t.env != nil {
		if arg, ok := (*t.env)[param]; ok {
			return arg.resolved()
		}
	}
	return t
}

// part returns a type that occurs within t.
func (t goType) part(inner types.Type) goType { return goType{inner, t.resolved().env}.resolved() }

func (t goType) underlying() types.Type { return t.resolved().Underlying() }

func (t goType) isPointer() bool {
	_, ok := t.underlying().(*types.Pointer)
	return ok
}

// pointee returns what t points to, or else t.
func (t goType) pointee() goType {
	if pointer, ok := t.underlying().(*types.Pointer); ok {
		return t.part(pointer.Elem())
	}
	return t.resolved()
}

func (t goType) String() string {
	return types.TypeString(t.resolved().Type, func(p *types.Package) string { return p.Name() })
}

func valid(t types.Type) bool { return t != nil && t.Underlying() != types.Typ[types.Invalid] }

func (l *lowering) typeOf(e ast.Expr) goType {
	t := l.frame.pkg.info.TypeOf(e)
	if !valid(t) {
		l.broken(e)
	}
	return goType{t, l.frame.env}.resolved()
}

// A handle describes an item, a view or a reducer.
type handle struct {
	kind operandKind // unknownOperand for any other type
	dims int
	elem goType
}

func handleOf(t goType) (h handle) {
	named, ok := t.resolved().Type.(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != KernelPath {
		return h
	}
	name := named.Obj().Name()
	family := strings.TrimRight(name, "0123")
	if family != name {
		h.dims = int(name[len(family)] - '0')
	}
	h.kind = map[string]operandKind{"Item": itemOperand, "View": viewOperand, "Reducer": reducerOperand}[family]
	if named.TypeArgs().Len() == 1 {
		h.elem = t.part(named.TypeArgs().At(0))
	}
	return h
}

var basicKinds = map[types.BasicKind]ir.Kind{
	types.Bool: ir.Bool, types.Float32: ir.Float32, types.Float64: ir.Float64,
	types.Int8: ir.Int8, types.Int16: ir.Int16, types.Int32: ir.Int32, types.Int64: ir.Int64, types.Int: ir.Int64,
	types.Uint8: ir.Uint8, types.Uint16: ir.Uint16, types.Uint32: ir.Uint32, types.Uint64: ir.Uint64, types.Uint: ir.Uint64,
}

const maxTypeBytes = 1 << 20

// irType returns the type of a value that is just data, and refuses any other.
func (l *lowering) irType(at ast.Node, t goType) *ir.Type {
	t = t.resolved()
	if known := l.types[t]; known != nil {
		return known
	}
	if handleOf(t).kind != unknownOperand {
		l.refuse(at, "a %v cannot be a part of a value, or be made or compared in a kernel; pass it to functions as a parameter of its own", t)
	}
	var result *ir.Type
	switch u := t.Underlying().(type) {
	case *types.Basic:
		kind, ok := basicKinds[types.Default(u).(*types.Basic).Kind()]
		if !ok {
			l.refuseType(at, t)
		}
		return ir.Basic(kind)
	case *types.Array:
		result = &ir.Type{Kind: ir.Array, Elem: l.irType(at, t.part(u.Elem())), Len: int(min(u.Len(), maxTypeBytes+1))}
	case *types.Struct:
		result = &ir.Type{Kind: ir.Struct}
		if named, ok := t.Type.(*types.Named); ok {
			result.Name = named.Obj().Name()
		}
		for field := range u.Fields() {
			result.Fields = append(result.Fields, ir.Field{Name: field.Name(), Type: l.irType(at, t.part(field.Type()))})
		}
	default:
		l.refuseType(at, t)
	}
	switch {
	case result.Len < 0:
		l.broken(at)
	case result.Len == 0 && result.Fields == nil:
		l.refuse(at, "a kernel cannot use %v, which has no size; give it an element or a field", t)
	case result.Size() > maxTypeBytes:
		l.refuse(at, "a kernel cannot use %v, which is larger than %d bytes; keep large data in a buffer", t, maxTypeBytes)
	}
	l.types[t] = result
	return result
}

func (l *lowering) refuseType(at ast.Node, t goType) {
	advice := "use numbers, booleans, and arrays and structs of those"
	switch u := t.underlying().(type) {
	case *types.Basic:
		switch {
		case u.Kind() == types.Invalid:
			l.broken(at)
		case u.Kind() == types.UntypedNil:
			l.refuse(at, "a kernel cannot use nil; keep a bool or an index instead")
		case u.Info()&types.IsString != 0:
			advice = "use integer constants, or an array of bytes"
		case u.Info()&types.IsComplex != 0:
			advice = "use a struct of two floats"
		}
	case *types.Slice:
		advice = "use an array or a pointer to one, or pass a buffer as a kernel.View1"
	case *types.Map:
		advice = "use a switch, an array or a buffer"
	case *types.Chan:
		advice = "items share data through local memory, atomics and reducers"
	case *types.Signature:
		advice = "declare the function at the top level, and call it by name"
	case *types.Interface:
		advice = "use a concrete type, or a generic function"
	case *types.Pointer:
		l.refuse(at, "a pointer (%v) cannot be nil, stored in a value or compared in a kernel; set it where it is declared, or keep an index instead", t)
	}
	l.refuse(at, "a kernel cannot use the type %v; %s", t, advice)
}

// constantOf returns a constant that the type checker has found to fit t.
func constantOf(value constant.Value, t *ir.Type) *ir.Expr {
	switch {
	case t.Kind == ir.Bool:
		return boolean(constant.BoolVal(value))
	case t.Kind == ir.Float32:
		rounded, _ := constant.Float32Val(constant.ToFloat(value))
		return ir.Float(t, float64(rounded)+0) // a constant is never -0
	case t.Kind == ir.Float64:
		rounded, _ := constant.Float64Val(constant.ToFloat(value))
		return ir.Float(t, rounded+0)
	case t.Signed():
		n, _ := constant.Int64Val(constant.ToInt(value))
		return ir.Integer(t, uint64(n))
	}
	n, _ := constant.Uint64Val(constant.ToInt(value))
	return ir.Integer(t, n)
}

func boolean(value bool) *ir.Expr {
	if value {
		return &ir.Expr{Op: ir.Const, Type: ir.BoolType, Bits: 1}
	}
	return ir.Zero(ir.BoolType)
}

package ir

import (
	"fmt"
	"slices"

	"github.com/celer/celer/grid"
)

// Limits of a valid kernel.
const (
	// MaxDepth bounds the nesting of statements, expressions and types together.
	MaxDepth = 1000
	// MaxTypeSize bounds the bytes of a value.
	MaxTypeSize = 1 << 30
)

// Verify reports the first way in which a kernel breaks the rules that this package's types state.
func Verify(k *Kernel) (err error) {
	defer catch(&err)
	v := &verifier{kernel: k, sizes: map[*Type]int{}, labels: map[Label]*exit{}, counting: map[*Var]bool{}}
	v.declarations()
	v.assigned = make(varSet, (len(k.Vars)+63)/64)
	v.list(k.Body)
	if divergent := DivergentBarriers(k); len(divergent) > 0 {
		v.fail("not all items of a group need reach the barrier at %q", divergent[0].Pos)
	}
	return nil
}

// A varSet has a bit per variable.
type varSet []uint64

func (s varSet) has(v *Var) bool { return s[v.ID/64]&(1<<(v.ID%64)) != 0 }
func (s varSet) add(v *Var)      { s[v.ID/64] |= 1 << (v.ID % 64) }
func (s varSet) remove(v *Var)   { s[v.ID/64] &^= 1 << (v.ID % 64) }

func (s varSet) intersect(o varSet) {
	for i := range s {
		s[i] &= o[i]
	}
}

// fill makes s what holds where no path leads.
func (s varSet) fill() varSet {
	for i := range s {
		s[i] = ^uint64(0)
	}
	return s
}

// An exit is the end of a labelled statement.
type exit struct {
	// assigned holds on all breaks so far. It is nil once the statement is over.
	assigned varSet
}

type verifier struct {
	kernel   *Kernel
	sizes    map[*Type]int // of the composite types that were found valid, without padding
	labels   map[Label]*exit
	counting map[*Var]bool // the variables of the enclosing For loops
	assigned varSet        // on every path to here
	depth    int
}

func (v *verifier) fail(format string, args ...any) {
	panic(invalid{fmt.Errorf("kernel %q: %s", v.kernel.Name, fmt.Sprintf(format, args...))})
}

func (v *verifier) require(ok bool, complaint string) {
	if !ok {
		v.fail("%s", complaint)
	}
}

func (v *verifier) descend() {
	if v.depth++; v.depth > MaxDepth {
		v.fail("it nests more than %d deep", MaxDepth)
	}
}

func (v *verifier) ascend() { v.depth-- }

func (v *verifier) declarations() {
	k := v.kernel
	v.require(1 <= k.Dims && k.Dims <= grid.MaxDims, "its range must have 1 to 3 axes")
	v.require(!k.Grouped() || k.Group.Dims() == k.Dims, "its work group and its range differ in their axes")
	for axis := range k.Group.Dims() {
		v.require(1 <= k.Group.Len(axis) && k.Group.Len(axis) <= 1<<20, "a length of its work group is out of range")
	}
	for _, p := range k.Params {
		v.typ(p.Type)
		indexed := p.Kind == BufferParam || p.Kind == ReductionParam
		v.require(p.Kind <= ReductionParam, "a parameter is of no known kind")
		v.require(p.Dims == 0 || indexed && 0 < p.Dims && p.Dims <= grid.MaxDims, "a parameter has the wrong number of axes")
		v.require(!p.Declared || p.Kind == BufferParam, "only a buffer can be declared")
		v.require(p.Kind != LocalParam || k.Grouped(), "local memory needs work groups")
	}
	for id, variable := range k.Vars {
		v.require(variable != nil && variable.ID == id, "a variable is not listed under its ID")
		v.typ(variable.Type)
	}
	for _, site := range k.Sites {
		v.require(site.Fault <= Panic, "a site has no known fault")
	}
}

// typ returns the size of a type, without padding.
func (v *verifier) typ(t *Type) (size int) {
	v.require(t != nil && t.Kind <= Struct, "a type is missing or unknown")
	if !t.Composite() {
		return t.Size()
	}
	if size = v.sizes[t]; size > 0 {
		return size
	}
	v.descend()
	defer v.ascend()
	if t.Kind == Array {
		size = max(0, min(t.Len, MaxTypeSize+1)) * v.typ(t.Elem)
	}
	for _, field := range t.Fields {
		size += v.typ(field.Type)
	}
	v.require(0 < size && size <= MaxTypeSize, "a type is empty or too large")
	v.sizes[t] = size
	return size
}

func (v *verifier) variable(variable *Var) {
	vars := v.kernel.Vars
	v.require(variable != nil && uint(variable.ID) < uint(len(vars)) && vars[variable.ID] == variable, "a variable is not the kernel's")
}

func (v *verifier) use(variable *Var) {
	if v.variable(variable); !v.assigned.has(variable) {
		v.fail("%s may be used before it is assigned", varText(variable))
	}
}

// set notes that a variable is assigned a value of type t, at the given path.
func (v *verifier) set(variable *Var, path []Step, t *Type) {
	if v.variable(variable); len(path) > 0 {
		v.use(variable)
	}
	v.require(!v.counting[variable], "a loop's variable is assigned within it")
	if !v.path(variable.Type, path).Equal(t) {
		v.fail("%s is assigned a value of another type", varText(variable))
	}
	v.assigned.add(variable)
}

func (v *verifier) path(t *Type, path []Step) *Type {
	for _, step := range path {
		if step.Index != nil {
			v.require(t.Kind == Array, "only an array has elements")
			v.operand(step.Index, IntType)
			t = t.Elem
		} else {
			v.require(t.Kind == Struct && uint(step.Field) < uint(len(t.Fields)), "a path names no field")
			t = t.Fields[step.Field].Type
		}
	}
	return t
}

func (v *verifier) param(id ParamID, kinds ...ParamKind) Param {
	params := v.kernel.Params
	v.require(uint(id) < uint(len(params)) && slices.Contains(kinds, params[id].Kind), "a parameter is unknown, or used as one of another kind")
	return params[id]
}

func (v *verifier) site(id SiteID) Site {
	v.require(uint(id) < uint(len(v.kernel.Sites)), "a site is unknown")
	return v.kernel.Sites[id]
}

// access returns the type of what is accessed.
func (v *verifier) access(a *Access, kinds ...ParamKind) *Type {
	p := v.param(a.Param, kinds...)
	v.require(len(a.Index) == p.Dims, "an access has the wrong number of indices")
	v.require(p.Kind == LocalParam || v.site(a.Site).Fault == BufferIndex, "an access has the site of another fault")
	for _, index := range a.Index {
		v.operand(index, IntType)
	}
	return v.path(p.Type, a.Path)
}

func (v *verifier) list(list []Stmt) {
	v.descend()
	defer v.ascend()
	for _, s := range list {
		v.stmt(s)
	}
}

func (v *verifier) stmt(s Stmt) {
	switch s := s.(type) {
	case *Assign:
		v.set(s.Var, s.Path, v.expr(s.Value))
	case *Load:
		v.set(s.Var, nil, v.access(&s.Access, BufferParam, LocalParam))
	case *Store:
		v.operand(s.Value, v.access(&s.Access, BufferParam, LocalParam))
	case *Atomic:
		t := v.access(&s.Access, BufferParam, LocalParam)
		v.require(t.Integer() && t.Size() >= 4, "an atomic needs an integer of 32 or 64 bits")
		v.require(s.Op <= AtomicCompareSwap && (s.Op == AtomicCompareSwap) == (s.Expected != nil), "an atomic is malformed")
		if v.operand(s.Value, t); s.Expected != nil {
			v.operand(s.Expected, t)
		}
		v.set(s.Var, nil, t)
	case *Reduce:
		v.require(len(s.Path) == 0, "a reduction takes whole elements")
		v.operand(s.Value, v.access(&s.Access, ReductionParam))
	case *Check:
		v.site(s.Site)
		v.require(len(s.Values) <= grid.MaxDims, "a check has too many values")
		v.operand(s.OK, BoolType)
		for _, value := range s.Values {
			v.operand(value, IntType)
		}
	case *Barrier:
		v.require(v.kernel.Grouped(), "a barrier needs work groups")
	default:
		v.control(s)
	}
}

func (v *verifier) control(s Stmt) {
	switch s := s.(type) {
	case *If:
		v.operand(s.Cond, BoolType)
		other := slices.Clone(v.assigned)
		v.list(s.Then)
		v.assigned, other = other, v.assigned
		v.list(s.Else)
		v.assigned.intersect(other)
	case *Block:
		broken := v.labelled(s.Label, s.Body)
		v.assigned.intersect(broken)
	case *Loop:
		v.assigned = v.labelled(s.Label, s.Body)
	case *For:
		v.operand(s.From, IntType)
		v.operand(s.To, IntType)
		v.require(s.Step != 0, "a loop has a step of 0")
		before := slices.Clone(v.assigned)
		v.set(s.Var, nil, IntType)
		v.counting[s.Var] = true
		v.labelled(s.Label, s.Body)
		delete(v.counting, s.Var)
		v.assigned = before
		v.assigned.remove(s.Var)
	case *Break:
		end := v.labels[s.Label]
		v.require(end != nil && end.assigned != nil, "a break is outside the statement that it names")
		end.assigned.intersect(v.assigned)
		v.assigned.fill()
	default:
		v.fail("a statement is missing")
	}
}

// labelled checks a body, and returns what is assigned on all breaks from it.
func (v *verifier) labelled(label Label, body []Stmt) varSet {
	v.require(label >= 0 && v.labels[label] == nil, "a label is negative or repeated")
	broken := make(varSet, len(v.assigned)).fill()
	v.labels[label] = &exit{broken}
	v.list(body)
	v.labels[label].assigned = nil
	return broken
}

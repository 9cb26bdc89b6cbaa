// Package ir is the one small typed form of a kernel. The front end makes it from Go, the analyses read
// it, and every backend is printed from it.
//
// A kernel is the code of one item, with all calls inlined and all control flow structured. Expressions
// are pure and total, so they may be copied, moved and dropped. Whatever touches memory or can fail is a
// statement, in the order in which Go would carry it out. Nodes are not changed once a kernel is complete,
// and may be shared.
package ir

import "github.com/celer/celer/grid"

// A Kernel is what each item of a task does. Items are unordered, apart from the barriers of a work group.
type Kernel struct {
	Name string
	// Dims is the number of axes of its range, 1 to 3.
	Dims int
	// Group is the shape of its work groups, or the zero Shape if it has none.
	Group grid.Shape
	// Fast lets backends fuse multiplies and adds, and use quicker, less exact division and roots.
	Fast   bool
	Params []Param
	// Vars holds every variable, by ID.
	Vars []*Var
	// Sites holds every place that can fail, by ID.
	Sites []Site
	Body  []Stmt
}

// ParamKind says what a kernel is given for a parameter.
type ParamKind uint8

// The kinds of parameter.
const (
	BufferParam    ParamKind = iota // elements by global index
	ScalarParam                     // one value, the same for all items
	LocalParam                      // one value that a work group shares, and that starts as zero
	ReductionParam                  // elements into which items combine values; the task supplies the operator
)

// ParamID is a position in [Kernel.Params], and in the Args of the kernel's tasks.
type ParamID int

// A Param is one argument of a kernel.
type Param struct {
	Name string
	Kind ParamKind
	// Type is that of an element of a buffer or reduction, and of the whole value otherwise.
	Type *Type
	// Dims is the number of indices that a buffer or reduction takes. A reduction with none has one element,
	// in a buffer of any dimensionality.
	Dims int
	// Declared means that the caller always gives this buffer's mode and mapper, so nothing is inferred.
	Declared bool
}

// A Var is private to an item. It has no value until it is assigned as a whole, which comes before any other
// use on every path. It may be assigned any number of times.
type Var struct {
	ID int
	// Name is for readers. It may repeat, be empty, and hold any letters.
	Name string
	Type *Type
}

// SiteID is a position in [Kernel.Sites]. Statements that a transformation copies keep their sites.
type SiteID int

// A Site is a place in the source at which an item can fail the job.
type Site struct {
	Fault Fault
	// Pos is file:line, without the directory.
	Pos string
	// Message is the argument of a Panic.
	Message string
}

// A Fault is a way in which an item can fail. The item then does nothing further to buffers or reductions.
// If its kernel has barriers, it still reaches them.
type Fault uint8

// The faults.
const (
	BufferIndex   Fault = iota // of an access to a buffer or reduction, outside its shape or declared region
	ArrayIndex                 // outside a fixed array
	ZeroDivisor                // of an integer division or remainder
	NegativeShift              // count
	Panic                      // the kernel calls panic
)

func (f Fault) String() string {
	return [...]string{"buffer index out of range", "array index out of range", "integer divide by zero", "negative shift amount", "panic"}[f]
}

// NewVar adds a variable to a kernel that is being built.
func (k *Kernel) NewVar(name string, t *Type) *Var {
	v := &Var{len(k.Vars), name, t}
	k.Vars = append(k.Vars, v)
	return v
}

// NewSite adds a site to a kernel that is being built.
func (k *Kernel) NewSite(fault Fault, pos string) SiteID {
	k.Sites = append(k.Sites, Site{Fault: fault, Pos: pos})
	return SiteID(len(k.Sites) - 1)
}

// Grouped reports whether the kernel has work groups.
func (k *Kernel) Grouped() bool { return k.Group.Dims() > 0 }

// An Env is all that is the same for every item of one task. Its slices have one entry per parameter.
type Env struct {
	Range grid.Box
	// Shapes are those of the buffers and reductions.
	Shapes []grid.Shape
	// Scalars are the scalars' bytes, as Go lays them out.
	Scalars [][]byte
}

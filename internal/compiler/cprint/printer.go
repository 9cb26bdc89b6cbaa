// Package cprint prints kernel bodies in C, OpenCL C or CUDA C, with Go's meaning. What surrounds a body
// (the entry point, the loops over items, where buffers lie) is the backend's.
//
// The text uses OpenCL's names uchar, ushort, uint and ulong, which other backends must declare, and no
// name that the kernel's author chose unless it has been made safe. It must be compiled without contraction
// of floating-point operations, unless the kernel is fast.
package cprint

import (
	"fmt"
	"strings"

	"github.com/celer/celer/internal/compiler"
	"github.com/celer/celer/internal/compiler/ir"
)

// Language is a dialect of C.
type Language uint8

// The languages.
const (
	C Language = iota // with the built-in functions of GCC and Clang
	OpenCL
	CUDA
)

// A Backend supplies the text that depends on where a kernel runs. Indices and values are passed as
// expressions that are cheap and safe to repeat.
type Backend interface {
	// Leaf returns an expression for an operation from Scalar to GroupID.
	Leaf(e *ir.Expr) string
	// Element returns an lvalue of type [Printer.Type]: a buffer's element, or the local memory.
	Element(a *ir.Access, index []string) string
	// Declared returns the condition that an index lies in the region declared for the launch.
	Declared(a *ir.Access, index []string) string
	// Reduce returns a statement that combines a value into an element of a reduction.
	Reduce(a *ir.Access, index []string, value string) string
	// Fail returns a statement that records a [compiler.Failure]. If it does not leave the function, the item
	// goes on to the end of its body.
	Fail(site ir.SiteID, values [3]string) string
	// Barrier returns the statement for a barrier.
	Barrier() string
}

// A Printer prints any number of bodies for one program text.
type Printer struct {
	Language Language
	Checks   compiler.Checks
	// Backend may be changed between bodies.
	Backend Backend

	types        []*ir.Type // composite ones, named by their position
	helpers      map[string]bool
	declarations strings.Builder
	bodies       int
	fast         bool // of the body being printed
}

// Declarations returns the types and functions that the text so far needs. It belongs before that text.
func (p *Printer) Declarations() string { return p.declarations.String() }

var basicNames = [...]string{"uchar", "signed char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "float", "double"}

// Type returns the name of a type, which is laid out as in Go. An array is a struct with the one member v,
// so that it can be assigned; a struct's members are f0, f1 and so on.
func (p *Printer) Type(t *ir.Type) string {
	if !t.Composite() {
		return basicNames[t.Kind]
	}
	for i, known := range p.types {
		if known.Equal(t) {
			return fmt.Sprintf("celer_t%d", i)
		}
	}
	var members strings.Builder
	if t.Kind == ir.Array {
		fmt.Fprintf(&members, " %s v[%d];", p.Type(t.Elem), t.Len)
	}
	for i, field := range t.Fields {
		fmt.Fprintf(&members, " %s f%d;", p.Type(field.Type), i)
	}
	name := fmt.Sprintf("celer_t%d", len(p.types))
	p.types = append(p.types, t)
	fmt.Fprintf(&p.declarations, "typedef struct {%s } %s;\n", &members, name)
	return name
}

// helper declares a function, once for each name, and returns the name. Its parameters are a, b, c, and then
// p3, p4 and so on.
func (p *Printer) helper(name string, result *ir.Type, params []*ir.Type, body string) string {
	for _, t := range append(params[:len(params):len(params)], result) {
		name += "_" + strings.NewReplacer("celer_", "", " ", "").Replace(p.Type(t))
		if len(params) > 3 {
			name += "_" + p.Type(result) // the result says what the many parameters are
			break
		}
	}
	name = "celer_" + name
	if p.helpers[name] {
		return name
	}
	if p.helpers == nil {
		p.helpers = map[string]bool{}
	}
	p.helpers[name] = true
	formals := make([]string, len(params))
	for i, t := range params {
		formals[i] = p.Type(t) + " " + formal(i)
	}
	if len(formals) == 0 {
		formals = []string{"void"}
	}
	qualifiers := [...]string{C: "static inline", OpenCL: "static inline", CUDA: "static __device__ __forceinline__"}[p.Language]
	text := fmt.Sprintf("%s %s %s(%s) { %s }\n", qualifiers, p.Type(result), name, strings.Join(formals, ", "), body)
	p.declarations.WriteString(text)
	return name
}

func formal(i int) string {
	if i < 3 {
		return string(rune('a' + i))
	}
	return fmt.Sprintf("p%d", i)
}

// varName keeps the ASCII letters and digits of a variable's name, behind a prefix that no keyword or macro has.
func varName(v *ir.Var) string {
	return fmt.Sprintf("v%d_%s", v.ID, strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, v.Name))
}

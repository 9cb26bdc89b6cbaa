package csource

import (
	"fmt"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
)

// A Dialect is what a kind of device adds to C.
type Dialect struct {
	// Header must declare OpenCL C's names of integer types, and define:
	//
	//	celer_global, celer_local    the address spaces of pointers
	//	celer_shared                 the storage of an array in local memory
	//	celer_inline, celer_kernel   how functions and entry points start
	//	celer_group_of(n)            an entry point's attribute: its groups have n threads
	//	celer_thread(d), celer_threads(d)   a thread's index in the grid, and the grid's length, as long
	//	celer_member(d), celer_members(d)   the same for its group
	//	celer_group(d)               the index of its group
	//	celer_barrier()              waits for the group, and orders its accesses
	//	celer_atomic32(op, p, v), celer_atomic64(op, p, v)   for op = add, min, max, xchg; give the old value
	Header string
	// MaxArgs is how many bytes of arguments a kernel may take.
	MaxArgs int
}

// The file names under which compilers report lines.
const (
	kernelFile    = "kernel"
	operatorFile  = "operator"
	generatedFile = "generated"
)

// macros is the part of the convention that is the same for every kernel. Each macro pastes its
// argument's name itself: passing it on would expand it, and drivers define names such as "step".
const macros = `
#define celer_pick(axis, a, b, c) ((axis) == 0 ? (a) : (axis) == 1 ? (b) : (c))
#define celer_word(i) (celer_c->celer_a->celer_w[i])
#define celer_low(i) (((celer_arg_space const int*)celer_c->celer_a)[2 * (i)])
#define CELER_ID(axis) celer_pick(axis, celer_c->celer_id0, celer_c->celer_id1, celer_c->celer_id2)
#define CELER_LINEAR_ID (((CELER_ID(0) - CELER_OFFSET(0)) * CELER_RANGE(1) + CELER_ID(1) - CELER_OFFSET(1)) * CELER_RANGE(2) + CELER_ID(2) - CELER_OFFSET(2))
#define CELER_TYPE(arg) celer_type_##arg
#define CELER_LEN(arg, axis) celer_len_##arg(axis)
typedef struct { long min[3], max[3], step[3]; } celer_tile;
typedef struct { long out, in; } celer_fold;
`

// A generator writes the sections of a program side by side, parameter by parameter. The body of the
// kernel becomes a function of the scalars and of a context, celer_c, through which the macros reach
// everything else; compilers dissolve both.
type generator struct {
	*Program
	types types

	fields    section // of the context
	functions section
	formals   []string // of the entry point
	before    section  // what the entry point does before its items
	after     section
	scalars   []scalar
}

type scalar struct{ typ, name, value string }

type section struct{ strings.Builder }

func (s *section) line(format string, args ...any) {
	fmt.Fprintf(s, format, args...)
	s.WriteByte('\n')
}

// Generate returns the program for a signature, which must not change afterwards.
func Generate(src *Source, sig *Signature, dialect Dialect) (*Program, error) {
	if len(src.names) != len(sig.Params) {
		return nil, fmt.Errorf("CELER_KERNEL(%s) must have one name for each of the task's %d arguments, and has %d",
			strings.Join(src.names, ", "), len(sig.Params), len(src.names))
	}
	g := generator{Program: &Program{sig: sig, Reports: sig.Check || src.indexed}}
	g.layOut(dialect.MaxArgs)
	g.common()
	for i, name := range src.names {
		if name == "_" {
			name = fmt.Sprintf("celer_unnamed%d", i)
		}
		arg := argument{&sig.Params[i], i, name, g.types.name(sig.Params[i].Type)}
		g.functions.line("typedef %s celer_type_%s;", arg.typ, name)
		var err error
		switch arg.Kind {
		case device.BufferParam:
			g.buffer(arg)
		case device.ScalarParam:
			g.scalar(arg)
		case device.LocalParam:
			err = g.local(arg)
		case device.ReductionParam:
			err = g.reduction(arg)
		}
		if err == nil {
			err = g.types.err
		}
		if err != nil {
			return nil, fmt.Errorf("argument %s: %w", src.names[i], err)
		}
	}

	// The user's text comes last, where its macros cannot reach the generated code.
	var out section
	out.line("#line 1 %q\n%s%s%s", generatedFile, dialect.Header, macros, &g.types.decls)
	out.line("typedef struct { long celer_w[%d]; } celer_args;", g.words)
	out.line("typedef struct {\n%s} celer_context;\n%s", &g.fields, &g.functions)
	header := g.entry(&out)
	for _, c := range src.calls {
		out.line("%s", c.definition(header))
	}
	out.line("#line 1 %q\n%s\n", kernelFile, src.text)
	g.Text = out.String()
	return g.Program, nil
}

// An argument is a parameter with its place and its names in C.
type argument struct {
	*Param
	index     int
	name, typ string
}

// argSpace is the address space of the arguments.
func (g *generator) argSpace() string {
	if g.spilled {
		return "celer_global "
	}
	return ""
}

func (g *generator) common() {
	g.formals = []string{"const celer_tile tile"}
	g.functions.line("#define celer_arg_space %s", g.argSpace())
	g.fields.line("\t%sconst celer_args* celer_a;", g.argSpace())
	g.fields.line("\tlong celer_id0, celer_id1, celer_id2;")
	if g.spilled {
		g.before.line("\tceler_c->celer_a = (celer_global const celer_args*)(table + %d);", FaultWords)
	} else {
		g.formals = append(g.formals, "const celer_args args")
		g.before.line("\tceler_c->celer_a = &args;")
	}
	if g.UsesTable() {
		g.formals = append(g.formals, "celer_global long* table")
		g.fields.line("\tceler_global long* celer_table;")
		g.before.line("\tceler_c->celer_table = table;")
		g.functions.line(`celer_inline void celer_stray(celer_context* celer_c, long param, long i0, long i1, long i2) {
	celer_global long* t = celer_c->celer_table;
	if (celer_atomic32(xchg, (celer_global int*)(t + %d), 1) == 0) { t[%d] = param; t[%d] = i0; t[%[3]d + 1] = i1; t[%[3]d + 2] = i2; }
}`, faultFlag, faultParam, faultIndex)
	}
	g.functions.line("#define CELER_OFFSET(axis) %s", pickWord(offsetWord, g.sig.Dims, "0L"))
	g.functions.line("#define CELER_RANGE(axis) %s", pickWord(rangeWord, g.sig.Dims, "1L"))
	if g.sig.Walk != Grouped {
		for _, macro := range []string{"CELER_LOCAL_ID", "CELER_GROUP_ID", "CELER_GROUP_LEN"} {
			g.functions.line("#define %s(axis) %[1]s_needs_a_task_with_work_groups", macro)
		}
		g.functions.line("#define CELER_BARRIER() CELER_BARRIER_needs_a_task_with_work_groups")
		return
	}
	g.fields.line("\tlong celer_member0, celer_member1, celer_member2, celer_group0, celer_group1, celer_group2;")
	g.functions.line("#define CELER_LOCAL_ID(axis) celer_pick(axis, celer_c->celer_member0, celer_c->celer_member1, celer_c->celer_member2)")
	g.functions.line("#define CELER_GROUP_ID(axis) celer_pick(axis, celer_c->celer_group0, celer_c->celer_group1, celer_c->celer_group2)")
	g.functions.line("#define CELER_GROUP_LEN(axis) %s", pickLen(g.sig.Group))
	g.functions.line("#define CELER_BARRIER() celer_barrier()")
}

// pickWord returns an expression of "axis": one of dims consecutive words, or beyond for other axes.
func pickWord(first, dims int, beyond string) string {
	return "celer_pick(axis, " + join(grid.MaxDims, ", ", func(axis int) string {
		if axis >= dims {
			return beyond
		}
		return word(first + axis)
	}) + ")"
}

func pickLen(s grid.Shape) string {
	return fmt.Sprintf("celer_pick(axis, %dL, %dL, %dL)", s.Len(0), s.Len(1), s.Len(2))
}

func word(i int) string { return fmt.Sprintf("celer_word(%d)", i) }

func join(n int, separator string, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

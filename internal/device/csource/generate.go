package csource

import (
	"fmt"
	"strings"

	"github.com/celer/celer/grid"
)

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
	bodies    bodies
}

type scalar struct{ typ, name, value string }

type section struct{ strings.Builder }

func (s *section) line(format string, args ...any) {
	fmt.Fprintf(s, format, args...)
	s.WriteByte('\n')
}

// Generate returns the program for a signature, which must not change afterwards.
func Generate(sig *Signature, dialect *Dialect) (*Program, error) {
	g := &generator{Program: &Program{sig: sig}}
	g.layOut(dialect.MaxArgs)
	write := g.explicit
	if sig.Compiled != nil {
		write = g.compiled
	}
	if err := write(dialect); err != nil {
		return nil, err
	}
	return g.Program, nil
}

// assemble returns the sections in order, and the entry point.
func (g *generator) assemble(dialect *Dialect, declarations string) *section {
	out := new(section)
	out.line("#line 1 %q\n%s%s%s%s", generatedFile, dialect.header(g.Fast), macros, declarations, &g.types.decls)
	out.line("typedef struct { long celer_w[%d]; } celer_args;", g.words)
	out.line("typedef struct {\n%s} celer_context;\n%s", &g.fields, &g.functions)
	g.entry(out)
	return out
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
		g.formals = append(g.formals, "celer_by_value const celer_args args")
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
	if g.sig.Walk == Grouped {
		g.fields.line("\tlong celer_member0, celer_member1, celer_member2, celer_group0, celer_group1, celer_group2;")
	}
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

package csource

import (
	"fmt"
	"strings"

	"github.com/celer/celer/internal/compiler/cprint"
	"github.com/celer/celer/internal/compiler/ir"
	"github.com/celer/celer/internal/compiler/serial"
)

// maxAlign is the widest access, in bytes, that GPUs have.
const maxAlign = 16

// maxOffset is how far outside its block a position may lie on the way to an element.
const maxOffset = 1 << 16

// A backend prints the bodies of a compiled kernel. Argument N is named aN. Its elements, or its local memory,
// are the member v of a celer_eN, which is as aligned as its size allows: so neighbouring fields are loaded as one.
type backend struct {
	*generator
	printer cprint.Printer
	kernel  *ir.Kernel
	// held lists the stores of both bodies that wait for celer_flush. Those of the inner one start at innerHeld.
	held      []*ir.Store
	innerHeld int
	// inner means that the body being printed stays within each buffer's first piece.
	inner bool
}

// compiled writes the program of a kernel that was compiled from Go.
func (g *generator) compiled(dialect *Dialect) error {
	k, interior := g.sig.Compiled.Kernel, g.sig.Compiled.Interior
	if g.sig.Solo {
		k = serial.Group(k)
	}
	g.Reports, g.Fast = g.sig.Checks.Any(), k.Fast
	b := &backend{generator: g, kernel: k, printer: cprint.Printer{Language: dialect.Language, Checks: g.sig.Checks}}
	b.printer.Backend = b
	g.common()
	for i, param := range k.Params {
		if err := b.param(i); err != nil {
			return fmt.Errorf("argument %s: %w", param.Name, err)
		}
	}
	// All items of a work group must meet at the same barriers.
	if g.sig.Walk == Grouped || g.sig.Walk == Interleaved && g.sig.Each == 1 {
		interior = nil
	}
	if g.sig.Each > 1 {
		b.held = holdable(k, g.sig.Params)
		if b.innerHeld = len(b.held); interior != nil {
			b.held = append(b.held, holdable(interior, g.sig.Params)...)
		}
	}
	if g.bodies.hold = len(b.held) > 0; g.bodies.hold {
		b.holdStores(b.held)
	}
	b.body(wholeBody, k)
	if interior != nil {
		b.inner, g.bodies.inner = true, true
		b.body(innerBody, interior)
	}
	g.Text = g.assemble(dialect, b.printer.Declarations()).String()
	return nil
}

func (b *backend) argument(param ir.ParamID) argument {
	return argument{&b.sig.Params[param], int(param), fmt.Sprintf("a%d", param), fmt.Sprintf("celer_e%d", param)}
}

func (b *backend) param(i int) error {
	a, param := b.argument(ir.ParamID(i)), &b.kernel.Params[i]
	typ, align := b.printer.Type(param.Type), min(a.Size&-a.Size, maxAlign)
	if param.Kind == ir.BufferParam || param.Kind == ir.LocalParam {
		fmt.Fprintf(&b.types.decls, "typedef struct __attribute__((aligned(%d))) { %s v; } %s;\n", align, typ, a.typ)
	}
	switch param.Kind {
	case ir.BufferParam:
		b.functions.line("celer_inline %s celer_first_%s(%s) { return celer_c->celer_p%d_0 + %s; }",
			b.buffer(a), a.name, indexFormals(a.Dims), i, bufferWords{b.start[i], a.Dims}.position(0, a.Small))
	case ir.LocalParam:
		if b.sig.Solo {
			break // it is a variable
		}
		unit := min(align, 4)
		b.before.line("\tfor (uint i = (uint)celer_member(0); i < %d; i += %d) ((celer_local %s*)%s)[i] = 0;\n\tceler_barrier();",
			a.Size/unit, b.sig.Group.Area(), map[int]string{1: "uchar", 2: "ushort", 4: "uint"}[unit], b.shared(a, 1))
	case ir.ReductionParam:
		// A custom operator's source knows the type by Go's names.
		a.typ = b.types.name(a.Type)
		if err := b.reduction(a); err != nil {
			return err
		}
		position := "0"
		if param.Dims > 0 {
			position = a.rowMajor()
		}
		b.functions.line(`celer_inline void celer_bin_%s(%s, const %s v) {
	union { %[3]s from; celer_value%d to; } u;
	u.from = v;
	celer_put%[4]d(celer_c, %s, u.to);
}`, a.name, indexFormals(param.Dims), typ, i, position)
	case ir.ScalarParam:
	}
	return b.types.err
}

func (b *backend) body(name string, k *ir.Kernel) {
	formal, start := "", ""
	if b.bodies.hold {
		formal = ", celer_held* celer_h"
		start = join(len(b.held), "", func(n int) string { return fmt.Sprintf("celer_h->set%d = false;\n", n) })
	}
	b.functions.line("celer_inline void %s(celer_context* celer_c, const long i0, const long i1, const long i2%s) {\n%s%s}",
		name, formal, start, b.printer.Body(k))
}

// Leaf implements [cprint.Backend].
func (b *backend) Leaf(e *ir.Expr) string {
	switch e.Op {
	case ir.Scalar:
		return fmt.Sprintf("(*(celer_arg_space const %s*)&%s)", b.printer.Type(e.Type), word(b.start[e.Param]))
	case ir.Len:
		return b.argument(e.Param).length(e.N)
	case ir.RangeMin:
		return word(offsetWord + e.N)
	case ir.RangeLen:
		return word(rangeWord + e.N)
	case ir.InGroup:
		return fmt.Sprintf("celer_c->celer_member%d", e.N)
	case ir.GroupID:
		return fmt.Sprintf("celer_c->celer_group%d", e.N)
	default:
		return fmt.Sprintf("i%d", e.N)
	}
}

// invoke returns a call of one of an argument's functions.
func invoke(function string, param ir.ParamID, operands ...string) string {
	return fmt.Sprintf("celer_%s_a%d(%s)", function, param, strings.Join(append([]string{"celer_c"}, operands...), ", "))
}

// Element implements [cprint.Backend].
func (b *backend) Element(a *ir.Access, index []string) string {
	if b.kernel.Params[a.Param].Kind == ir.LocalParam {
		return fmt.Sprintf("celer_c->celer_l%d->v", a.Param)
	}
	address := invoke("at", a.Param, index...)
	if b.inner {
		address = first(a, index)
	}
	for n, s := range b.held {
		if a == &s.Access && b.inner == (n >= b.innerHeld) {
			address = fmt.Sprintf("celer_hold%d(celer_h, %s)", n, address)
		}
	}
	return address + "->v"
}

// first returns an element's address in the first piece. A constant in the last index is added to the finished
// address, where it costs nothing and lets the accesses to one row share the rest.
func first(a *ir.Access, index []string) string {
	last := len(index) - 1
	if last < 0 {
		return invoke("first", a.Param)
	}
	offset := constantPart(a.Index[last])
	rest := append(index[:last:last], fmt.Sprintf("(long)((ulong)%s - (ulong)%dL)", index[last], offset))
	return fmt.Sprintf("(%s + %d)", invoke("first", a.Param, rest...), offset)
}

// constantPart returns a term of a sum, or 0. It is below maxOffset in size.
func constantPart(e *ir.Expr) int {
	if e.Op != ir.Add && e.Op != ir.Sub || e.Args[1].Op != ir.Const {
		return 0
	}
	term := int(e.Args[1].Bits)
	switch {
	case term <= -maxOffset || term >= maxOffset:
		return 0
	case e.Op == ir.Sub:
		return -term
	}
	return term
}

// Declared implements [cprint.Backend].
func (b *backend) Declared(a *ir.Access, index []string) string {
	if b.kernel.Params[a.Param].Kind == ir.BufferParam {
		return invoke("declared", a.Param, index...)
	}
	return join(len(index), " && ", func(axis int) string {
		return fmt.Sprintf("(ulong)%s < (ulong)%s", index[axis], b.argument(a.Param).length(axis))
	})
}

// Reduce implements [cprint.Backend].
func (b *backend) Reduce(a *ir.Access, index []string, value string) string {
	return invoke("bin", a.Param, append(index[:len(index):len(index)], value)...) + ";"
}

// Fail implements [cprint.Backend].
func (b *backend) Fail(site ir.SiteID, values [3]string) string {
	return fmt.Sprintf("celer_stray(celer_c, %d, %s);", site, strings.Join(values[:], ", "))
}

// Barrier implements [cprint.Backend].
func (b *backend) Barrier() string { return "celer_barrier();" }

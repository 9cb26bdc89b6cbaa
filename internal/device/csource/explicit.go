package csource

import (
	"fmt"
	"strings"

	"github.com/celer/celer/internal/device"
)

// explicit writes the program of a kernel that has source.
func (g *generator) explicit(dialect *Dialect) error {
	src, err := Parse(g.sig.Source)
	if err != nil {
		return err
	}
	if len(src.names) != len(g.sig.Params) {
		return fmt.Errorf("CELER_KERNEL(%s) must have one name for each of the task's %d arguments, and has %d",
			strings.Join(src.names, ", "), len(g.sig.Params), len(src.names))
	}
	g.Reports = g.sig.Check || src.indexed
	g.common()
	g.taskMacros()
	for i, name := range src.names {
		if name == "_" {
			name = fmt.Sprintf("celer_unnamed%d", i)
		}
		if err := g.named(argument{&g.sig.Params[i], i, name, g.types.name(g.sig.Params[i].Type)}); err != nil {
			return fmt.Errorf("argument %s: %w", src.names[i], err)
		}
	}

	var types, formals, values string
	for _, s := range g.scalars {
		types += ", " + s.typ
		formals += ", " + s.typ + " " + s.name
		values += ", " + s.value
	}
	g.functions.line(`celer_inline void celer_body(celer_context*%s);
celer_inline void %s(celer_context* celer_c, long i0, long i1, long i2) {
	celer_c->celer_id0 = i0; celer_c->celer_id1 = i1; celer_c->celer_id2 = i2;
	celer_body(celer_c%s);
}`, types, wholeBody, values)

	// The user's text comes last, where its macros cannot reach the generated code.
	out := g.assemble(dialect, "")
	for _, c := range src.calls {
		out.line("%s", c.definition("celer_inline void celer_body(celer_context* celer_c"+formals+")"))
	}
	out.line("#line 1 %q\n%s\n", kernelFile, src.text)
	g.Text = out.String()
	return nil
}

// named writes what the macros do with one argument.
func (g *generator) named(a argument) (err error) {
	g.functions.line("typedef %s celer_type_%s;", a.typ, a.name)
	switch a.Kind {
	case device.BufferParam:
		g.buffer(a)
	case device.ScalarParam:
		g.scalar(a)
	case device.LocalParam:
		err = g.local(a)
	case device.ReductionParam:
		err = g.reduction(a)
		g.reducers(a)
	}
	if err != nil {
		return err
	}
	return g.types.err
}

// taskMacros writes the macros for the range and the work groups.
func (g *generator) taskMacros() {
	g.functions.line("#define CELER_OFFSET(axis) %s", pickWord(offsetWord, g.sig.Dims, "0L"))
	g.functions.line("#define CELER_RANGE(axis) %s", pickWord(rangeWord, g.sig.Dims, "1L"))
	if g.sig.Walk != Grouped {
		for _, macro := range []string{"CELER_LOCAL_ID", "CELER_GROUP_ID", "CELER_GROUP_LEN"} {
			g.functions.line("#define %s(axis) %[1]s_needs_a_task_with_work_groups", macro)
		}
		g.functions.line("#define CELER_BARRIER() CELER_BARRIER_needs_a_task_with_work_groups")
		return
	}
	g.functions.line("#define CELER_LOCAL_ID(axis) celer_pick(axis, celer_c->celer_member0, celer_c->celer_member1, celer_c->celer_member2)")
	g.functions.line("#define CELER_GROUP_ID(axis) celer_pick(axis, celer_c->celer_group0, celer_c->celer_group1, celer_c->celer_group2)")
	g.functions.line("#define CELER_GROUP_LEN(axis) %s", pickLen(g.sig.Group))
	g.functions.line("#define CELER_BARRIER() celer_barrier()")
}

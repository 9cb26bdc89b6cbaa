package csource

import (
	"fmt"
	"strings"

	"github.com/celer/celer/grid"
)

// Unroll is how many items of the Interleaved walk a thread has in flight, to hide the memory's latency.
const Unroll = 4

// entry writes the main kernel, and returns the header that makes a function of the user's body.
func (g *generator) entry(out *section) (header string) {
	var types, formals, values string
	for _, s := range g.scalars {
		types += ", " + s.typ
		formals += ", " + s.typ + " " + s.name
		values += ", " + s.value
	}
	out.line("celer_inline void celer_body(celer_context*%s);", types)
	out.line(`celer_inline void celer_item(celer_context* celer_c, long i0, long i1, long i2) {
	celer_c->celer_id0 = i0; celer_c->celer_id1 = i1; celer_c->celer_id2 = i2;
	celer_body(celer_c%s);
}`, values)

	attribute := ""
	if g.sig.Walk == Grouped {
		attribute = fmt.Sprintf("celer_group_of(%d) ", g.sig.Group.Area())
	}
	out.line("celer_kernel %svoid %s(%s) {", attribute, Entry, strings.Join(g.formals, ", "))
	out.line("\tceler_context context;\n\tceler_context* celer_c = &context;\n%s", &g.before)
	for axis := g.sig.Dims; axis < grid.MaxDims; axis++ {
		out.line("\tconst long i%d = 0;", axis)
	}
	const item = "celer_item(celer_c, i0, i1, i2);"
	switch g.sig.Walk {
	case Direct:
		g.direct(out, item)
	case Blocked:
		g.eachAxis(out, "\tconst long loA = tile.min[A] + celer_thread(D) * tile.step[A], hiA = min(loA + tile.step[A], tile.max[A]);")
		g.eachAxis(out, "\tfor (long iA = loA; iA < hiA; iA++)")
		out.line("\t\t%s", item)
	case Interleaved:
		g.interleaved(out, item)
	case Grouped:
		g.grouped(out)
		out.line("\t%s", item)
	}
	out.line("%s}", &g.after)
	return "celer_inline void celer_body(celer_context* celer_c" + formals + ")"
}

// eachAxis writes a text for each axis of the items, with A standing for it and D for its thread axis.
func (g *generator) eachAxis(out *section, text string) {
	for axis := range g.sig.Dims {
		g.forAxis(out, axis, text)
	}
}

func (g *generator) forAxis(out *section, axis int, text string) {
	out.line("%s", strings.NewReplacer("A", fmt.Sprint(axis), "D", fmt.Sprint(g.sig.Dims-1-axis)).Replace(text))
}

// direct puts a thread's items a constant apart, so that compilers can share their index arithmetic
// and start all of their loads before the first store.
func (g *generator) direct(out *section, item string) {
	last, each := g.sig.Dims-1, g.sig.Each
	for axis := range g.sig.Dims {
		thread := "(uint)celer_thread(D)"
		if axis == last && each > 1 {
			thread = fmt.Sprintf("(%s / %du * %du + %[1]s %% %[2]du)", thread, Warp, Warp*each)
		}
		g.forAxis(out, axis, "\tlong iA = tile.min[A] + "+thread+";\n\tif (iA >= tile.max[A]) return;")
	}
	if each == 1 {
		out.line("\t%s", item)
		return
	}
	step := fmt.Sprintf("%s iA += %d; ", item, Warp)
	g.forAxis(out, last, fmt.Sprintf(`	if (iA + %d < tile.max[A]) { %s}
	else {
		#pragma unroll 1
		while (iA < tile.max[A]) { %s}
	}`, Warp*(each-1), strings.Repeat(step, each), step))
}

func (g *generator) interleaved(out *section, item string) {
	last := g.sig.Dims - 1
	if last < 0 {
		out.line("\t%s", item)
		return
	}
	for axis := range last {
		g.forAxis(out, axis, "\tfor (long iA = tile.min[A] + celer_thread(D); iA < tile.max[A]; iA += celer_threads(D))")
	}
	step := item + " iA += celer_threads(D); "
	g.forAxis(out, last, fmt.Sprintf(`	{
		long iA = tile.min[A] + celer_thread(D);
		while (iA + %d * celer_threads(D) < tile.max[A]) { %s}
		while (iA < tile.max[A]) { %s}
	}`, Unroll-1, strings.Repeat(step, Unroll), step))
}

// grouped finds a thread's item. Its group is flat, as drivers allow few threads on the slowest axis.
func (g *generator) grouped(out *section) {
	inner := 1
	for axis := grid.MaxDims - 1; axis >= 0; axis-- {
		if axis >= g.sig.Dims {
			out.line("\tceler_c->celer_member%d = celer_c->celer_group%[1]d = 0;", axis)
			continue
		}
		length := g.sig.Group.Len(axis)
		g.forAxis(out, axis, fmt.Sprintf(`	celer_c->celer_memberA = (uint)celer_member(0) / %du %% %du;
	celer_c->celer_groupA = tile.step[A] + celer_group(D);
	const long iA = tile.min[A] + celer_group(D) * %[2]d + celer_c->celer_memberA;`, inner, length))
		inner *= length
	}
}

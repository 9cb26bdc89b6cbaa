package random

import (
	"fmt"
	"strings"
)

// stencil writes a kernel that reads near its item, which is what backends transform most: they peel the
// edges, and keep rows and neighbours in variables.
func (w *writer) stencil(name string) {
	dims := []int{1, 2, 2, 2, 3}[w.IntN(5)]
	x := &indexer{writer: w, items: coordinates(dims), lens: []string{"depth", "height", "width"}[3-dims:]}
	w.line("\n//celer:kernel")
	w.line("func %s(at kernel.Item%d, out, in kernel.View%[2]d[uint32], a, b int) {", name, dims)
	w.line("%s := in.Size()\nsum := uint32(%s + a + b)", join(x.lens), strings.Join(x.lens, " + "))
	edges := make([]int, dims)
	for axis := range edges {
		edges[axis] = w.IntN(4)
	}
	own := join(x.items)
	for range 2 + w.IntN(5) {
		switch w.IntN(12) {
		case 0:
			w.line("for d := %s; d <= %s; d++ {", w.pick("-1", "-2", "0", "-a"), w.pick("1", "2", "a"))
			x.neighbour(edges, "d")
			w.line("}")
		case 1:
			w.line("if %s {", w.pick("sum&1 == 0", "a > 0", w.pick(x.items...)+"%2 == 0"))
			x.neighbour(edges, "")
			w.line("}")
		case 2:
			w.line("out.Set(%s, out.At(%[1]s)^sum)", own)
		case 3:
			axis := w.IntN(dims)
			w.line("if %s == 0 || %[1]s >= %s-%s {\n%sreturn\n}", x.items[axis], x.lens[axis], w.pick("1", "2"), w.pick("", "out.Set("+own+", 7)\n"))
		default:
			x.neighbour(edges, "")
		}
	}
	w.line("out.Set(%s, sum%s)\n}", own, w.pick("", "+out.At("+own+")"))
}

// neighbour writes a load. edges says how each axis treats them, and counter, if set, is an offset to use.
func (x *indexer) neighbour(edges []int, counter string) {
	index, guards := make([]string, len(edges)), []string{}
	for axis, edge := range edges {
		offset, n := x.pick("0", "0", "0", "0", "1", "1", "-1", "-1", "2", "-3"), x.lens[axis]
		if counter != "" && x.oneIn(2) {
			offset = counter
		} else if x.oneIn(20) {
			offset = "b"
		}
		switch i := fmt.Sprintf("%s + %s", x.items[axis], offset); {
		case offset == "0":
			index[axis] = x.items[axis]
		case edge == 0:
			index[axis] = fmt.Sprintf("(%s + 4*%s) %% %[2]s", i, n)
		case edge == 1:
			index[axis], guards = i, append(guards, fmt.Sprintf("%s >= 0 && %[1]s < %s", i, n))
		case offset[0] == '-':
			index[axis] = fmt.Sprintf("max(%s, 0)", i)
		case offset[0] <= '9':
			index[axis] = fmt.Sprintf("min(%s, %s-1)", i, n)
		default:
			index[axis] = fmt.Sprintf("min(max(%s, 0), %s-1)", i, n)
		}
	}
	x.load(index, guards)
}

package random

import (
	"fmt"
	"slices"
	"strings"
)

// An indexer writes the body of a kernel that reads the view in at all sorts of indices.
type indexer struct {
	*writer
	items []string // the item's coordinates
	lens  []string // of in
	// locals are int variables, which may be assigned again.
	locals []string
}

// indexing writes a kernel whose accesses are hard to infer. Some of them are out of range for some arguments.
func (w *writer) indexing(name string) {
	dims, inDims := 1+w.IntN(3), 1+w.IntN(3)
	if w.oneIn(2) {
		inDims = dims
	}
	x := &indexer{writer: w, items: coordinates(dims), lens: []string{"depth", "height", "width"}[3-inDims:]}
	group := ""
	if w.oneIn(6) {
		group = " group=" + strings.Join([]string{"2", "2", "4"}[3-dims:], "x")
	}
	w.line("\n//celer:kernel%s", group)
	w.line("func %s(at kernel.Item%d, out kernel.View%[2]d[uint32], in kernel.View%d[uint32], a, b int) {", name, dims, inDims)
	w.line("%s := in.Size()\nsum := uint32(%s + a + b)", join(x.lens), strings.Join(x.lens, " + "))
	if group != "" {
		w.line("%slocal := at.Local()\n%[1]sgroup := at.Group()\nsum += uint32(local + group)", strings.Repeat("_, ", dims-1))
		x.locals = []string{"local", "group"}
	}
	x.read()
	for range 1 + w.IntN(3) {
		x.stmt(2)
	}
	x.write()
	w.line("}")
}

func (x *indexer) constant() string {
	return x.pick("1", "1", "1", "2", "2", "3", "4", "5", "8")
}

// offset returns a value that is the same for all items.
func (x *indexer) offset() string {
	return x.pick(x.constant(), x.constant(), x.constant(), "a", "b", x.pick(x.lens...), x.pick(x.lens...)+"/2")
}

// term returns an int that is not constant, and mostly follows the coordinate usual.
func (x *indexer) term(usual string, depth int) string {
	if depth <= 0 || x.oneIn(5) {
		switch variables := slices.Concat(x.counters, x.locals); {
		case len(variables) > 0 && x.oneIn(3):
			return x.pick(x.pick(variables...), "("+usual+" + "+x.pick(variables...)+")")
		case x.oneIn(5):
			return x.pick(append([]string{"a", "b"}, x.items...)...)
		}
		return usual
	}
	t := x.term(usual, depth-1)
	switch x.IntN(20) {
	case 0:
		return fmt.Sprintf("(%s - %s)", x.offset(), t)
	case 1, 2:
		return fmt.Sprintf("(%s * %s)", t, x.pick("2", "2", "3", "-1", "a", "(1 << 62)"))
	case 3, 4:
		return fmt.Sprintf("(%s %s %s)", t, x.pick("/", "%"), x.pick(x.constant(), x.constant(), "-2", "max(a, 1)", x.pick(x.lens...)))
	case 5:
		return fmt.Sprintf("(%s %s %s)", t, x.pick("<<", ">>", "&", "|", "^", "&^"), x.constant())
	case 6, 7:
		return fmt.Sprintf("%s(%s, %s)", x.pick("min", "max"), t, x.pick(x.offset(), x.term(usual, depth-1)))
	case 8:
		return fmt.Sprintf("int(%s(%s) %s)", x.pick("int8", "uint8", "int32", "uint32", "uint"), t, x.pick("", "- 1", "+ 120", "/ 2", "* 50", "% 5"))
	case 9:
		return x.pick("kernel.Abs("+t+")", "(-"+t+")", "(^"+t+")", "int(sum % 5)", "int(float64("+t+" % 99) * 0.75)")
	case 10:
		return fmt.Sprintf("choose(%s, %s, %s)", x.test(), t, x.term(usual, depth-1))
	case 11:
		return fmt.Sprintf("(%s %s %s)", t, x.pick("+", "-", "*"), x.term(x.pick(x.items...), depth-1))
	}
	return fmt.Sprintf("(%s %s %s)", t, x.pick("+", "-"), x.offset())
}

func (x *indexer) test() string {
	usual := x.pick(x.items...)
	test := fmt.Sprintf("%s %s %s", x.term(usual, x.IntN(2)), x.pick("<", "<=", ">", ">=", "==", "!="),
		x.pick("0", x.offset(), x.pick(x.lens...)+"-1", x.term(x.pick(x.items...), 0)))
	if x.oneIn(4) {
		return fmt.Sprintf("%s(%s %s %s)", x.pick("", "!"), test, x.pick("&&", "||"), x.test())
	}
	return test
}

// read writes a load, whose indices are kept in range in one of the ways that programs use.
func (x *indexer) read() {
	var index, guards []string
	for axis, n := range x.lens {
		i, t := x.name("j"), x.term(x.items[axis%len(x.items)], x.IntN(3))
		switch x.IntN(16) {
		case 0, 1, 2:
			x.line("%s := min(max(%s, 0), %s-1)", i, t, n)
		case 3:
			x.line("%s := max(min(%s, %s-1), 0)", i, t, n)
		case 4, 5:
			x.line("%s := wrap(%s, %s)", i, t, n)
		case 6:
			x.line("%s := (%s + 4*%s) %% %[3]s", i, t, n)
		case 7:
			x.line("%s := %s\nif %[1]s < 0 {\n%[1]s += %[3]s\n} else if %[1]s >= %[3]s {\n%[1]s -= %[3]s\n}", i, t, n)
		case 8:
			x.line("%s := kernel.Abs(%s)\nif %[1]s >= %[3]s {\n%[1]s = max(2*%[3]s-2-%[1]s, 0)\n}", i, t, n)
		case 9:
			x.line("%s := %s", i, t)
			guards = append(guards, fmt.Sprintf("uint(%s) < uint(%s)", i, n))
		case 10: // one that may be wrong
			x.line("%s := %s", i, t)
			guards = append(guards, x.pick(i+" >= 0", i+" < "+n, i+" >= 0 && "+i+" <= "+n))
		default:
			x.line("%s := %s", i, t)
			guards = append(guards, fmt.Sprintf("%s >= 0 && %[1]s < %s", i, n))
		}
		index = append(index, i)
	}
	x.load(index, guards)
}

func (x *indexer) load(index, guards []string) {
	if load := fmt.Sprintf("sum = 31*sum + in.At(%s)", join(index)); len(guards) > 0 {
		x.line("if %s {\n%s\n}", strings.Join(guards, " && "), load)
	} else {
		x.line("%s", load)
	}
}

func (x *indexer) block(depth int) {
	locals := len(x.locals)
	for range x.IntN(2) {
		x.stmt(depth)
	}
	if x.read(); len(x.locals) > 0 && x.oneIn(2) {
		x.line("%s %s %s", x.pick(x.locals...), x.pick("=", "+=", "-="), x.pick(x.offset(), x.term(x.pick(x.items...), 1)))
	}
	x.locals = x.locals[:locals]
}

func (x *indexer) stmt(depth int) {
	switch kind := x.IntN(10); {
	case kind < 2:
		k := x.name("k")
		x.line("%s := %s\nsum += uint32(%[1]s)", k, x.term(x.pick(x.items...), 1))
		x.locals = append(x.locals, k)
	case kind == 2 && len(x.counters) > 0:
		x.line("if %s {\n%s\n}", x.test(), x.pick("break", "continue"))
	case kind == 3 && x.oneIn(2):
		x.line("if %s && %s {\nreturn\n}", x.test(), x.test())
	case depth == 0 || kind < 5:
		x.read()
	case kind < 7:
		x.line("if %s {", x.test())
		if x.block(depth - 1); x.oneIn(2) {
			x.line("} else {")
			x.block(depth - 1)
		}
		x.line("}")
	default:
		i, item := x.name("i"), x.pick(x.items...)
		x.line("for %s {\nsum += uint32(%s)", strings.ReplaceAll(x.pick(
			"I := -1; I <= 1; I++", "I := -a; I <= a; I++", "I := range "+x.pick(x.lens...), "I := range "+item+" % 4", "I := b; I > 0; I -= 2",
			"I := "+item+"; I < "+item+"+3; I++", "I := max("+item+"-2, 0); I <= "+item+"; I++", "I := 1; I < 9; I *= 2", "I := 0; I < "+item+"; I += 5",
		), "I", i), i)
		x.counters = append(x.counters, i)
		x.block(depth - 1)
		x.counters = x.counters[:len(x.counters)-1]
		x.line("}")
	}
}

// write ends the kernel with stores that no two items share. They stay within 2*n + 8 for coordinates below n.
func (x *indexer) write() {
	index := slices.Clone(x.items)
	if x.oneIn(4) {
		x.Shuffle(len(index), func(i, j int) { index[i], index[j] = index[j], index[i] })
	}
	axis := x.IntN(len(index))
	x.line("%slimit%s := out.Size()\nsum += uint32(limit)", strings.Repeat("_, ", axis), strings.Repeat(", _", len(index)-axis-1))
	forms := [][]string{{"I"}, {"I"}, {"I"}, {"I+1"}, {"I+max(b, 0)"}, {"limit-1-I"}, {"2*I"}, {"2*I", "2*I+1"}, {"(I+a+limit)%limit"}}
	coordinate := index[axis]
	for _, form := range forms[x.IntN(len(forms))] {
		index[axis] = strings.ReplaceAll(form, "I", coordinate)
		store := fmt.Sprintf("out.Set(%s, sum%s)", join(index), x.pick("", "", "", "+out.At("+join(index)+")"))
		switch x.IntN(8) {
		case 0:
			x.line("if %s {\n%s\n}", x.test(), store)
		case 1:
			x.line("if %s {\n%s\n} else if %s {\nsum++\n%[2]s\n}", x.test(), store, x.pick("true", x.test()))
		case 2:
			x.line("for range %s {\n%s\n}", x.pick("a", "2", x.pick(x.items...)+" % 3"), store)
		default:
			x.line("%s", store)
		}
	}
}

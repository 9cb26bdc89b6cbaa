package random

import (
	"fmt"
	"slices"
)

// computing writes a kernel with all types and statements.
func (w *writer) computing(name string) {
	dims := 1 + w.IntN(3)
	w.line("\n//celer:kernel")
	w.begin(name, dims, "")
	for range 6 {
		w.stmt(2)
	}
	w.end(dims)
}

// begin starts a kernel with a variable of each type, which may be followed by places that have it too.
func (w *writer) begin(name string, dims int, moreParams string) {
	w.line("func %s(at kernel.Item%d, out kernel.View%[2]d[uint64], whole kernel.View%[2]d[[3]uint64], reals kernel.View%[2]d[[2]float64], a, b int%s) {", name, dims, moreParams)
	w.line("words, floats := whole.At(%s), reals.At(%[1]s)\nvar h hash\nvar r [3]record", join(coordinates(dims)))
	w.variables = map[string][]string{"record": {"r[?]"}}
	for _, typ := range slices.Concat(integerTypes, floatTypes) {
		source := w.pick("words[0]", "words[1]", "words[2]", "words[0]", "words[1]", "words[2]", "a", "b", "at.X")
		if isFloat(typ) {
			source = w.pick("floats[0]", "floats[1]")
		}
		w.variables[typ] = []string{w.name("v")}
		w.line("%s := %s(%s)", w.variables[typ][0], typ, source)
	}
	for typ, place := range map[string]string{"int8": "r[?].a", "uint16": "r[?].b[?]", "float64": "r[?].c", "int32": "r[?].d", "uint64": "words[?]"} {
		w.variables[typ] = append(w.variables[typ], place)
	}
}

func (w *writer) end(dims int) {
	for _, typ := range slices.Concat(integerTypes, floatTypes) {
		w.observe(typ, w.variables[typ][0])
	}
	w.line("for i, e := range r {\nh.add(uint64(e.a) + uint64(e.b[i])<<8 + uint64(e.d)<<24 + floatBits(e.c) + words[i])\n}")
	w.line("out.Set(%s, h.value)\n}", join(coordinates(dims)))
}

func (w *writer) observe(typ, value string) {
	if isFloat(typ) {
		w.line("h.add(floatBits(float64(%s)))", value)
	} else {
		w.line("h.add(uint64(%s))", value)
	}
}

func (w *writer) block(depth int) {
	for range 1 + w.IntN(3) {
		w.stmt(depth)
	}
}

// stmt writes a statement that each item runs by itself.
func (w *writer) stmt(depth int) {
	switch kind := w.IntN(8); {
	case depth <= 0 || kind < 2:
		w.simple()
	case kind < 4:
		w.line("if %s {", w.condition(1))
		if w.block(depth - 1); w.oneIn(2) {
			w.line("} else %s{", w.pick("", "if "+w.condition(1)))
			w.block(depth - 1)
		}
		w.line("}")
	case kind < 5:
		w.line("switch %s & 3 {", w.expr(w.pick(integerTypes...), 1))
		for i, n := range w.Perm(3) {
			w.line("%s:", []string{"default", "case 0, 3", "case 1"}[n])
			if w.block(depth - 1); i < 2 && w.oneIn(3) {
				w.line("if %s {\nbreak\n}\nfallthrough", w.condition(0))
			}
		}
		w.line("}")
	default:
		w.loop(w.expr("int", 1), func() { w.block(depth - 1) }, func() string { return w.condition(1) })
	}
}

// loop writes one of a few turns, whose number follows from an int.
func (w *writer) loop(from string, body func(), condition func() string) {
	label, i, turns := w.name("loop"), w.name("i"), "("+from+" & 3)"
	w.line("%s:", label)
	switch w.IntN(5) {
	case 0:
		w.line("for %s := range %s + 1 {", i, turns)
	case 1:
		w.line("for %s := %s; %[1]s >= -1; %[1]s -= 2 {", i, turns)
	case 2:
		w.line("for %s := int8(124 + %s); %[1]s > 0; %[1]s++ {", i, turns)
	case 3:
		w.line("for %s := 1 + %s; %[1]s <= 9; %[1]s *= 2 {", i, turns)
	default:
		w.line("for %s := %s; %[1]s < 4; %[1]s++ {", i, turns)
	}
	w.line("h.add(uint64(%s))", i)
	w.counters, w.loops = append(w.counters, i), append(w.loops, label)
	body()
	w.line("if %s {\n%s %s\n}", condition(), w.pick("break", "continue"), label)
	if w.oneIn(2) {
		body()
	}
	w.counters, w.loops = w.counters[:len(w.counters)-1], w.loops[:len(w.loops)-1]
	w.line("}")
}

func (w *writer) simple() {
	switch typ := w.numberType(); w.IntN(10) {
	case 0:
		other := w.numberType()
		w.line("%s, %s = %s, %s", w.place(typ), w.place(other), w.expr(typ, 1), w.expr(other, 1))
	case 1:
		w.line("%s = record{a: %s, b: [3]uint16{1: %s}, c: %s}", w.place("record"), w.expr("int8", 1), w.expr("uint16", 1), w.expr("float64", 1))
	case 2:
		other := w.place("record")
		if other == "r[0]" { // go vet refuses a swap with itself
			other = "r[2]"
		}
		w.line("r[0], %s = %[1]s, r[0]", other)
	case 3, 4:
		if len(w.loops) > 0 {
			w.line("if %s {\n%s %s\n}", w.condition(1), w.pick("break", "continue"), w.pick(w.loops...))
			return
		}
		fallthrough
	case 5, 6:
		w.observe(typ, w.expr(typ, 3))
	default:
		w.line("%s %s %s", w.place(typ), w.pick("=", "+=", "-="), w.expr(typ, 3))
	}
}

// grouped writes a kernel whose items exchange values, under control flow that a group agrees on.
func (w *writer) grouped(name string) {
	dims := 1 + w.IntN(3)
	shape := [][]string{{"8"}, {"2x4", "4x2", "1x8"}, {"2x2x2", "2x1x4"}}[dims-1]
	w.line("\n//celer:kernel group=%s", w.pick(shape...))
	w.begin(name, dims, ", tile *[64]uint64, count *[2]int32")
	w.line("%s := at.Local()\n%s := at.Group()", join([]string{"lz", "ly", "lx"}[3-dims:]), join([]string{"gz", "gy", "gx"}[3-dims:]))
	w.line("me, group := %s, %s", []string{"lx", "8*ly + lx", "32*lz + 8*ly + lx"}[dims-1], []string{"gx", "3*gy + gx", "5*gz + 3*gy + gx"}[dims-1])
	w.line("h.add(uint64(me + group))")
	for range 3 {
		w.together(dims, 2)
	}
	if w.oneIn(2) {
		w.line("if %s && me%%2 == 0 {\nreturn\n}", w.condition(1))
	}
	w.end(dims)
}

// together writes statements that all items of a group enter at once.
func (w *writer) together(dims, depth int) {
	uniform := func() string {
		return fmt.Sprintf("(group + int(%s))", w.pick(slices.Concat(w.counters, w.counters, []string{"a", "b"})...))
	}
	condition := func() string { return fmt.Sprintf("%s%%%d == 0", uniform(), 2+w.IntN(3)) }
	body := func() {
		for range 1 + w.IntN(2) {
			w.together(dims, depth-1)
		}
	}
	switch kind := w.IntN(10); {
	case depth > 0 && kind < 2:
		w.line("if %s {", condition())
		if body(); w.oneIn(2) {
			w.line("} else {")
			body()
		}
		w.line("}")
	case depth > 0 && kind < 6:
		w.loop(uniform(), body, condition)
	case kind == 6 && len(w.loops) > 0:
		w.line("if %s {\n%s %s\n}", condition(), w.pick("break", "continue"), w.pick(w.loops...))
	case kind == 7 && w.oneIn(2):
		w.line("if %s && %s {\nout.Set(%s, h.value)\nreturn\n}", condition(), condition(), join(coordinates(dims)))
	default:
		w.exchange()
	}
}

func (w *writer) exchange() {
	outer := w.loops // one item must not leave them alone
	w.loops = nil
	w.stmt(w.IntN(2))
	w.loops = outer
	if w.oneIn(3) {
		w.line("kernel.Atomic%s(&count[%s&1], %s)", w.pick("Add", "Xor", "Min", "Max"), w.leaf("uint8"), w.expr("int32", 1))
		w.line("at.Barrier()\nh.add(uint64(count[me&1]))\nat.Barrier()")
		return
	}
	w.line("tile[me] += %s\nat.Barrier()", w.expr("uint64", 1))
	w.line("%s ^= tile[me^%s]\nat.Barrier()", w.place("uint64"), w.pick("1", "(int("+w.leaf("uint8")+")&9)"))
}

package frontend_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The front end", func() {
	const declarations = `var global int
		type Shape interface{ Area() int }
		type Square struct{ side int }
		func (s Square) Area() int { return s.side }
		func external() int`

	DescribeTable("refuses a statement at its line, and says what to write", func(body, advice string) {
		Expect(refusals(source(body, declarations))).To(ConsistOf(And(HavePrefix("3: "), ContainSubstring(advice))))
	},
		Entry(nil, "s := []int{1}; n = s[0]", "type []int; use an array"),
		Entry(nil, "_ = tile[1:]", "type []int; use an array"),
		Entry(nil, "_ = make([]int, n)", "cannot call make"),
		Entry(nil, "var m map[int]int; m[0] = 1", "use a switch"),
		Entry(nil, `s := "text"; _ = s`, "array of bytes"),
		Entry(nil, `n = int("text"[n])`, "array of bytes"),
		Entry(nil, `_ = string(rune(n))`, "array of bytes"),
		Entry(nil, "z := 2i; _ = z", "struct of two floats"),
		Entry(nil, "_ = uintptr(n)", "type uintptr"),
		Entry(nil, "func() {}()", "closures; declare the function at the top level"),
		Entry(nil, "f := external; f()", "call it by name"),
		Entry(nil, "_ = Square{}.Area", "call it by name"),
		Entry(nil, "Square.Area(Square{})", "method expressions"),
		Entry(nil, "var s Shape = Square{}; s.Area()", "use a concrete type"),
		Entry(nil, "_ = any(n)", "use a concrete type"),
		Entry(nil, "again: goto again", "use a loop"),
		Entry(nil, "defer v.At(0)", "before each return"),
		Entry(nil, "go v.At(0)", "already run in parallel"),
		Entry(nil, "select {}", "channels"),
		Entry(nil, "n = global", "package variable global; make it a constant"),
		Entry(nil, "global++", "package variable global"),
		Entry(nil, "println(n)", "kernel.Run"),
		Entry(nil, "panic(n)", "only with a constant"),
		Entry(nil, "external()", "not written in Go"),
		Entry(nil, "math.Gamma(1)", "math.Gamma"),
		Entry(nil, "bits.Div(1, 2, 3)", "bits.Div"),
		Entry(nil, "var p *int; _ = p", "set it where it is declared"),
		Entry(nil, "_ = tile == nil", "set it where it is declared"),
		Entry(nil, "p := &n; p = &tile[0]; *p = 1", "p cannot be changed"),
		Entry(nil, "at.X++", "at cannot be changed"),
		Entry(nil, "_ = [1]kernel.View1[int]{v}", "as a parameter of its own"),
		Entry(nil, "kernel.AtomicAdd(&n, 1)", "just assign it"),
		Entry(nil, "_ = struct{}{}", "no size"),
		Entry(nil, "var a [1 << 40][1 << 8]int; _ = a", "larger than 1048576 bytes"),
		Entry(nil, "n = undefined", "undefined: undefined"),
		Entry(nil, "v.Set(0, 1.5)", "truncated"),
	)

	DescribeTable("refuses a call at the line of the cause", func(body, declarations, want string) {
		Expect(refusals(source(body, declarations))).To(ConsistOf(HavePrefix(want)))
	},
		Entry(nil, "f(n)", "func f(n int) { g(n) }\nfunc g(n int) { if n > 0 { f(n - 1) } }", "6: a kernel cannot be recursive"),
		Entry(nil, "f(1, 2)", "func f(...int) {}", "3: a kernel cannot call p.f, which is variadic"),
		Entry(nil, "f(1)", "func f(x any) {}", "5: a kernel cannot use the type"),
		Entry(nil, "f(); f()", "func f() { x := 1 }", "5: declared and not used: x"),
		Entry(nil, "_ = T{}", "type T struct{ x missing }", "5: undefined: missing"),
		Entry(nil, "*f(tile, n) = 1", "func f(a *[4]int, n int) *int { if n > 0 { return &a[1] }; return &a[0] }", "5: a function that returns a *int must have one return"),
		Entry(nil, "var a, b [20_000]int; a[n], b[n] = 1, 2", "", "2: an item's arrays and structs, copies included, take 320000 bytes"),
	)

	DescribeTable("refuses a declaration", func(source, want string) {
		Expect(refusals(source)).To(ConsistOf(ContainSubstring(want)))
	},
		Entry(nil, "//celer:kernel\nfunc k() {}", "2: a kernel's first parameter must be"),
		Entry(nil, "//celer:kernel\nfunc k(kernel.Item1) int { return 0 }", "cannot have results"),
		Entry(nil, "//celer:kernel\nfunc k[T any](kernel.Item1) {}", "cannot be generic"),
		Entry(nil, "type T int\n//celer:kernel\nfunc (T) k(kernel.Item1) {}", "cannot be a method"),
		Entry(nil, "//celer:kernel\nfunc k(a, b kernel.Item1) {}", "one item"),
		Entry(nil, "//celer:kernel\nfunc k(at kernel.Item1, s ...int) { s[0] = 1 }", "kernel.View1"),
		Entry(nil, "//celer:kernel\nfunc k(at kernel.Item1, v kernel.View1[string]) { v.At(0) }", "type string"),
		Entry(nil, "//celer:kernel\nfunc k(at kernel.Item1, tile *[4]int) {}", "add group=SHAPE"),
		Entry(nil, "//celer:kernel\nfunc k(at kernel.Item1) { at.Barrier() }", "add group=SHAPE"),
		Entry(nil, "//celer:kernel group=2\nfunc k(at kernel.Item1, a, b *[100_000]int) {}", "local memory takes 1600000 bytes"),
		Entry(nil, "//celer:kernel\n\nfunc k(kernel.Item1) {}", "1: //celer:kernel must stand directly above"),
		Entry(nil, "//celer:kernel\n//celer:kernel fast\nfunc k(kernel.Item1) {}", "2: the function has a second"),
		Entry(nil, "package p\nimport (\"strconv\"; \"github.com/celer/celer/kernel\")\n//celer:kernel\nfunc k(kernel.Item1) { strconv.Itoa(1) }", "4: a kernel cannot call strconv.Itoa"),
		Entry(nil, "package p\nimport \"example.com/kernel\"\n//celer:kernel\nfunc k(kernel.Item1) {}", "2: could not import example.com/kernel"),
	)

	DescribeTable("refuses a directive", func(directive, want string) {
		Expect(refusals(directive + "\nfunc k(at kernel.Item1, data kernel.View1[int]) {}")).To(ConsistOf(And(HavePrefix("1: "), ContainSubstring(want))))
	},
		Entry(nil, "// celer:kernel", "write //celer:kernel"),
		Entry(nil, "//\u00a0celer:kernel group=4", "write //celer:kernel"),
		Entry(nil, "//celer: kernel", "write //celer:kernel"),
		Entry(nil, "//Celer:Kernel fast", "write //celer:kernel"),
		Entry(nil, "//celer:kernal", "write //celer:kernel"),
		Entry(nil, "//celar:kernel", "write //celer:kernel"),
		Entry(nil, "//celer:kernel,fast", "write //celer:kernel"),
		Entry(nil, "/* celer:kernel */", "write //celer:kernel"),
		Entry(nil, "//celer:kernel gruop=4", `did you mean "group"`),
		Entry(nil, "//celer:kernel group = 4", "no spaces"),
		Entry(nil, "//celer:kernel group=0", "positive"),
		Entry(nil, "//celer:kernel group=4x4", "takes an Item1"),
		Entry(nil, "//celer:kernel group=4294967296x4294967296", "up to 1024 items"),
		Entry(nil, "//celer:kernel group=4 group=8", "twice"),
		Entry(nil, "//celer:kernel fast=false", "no value"),
		Entry(nil, "//celer:kernel mapper=data, at", "no spaces"),
		Entry(nil, "//celer:kernel mapper=dta", `did you mean "data"`),
	)

	It("leaves prose about directives alone", func() {
		Expect(refusals("// celer:kernel marks a function, as in\n//\n//\t//celer:kernel\n//\n// celer: done\nfunc f() {}")).To(BeEmpty())
	})

	It("reports all refusals at once, each once, and none of their echoes", func() {
		Expect(refusals(source("s := []int{}\nn = s[0]\nif global > 0 {\nf()\n}\nf()", `var global int
			func f() { defer f() }
			// celer:kernel
			func g() {}
			//celer:kernel
			func h(kernel.Item1) { f() }`))).To(HaveExactElements(HavePrefix("3: "), HavePrefix("5: "), HavePrefix("11: "), HavePrefix("12: ")))
	})

	It("overlooks errors that no kernel meets, and branches that constants rule out", func() {
		Expect(refusals(source("if debug { println(n) }", "const debug = false\nvar task = kTask()\nfunc main() { kTask(1, 2) }"))).To(BeEmpty())
	})

	It("refuses a kernel that is too large once its calls are inlined", func() {
		var doubling strings.Builder
		for i := range 60 {
			fmt.Fprintf(&doubling, "func f%d() { f%d(); f%[2]d() }\n", i, i+1)
		}
		Expect(refusals(source("f0()", doubling.String(), "func f60() {}"))).To(ConsistOf(HavePrefix("2: with its calls inlined, the kernel has more than 200000")))
	})
})

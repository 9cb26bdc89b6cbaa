package bounds_test

import (
	"strings"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

type raceCase struct {
	source string
	k      int
	want   string // a part of the error, or nothing if there is none
}

// checkRaces runs each kernel over 1,000 items an axis.
func checkRaces(t *testing.T, out, other ir.ParamID, buffers int, cases []raceCase) {
	t.Helper()
	for _, c := range cases {
		a := analyze(t, c.source)
		k := a.Program().Kernel
		_, accesses := a.Bind(envOf(k, cube(1000, k.Dims).Box(), func(p ir.Param) grid.Shape { return cube(buffers, p.Dims) }, c.k), nil)
		err := accesses[out].Races.Between(out, other)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with k = %d, got %v, want %q, for\n%s", c.k, err, c.want, c.source)
		}
	}
}

func TestItemsThatStoreOneElementAreFoundOnceTheArgumentsAreKnown(t *testing.T) {
	const b, v, large = 1, 2, 1 << 22
	checkRaces(t, v, v, large, []raceCase{
		{plane("", "v.Set(y*k+x, 1)"), 3, "both write element"},
		{plane("", "v.Set(y*k+x, 1)"), 377, "both write element"},
		{plane("", "v.Set(y*k+x, 1)"), 999, "the items [1 0] and [0 999] both write element [999] of v"},
		{plane("", "v.Set(y*k+x, 1)"), 1000, ""},
		{plane("", "if x < k { v.Set(y*k+x, 1) }"), 3, ""},
		{plane("", "for c := range 3 { v.Set((y*k+x)*3+c, 1) }"), 1000, ""},
		{plane("", "if x == y { v.Set(0, 1) }"), 0, "both write element [0]"},
	})
	checkRaces(t, b, b, large, []raceCase{
		{line("", "b.Set(x%k, 1)"), 77, "the items [0] and [77]"},
		{line("", "b.Set(x%k, 1)"), 1000, ""},
		{line("", "b.Set(x*k, 1)"), 0, "the items [0] and [500]"},
		{line("", "b.Set(int(uint8(x)), 1)"), 0, "the items [0] and [256]"},
		{line("", "b.Set(x*2/3, 1)"), 0, "the items [0] and [1]"},
		{line("", "if a.At(x) > 0 { b.Set(x%k, 1) } else { b.Set(x%k, 2) }"), 9, "both write"},
		{line("", "if a.At(x) > 0 { b.Set(x%k, 1) }"), 9, ""},
		{line("", "for d := range k { b.Set(x*10+d, 1) }"), 25, "both write"},
		{line("", "for d := range k { b.Set(x*10+d, 1) }"), 10, ""},
		{line("", "for d := range k { if d == 10 { break }; b.Set(x*10+d, 1) }"), 25, ""},
		{line("", "for i := x; i < n; i += 1000 { b.Set(i, 1) }"), 0, ""},
		{line("group=8", "b.Set(at.Group()*k, 1)"), 1, ""},
		{line("group=8", "b.Set(at.Group()*k, 1)"), 0, "both write"},
		{plane("", "if x <= y { b.Set(y, x, 1); b.Set(x, y, 1) }"), 0, ""},
	})
}

func TestOneBufferMayBeTwoViewsUnlessItemsMeetThroughThem(t *testing.T) {
	const a, b = 0, 1
	checkRaces(t, b, a, 1000, []raceCase{
		{plane("", clampedStar), 0, "item [0 0] reads element [1 0] through a, and item [1 0] writes it through b"},
		{plane("", life), 0, "reads element"},
		{plane("", blur), 2, "reads element"},
		{plane("", blur), 0, ""},
		{plane("", "b.Set(x, y, a.At(y, x))"), 0, "reads element"},
		{plane("", "b.Set(y, x, a.At((y+37*k)%h, (x+91*k)%w))"), 3, "reads element"},
		{plane("", "b.Set(y, x, a.At(y, v.At(x)))"), 0, "an index of a is not known"},
		{plane("", "if x == 0 { b.Set(y, 0, a.At(y, v.At(y))) }"), 0, ""},
		{plane("", "b.Set(y, x, 2*a.At(y, x))"), 0, ""},
		{plane("", "if (x+y)%2 == k { b.Set(y, x, a.At(y, (x+1)%w)) }"), 1, ""},
		{line("", "if x < k { b.Set(x, a.At(x+k)) }"), 500, ""},
		{line("", "if x < 400 { b.Set(x, a.At(x+k)) }"), 399, "reads element [399]"},
		{line("", "a.Set(n-1-x, 1); b.Set(x, 2)"), 0, "writes element"},
		{line("group=8", "sum = a.At(x^1); at.Barrier(); b.Set(x, sum)"), 0, ""},
	})
}

func TestAStencilCannotWriteWhatItsNeighboursRead(t *testing.T) {
	const b = 1
	checkRaces(t, b, b, 1000, []raceCase{
		{line("", "b.Set(x, b.At(max(x-1, 0))+1)"), 0, "item [1] reads element [0] of b, which item [0] writes"},
		{line("", "if x >= k { b.Set(x, b.At(x)+b.At(x-k)) }"), 64, "reads element"},
		{line("", "if x >= k { b.Set(x, b.At(x)+b.At(x-k)) }"), 500, ""},
		{plane("", "b.Set(y, x, b.At(x, y))"), 0, "reads element"},
		{plane("", "if x < y { sum = b.At(y, x); b.Set(y, x, b.At(x, y)); b.Set(x, y, sum) }"), 0, ""},
		{plane("", "b.Set(y, x, min(b.At(y, x), b.At(y, k)+b.At(k, x)))"), 1, ""},
		{plane("", "if (x+y)%2 == k { b.Set(y, x, b.At(y, (x+1)%w)) }"), 1, ""},
	})
}

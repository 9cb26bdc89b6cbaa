package proptest

import (
	"fmt"
	"strings"

	"github.com/celer/celer/grid"
)

// source returns a kernel in OpenCL C. Its lists of elements become one table, in which the list for an
// access and item lies between two entries of another.
func (t *task) source() string {
	var (
		names            = []string{"salt"}
		elements, bounds = []int{0}, []int{1}
		code             strings.Builder
	)
	loop := func(lists [][]int, statement string) {
		fmt.Fprintf(&code, "for (int k = bounds[%d + item]; k < bounds[%[1]d + item + 1]; k++) { long e = elements[k]; %s; }\n", len(bounds)-1, statement)
		for _, list := range lists {
			elements = append(elements, list...)
			bounds = append(bounds, len(elements))
		}
	}
	for i := range t.reductions {
		names = append(names, fmt.Sprint("r", i))
	}
	for i, a := range t.accesses {
		names = append(names, fmt.Sprint("a", i))
		loop(a.reads, fmt.Sprintf("hash = mixed(hash, CELER_AT(a%d%s))", i, indices(a.buffer.shape)))
	}
	for i, a := range t.accesses {
		if a.mode.Produces() {
			loop(a.writes, fmt.Sprintf("CELER_AT(a%d%s) = mixed(hash, e)", i, indices(a.buffer.shape)))
		}
	}
	for i, r := range t.reductions {
		fmt.Fprintf(&code, "{ ulong value = mixed(hash, %d); long e = (value >> 33) %% %d; ", i, r.buffer.shape.Area())
		if r.buffer.shape.Area() == 1 {
			fmt.Fprintf(&code, "CELER_REDUCE(r%d, value | 1); }\n", i)
		} else {
			fmt.Fprintf(&code, "CELER_REDUCE_AT(r%d%s, value | 1); }\n", i, indices(r.buffer.shape))
		}
	}
	table := strings.NewReplacer("[", "{", "]", "}", " ", ",")
	return fmt.Sprintf(`__constant int elements[] = %s;
__constant int bounds[] = %s;
ulong mixed(ulong hash, ulong value) { hash = ((hash ^ value) + 1) * %dUL; return hash ^ (hash >> %d); }
CELER_KERNEL(%s) {
long item = CELER_LINEAR_ID;
ulong hash = mixed(salt, item);
%s}`, table.Replace(fmt.Sprint(elements)), table.Replace(fmt.Sprint(bounds)), uint64(mixFactor), mixShift, strings.Join(names, ", "), &code)
}

// indices returns the further macro arguments that name the element at the position e.
func indices(shape grid.Shape) (text string) {
	stride := 1
	for axis := shape.Dims() - 1; axis >= 0; axis-- {
		length := max(shape.Len(axis), 1)
		text, stride = fmt.Sprintf(", e / %d %% %d%s", stride, length, text), stride*length
	}
	return text
}

package main

import (
	"github.com/celer/celer/grid"
	"github.com/celer/celer/runtime"
)

// step overwrites prev with the field one step after cur. The mappers declare that each chunk reads its
// own cells of cur and the four neighbours of each, so that celer knows which cells to move.
func step(prev, cur *runtime.Buffer[float32], c float32) runtime.Kernel {
	dst, src, k := prev.ReadWrite(grid.OneToOne()), cur.Read(grid.Star(1, 1)), runtime.Scalar(c)
	h, w := cur.Shape().Len(0), cur.Shape().Len(1)
	return runtime.Kernel{
		Name:  "step",
		Range: cur.Box(),
		Args:  []runtime.Arg{dst, src, k},
		Go: func(ch *runtime.Chunk) {
			next, u, c := dst.View(ch), src.View(ch), k.Value(ch)
			y0, y1 := ch.Box.Span(0)
			x0, x1 := ch.Box.Span(1)
			for y := y0; y < y1; y++ {
				up, down := u.Row(max(y-1, 0), x0, x1), u.Row(min(y+1, h-1), x0, x1)
				before, after := u.At(y, max(x0-1, 0)), u.At(y, min(x1, w-1))
				stepRow(next.Row(y, x0, x1), u.Row(y, x0, x1), up, down, before, after, c)
			}
		},
		OpenCL: stepSource,
		CUDA:   stepSource,
	}
}

// stepSource updates one cell. It keeps to what OpenCL C and CUDA C++ have in common, so it serves as both.
const stepSource = `
CELER_KERNEL(next, u, c) {
	const long y = CELER_ID(0), x = CELER_ID(1), h = CELER_LEN(u, 0), w = CELER_LEN(u, 1);
	const float mid = CELER_AT(u, y, x);
	const float around = CELER_AT(u, max(y - 1, 0L), x) + CELER_AT(u, min(y + 1, h - 1), x) +
		CELER_AT(u, y, max(x - 1, 0L)) + CELER_AT(u, y, min(x + 1, w - 1));
	CELER_AT(next, y, x) = 2 * mid - CELER_AT(next, y, x) + c * (around - 4 * mid);
}`

// stepRow updates one row, given the cells just before and after it.
func stepRow(next, row, up, down []float32, before, after, c float32) {
	n := len(row)
	next, up, down = next[:n], up[:n], down[:n] // so that the loop needs no bounds checks
	left, mid := before, row[0]
	for x := 0; x < n-1; x++ {
		right := row[x+1]
		next[x] = cell(next[x], mid, up[x]+down[x]+left+right, c)
		left, mid = mid, right
	}
	next[n-1] = cell(next[n-1], mid, up[n-1]+down[n-1]+left+after, c)
}

// cell converts each product, which keeps Go from fusing it with an add on some processors.
func cell(prev, mid, around, c float32) float32 {
	return float32(2*mid) - prev + float32(c*(around-float32(4*mid)))
}

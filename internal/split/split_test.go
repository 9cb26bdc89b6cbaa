package split_test

import (
	"math"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/regions/bitmap"
	"github.com/celer/celer/internal/split"
)

var unit = grid.Point{1, 1, 1}

func chunks(box grid.Box, granule grid.Point, n int, twoD bool) (all []grid.Box) {
	tiling := split.New(box, granule, n, twoD)
	for i := range tiling.Len() {
		all = append(all, tiling.Chunk(i))
	}
	return all
}

// tiles lays lengths out from the box's corner, row by row.
func tiles(box grid.Box, rows, columns []int) (all []grid.Box) {
	top := box.Min()[0]
	for _, height := range rows {
		left := box.Min()[1]
		for _, width := range columns {
			all = append(all, box.With(0, top, top+height).With(1, left, left+width))
			left += width
		}
		top += height
	}
	return all
}

var _ = DescribeTable("The 1-D split cuts axis 0 evenly, the larger chunks first",
	func(box grid.Box, granule, n int, rows []int) {
		Expect(chunks(box, grid.Point{granule, 1, 1}, n, false)).To(Equal(tiles(box, rows, []int{box.Len(1)})))
	},
	Entry("13 by 5", grid.Span(0, 13), 1, 5, []int{3, 3, 3, 2, 2}),
	Entry("96 by 3 in granules of 48", grid.Span(0, 96), 48, 3, []int{48, 48}),
	Entry("with an offset", grid.Size(7, 9).At(-3, 5), 1, 2, []int{4, 3}),
	Entry("fewer rows than chunks", grid.Size(2, 100).Box(), 1, 8, []int{1, 1}),
	Entry("a point", grid.Size().Box(), 1, 8, []int{1}),
	Entry("nothing", grid.Box{}, 1, 8, nil),
)

var _ = DescribeTable("The 2-D split",
	func(shape grid.Shape, n int, rows, columns []int) {
		Expect(chunks(shape.Box(), unit, n, true)).To(Equal(tiles(shape.Box(), rows, columns)))
	},
	Entry("takes the squarest factors", grid.Size(8, 8), 4, []int{4, 4}, []int{4, 4}),
	Entry("gives axis 0 of a square the larger factor", grid.Size(100, 100), 6, []int{34, 33, 33}, []int{50, 50}),
	Entry("counts a near square as one", grid.Size(100, 108), 2, []int{50, 50}, []int{108}),
	Entry("otherwise takes the shorter perimeter", grid.Size(100, 112), 2, []int{100}, []int{56, 56}),
	Entry("prefers more chunks to square ones", grid.Size(1, 8), 4, []int{1}, []int{2, 2, 2, 2}),
	Entry("settles for fewer chunks", grid.Size(2, 3), 7, []int{2}, []int{1, 1, 1}),
	Entry("never cuts axis 2", grid.Size(1, 1, 8), 4, []int{1}, []int{1}),
)

// deal hands out granules one at a time.
func deal(length, granule, parts int) []int {
	lengths := make([]int, parts)
	for i := range length / granule {
		lengths[i%parts] += granule
	}
	return lengths
}

// bestGrid lists a candidate for every divisor, and takes the first with most tiles.
func bestGrid(box grid.Box, rows, columns, n int) [2]int {
	count := func(g [2]int) int { return g[0] * g[1] }
	perimeter := func(g [2]int) int { return box.Len(0)/g[0] + box.Len(1)/g[1] }
	squareness := math.Sqrt(float64(box.Area())) / float64(box.Len(0))
	var candidates [][2]int
	for f := n; f >= 1; f-- {
		if f*f > n || n%f != 0 {
			continue
		}
		p, q := [2]int{min(f, rows), min(n/f, columns)}, [2]int{min(n/f, rows), min(f, columns)}
		if count(p) > count(q) || count(p) == count(q) && (squareness <= 0.95 || squareness >= 1.05) && perimeter(p) < perimeter(q) {
			q = p
		}
		candidates = append(candidates, q)
	}
	return slices.MaxFunc(candidates, func(a, b [2]int) int { return count(a) - count(b) })
}

func TestTilingsAgreeWithDealingOutGranules(t *testing.T) {
	bitmap.Check(t, 30, func(t *rapid.T) {
		dims, n, twoD := bitmap.Dims(t), rapid.IntRange(1, 40).Draw(t, "n"), rapid.Bool().Draw(t, "2-D")
		granule, granules := unit, unit
		var lo, hi grid.Point
		for axis := range dims {
			granule[axis], granules[axis] = rapid.IntRange(1, 3).Draw(t, "granule"), rapid.IntRange(1, 24).Draw(t, "granules")
			lo[axis] = rapid.IntRange(-5, 5).Draw(t, "offset")
			hi[axis] = lo[axis] + granule[axis]*granules[axis]
		}
		box, parts := grid.NewBox(dims, lo, hi), [2]int{min(n, granules[0]), 1}
		if twoD {
			parts = bestGrid(box, granules[0], granules[1], n)
		}
		want := tiles(box, deal(box.Len(0), granule[0], parts[0]), deal(box.Len(1), granule[1], parts[1]))
		if got := chunks(box, granule, n, twoD); !slices.Equal(got, want) {
			t.Fatalf("%v by %d is %v, not %v", box, n, got, want)
		}

		items, met := bitmap.Box(t, dims).Hull(rapid.SampledFrom(append(want, grid.Box{})).Draw(t, "chunk")), []int{-1}
		for i, chunk := range want {
			if chunk.Overlaps(items) {
				met = append(met, i)
			}
		}
		tiling := split.New(box, granule, n, twoD)
		if got := tiling.AppendOverlapping([]int{-1}, items); !slices.Equal(got, met) {
			t.Fatalf("of %v, %v overlaps %v, not %v", want, items, got[1:], met[1:])
		}
	})
}

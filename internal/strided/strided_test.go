package strided_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/strided"
)

func around(t *rapid.T, box grid.Box) grid.Box {
	margin := rapid.SampledFrom([]int{0, 0, 0, 1, 3})
	for axis := range box.Dims() {
		lo, hi := box.Span(axis)
		box = box.With(axis, lo-margin.Draw(t, "before"), hi+margin.Draw(t, "after"))
	}
	return box
}

func TestAMoveCopiesItsBoxInTheLongestRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, elem := rapid.IntRange(0, 3).Draw(t, "dims"), rapid.IntRange(1, 5).Draw(t, "element")
		var lo, hi grid.Point
		for axis := range dims {
			lo[axis] = rapid.IntRange(3, 6).Draw(t, "start")
			hi[axis] = lo[axis] + rapid.IntRange(1, 4).Draw(t, "length")
		}
		box := grid.NewBox(dims, lo, hi)
		to, from := around(t, box), around(t, box)
		src, got, want := make([]byte, from.Area()*elem), make([]byte, to.Area()*elem), make([]byte, to.Area()*elem)
		for i := range src {
			src[i] = byte(1 + i%251)
		}
		runs, next := 0, [2]int{-1, -1}
		for p := range box.Points {
			copy(want[to.Index(p)*elem:][:elem], src[from.Index(p)*elem:])
			if next != [2]int{to.Index(p), from.Index(p)} {
				runs++
			}
			next = [2]int{to.Index(p) + 1, from.Index(p) + 1}
		}
		m := strided.Between(to, from, box, elem)
		m.Copy(got, src)
		if !bytes.Equal(got, want) {
			t.Fatalf("%+v copied wrongly", m)
		}
		if m.Dst.Run != m.Src.Run || m.Dst.Count != m.Src.Count || m.Src.Count[0]*m.Src.Count[1] != runs || m.Src.Contiguous() != (runs == 1) {
			t.Fatalf("%+v should have %d runs", m, runs)
		}
		for _, l := range []strided.Layout{m.Dst, m.Src, strided.Of(from, box, elem)} {
			if l.Size() != box.Area()*elem || l.Stride[1] < l.Run || l.Stride[0] < l.Count[1]*l.Stride[1] || l.Stride[0]%l.Stride[1] != 0 {
				t.Fatalf("a driver would refuse %+v", l)
			}
		}
	})
}

func TestEvenlySpacedRunsUseOneAxis(t *testing.T) {
	all := grid.Size(4, 5, 6).Box()
	got := strided.Of(all, all.With(2, 1, 3), 4)
	if want := (strided.Layout{Offset: 4, Run: 8, Count: [2]int{1, 20}, Stride: [2]int{480, 24}}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

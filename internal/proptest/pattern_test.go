package proptest

import (
	"fmt"
	"slices"

	"github.com/celer/celer/grid"
)

// A pattern is a range mapper, together with a model of what each single item touches that owes nothing
// to the mapper.
type pattern struct {
	name   string
	mapper grid.Mapper
	terms  []term // united
	// diagonal says that two of a buffer's axes follow one of the task's, so chunks declare more than
	// their items claim.
	diagonal bool
}

type term [grid.MaxDims]rule

// A rule gives the interval that an item claims on one axis, of which it leaves the last gap indices alone.
type rule struct {
	span func(item grid.Point) (lo, hi int)
	gap  int
	edge edge
}

type edge int

const (
	clipped edge = iota
	clamped
	wrapped
)

func (r rule) indices(item grid.Point, length int, withGap bool) (indices []int) {
	lo, hi := r.span(item)
	if !withGap {
		hi -= r.gap
	}
	for i := lo; i < hi; i++ {
		switch {
		case r.edge == wrapped:
			indices = append(indices, (i%length+length)%length)
		case r.edge == clamped:
			indices = append(indices, min(max(i, 0), length-1))
		case 0 <= i && i < length:
			indices = append(indices, i)
		}
	}
	return indices
}

// elements lists, for each item, the row-major positions that it touches or, with its gaps, claims.
func (p pattern) elements(items grid.Box, shape grid.Shape, withGaps bool) [][]int {
	lists := make([][]int, items.Area())
	if shape.Area() == 0 {
		return lists
	}
	for item := range items.Points {
		var list []int
		for _, t := range p.terms {
			axes := [grid.MaxDims][]int{{0}, {0}, {0}}
			for axis := range shape.Dims() {
				axes[axis] = t[axis].indices(item, shape.Len(axis), withGaps)
			}
			for _, i := range axes[0] {
				for _, j := range axes[1] {
					for _, k := range axes[2] {
						list = append(list, (i*shape.Len(1)+j)*shape.Len(2)+k)
					}
				}
			}
		}
		slices.Sort(list)
		lists[items.Index(item)] = slices.Compact(list)
	}
	return lists
}

func between(lo, hi int) rule { return rule{span: func(grid.Point) (int, int) { return lo, hi }} }

func along(axis, stride, lo, hi int) rule {
	return rule{span: func(item grid.Point) (int, int) { return stride*item[axis] + lo, stride*item[axis] + hi }}
}

func itself() term { return term{along(0, 1, 0, 1), along(1, 1, 0, 1), along(2, 1, 0, 1)} }

func within(box grid.Box) term {
	return term{between(box.Span(0)), between(box.Span(1)), between(box.Span(2))}
}

func oneToOne() pattern {
	return pattern{name: "OneToOne", mapper: grid.OneToOne(), terms: []term{itself()}}
}

func all(shape grid.Shape) pattern {
	return pattern{name: "All", mapper: grid.All(), terms: []term{within(shape.Box())}}
}

func fixed(box grid.Box) pattern {
	if box.Empty() {
		return pattern{name: "Fixed(empty)", mapper: grid.Fixed(box)}
	}
	return pattern{name: fmt.Sprintf("Fixed(%v)", box), mapper: grid.Fixed(box), terms: []term{within(box)}}
}

func slice(shape grid.Shape, axis int) pattern {
	t := itself()
	t[axis] = between(0, shape.Len(axis))
	return pattern{name: fmt.Sprintf("Slice(%d)", axis), mapper: grid.Slice(axis), terms: []term{t}}
}

func neighborhood(extents ...int) pattern {
	t := itself()
	for axis, extent := range extents {
		t[axis] = along(axis, 1, -extent, extent+1)
	}
	return pattern{name: fmt.Sprint("Neighborhood", extents), mapper: grid.Neighborhood(extents...), terms: []term{t}}
}

func star(extents ...int) pattern {
	p := pattern{name: fmt.Sprint("Star", extents), mapper: grid.Star(extents...), terms: []term{itself()}}
	for axis, extent := range extents {
		arm := itself()
		arm[axis] = along(axis, 1, -extent, extent+1)
		p.terms = append(p.terms, arm)
	}
	return p
}

func shift(by ...int) pattern {
	t := itself()
	for axis, offset := range by {
		t[axis] = along(axis, 1, offset, offset+1)
	}
	return pattern{name: fmt.Sprint("Shift", by), mapper: grid.Shift(by...), terms: []term{t}}
}

func transpose() pattern {
	return pattern{name: "Transpose", mapper: grid.Transpose(), terms: []term{{along(1, 1, 0, 1), along(0, 1, 0, 1)}}}
}

func evenSplit(items grid.Box, shape grid.Shape, granularity int) pattern {
	ends := make([]int, items.Len(0)+1)
	for granule := range shape.Len(0) / granularity {
		for i := granule%items.Len(0) + 1; i < len(ends); i++ {
			ends[i] += granularity
		}
	}
	ends[len(ends)-1] = shape.Len(0)
	t := within(shape.Box())
	t[0].span = func(item grid.Point) (int, int) { return ends[items.Index(item)], ends[items.Index(item)+1] }
	return pattern{name: fmt.Sprintf("EvenSplit(%d)", granularity), mapper: grid.EvenSplit(granularity), terms: []term{t}}
}

// scatter is a function that gives the n-th item the element at position n*stride+offset, modulo period.
// What lies past the buffer is clipped.
func scatter(items grid.Box, shape grid.Shape, stride, offset, period int) pattern {
	cell := func(item grid.Point) grid.Box {
		position := (items.Index(item)*stride + offset) % period
		if position >= shape.Area() {
			return grid.Box{}
		}
		p := index(shape, position)
		return grid.NewBox(shape.Dims(), p, grid.Point{p[0] + 1, p[1] + 1, p[2] + 1})
	}
	var t term
	for axis := range t {
		t[axis].span = func(item grid.Point) (int, int) { return cell(item).Span(axis) }
	}
	return pattern{name: fmt.Sprintf("Func(%d*n+%d mod %d)", stride, offset, period), terms: []term{t}, mapper: grid.Func(func(c grid.Chunk) grid.Region {
		var cells []grid.Box
		for item := range c.Box.Points {
			cells = append(cells, cell(item))
		}
		return grid.RegionOf(cells...)
	})}
}

// An axisSpec is the interval [stride*i+lo, stride*i+hi-gap) for item i on the task's axis from, or
// [lo, hi) if the stride is 0.
type axisSpec struct {
	from, stride, lo, hi, gap int
	edge                      edge
}

func axes(specs ...axisSpec) pattern {
	p := pattern{name: fmt.Sprintf("Axes%+v", specs), terms: make([]term, 1)}
	made := make([]grid.Axis, len(specs))
	for i, s := range specs {
		a := grid.Between(s.lo, s.hi-s.gap)
		if s.stride != 0 {
			a = grid.Strided(s.from, s.stride).Widened(-s.lo, s.hi-s.gap-max(s.stride, -s.stride))
			p.diagonal = p.diagonal || slices.ContainsFunc(specs[:i], func(o axisSpec) bool { return o.stride != 0 && o.from == s.from })
		}
		made[i] = [...]grid.Axis{clipped: a, clamped: a.Clamped(), wrapped: a.Wrapped()}[s.edge]
		p.terms[0][i] = rule{along(s.from, s.stride, s.lo, s.hi).span, s.gap, s.edge}
	}
	p.mapper = grid.Axes(made...)
	return p
}

func (p pattern) union(o pattern) pattern {
	return pattern{"Union(" + p.name + ", " + o.name + ")", grid.Union(p.mapper, o.mapper), slices.Concat(p.terms, o.terms), p.diagonal || o.diagonal}
}

func (p pattern) wrapped() pattern {
	p.name, p.mapper, p.terms = p.name+".Wrapped", p.mapper.Wrapped(), slices.Clone(p.terms)
	for i := range p.terms {
		for axis := range p.terms[i] {
			p.terms[i][axis].edge = wrapped
		}
	}
	return p
}

// pattern draws a mapper that fits a task and a buffer. For a writer it leans to those under which items
// tend to keep apart.
func (g *generator) pattern(items grid.Box, shape grid.Shape, writer bool) pattern {
	dims, alike := shape.Dims(), items.Dims() == shape.Dims()
	perAxis := func(lo, hi int) (amounts []int) {
		for range dims {
			amounts = append(amounts, g.between(lo, hi))
		}
		return amounts
	}
	switch kind := g.below(20); {
	case kind <= 2 && alike, kind <= 6 && alike && writer:
		return oneToOne()
	case kind <= 4 && alike:
		return neighborhood(perAxis(0, 2)...)
	case kind <= 6 && alike:
		return star(perAxis(0, 2)...)
	case kind <= 8 && alike:
		return shift(perAxis(-3, 3)...)
	case kind == 9 && alike && dims > 0:
		return slice(shape, g.below(dims))
	case kind == 10 && alike && dims == 2:
		return transpose()
	case kind <= 10 && items.Dims() == 1 && dims > 0 && g.oneIn(2):
		return evenSplit(items, shape, g.between(1, 3))
	case kind == 11 || kind <= 2:
		return all(shape)
	case kind == 12 || kind <= 4:
		return fixed(g.part(shape.Box()))
	case kind == 13 || kind == 14:
		return g.pattern(items, shape, writer).wrapped()
	case kind == 15:
		return g.pattern(items, shape, writer).union(g.pattern(items, shape, writer))
	case kind == 16 && dims > 0:
		return scatter(items, shape, g.between(1, 7), g.below(5), max(shape.Area(), items.Area(), 1)+g.below(2))
	}
	specs, first := make([]axisSpec, dims), g.below(3)
	for i := range specs {
		s := &specs[i]
		if s.edge = pick(g, clipped, clipped, clamped, wrapped); i >= items.Dims() && !g.oneIn(4) || items.Dims() == 0 {
			s.lo = g.between(-1, shape.Len(i)/2)
			s.hi = s.lo + g.between(1, shape.Len(i)+1)
			continue
		}
		s.from, s.stride, s.lo = (first+i)%items.Dims(), pick(g, 1, 1, 2, -1, 3, -2), g.between(-2, 2)
		if s.stride < 0 {
			s.lo += shape.Len(i) - 1
		}
		width := max(s.stride, -s.stride)
		if s.hi, s.gap = s.lo+width, g.below(width); !writer {
			s.hi += g.below(3)
		}
	}
	return axes(specs...)
}

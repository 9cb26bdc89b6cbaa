// Package cover turns the many small pieces that a kernel's accesses touch into a mapper of few terms.
package cover

import "github.com/celer/celer/grid"

// A Reach says which indices of one buffer axis an item touches: Scale*run+Lo to Scale*run+Hi, where run is
// (item[Axis]-Origin)/Length, rounded down. If Scale is 0, so are Axis, Length and Origin. No number is so great
// that a sum of a few overflows, for any item of the task.
type Reach struct {
	Axis, Length, Origin int
	Scale, Lo, Hi        int
}

// A Piece says that each of a box of items touches a product of intervals, as far as that lies in the buffer.
type Piece struct {
	Items grid.Box
	Axes  [grid.MaxDims]Reach
}

// base returns what Lo and Hi are added to for an item.
func (r *Reach) base(item int) int {
	if r.Scale == 0 {
		return 0
	}
	item -= r.Origin
	if r.Length == 1 {
		return r.Scale * item
	}
	run := item / r.Length
	if item%r.Length < 0 {
		run--
	}
	return r.Scale * run
}

// ends returns the bases of the first and the last of some items.
func (r *Reach) ends(items *grid.Box) (first, last int) {
	lo, hi := items.Span(r.Axis)
	return r.base(lo), r.base(hi - 1)
}

// hull returns the least and the greatest index that any of the items touches.
func (r *Reach) hull(items *grid.Box) (lo, hi int) {
	first, last := r.ends(items)
	return min(first, last) + r.Lo, max(first, last) + r.Hi
}

func (r *Reach) sameRuns(o *Reach) bool {
	return r.Axis == o.Axis && r.Length == o.Length && r.Origin == o.Origin
}

// parallel reports whether the two differ by the same amounts for all items.
func (r *Reach) parallel(o *Reach) bool { return r.Scale == o.Scale && r.sameRuns(o) }

func (r *Reach) axis(length int, wrapped bool) grid.Axis {
	if r.Scale == 0 {
		if r.Lo <= 0 && r.Hi >= length-1 {
			return grid.Whole()
		}
		return grid.Between(r.Lo, r.Hi+1)
	}
	a := grid.Strided(r.Axis, r.Scale).Widened(-r.Lo, r.Hi+1-max(r.Scale, -r.Scale)).Divided(r.Length, r.Origin)
	if wrapped {
		return a.Wrapped()
	}
	return a
}

// hull returns the least and the greatest index within the buffer that a piece may touch on one axis.
func (s *Set) hull(p *Piece, axis int) (lo, hi int) {
	lo, hi = p.Axes[axis].hull(&p.Items)
	last := min(s.buffer.Len(axis), maxLength) - 1
	if s.wrapped[axis] && (lo < 0 || hi > last) {
		return 0, last
	}
	return max(lo, 0), min(hi, last)
}

// maxLength is more than any axis of a buffer that has elements.
const maxLength = 1 << 57

func (s *Set) touchesNothing(p *Piece) bool {
	if p.Items.Empty() {
		return true
	}
	for axis := range s.buffer.Dims() {
		if lo, hi := s.hull(p, axis); lo > hi || p.Axes[axis].Lo > p.Axes[axis].Hi {
			return true
		}
	}
	return false
}

// covers reports whether each item touches through outer all that it does through inner.
func (s *Set) covers(outer, inner *Piece) bool {
	if !outer.Items.Covers(inner.Items) {
		return false
	}
	for axis := range s.buffer.Dims() {
		o, i := &outer.Axes[axis], &inner.Axes[axis]
		if o.parallel(i) && o.Lo <= i.Lo && i.Hi <= o.Hi {
			continue
		}
		first, last := o.ends(&inner.Items)
		if o.Scale != 0 && o.sameRuns(i) {
			innerFirst, innerLast := i.ends(&inner.Items)
			if o.Lo+max(first-innerFirst, last-innerLast) <= i.Lo && i.Hi <= o.Hi+min(first-innerFirst, last-innerLast) {
				continue
			}
		}
		if lo, hi := s.hull(inner, axis); lo < max(first, last)+o.Lo || hi > min(first, last)+o.Hi {
			return false
		}
	}
	return true
}

// grow extends p by parts of o that lie next to it, and reports whether it did.
func (s *Set) grow(p, o *Piece) (grew bool) {
	for axis := range s.buffer.Dims() {
		r, other := &p.Axes[axis], &o.Axes[axis]
		if !r.parallel(other) || other.Lo > r.Hi+1 || other.Hi < r.Lo-1 || r.Lo <= other.Lo && other.Hi <= r.Hi {
			continue
		}
		added := *p
		if added.Axes[axis] = *other; s.covers(o, &added) {
			r.Lo, r.Hi, grew = min(r.Lo, other.Lo), max(r.Hi, other.Hi), true
		}
	}
	if p.Items == o.Items {
		return grew
	}
	for axis := range s.items.Dims() {
		lo, hi := p.Items.Span(axis)
		otherLo, otherHi := o.Items.Span(axis)
		if otherLo > hi || otherHi < lo {
			break
		}
		for _, span := range [2][2]int{{otherLo, lo}, {hi, otherHi}} {
			if span[0] >= span[1] {
				continue
			}
			if added := (Piece{p.Items.With(axis, span[0], span[1]), p.Axes}); s.covers(o, &added) {
				p.Items, grew = p.Items.Hull(added.Items), true
			}
		}
	}
	return grew
}

// relax extends p to the ends of the range where the items that it gains touch nothing.
func (s *Set) relax(p *Piece) (relaxed bool) {
	for axis := range s.items.Dims() {
		lo, hi := p.Items.Span(axis)
		first, end := s.items.Span(axis)
		for _, span := range [2][2]int{{first, lo}, {hi, end}} {
			if span[0] >= span[1] {
				continue
			}
			if added := (Piece{p.Items.With(axis, span[0], span[1]), p.Axes}); s.touchesNothing(&added) {
				p.Items, relaxed = p.Items.Hull(added.Items), true
			}
		}
	}
	return relaxed
}

// union returns one piece that covers both, and a measure of how much it adds.
func (s *Set) union(a, b *Piece) (both Piece, cost float64) {
	both.Items = a.Items.Hull(b.Items)
	for axis := range s.buffer.Dims() {
		r, o := a.Axes[axis], b.Axes[axis]
		if r.parallel(&o) {
			r.Lo, r.Hi = min(r.Lo, o.Lo), max(r.Hi, o.Hi)
		} else {
			lo, hi := s.hull(a, axis)
			otherLo, otherHi := s.hull(b, axis)
			r = Reach{Lo: min(lo, otherLo), Hi: max(hi, otherHi)}
		}
		both.Axes[axis] = r
		cost += float64(r.Hi - r.Lo - min(a.Axes[axis].Hi-a.Axes[axis].Lo, o.Hi-o.Lo))
	}
	return both, cost
}

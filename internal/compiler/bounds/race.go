package bounds

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/bounds/symbolic"
	"github.com/celer/celer/internal/compiler/ir"
)

const (
	// maxDistances and maxCounters bound how many of a task's numbers, and of its loops, a search tries.
	maxDistances = 20
	maxCounters  = 4
	// maxGuesses bounds the unknown indices that it compares with all that is written.
	maxGuesses = 64
	// maxSearch bounds the terms and accesses that one search works out.
	maxSearch = 1 << 19
)

// Races looks for items of one task that get in each other's way. Regions cannot show that: they are too coarse
// for single items, and the runtime compares only those of chunks, which depend on the machine. So it works out
// the indices of a few items, those most likely to meet. It finds the usual mistakes, and proves nothing. It is
// safe for concurrent use.
type Races struct {
	*Analysis
	env      ir.Env
	accesses []Access
	declared []bool

	guard sync.Mutex
	found map[[2]ir.ParamID]error
}

// Between returns an error if it finds that an item writes an element through out which another one touches
// through other, given that both are one buffer. If they are one parameter, only accesses that are certain count.
func (r *Races) Between(out, other ir.ParamID) error {
	if out == other && r.apart[out] && len(r.neighbours[out]) == 0 {
		return nil
	}
	r.guard.Lock()
	defer r.guard.Unlock()
	pair := [2]ir.ParamID{out, other}
	err, known := r.found[pair]
	if !known {
		if r.found == nil {
			r.found = map[[2]ir.ParamID]error{}
		}
		s := search{Races: r, sample: symbolic.NewSample(r.program.Kernel, r.trace, &r.env), out: out, writers: map[grid.Point]grid.Point{}}
		if out != other {
			err = s.alias(other)
		} else if err = s.collision(); err == nil {
			err = s.inPlace()
		}
		r.found[pair] = err
	}
	return err
}

// findApart notes the parameters whose stores need no search: they have one index, which holds every coordinate.
func (a *Analysis) findApart() {
	k := a.program.Kernel
	a.apart = slices.Repeat([]bool{true}, len(k.Params))
	seen := make([]bool, len(k.Params))
	for _, e := range a.trace.Elements {
		var has [grid.MaxDims]bool
		for _, t := range e.Index {
			for (t.Op == ir.Add || t.Op == ir.Sub) && t.Args[1].Uniform {
				t = t.Args[0]
			}
			if t.Op == ir.Item {
				has[t.N] = true
			}
		}
		a.apart[e.Param], seen[e.Param] = !seen[e.Param] && !slices.Contains(has[:k.Dims], false), true
	}
}

// findNeighbours notes the loads of numbers that move with the item on every axis, at an index that it does not
// store. Others, like Floyd-Warshall's row k or a neighbour's field, are often stored again unchanged.
func (a *Analysis) findNeighbours() {
	k, digits := a.program.Kernel, digitsOf(a.trace.Terms)
	a.neighbours = make([][]*symbolic.Access, len(k.Params))
	for i := range a.trace.Accesses {
		load := &a.trace.Accesses[i]
		var axes telling
		for _, t := range load.Index {
			axes |= digits[t.ID].axes
		}
		elsewhere := slices.ContainsFunc(a.trace.Elements, func(e symbolic.Element) bool {
			return e.Param == load.Param && !slices.Equal(e.Index, load.Index)
		})
		if load.Kind == symbolic.Load && elsewhere && axes == 1<<(2*k.Dims)-1 && !k.Params[load.Param].Type.Composite() {
			a.neighbours[load.Param] = append(a.neighbours[load.Param], load)
		}
	}
}

type search struct {
	*Races
	sample *symbolic.Sample
	out    ir.ParamID
	// writers holds an item that writes each element.
	writers map[grid.Point]grid.Point
}

// A Collision is the error for two items that store one element.
type Collision struct{ error }

func (s *search) collision() error {
	k := s.program.Kernel
	for item := range s.items {
		for _, e := range s.trace.Elements {
			if e.Param != s.out || !s.sample.Is(e.Stored, true) {
				continue
			}
			element, known := s.element(e.Index)
			if !known || !s.env.Shapes[s.out].Box().Contains(element) {
				continue
			}
			if writer, ok := s.writers[element]; ok && s.unordered(writer, item) {
				return Collision{fmt.Errorf("%s: the items %v and %v both write element %v of %s; give each its own elements, or combine "+
					"values with a kernel.Reducer", k.Sites[e.Site].Pos, writer[:k.Dims], item[:k.Dims], element[:len(e.Index)], k.Params[s.out].Name)}
			}
			s.writers[element] = item
		}
	}
	return nil
}

// inPlace looks for a load of a neighbour that [search.collision] has seen stored.
func (s *search) inPlace() error {
	k := s.program.Kernel
	for item := range s.items {
		s.sample.Move(item, nil, 0) // a later round may not be reached
		for _, load := range s.neighbours[s.out] {
			element, _ := s.element(load.Index)
			writer, ok := s.writers[element]
			if ok && s.unordered(writer, item) && !slices.ContainsFunc(load.Path, func(c *symbolic.Term) bool { return !s.sample.Is(c, true) }) {
				return fmt.Errorf("%s: item %v reads element %v of %s, which item %v writes; items run in any order, so write to a second buffer",
					k.Sites[load.Site].Pos, item[:k.Dims], element[:len(load.Index)], k.Params[s.out].Name, writer[:k.Dims])
			}
		}
	}
	return nil
}

// alias takes conditions on data as met, and indices from data as meeting unless the caller has given the mapper.
func (s *search) alias(other ir.ParamID) error {
	k := s.program.Kernel
	whole := grid.Chunk{Box: s.env.Range, Range: s.env.Range, Buffer: s.env.Shapes[s.out]}
	if !s.accesses[s.out].Written.Apply(whole).Overlaps(s.accesses[other].Mapper.Apply(whole)) {
		return nil
	}
	refusal := func(a *symbolic.Access, what string) error {
		return fmt.Errorf("%s: %s; items run in any order, so use two buffers", k.Sites[a.Site].Pos, what)
	}
	note := func(item grid.Point) {
		for _, element := range s.touches(s.out) {
			if element.access.Kind == symbolic.Store && element.access.Whole && element.known {
				s.writers[element.index] = item
			}
		}
	}
	for item := range s.items {
		note(item)
	}
	guesses := 0
	for item := range s.items {
		for _, element := range s.touches(other) {
			a, name := element.access, k.Params[other].Name
			if !element.known {
				if guesses++; guesses <= maxGuesses && !s.declared[other] && s.mayMeet(item, element.index) {
					return refusal(a, fmt.Sprintf("an index of %s is not known, and may be one that another item writes through %s", name, k.Params[s.out].Name))
				}
				continue
			}
			// Most often an element is written by the item of the same index.
			if _, ok := s.writers[element.index]; !ok && len(a.Index) == k.Dims && s.env.Range.Contains(element.index) {
				s.sample.Move(element.index, nil, 0)
				note(element.index)
			}
			if writer, ok := s.writers[element.index]; ok && s.unordered(writer, item) {
				return refusal(a, fmt.Sprintf("item %v %s element %v through %s, and item %v writes it through %s",
					item[:k.Dims], verbs[a.Kind], element.index[:len(a.Index)], name, writer[:k.Dims], k.Params[s.out].Name))
			}
		}
	}
	return nil
}

// mayMeet reports whether another item writes an element that has the known parts of an index.
func (s *search) mayMeet(item, index grid.Point) bool {
	for element, writer := range s.writers {
		for axis, i := range index {
			if i == unknown {
				element[axis] = unknown
			}
		}
		if element == index && s.unordered(writer, item) {
			return true
		}
	}
	return false
}

type touch struct {
	access *symbolic.Access
	index  grid.Point
	known  bool
}

// touches returns the accesses to a parameter that the sample's item may make within the buffer.
func (s *search) touches(param ir.ParamID) (list []touch) {
	for i := range s.trace.Accesses {
		a := &s.trace.Accesses[i]
		if a.Param != param || slices.ContainsFunc(a.Path, func(c *symbolic.Term) bool { return s.sample.Is(c, false) }) {
			continue
		}
		if index, known := s.element(a.Index); !known || s.env.Shapes[param].Box().Contains(index) {
			list = append(list, touch{a, index, known})
		}
	}
	return list
}

// unknown stands for a part of an index that the sample does not know.
const unknown = math.MinInt

func (s *search) element(index []*symbolic.Term) (p grid.Point, known bool) {
	for axis, t := range index {
		if p[axis], known = s.sample.Value(t); !known {
			p[axis] = unknown
		}
	}
	return p, !slices.Contains(p[:], unknown)
}

// unordered reports whether two items differ and, in a kernel with work groups, whether their groups do.
func (s *search) unordered(a, b grid.Point) bool {
	k, origin := s.program.Kernel, s.env.Range.Min()
	for axis := range k.Dims {
		if length := k.Group.Len(axis); (a[axis]-origin[axis])/length != (b[axis]-origin[axis])/length {
			return true
		}
	}
	return false
}

func (s *search) last() (item grid.Point) {
	for axis := range s.program.Kernel.Dims {
		item[axis] = s.env.Range.Max()[axis] - 1
	}
	return item
}

// distances returns how far apart two items, or two rounds of a loop, are likely to be if they meet: the task's
// own numbers, and where narrow integers wrap. Like a binding, they depend on no scalar but through the inputs.
func (s *search) distances() []int {
	list := []int{1, 2, math.MaxInt, 1 << 8, 1 << 16}
	for _, t := range slices.Concat(s.trace.Inputs, s.trace.Uniforms) {
		if value, _ := s.sample.Value(t); t.Op == ir.Const || slices.Contains(s.trace.Inputs, t) {
			if value = max(value, -value); value > 0 && !slices.Contains(list, value) {
				list = append(list, value)
			}
		}
		if len(list) == maxDistances {
			break
		}
	}
	return list
}

// items moves the sample to each item that is to be tried: the corners of a small box at the range's origin and of
// one at its middle, in several rounds of the loops, and those corners moved along each axis by each distance.
func (s *search) items(yield func(grid.Point) bool) {
	k, last, distances := s.program.Kernel, s.last(), s.distances()
	counters := []*symbolic.Term{nil}
	for _, t := range s.trace.Terms {
		if t.Op == symbolic.Counter && len(counters) <= maxCounters {
			counters = append(counters, t)
		}
	}
	if len(counters) <= 2 { // nil, which moves all loops at once, would add nothing
		counters = counters[1:]
	}
	moved := func(item grid.Point, axis, by int) grid.Point {
		item[axis] += min(by, last[axis]-item[axis])
		return item
	}
	origin := s.env.Range.Min()
	middle := origin
	for axis := range k.Dims {
		middle[axis] += s.env.Range.Len(axis) / 2
	}
	corners := []grid.Point{origin, middle}
	for axis := range k.Dims {
		for _, corner := range corners {
			corners = append(corners, moved(corner, axis, k.Group.Len(axis)))
		}
	}
	work := 0
	try := func(item grid.Point, counter *symbolic.Term, round int) bool {
		work += len(s.trace.Terms) + len(s.trace.Accesses)
		s.sample.Move(item, counter, round)
		return yield(item) && work < maxSearch
	}
	for _, corner := range append(corners, last) {
		if !try(corner, nil, 0) {
			return
		}
	}
	for _, distance := range distances {
		for _, corner := range corners {
			for axis := range k.Dims {
				if !try(moved(corner, axis, distance), nil, 0) {
					return
				}
			}
			for _, counter := range counters {
				if !try(corner, counter, distance) {
					return
				}
			}
		}
	}
}

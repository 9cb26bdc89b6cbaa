package kernel

import (
	"fmt"
	"iter"

	"github.com/celer/celer/grid"
)

// Item is the type of a kernel's first parameter.
type Item interface{ Item1 | Item2 | Item3 }

// Run calls f for each item of a range, in row-major order. It is for testing a kernel as a plain function,
// where a fault is a panic.
func Run[I Item](items grid.Box, f func(at I)) {
	checkDims[I](items)
	for index := range items.Points {
		f(newItem[I](index, place{items: items}))
	}
}

// RunGroups is like [Run] for a kernel with work groups, whose shape must divide the range's. It calls start
// once per group, which is where to declare the local memory, and what that returns once per item.
//
// The items of a group take turns, each running up to its next barrier, so results are repeatable.
func RunGroups[I Item](items grid.Box, group grid.Shape, start func() func(at I)) {
	checkDims[I](items)
	var counts grid.Point
	for axis := range items.Dims() {
		if group.Dims() != items.Dims() || group.Len(axis) < 1 || items.Len(axis)%group.Len(axis) != 0 {
			panic(fmt.Sprintf("kernel: work groups of shape %v do not divide the range %v", group, items))
		}
		counts[axis] = items.Len(axis) / group.Len(axis)
	}
	for id := range grid.NewBox(items.Dims(), grid.Point{}, counts).Points {
		runGroup(place{items: items, group: id}, group, start())
	}
}

// stopped unwinds an item that waits at a barrier when another has panicked.
type stopped struct{}

func runGroup[I Item](group place, shape grid.Shape, f func(at I)) {
	var turns []func() (struct{}, bool)
	for local := range shape.Box().Points {
		index := group.items.Min()
		for axis := range shape.Dims() {
			index[axis] += group.group[axis]*shape.Len(axis) + local[axis]
		}
		turn, stop := iter.Pull(func(yield func(struct{}) bool) {
			unwinding := false
			defer func() {
				if unwinding {
					_ = recover()
				}
			}()
			f(newItem[I](index, place{group.items, local, group.group, func() {
				if unwinding = !yield(struct{}{}); unwinding {
					panic(stopped{})
				}
			}}))
		})
		defer stop()
		turns = append(turns, turn)
	}
	for {
		waiting := 0
		for _, turn := range turns {
			if _, atBarrier := turn(); atBarrier {
				waiting++
			}
		}
		if waiting == 0 {
			return
		}
		if waiting < len(turns) {
			panic(fmt.Sprintf("kernel: only %d of a work group's %d items reached a barrier", waiting, len(turns)))
		}
	}
}

func newItem[I Item](index grid.Point, p place) (item I) {
	switch at := any(&item).(type) {
	case *Item1:
		*at = Item1{index[0], p}
	case *Item2:
		*at = Item2{index[0], index[1], p}
	case *Item3:
		*at = Item3{index[0], index[1], index[2], p}
	}
	return item
}

func checkDims[I Item](items grid.Box) {
	var item I
	dims := 1
	switch any(item).(type) {
	case Item2:
		dims = 2
	case Item3:
		dims = 3
	}
	if items.Dims() != dims {
		panic(fmt.Sprintf("kernel: a function of an Item%d cannot run over the %d-D range %v", dims, items.Dims(), items))
	}
}

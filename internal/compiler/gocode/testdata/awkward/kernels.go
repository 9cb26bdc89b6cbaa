package main

import (
	m "math"

	k "github.com/celer/celer/kernel"
)

// These hide the built-in functions, and take the names that a generated file would like.
func min(a, b int) int { return a - b }

var max, len, cap, panic, new, make, append, copy, any, uint = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10

var abi, grid, runtime, kernel, math, bits, atomic, unsafe, celerNames, celerNamesLoops, celerChoose, celerPair string

type pair struct {
	a  int8
	_  uint16
	ñ  [3]float32
	ok bool
}

type twin struct {
	first int8
	gap   uint16
	rest  [3]float32
	flag  bool
}

//celer:kernel
func names(at k.Item1, items, call k.View1[int], runtime2, _ int, int32 pair, abi2 twin, celerValue k.Reducer[float32]) {
	itemX, firstX, n, i, nil := at.X, 3, 4, 5, 6
	itemsRow, float64 := call.At(itemX), min(firstX, n)
	if (pair{a: int8(itemsRow)}).a > 2 && int32.ok {
		float64 += int(int32.ñ[itemX%3]) + int(abi2.rest[2])
	}
	celerValue.Add(k.Sqrt(float32(itemsRow)) - float32(m.Inf(1-itemX%2*2)))
	items.Set(itemX, itemsRow+firstX*n-i+nil+runtime2+float64)
}

func find(in k.View1[int], from, wanted int) (index int, found bool) {
	for j := from; j < m.MaxInt; j++ {
		if j >= in.Size() {
			break
		}
		if in.At(j) == wanted {
			return j, true
		}
	}
	return -1, false
}

//celer:kernel
func flow(at k.Item1, out, in k.View1[int], limit int) {
	sum, unused, table := 0, 0, [5]int{}
outer:
	for j := in.Size() - 1; j >= 0; j -= 3 {
		for l := range limit {
			switch v := in.At(l); {
			case v == at.X:
				continue outer
			case v == at.X+20:
				break outer
			case v%4 == 0:
				unused++
				fallthrough
			case v%4 == 1:
				if l > j {
					break
				}
				table[v%5] += j
			default:
				continue
			}
			sum++
		}
	}
	for j := m.MaxInt - 10; j < m.MaxInt-7; j += 4 {
		sum += j - m.MaxInt
	}
	for j := -5; j < m.MaxInt; j++ {
		if sum += in.At(0); j > at.X {
			break
		}
	}
	if index, found := find(in, at.X, 7); found {
		sum += 100 * index
	} else if at.X%2 == 0 {
		return
	}
	for {
		if sum = sum/2 + table[at.X%5]%3; sum < 50 {
			out.Set(at.X, sum)
			return
		}
	}
}

//celer:kernel group=2x4
func counts(at k.Item2, out k.View2[int32], in k.View1[int], bins *[3]int32) {
	y, x := at.Local()
	for round := range 5 {
		k.AtomicAdd(&bins[in.At(at.Y+at.X+round)%3], int32(y+x))
		at.Barrier()
		if group, _ := at.Group(); round > group {
			break
		}
	}
	k.AtomicMax(out.Ref(at.Y, at.X), bins[x%3])
	k.AtomicAdd(out.Ref(at.Y, at.X), 1)
}

//celer:kernel
func nothing(at k.Item3, _ k.View2[pair], _ k.Reducer1[bool]) {}

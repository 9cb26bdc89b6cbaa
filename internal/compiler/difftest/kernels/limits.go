package kernels

import (
	"math"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/difftest"
	"github.com/celer/celer/kernel"
)

// Limits returns cases whose numbers, or whose variables, are nearly as large as they may be.
func Limits() []difftest.Case {
	far := func(name string, origin int) difftest.Case {
		return difftest.One(name, farOut, farOutTask, grid.Span(origin, origin+100), difftest.Zeros[int](grid.Size(100)), difftest.Zeros[int](grid.Size(0)), math.MaxInt)
	}
	var table [1500]uint64
	for i := range table {
		table[i] = difftest.Scramble(i)
	}
	group := difftest.One("a large group", largeGroup, largeGroupTask, grid.Span(0, 2048), noise[uint64](2048))
	group.NeedsGo = true // its variables do not fit on a C thread's stack
	return []difftest.Case{
		far("items far from 0", 1<<40),
		far("items from a zero divisor on", 1<<31-1).Failing("by zero"),
		difftest.One("a large scalar", largeScalar, largeScalarTask, grid.Span(0, 100), noise[uint64](100), table),
		difftest.One("a large array", largeArray, largeArrayTask, grid.Span(0, 4096), noise[uint64](4096)),
		group,
	}
}

//celer:kernel
func largeArray(at kernel.Item1, data kernel.View1[uint64]) {
	var table [32000]uint64
	v := data.At(at.X)
	for i := range 50 {
		table[(v>>i)%32000] += uint64(i)
	}
	data.Set(at.X, table[v%32000]+table[v>>9%32000])
}

//celer:kernel group=512
func largeGroup(at kernel.Item1, data kernel.View1[uint64], tile *[512]uint64) {
	var table [1000]uint64
	v := data.At(at.X)
	table[v%1000], tile[at.Local()] = v, v
	at.Barrier()
	data.Set(at.X, table[v%1000]+table[tile[511-at.Local()]%1000])
}

//celer:kernel
func largeScalar(at kernel.Item1, data kernel.View1[uint64], table [1500]uint64) {
	data.Set(at.X, table[data.At(at.X)%1500])
}

// farOut has indices and counters that do not fit in 32 bits.
//
//celer:kernel
func farOut(at kernel.Item1, out, nothing kernel.View1[int], top int) {
	sum := at.X * at.X
	for i := top - at.X%9; i < top-2; i += 2 {
		sum += i
	}
	for i := math.MinInt + at.X%5; i > math.MinInt; i-- {
		sum ^= i
	}
	for i := range nothing.Size() {
		sum += nothing.At(i)
	}
	out.Set(at.X-at.Origin(), sum/(at.X>>31))
}

package kernels

import "github.com/celer/celer/kernel"

// A trial holds operands that are harmless while they are zero.
type trial struct {
	Load, Store, Column, Array, Field, Bin, Atomic int
	Divisor                                        int8
	Modulus                                        uint64
	Shift                                          int32
	Panic                                          bool
}

func quotient(a, b int8) int8 { return a / b }

//celer:kernel mapper=out
func risky(at kernel.Item1, out kernel.View1[int], in kernel.View2[[3]int], trials kernel.View1[trial], bins kernel.Reducer1[int]) {
	t, array := trials.At(at.X), [4]int{1, 2, 3, 4}
	sum := in.At(at.X+t.Load, t.Column)[0]
	array[t.Array]++
	sum += in.Ref(at.X, 1)[t.Field]
	sum += int(quotient(100, t.Divisor+1))
	sum += int(77 % (t.Modulus + 1))
	sum <<= t.Shift
	if t.Panic {
		panic(`a "quoted" 100% \ message`)
	}
	bins.Add(t.Bin, 1)
	out.Set(at.X+t.Store, sum+array[0])
	kernel.AtomicAdd(out.Ref(at.X+t.Atomic), 1)
}

// riskyTogether fails between barriers. Some of its loops would not end on what a failed item is left with, and
// one decides how many barriers there are.
//
//celer:kernel group=8
func riskyTogether(at kernel.Item1, out kernel.View1[int], in kernel.View1[int], trials kernel.View1[trial], parts int, tile *[8]int) {
	t, sum, rounds := trials.At(at.X), 0, 0
	sum += in.At(at.X + t.Column)
	for done := 1; done < 8; done *= 2 {
		rounds++
	}
	for round := 0; round < rounds; round += 2 / (parts - at.Group()%2) {
		step := in.At(at.X + t.Load)
		for left := 10; left > 0; left -= step {
			sum++
		}
		for i := range (1 - min(step, 1)) << 50 {
			sum = 3*sum + i
		}
		tile[at.Local()+t.Array] = sum + int(quotient(100, t.Divisor+1))
		at.Barrier()
		sum += tile[7-at.Local()]
		at.Barrier()
	}
	out.Set(at.X, sum)
}

// unclamped fails only at an edge of its range, if at all.
//
//celer:kernel
func unclamped(at kernel.Item2, out, in kernel.View2[int], by int) {
	value := in.At(max(at.Y-1, 0), at.X+by)
	out.Set(at.Y, at.X, value)
}

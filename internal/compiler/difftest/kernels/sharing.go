package kernels

import "github.com/celer/celer/kernel"

//celer:kernel
func totals(at kernel.Item2, in kernel.View2[uint64], sum kernel.Reducer[int8], product kernel.Reducer[uint64], least kernel.Reducer[int16],
	greatest kernel.Reducer[float32], counts kernel.Reducer1[uint32], lows kernel.Reducer2[float64], highs kernel.Reducer3[int64],
	factors kernel.Reducer1[uint16], halves kernel.Reducer[float64],
) {
	v := in.At(at.Y, at.X)
	sum.Add(int8(v))
	product.Add(v | 1)
	for i := range at.X % 3 {
		least.Add(int16(v >> i))
	}
	greatest.Add(-float32(v % 5)) // the greatest is -0
	counts.Add(int(v%uint64(counts.Size()-1)), 1)
	lows.Add(at.Y%2, at.X%3, float64(at.X%3)*float64(int(v%3)-at.Y%2)/float64(at.X%3+at.Y%2)) // one is NaN, and one -0
	highs.Add(at.Y%2, int(v%3), at.X%2, int64(v))
	factors.Add(at.X%2, uint16(v)|1)
	halves.Add(float64(v%64) / 2)
}

//celer:kernel
func parity(at kernel.Item1, in kernel.View1[uint64], all kernel.Reducer[uint32]) {
	all.Add(uint32(in.At(at.X)))
}

func updateAll[T kernel.Word](words *[8]T, value T) {
	kernel.AtomicAdd(&words[0], value)
	kernel.AtomicMin(&words[1], value)
	kernel.AtomicMax(&words[2], value)
	kernel.AtomicOr(&words[3], value&(value>>7)&(value>>13))
	kernel.AtomicAnd(&words[4], value|value>>7|value>>13)
	kernel.AtomicXor(&words[5], value)
	kernel.AtomicAdd(&words[7], kernel.AtomicSwap(&words[6], 5))
	if kernel.AtomicCompareSwap(&words[6], 6, 7) == 5 {
		kernel.AtomicAdd(&words[7], 1)
	}
}

type words struct {
	Signed   [8]int32
	Unsigned [8]uint64
}

type otherWords struct {
	Unsigned [8]uint32
	Signed   [8]int64
}

//celer:kernel group=16
func atomics(at kernel.Item1, global kernel.View1[words], out kernel.View1[otherWords], in kernel.View1[uint64], local *[1]otherWords) {
	v := in.At(at.X)
	updateAll(&global.Ref(at.Group()).Signed, int32(v))
	updateAll(&global.Ref(at.Group()).Unsigned, v)
	updateAll(&local[0].Unsigned, uint32(v))
	updateAll(&local[0].Signed, int64(v))
	at.Barrier()
	if at.Local() == 3 {
		out.Set(at.Group(), local[0])
	}
}

//celer:kernel group=4x4
func tiledProduct(at kernel.Item2, c, a, b kernel.View2[int32], left, right *[4][4]int32) {
	y, x := at.Local()
	_, inner := a.Size()
	var sum int32
	for start := 0; start < inner; start += 4 {
		left[y][x], right[y][x] = 0, 0
		if start+x < inner {
			left[y][x] = a.At(at.Y, start+x)
		}
		if start+y < inner {
			right[y][x] = b.At(start+y, at.X)
		}
		at.Barrier()
		for k := range 4 {
			sum += left[y][k] * right[k][x]
		}
		at.Barrier()
	}
	c.Set(at.Y, at.X, sum)
}

// scan has groups that leave before, between and after its barriers.
//
//celer:kernel group=8
func scan(at kernel.Item1, data kernel.View1[uint64], tile *[8]uint64) {
	if at.Group()%5 == 1 {
		return
	}
	me := at.Local()
	tile[me] += data.At(at.X)
	for stride := 1; ; stride *= 2 {
		at.Barrier()
		if stride == 8 {
			break
		}
		if stride == 2 && at.Group()%5 == 2 {
			continue
		}
		var before uint64
		if me >= stride {
			before = tile[me-stride]
		}
		at.Barrier()
		if stride == 4 && at.Group()%5 == 3 {
			data.Set(at.X, before)
			return
		}
		tile[me] += before
	}
	if me == 5 {
		return
	}
	data.Set(at.X, tile[7-me])
}

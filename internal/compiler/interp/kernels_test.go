package interp_test

import (
	"math"
	"math/bits"

	"github.com/celer/celer/kernel"
)

// The kernels of this file are run both as Go and from its source. Their directives are disguised from celer gen.

//test:kernel
func integers(at kernel.Item1, out, in kernel.View1[int64]) {
	a, b := in.At(at.X), in.At((at.X*7+3)%in.Size())
	hi, _ := bits.Mul64(uint64(a), uint64(b))
	narrow := int8(a)*int8(b) - int8(a)>>(uint8(b)%12) + int8(uint16(a)/(uint16(b)|1))
	counts := bits.OnesCount32(uint32(a)) + bits.LeadingZeros16(uint16(b)) + bits.TrailingZeros8(uint8(a))
	out.Set(at.X, a/(b|1)^a%(b|1)+int64(hi)+int64(narrow)+int64(counts)+min(a, b)-int64(max(uint64(a), uint64(b)))+kernel.Abs(-a)<<(b&127)&^b)
}

//test:kernel
func floats(at kernel.Item1, out, in kernel.View1[int64]) {
	x := float32(in.At(at.X)%1000) / 7
	y := float32(kernel.Sqrt(kernel.Abs(x))*x) - max(x, 3)
	if y <= -x {
		y = float32(math.Floor(math.Hypot(float64(y), 2)))
	}
	out.Set(at.X, int64(math.Float32bits(y))+int64(int32(x)))
}

type cell struct {
	tag    uint8
	values [3]int32
}

//test:kernel
func control(at kernel.Item1, out, in kernel.View1[int64]) {
	c := cell{tag: uint8(at.X), values: [3]int32{1, 2, 3}}
	before := c
outer:
	for i := 9; i > 0; i -= 2 {
		for j := at.X; j != 0; j /= 2 {
			switch {
			case j == i:
				continue outer
			case j > 5*i:
				break outer
			}
			c.values[j%3] += int32(in.At(i))
		}
	}
	out.Set(at.X, int64(c.values[0]-c.values[1]*c.values[2]+before.values[at.X%3])+int64(c.tag))
}

//test:kernel group=4
func groups(at kernel.Item1, out, in kernel.View1[int64], tile *[4]int64) {
	tile[at.Local()] += in.At(at.X)
	at.Barrier()
	kernel.AtomicAdd(out.Ref(at.Group()), tile[3-at.Local()]*int64(at.X))
	kernel.AtomicMin(out.Ref(20), tile[0])
}

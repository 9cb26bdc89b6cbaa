package difftest

import "math"

// Scramble returns bits that look random, and are the same for the same number.
func Scramble(i int) uint64 {
	x := uint64(i+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xd6e8feb86659fd93
	return x ^ x>>29
}

// EdgeIntegers returns words that, cut to any width, include its limits and the shift counts round it.
func EdgeIntegers() []uint64 {
	edges := []uint64{0, 1, 2, 3, 100, math.MaxUint64, math.MaxUint64 - 6, 1<<24 + 1, 1<<53 + 1, 1<<63 + 1<<39 + 1, Scramble(1), Scramble(2)}
	for width := uint64(8); width <= 64; width *= 2 {
		edges = append(edges, width-1, width, 1<<(width-1)-1, 1<<(width-1), 1<<width+1)
	}
	return edges
}

// EdgeFloats returns special values, ties, and numbers round the limits of both float types and of the integers.
func EdgeFloats() []float64 {
	return []float64{
		0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1, -1, 0.5, -0.5, 2.5, -3.5, 0.1, -1.0 / 3,
		0.49999999999999994, 0.49999997, 1<<23 + 1, 1<<52 + 1, 127.9, -128.9, 255.5, 256, 32768, -32769, 65535.5, 1 << 31, -(1 << 31) - 1,
		1<<32 - 0.5, 1 << 63, -(1 << 63), 1.5 * (1 << 63), 1 << 64, 1e-40, -math.SmallestNonzeroFloat32, math.MaxFloat32, 1e-310, -math.MaxFloat64,
	}
}

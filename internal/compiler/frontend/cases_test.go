package frontend_test

import (
	"math"
	"math/bits"

	"github.com/celer/celer/kernel"
)

// This file is compiled both by Go and by the front end. Each function whose name starts with "case" is
// called with many pairs of arguments, and must give the same result or the same kind of panic.

var cases = []func(a, b int) int{
	caseWrapping, caseDivision, caseShifts, caseSignedShift, caseConstants, caseOrder, caseFirstFault, caseShortCircuit,
	caseTuples, caseValues, caseComparison, caseLiterals, casePointers, caseGenerics, caseResults, caseCounted, caseInclusive,
	caseNarrowCounters, caseGeneralLoops, caseRanges, caseRangeCopies, caseLabels, caseSwitch, caseSwitchInLoop, caseMinMax,
	caseMath, caseSpecialFloats, caseBits, casePanic,
}

// A trace is a hash of what it was told, in order.
type trace int

func (t *trace) note(x int) int {
	*t = *t*1_000_003 + trace(x) + 1
	return x
}

func (t *trace) test(x int, result bool) bool {
	if t.note(x); result {
		t.note(1)
	}
	return result
}

func (t *trace) float(x float64) {
	if x != x {
		x = 12345 // the bits of a NaN may differ
	}
	t.note(int(math.Float64bits(x)))
}

func (t *trace) pair(a, b uint64) { t.note(int(a) ^ t.note(int(b))) }

func caseWrapping(a, b int) int {
	x, y, z := int8(a), uint16(b), uint32(a)
	x *= x + 100
	y -= 7
	y &^= uint16(x)
	z--
	z ^= ^z >> 3
	return int(-x) + int(y*y) + int(z|5) + a*b - +a
}

func caseDivision(a, b int) int { return a/b + a%b*3 + a/-7 + int(int8(a)/-1) + int(uint(a)%uint(b)) }

func caseShifts(a, b int) int {
	n := uint8(b)
	var narrow uint8 = 1 << n
	var whole int32 = 1.0 << n
	a >>= 2.0
	return a<<n + a>>n + int(uint32(a)>>uint(b)) + int(narrow) + int(whole) + a<<35<<35
}

func caseSignedShift(a, b int) int { return a << int8(b) }

type level uint8

const (
	low level = iota + 1
	high
	huge  = 1 << 100
	third = 1.0 / 3
)

func caseConstants(a, b int) int {
	var t trace
	t.note(huge>>98 + int(high-low) + 'a' + len("four") + len([3]int{}))
	t.note(int(level(a) * high))
	t.float(float64(float32(a%100) * third))
	t.float(float64(b%100) / third)
	t.float(float64(float32(-1e-60)))
	t.note(int(uint64(b) & (math.MaxUint64 - 1)))
	return int(t)
}

func next(p *int) int { *p++; return *p }
func same(x int) int  { return x }

func caseOrder(a, b int) int {
	var t trace
	var v [4]int
	v[t.note(a&3)] += t.note(b) - t.note(2)
	t.note(same(a) - next(&a)*next(&a))
	v[next(&b)&3]++
	t.test(0, t.note(a) > t.note(b))
	t.note([2]int{1: t.note(3), 0: t.note(4)}[1])
	return int(t) + v[0] + 2*v[1] + 3*v[2] + 4*v[3] + b
}

func caseFirstFault(a, b int) int {
	var v [4]int
	v[a] = 6 / b
	return v[uint8(b)]
}

func caseShortCircuit(a, b int) int {
	var t trace
	v := [3]int{4, 5, 6}
	t.test(0, b != 0 && a/b > 1 || a >= 0 && a < 3 && v[a] == 5)
	t.test(1, t.test(2, a > 0) || t.test(3, b > 0) && !t.test(4, a == b))
	t.test(5, a < b && next(&a) >= b)
	t.test(6, a != b || next(&b) == a)
	return int(t) + a + b
}

func swapped(a, b int) (int, int) { return b, a }

func caseTuples(a, b int) int {
	v, i := [3]int{1, 2, 3}, a&1
	b += i
	i, v[i] = 2, 9
	v[0], v[0] = v[1], v[0]+v[i]
	a, b = b, a+b
	a, c := swapped(swapped(b, a))
	var d, _ = swapped(a, c)
	old := a
	a++
	{
		a := a * 2
		b += a
	}
	return v[0] + 10*v[1] + a - 3*b + 5*c + 7*d + old
}

type point struct{ x, y int }

type body struct {
	point
	mass float32
	_    int8
	tags [2][2]uint8
}

func (p point) moved(by int) point { p.x += by; return p }
func (p *point) move(by int)       { p.x += by }

func caseValues(a, b int) int {
	p := body{point: point{a, b}}
	q := p
	q.move(1)
	q.point = point{q.y, q.x}
	q.tags[a&1][b&1] = 7
	row := q.tags[1]
	row[0]++
	r := p.moved(5)
	return p.x + 2*q.x + 3*q.y + int(q.tags[1][0]) + 5*int(row[0]) + r.x + struct{ x, y int }(r).y
}

func caseComparison(a, b int) int {
	var t trace
	var x, y [40]point
	x[a&31].y, y[b&31].y = 1, 1
	nan := body{mass: float32(math.NaN())}
	other := nan
	t.test(0, x == y)
	t.test(1, point{a, 1} != point{b, 1})
	t.test(2, nan == other)
	t.test(3, body{mass: -float32(a & 1)} == body{})
	t.test(4, (a < b) == (b < 0))
	return int(t)
}

func caseLiterals(a, b int) int {
	table := [...]int{3: a, b, 30: 5, 1: 2}
	table = [31]int{table[4], table[3], 20: table[30]}
	nested := [2]point{{y: a}, {b, 3}}
	return table[a&15] + 2*table[1] + table[20] + len(table) + nested[b&1].y
}

func larger(v *[2]point) *int { return &v[1].y }

func casePointers(a, b int) int {
	var v [2]point
	i := a & 1
	p := &v[i]
	i = 1 - i
	p.move(b)
	(*p).y = i
	*larger(&v) += 3
	q, r := &point{1, 2}, new(int)
	q.move(a)
	*r, *q = q.x, *p
	return v[0].x + 2*v[1].x + 3*v[0].y + 5*v[1].y + *r + q.x + len(&v)
}

type number interface{ ~int8 | ~int | ~float32 }

type vector[T number] struct{ parts [2]T }

func (v *vector[U]) scale(by U) {
	for i := range v.parts {
		v.parts[i] *= by + 1
	}
}

func total[T number](v vector[T]) (sum T) {
	for _, part := range v.parts {
		sum += part / T(2)
	}
	return max(sum, -100)
}

func doubled[S, T number](x S) T {
	v := vector[T]{[2]T{T(x), 3}}
	v.scale(1)
	return total(v)
}

func moveTwice[P interface{ move(int) }](p P) { p.move(1); p.move(2) }

func caseGenerics(a, b int) int {
	p := body{point: point{x: b}}
	moveTwice(&p)
	return int(doubled[int, int8](a)) + int(doubled[int8, float32](int8(b))) + doubled[int, int](a) + p.x
}

func ordered(a, b int) (least, most int, _ bool) {
	if least, most = a, b; a <= b {
		return
	}
	return most, least, true
}

func firstBit(x int) int {
	for i := range 8 {
		for j := range 8 {
			if x>>(8*i+j)&1 != 0 {
				return 8*i + j
			}
		}
	}
	return -1
}

func caseResults(a, b int) int {
	least, most, turned := ordered(a, b)
	if turned {
		return least - 2*most
	}
	return firstBit(a) + 100*firstBit(b)
}

func caseCounted(a, b int) int {
	var t trace
	a, b = a%20, b%20
	for i := a; i < b; i += 3 {
		t.note(i)
	}
	for i := a; i >= b; i -= 2 {
		t.note(i)
	}
	for i, n := a, 5; n > i; i++ {
		j := i
		t.note(j)
	}
	for i := a; i < 20/b; i++ {
		a--
		t.note(i)
	}
	return int(t)
}

func caseInclusive(a, b int) int {
	var t trace
	for i := a % 5; i <= b; i++ {
		if t.note(i) > 6 {
			break
		}
	}
	for i := a % 5; i >= b; i-- {
		if t.note(i) < -6 {
			break
		}
	}
	return int(t)
}

func caseNarrowCounters(a, b int) int {
	var t trace
	for i := int8(a); i < int8(b); i++ {
		t.note(int(i * i))
	}
	for i := uint8(a); i > uint8(b); i-- {
		t.note(int(i))
	}
	for i := uint8(a); i < 250; i += 7 {
		t.note(int(i))
	}
	for i := uint(a); i < uint(a)+3; i++ {
		t.note(int(i))
	}
	return int(t)
}

func caseGeneralLoops(a, b int) int {
	var t trace
	a, b = a%30, b%30
	for i, j := a, b; i < j; i, j = i+1, j-1 {
		if i%3 == 0 {
			continue
		}
		t.note(i * j)
	}
	for i := 0; i < b; i++ {
		b--
		i += i & 1
	}
	for i := 0; i < t.note(3); i++ {
	}
	for a > 0 {
		a /= t.note(2)
	}
	for {
		if t.note(a); next(&a) > 3 {
			break
		}
	}
	return int(t) + b
}

func caseRanges(a, b int) int {
	var t trace
	n := a % 9
	for i := range n {
		n--
		i *= 2
		t.note(i)
	}
	var last uint8
	for last = range uint8(b) {
	}
	for i := range uint64(a) {
		if t.note(int(i)) == 3 {
			break
		}
	}
	for range 2 {
		t.note(9)
	}
	return int(t) + int(last)
}

func caseRangeCopies(a, b int) int {
	var t trace
	v := [3]int{a, b, 3}
	for i, x := range v {
		v[(i+1)%3] += t.note(x)
	}
	for i, x := range &v {
		v[(i+1)%3] += t.note(x)
	}
	var rows [2][3]int
	for i := range rows[a] { // not evaluated, so a may be anything
		t.note(i)
	}
	for range rows[t.note(1)] {
	}
	i := 0
	for i, v[i] = range [2]int{7, 8} {
	}
	return int(t) + v[0] + 2*v[1] + i
}

func caseLabels(a, b int) int {
	var t trace
outer:
	for i := range 5 {
		for j := 0; ; j++ {
			switch {
			case j == a&3:
				continue outer
			case i*j == b&7+1:
				break outer
			case j == 1:
				continue
			}
			t.note(10*i + j)
		}
	}
	return int(t)
}

func caseSwitch(a, b int) int {
	var t trace
	switch x := a & 7; next(&x) {
	case t.note(1), t.note(2):
		t.note(10)
		fallthrough
	default:
		if t.note(11); b > 0 {
			break
		}
		y := x * 2
		t.note(y)
		fallthrough
	case next(&x):
		t.note(12)
	case 5:
	case b:
		return 13
	}
	switch (point{a, b}) {
	case point{1, 2}:
		t.note(14)
	}
	return int(t)
}

func caseSwitchInLoop(a, b int) int {
	var t trace
	for i := range 4 {
	choice:
		switch i {
		case a:
			for range 3 {
				if t.note(i) == b {
					break choice
				}
			}
			t.note(20)
		case b:
			continue
		}
		if i == 1 {
			t.note(21)
		} else if a > b {
			continue
		} else {
			t.note(22)
		}
		t.note(23)
	}
	return int(t)
}

func caseMinMax(a, b int) int {
	return min(a, b, 3) - max(a, 2) + int(min(uint8(a), uint8(b))) + kernel.Abs(b)
}

func caseMath(a, b int) int {
	var t trace
	x, y := float64(a%1000)/4, float32(b%1000)/8
	y++
	t.float(math.Sqrt(x) + math.Floor(x) + math.Ceil(x) + math.Trunc(x))
	t.float(math.Round(x) - math.RoundToEven(x) + math.Copysign(2, x) + math.Abs(x))
	t.float(math.FMA(x, 0.1, math.Mod(x, float64(y))))
	t.float(float64(kernel.FMA(kernel.Sqrt(y), y, kernel.Abs(y))))
	t.float(float64(math.Float32frombits(math.Float32bits(y) ^ 1)))
	t.note(int(x) + int(int16(y)))
	return int(t)
}

func special(i int) float64 {
	return [8]float64{0, math.Float64frombits(1 << 63), math.Inf(1), math.Inf(-1), math.NaN(), 1.5, -2.5, math.Inf(i)}[i&7]
}

func caseSpecialFloats(a, b int) int {
	var t trace
	x, y := special(a), special(b)
	whole, fraction := math.Modf(x)
	for _, z := range [...]float64{math.Max(x, y), math.Min(x, y), max(x, y), min(x, y), math.Dim(x, y), whole, fraction, -x} {
		t.float(z)
	}
	for i, is := range [...]bool{math.IsNaN(x), kernel.IsNaN(float32(y)), math.IsInf(x, b), x == x+0 && math.Signbit(x), !(x < y), !(x >= y), !(x == y)} {
		t.test(i, is)
	}
	return int(t)
}

func caseBits(a, b int) int {
	var t trace
	x, y := uint64(a), uint64(b)
	t.note(bits.OnesCount64(x) + 100*bits.LeadingZeros16(uint16(x)) + 10_000*bits.TrailingZeros8(uint8(x)) + 1e6*bits.Len32(uint32(x)))
	t.pair(bits.RotateLeft64(x, b), uint64(bits.RotateLeft8(uint8(x), -3)))
	t.pair(uint64(bits.RotateLeft32(uint32(x), b)), uint64(bits.Reverse8(uint8(x))))
	t.pair(bits.Reverse64(x), uint64(bits.ReverseBytes32(uint32(x))))
	t.pair(bits.Mul64(x, y))
	t.pair(bits.Add64(x, y, x&1))
	t.pair(bits.Sub64(x, y, y&1))
	sum, carry := bits.Add32(uint32(x), uint32(y), 1)
	t.pair(uint64(sum), uint64(carry))
	return int(t)
}

func positive(x int) int {
	if x > 0 {
		return x
	}
	panic("not positive")
}

func casePanic(a, b int) int {
	if a == 2 {
		panic("two")
	}
	return positive(b)
}

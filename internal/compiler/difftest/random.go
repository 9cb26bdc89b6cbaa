package difftest

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
)

// A Random is a kernel that package random wrote.
type Random struct {
	Name         string
	Kernel, Task any
}

// Case returns the kernel with arguments that follow from its name and a number. They may make it fault.
func (r Random) Case(t testing.TB, number int) Case {
	name := fmt.Sprintf("%s/%d", r.Name, number)
	seed := fnv.New64()
	seed.Write([]byte(name))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	k, err := Step{Task: r.Task}.compiled()
	if err != nil {
		t.Fatal(err)
	}
	a, b := random.IntN(7)-2, random.IntN(9)-3
	element := func(i int) uint32 { return uint32(Scramble(i)) }
	if strings.HasPrefix(r.Name, "stencil") {
		items := randomRange(random, k.IR, [][]int{{2000}, {40, 90}, {14, 8, 40}}[k.IR.Dims-1])
		end := items.Max()
		end[0] += random.IntN(2)
		shape := grid.Size(end[:k.IR.Dims]...)
		return One(name, r.Kernel, r.Task, items, Filled(shape, func(i int) uint32 { return ^element(i) }), Filled(shape, element), a, b)
	}
	items := randomRange(random, k.IR, [][]int{{160}, {24, 24}, {9, 9, 9}}[k.IR.Dims-1])
	end := items.Max()
	lens := end[:k.IR.Dims]
	if in := k.IR.Params[1]; in.Name == "in" {
		inLens, outLens := make([]int, in.Dims), make([]int, len(lens))
		for axis := range inLens {
			inLens[axis] = max(lens[axis%len(lens)]+[]int{0, 0, 0, 0, 1, -1, 9, -4}[random.IntN(8)], 1)
		}
		for axis := range outLens {
			outLens[axis] = 2*max(end[0], end[1], end[2]) + 8
		}
		return One(name, r.Kernel, r.Task, items, Filled(grid.Size(outLens...), element), Filled(grid.Size(inLens...), element), a, b)
	}
	shape, whole, reals := grid.Size(lens...), EdgeIntegers(), EdgeFloats()
	word := func() uint64 {
		return []uint64{whole[random.IntN(len(whole))], random.Uint64(), random.Uint64() >> random.IntN(64)}[random.IntN(3)]
	}
	float := func() float64 {
		return []float64{reals[random.IntN(len(reals))], 50 * random.NormFloat64()}[random.IntN(2)]
	}
	return One(name, r.Kernel, r.Task, items, Filled(shape, Scramble),
		Filled(shape, func(int) [3]uint64 { return [3]uint64{word(), word(), word()} }),
		Filled(shape, func(int) [2]float64 { return [2]float64{float(), float()} }), a, b)
}

// randomRange returns whole work groups, with at most the given lengths.
func randomRange(random *rand.Rand, k *ir.Kernel, lens []int) grid.Box {
	var lo, hi grid.Point
	for axis := range k.Dims {
		unit := 1
		if k.Grouped() {
			unit = k.Group.Len(axis)
		}
		lo[axis] = []int{0, 0, 0, 1, 3}[random.IntN(5)]
		hi[axis] = lo[axis] + unit*(1+random.IntN(lens[axis]/unit))
	}
	return grid.NewBox(k.Dims, lo, hi)
}

// Cases returns some cases of each kernel.
func Cases(t testing.TB, kernels []Random, each int) (cases []Case) {
	for _, r := range kernels {
		for number := range each {
			cases = append(cases, r.Case(t, number))
		}
	}
	return cases
}

// ContainAll reports each case for which [Contain] fails, and fails if the functions hardly access anything.
func ContainAll(t *testing.T, cases []Case) {
	random, total := rand.New(rand.NewPCG(1, 0)), 0
	for _, c := range cases {
		accesses, err := Contain(c, random)
		if total += accesses; err != nil {
			t.Error(err)
		}
	}
	if total < 10*len(cases) {
		t.Errorf("%d cases made only %d accesses", len(cases), total)
	}
}

package interp_test

import (
	_ "embed"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/frontend/frontendtest"
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
	"github.com/celer/celer/kernel"
)

//go:embed kernels_test.go
var source string

func bytesOf(values []int64) (bytes []byte) {
	for _, v := range values {
		bytes = binary.LittleEndian.AppendUint64(bytes, uint64(v))
	}
	return bytes
}

func machine(k *ir.Kernel, out, in []int64) *interp.Machine {
	shape := grid.Size(len(in))
	return &interp.Machine{Kernel: k, Env: ir.Env{Range: shape.Box(), Shapes: []grid.Shape{shape, shape}}, Buffers: [][]byte{bytesOf(out), bytesOf(in)}}
}

func TestKernelsGiveWhatTheyDoInGo(t *testing.T) {
	compiled, err := frontendtest.Compile(strings.ReplaceAll(source, "//test:", "//celer:"))
	if err != nil || len(compiled) != 4 {
		t.Fatal(len(compiled), err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	in := []int64{math.MinInt64, 0, 1, -1, math.MaxInt64, -128, 255}
	for len(in) < 64 {
		in = append(in, int64(random.Uint64())>>random.IntN(64))
	}
	for _, c := range compiled {
		want := make([]int64, len(in))
		m := machine(c.IR, want, in)
		m.Run(m.Env.Range)

		outView, inView := kernel.NewView1(want), kernel.NewView1(in)
		if f := map[string]func(kernel.Item1, kernel.View1[int64], kernel.View1[int64]){"integers": integers, "floats": floats, "control": control}[c.IR.Name]; f != nil {
			kernel.Run(m.Env.Range, func(at kernel.Item1) { f(at, outView, inView) })
		} else {
			kernel.RunGroups(m.Env.Range, c.IR.Group, func() func(kernel.Item1) {
				tile := new([4]int64)
				return func(at kernel.Item1) { groups(at, outView, inView, tile) }
			})
		}
		if !slices.Equal(m.Buffers[0], bytesOf(want)) {
			t.Errorf("%s gives\n%x, not\n%x", c.IR.Name, m.Buffers[0], bytesOf(want))
		}
	}
}

func TestAccessesAndFailuresAreLoggedInOrder(t *testing.T) {
	k := frontendtest.Kernel(t, `//celer:kernel
		func k(at kernel.Item1, out, in kernel.View1[int64]) {
			for at.X == 3 {}
			out.Set(int(in.At(at.X)), 6/int64(at.X))
		}`)
	m := machine(k, make([]int64, 4), []int64{0, 3, 4, 0})
	type entry struct {
		kind        interp.Kind
		item, index int
	}
	var got []entry
	m.MaxRounds, m.Log = 10, func(e interp.Event) { got = append(got, entry{e.Kind, e.Item[0], e.Index[0]}) }
	m.Run(m.Env.Range)
	want := []entry{{interp.Read, 0, 0}, {interp.Fail, 0, 0}, {interp.Read, 1, 1}, {interp.Write, 1, 3}, {interp.Read, 2, 2}, {interp.Fail, 2, 4}, {interp.Stop, 3, 0}}
	if !slices.Equal(got, want) || !slices.Equal(m.Buffers[0], bytesOf([]int64{0, 0, 0, 6})) {
		t.Errorf("got %v and %x, want %v", got, m.Buffers[0], want)
	}
}

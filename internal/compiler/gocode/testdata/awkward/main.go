// This program fails unless its kernels' Go loops do what the plain functions do.
package main

import (
	"context"
	"log"
	gomath "math"
	"reflect"

	g "github.com/celer/celer/grid"
	k "github.com/celer/celer/kernel"
	rt "github.com/celer/celer/runtime"
)

const size = 24

func expect[T interface{}](name string, b *rt.Buffer[T], want []T) {
	if got, err := b.Fetch(); err != nil || !reflect.DeepEqual(got, want) {
		log.Fatalf("%s gives %v, %v; want %v", name, got, err, want)
	}
}

func main() {
	var data [size]int
	for i := range data {
		data[i] = i * 11 % 29
	}
	all, plain := g.Span(0, size), k.NewView1(data[:])
	err := rt.Run(context.Background(), func(q *rt.Queue) error {
		in, out := rt.NewBufferFrom(q, all.Shape(), data[:]), rt.NewBuffer[int](q, all.Shape())
		var want [size]int

		p, t, least := pair{ñ: [3]float32{1, 20, 300}, ok: true}, twin{rest: [3]float32{2: 4000}}, rt.NewBuffer[float32](q, g.Size())
		q.Submit(namesTask(all, out, in, 50, 0, p, t, least.Reduce(rt.Min[float32]())))
		ignored := k.NewReducer(k.NewView0([]float32{0}), func(a, _ float32) float32 { return a })
		k.Run(all, func(at k.Item1) { names(at, k.NewView1(want[:]), plain, 50, 0, p, t, ignored) })
		expect("names", out, want[:])
		expect("names", least, []float32{float32(gomath.Inf(-1))})

		for _, limit := range []int{-1, 9, size} {
			q.Submit(flowTask(all, out, in, limit))
			k.Run(all, func(at k.Item1) { flow(at, k.NewView1(want[:]), plain, limit) })
			expect("flow", out, want[:])
		}

		items, table := g.Span(1, 7).By(2, 10), rt.NewBuffer[int32](q, g.Size(7, 10))
		var wantTable [70]int32
		q.Submit(countsTask(items, table, in))
		k.RunGroups(items, g.Size(2, 4), func() func(k.Item2) {
			var bins [3]int32
			return func(at k.Item2) { counts(at, k.NewView2(wantTable[:], 7, 10), plain, &bins) }
		})
		expect("counts", table, wantTable[:])

		flags, and := rt.NewBuffer[bool](q, g.Size(2)), rt.NewOperator(true, func(a, b bool) bool { return a && b }, "")
		q.Submit(nothingTask(g.Size(1, 2, 3).Box(), rt.NewBuffer[pair](q, g.Size(0, 0)), flags.Reduce(and)))
		expect("nothing", flags, []bool{true, true})
		return nil
	}, rt.WithDevices("cpu"), rt.WithCC("none"))
	if err != nil {
		log.Fatal(err)
	}
}

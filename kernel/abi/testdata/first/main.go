package main

import (
	"github.com/celer/celer/kernel"
	"github.com/celer/celer/runtime"
)

//go:generate go tool celer gen

//celer:kernel
func step(at kernel.Item2, next, cur kernel.View2[float32], c float32) {
	y, x := at.Y, at.X
	h, w := cur.Size()
	around := cur.At(max(y-1, 0), x) + cur.At(min(y+1, h-1), x) + cur.At(y, max(x-1, 0)) + cur.At(y, min(x+1, w-1))
	next.Set(y, x, 2*cur.At(y, x)-next.At(y, x)+c*(around-4*cur.At(y, x)))
}

func main() {
	runtime.Main(func(q *runtime.Queue) error {
		cur, err := runtime.Load[float32](q, "pond.npy") // each node reads its own part
		if err != nil {
			return err
		}
		next := cur.Clone()
		for range 1000 {
			q.Submit(stepTask(cur.Box(), next, cur, 0.0625)) // generated, typed; accesses are inferred
			cur, next = next, cur
		}
		return cur.Save("out.npy")
	})
}

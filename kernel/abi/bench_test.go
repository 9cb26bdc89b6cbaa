package abi_test

import (
	"context"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiled/samples"
	"github.com/celer/celer/runtime"
)

// submitEach times a task, as Go loops on one CPU device.
func submitEach(b *testing.B, name string, prepare func(q *queue) func(i int) runtime.Kernel) {
	b.Run(name, func(b *testing.B) {
		err := runtime.Run(context.Background(), func(q *queue) error {
			task := prepare(q)
			q.Submit(task(0))
			_ = q.Wait() // the error sticks
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N {
				q.Submit(task(i))
			}
			defer b.StopTimer()
			return q.Wait()
		}, runtime.WithDevices("cpu"), runtime.WithCC("none"))
		if err != nil {
			b.Fatal(err)
		}
	})
}

func matrix(q *queue, side int) *runtime.Buffer[float32] {
	return runtime.NewBufferFrom(q, grid.Size(side, side), random[float32](side*side, 1))
}

func BenchmarkSubmit(b *testing.B) {
	for name, change := range map[string]float32{"same scalar": 0, "new scalar": 1} {
		submitEach(b, name, func(q *queue) func(int) runtime.Kernel {
			next, cur := matrix(q, 4), matrix(q, 4)
			return func(i int) runtime.Kernel { return samples.WaveTask(cur.Box(), next, cur, change*float32(i)) }
		})
	}
}

func BenchmarkLoops(b *testing.B) {
	submitEach(b, "wave 512", func(q *queue) func(int) runtime.Kernel {
		next, cur := matrix(q, 512), matrix(q, 512)
		return func(int) runtime.Kernel { return samples.WaveTask(cur.Box(), next, cur, 0.0625) }
	})
	submitEach(b, "product 200", func(q *queue) func(int) runtime.Kernel {
		out, in := matrix(q, 200), matrix(q, 200)
		return func(int) runtime.Kernel { return samples.ProductTask(out.Box(), out, in, in) }
	})
	for name, task := range map[string]func(grid.Box, *runtime.Buffer[float32], *runtime.Buffer[samples.Body]) runtime.Kernel{
		"potential 2048": samples.PotentialTask, "tiled 2048": samples.TiledTask,
	} {
		submitEach(b, name, func(q *queue) func(int) runtime.Kernel {
			out, bodies := runtime.NewBuffer[float32](q, grid.Size(2048)), runtime.NewBuffer[samples.Body](q, grid.Size(2048))
			return func(int) runtime.Kernel { return task(out.Box(), out, bodies) }
		})
	}
}

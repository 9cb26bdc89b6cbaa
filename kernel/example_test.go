package kernel_test

import (
	"fmt"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/kernel"
)

func smooth(at kernel.Item1, out, in kernel.View1[float32]) {
	out.Set(at.X, (in.At(max(at.X-1, 0))+in.At(min(at.X+1, in.Size()-1)))/2)
}

func ExampleRun() {
	in, out := []float32{0, 4, 8, 0}, make([]float32, 4)
	kernel.Run(grid.Span(0, 4), func(at kernel.Item1) {
		smooth(at, kernel.NewView1(out), kernel.NewView1(in))
	})
	fmt.Println(out)
	// Output: [2 4 2 4]
}

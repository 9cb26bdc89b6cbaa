// Package wave measures the wave simulation beside programs that do without celer.
package wave

import (
	"fmt"
	"slices"

	"github.com/celer/celer/bench/internal/suite"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiled/samples"
	"github.com/celer/celer/runtime"
)

// Benchmarks returns the package's benchmarks.
func Benchmarks() []suite.Benchmark {
	return []suite.Benchmark{
		{Name: "wave-go", Run: againstRowLoop("explicit Go kernel", 1.1, explicitStep)},
		{Name: "wave-go-loops", Run: againstRowLoop("Go kernel without a C compiler", 1.2, compiledStep)},
		{Name: "wave-memory", Run: memory},
		{Name: "wave-opencl", GPU: true, Run: againstLaunchLoop},
		{Name: "wave-shared-gpu", GPU: true, Run: sharedGPU},
	}
}

const coefficient = 0.0625

// A pond is the wave in celer.
type pond struct {
	q         *runtime.Queue
	prev, cur *runtime.Buffer[float32]
	step      stepper
}

// A stepper returns the task that overwrites prev with the field one step after cur.
type stepper func(prev, cur *runtime.Buffer[float32]) runtime.Kernel

func explicitStep(prev, cur *runtime.Buffer[float32]) runtime.Kernel {
	return step(prev, cur, coefficient, runtime.Split1D())
}

func compiledStep(prev, cur *runtime.Buffer[float32]) runtime.Kernel {
	return samples.WaveTask(cur.Box(), prev, cur, coefficient)
}

func newPond(q *runtime.Queue, side int, start []float32) *pond {
	cur := runtime.BorrowBuffer(q, grid.Size(side, side), start)
	return &pond{q, cur.Clone(), cur, explicitStep}
}

func (p *pond) advance(steps int) error {
	for range steps {
		p.q.Submit(p.step(p.prev, p.cur))
		p.prev, p.cur = p.cur, p.prev
	}
	return p.q.Wait()
}

// agrees checks that the peer has done the same work.
func (p *pond) agrees(peer []float32) error {
	ours, err := p.cur.Fetch()
	if err == nil && !slices.Equal(ours, peer) {
		err = fmt.Errorf("celer and its peer disagree on the %v field", p.cur.Shape())
	}
	return err
}

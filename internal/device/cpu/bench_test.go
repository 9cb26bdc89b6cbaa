package cpu_test

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
	. "github.com/celer/celer/internal/device/devicetest"
)

func waveRows(next, cur []float32, n, lo, hi int) {
	for y := lo; y < hi; y++ {
		up, row, down, out := cur[max(y-1, 0)*n:][:n], cur[y*n:][:n], cur[min(y+1, n-1)*n:][:n], next[y*n:][:n]
		for x := range out {
			out[x] = 2*row[x] - out[x] + 0.0625*(up[x]+down[x]+row[max(x-1, 0)]+row[min(x+1, n-1)]-4*row[x])
		}
	}
}

// BenchmarkWave reports the fastest step on a lane over the fastest with plain goroutines.
func BenchmarkWave(b *testing.B) {
	const n = 4096
	box, r := grid.Size(n, n).Box(), NewRig(b, cpu.New(cpu.Options{}))
	next, cur := Tabulate(box, func(grid.Point) float32 { return 1 }), Tabulate(box, func(grid.Point) float32 { return 1 })
	kernel := device.Kernel{Go: func(c *device.Call) { waveRows(next, cur, n, c.Box.Min()[0], c.Box.Max()[0]) }}
	lane, plain := time.Hour, time.Hour
	for b.Loop() {
		begin := time.Now()
		r.Run(kernel, box)
		lane, begin = min(lane, time.Since(begin)), time.Now()
		var rows sync.WaitGroup
		for i, cores := 0, runtime.GOMAXPROCS(0); i < cores; i++ {
			rows.Go(func() { waveRows(next, cur, n, i*n/cores, (i+1)*n/cores) })
		}
		rows.Wait()
		plain = min(plain, time.Since(begin))
	}
	b.ReportMetric(float64(lane)/float64(plain), "lane/plain")
}

func BenchmarkTinyLaunch(b *testing.B) {
	r, done := NewRig(b, cpu.New(cpu.Options{})), NewOutcome(1)
	launch := r.Prepare(device.Kernel{Go: func(*device.Call) {}}, grid.Span(0, 64))
	b.ReportAllocs()
	for b.Loop() {
		r.Lane.Launch(launch, done)
		r.Must(<-done)
	}
}

//go:build stress && linux

package runtime_test

import (
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/runtime"
)

const mib = 1 << 20

func init() { patience = 10 * time.Minute }

// resident returns the process's memory, without the Go heap's garbage.
func resident() int {
	debug.FreeOSMemory()
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &pages))
	return pages * os.Getpagesize()
}

func usage() (cpu time.Duration, peak int) {
	var u syscall.Rusage
	Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &u)).To(Succeed())
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), int(u.Maxrss) << 10
}

// staysFlat makes steps in ten rounds. After the last, node 0 must hold no more than after the first, and
// must have allocated no more often in it. It does not wait before it looks, so what is queued counts.
func staysFlat(q *queue, steps int, step func()) {
	var memory, mallocs []int
	for round := range 10 {
		var before, after goruntime.MemStats
		goruntime.ReadMemStats(&before)
		start, _ := usage()
		for range steps / 10 {
			step()
		}
		if q.Node() != 0 || round%9 != 0 {
			continue
		}
		end, _ := usage()
		goruntime.ReadMemStats(&after)
		memory, mallocs = append(memory, resident()), append(mallocs, int(after.Mallocs-before.Mallocs))
		AddReportEntry(fmt.Sprintf("round %d: %v of CPU and %d heap allocations a step, %d MiB resident",
			round+1, (end-start)/time.Duration(steps/10), mallocs[round/9]/(steps/10), memory[round/9]/mib))
	}
	if q.Node() == 0 {
		Expect(memory[1]).To(BeNumerically("<", memory[0]+32*mib))
		Expect(mallocs[1]).To(BeNumerically("<", 3*mallocs[0]))
	}
}

var _ = Describe("A long job", Label("stress"), func() {
	for _, l := range []layout{alone, {1, "opencl"}} {
		It(fmt.Sprintf("stays flat over a million chained tasks on %v", l), func() {
			l.run(func(q *queue) {
				b := counted(q, grid.Size(4))
				staysFlat(q, 1_000_000, func() { q.Submit(increment(b)) })
				Expect(b.Fetch()).To(Equal(countFrom(1_000_000, 4)))
			})
		})
	}

	It("stays flat over 100,000 steps that cross nodes", func() {
		shape := grid.Size(6, 3)
		three.run(func(q *queue) {
			cur, next := counted(q, shape), runtime.NewBuffer[int32](q, shape)
			staysFlat(q, 100_000, func() {
				q.Submit(cross(next, cur, true))
				cur, next = next, cur
			})
			Expect(cur.Fetch()).To(Equal(serialCrosses(shape, 100_000, true)))
		})
	})

	It("stays flat over 100,000 independent tasks", func() {
		alone.run(func(q *queue) {
			b, i := counted(q, grid.Size(100_000)), 0
			staysFlat(q, 100_000, func() {
				q.Submit(count(b, grid.Span(i, i+1), int32(i+1)))
				i++
			})
			Expect(b.Fetch()).To(Equal(countFrom(1, 100_000)))
		})
	})

	for _, l := range []layout{alone, {2, "cpu:2"}, {1, "opencl"}} {
		It(fmt.Sprintf("stays flat over 10,000 temporaries on %v", l), func() {
			const size = 1 << 16
			l.run(func(q *queue) {
				b := counted(q, grid.Size(size))
				staysFlat(q, 10_000, func() {
					old := b
					b = old.Clone()
					old.Release()
					q.Submit(increment(b))
				})
				Expect(b.Fence(grid.Span(size-3, size)).Get()).To(Equal(countFrom(size-3+10_000, 3)))
			})
		})
	}

	It("moves 5 GiB between nodes without a second copy", func() {
		const words = 5 << 27
		before := resident()
		start := time.Now()
		overTCP(2, func(q *queue) {
			b := runtime.NewBuffer[uint64](q, grid.Size(words))
			dst, src := b.DiscardWrite(grid.All()), b.Read(grid.All())
			q.Submit(runtime.MasterTask{Args: args{dst}, Go: func(ch *chunk) error {
				row := dst.View(ch).Row(0, words)
				for i := range row {
					row[i] = uint64(i) * 0x9e3779b97f4a7c15
				}
				return nil
			}})
			q.Submit(onHosts(q, "compare", func(ch *chunk) error {
				for i, word := range src.View(ch).Row(0, words) {
					if word != uint64(i)*0x9e3779b97f4a7c15 {
						return fmt.Errorf("word %d is wrong", i)
					}
				}
				return nil
			}, src))
		}, runtime.WithLivenessTimeout(10*time.Second))
		_, peak := usage()
		AddReportEntry(fmt.Sprintf("%v; at most %d MiB resident, and %d afterwards", time.Since(start), peak/mib, resident()/mib))
		Expect(peak - before).To(BeNumerically("~", 2*8*words, 256*mib))
	})

	It("makes as many driver calls for the column halos of 4096 rows as for those of 32", func() {
		calls := driverCalls(4096)
		AddReportEntry(fmt.Sprintf("%d driver calls a step and node", calls/8/4))
		Expect(calls).To(Equal(driverCalls(32)))
	})

	for _, l := range []layout{alone, {2, "cpu:2"}, {1, "opencl"}} {
		DescribeTable(fmt.Sprintf("gives its memory back on %v", l), func(end error) {
			l.run(func(q *queue) { must(counted(q, grid.Size(64<<20)).Fence(grid.Span(0, 1)).Get()) }) // loads the driver
			before := resident()
			l.try(func(q *queue) error {
				b := counted(q, grid.Size(64<<20))
				must(b.Fence(grid.Span(0, 1)).Get())
				Expect(q.Barrier()).To(Succeed())
				Expect(resident()).To(BeNumerically(">", before+200*mib))
				Expect(q.Barrier()).To(Or(Succeed(), MatchError(HaveSuffix("broken"))))
				for range 20 {
					q.Submit(increment(b))
				}
				return end
			})
			Eventually(resident).Should(BeNumerically("<", before+64*mib))
		}, Entry("after a success", nil), Entry("after a failure", errors.New("broken")))
	}

	DescribeTable("uses next to no CPU", func(inKernel bool) {
		const pause = 5 * time.Second
		measure := func() {
			start, _ := usage()
			time.Sleep(pause)
			end, _ := usage()
			AddReportEntry(fmt.Sprintf("%v of CPU in %v", end-start, pause))
			Expect(end - start).To(BeNumerically("<", pause/50))
		}
		overTCP(3, func(q *queue) {
			b := crosses(q, grid.Size(9, 9), 3, false)
			Expect(q.Barrier()).To(Succeed())
			if inKernel {
				q.Submit(runtime.Kernel{Range: grid.Span(0, 1), Args: args{b.Write(grid.All())}, Go: func(*chunk) { measure() }})
			} else if q.Node() == 0 {
				measure()
			}
			must(b.Fetch())
		})
	}, Entry("while it is idle", false), Entry("while it waits for a long kernel", true))
})

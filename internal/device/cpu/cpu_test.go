package cpu_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
	. "github.com/celer/celer/internal/device/devicetest"
)

func TestConformance(t *testing.T) {
	for name, o := range map[string]cpu.Options{
		"in host memory":           {Workers: 3},
		"with its own memory":      {Workers: 5, OwnMemory: true, Capacity: 1 << 30},
		"with one worker, its own": {Workers: 1, OwnMemory: true},
	} {
		t.Run(name, func(t *testing.T) { Run(t, cpu.New(o), cpu.New(o)) })
	}
}

func TestPartsTileTheLaunchInWholeGranules(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		dims := rapid.IntRange(0, 3).Draw(rt, "dims")
		var lo, hi grid.Point
		granule := grid.Point{1, 1, 1}
		for axis := range dims {
			lo[axis], granule[axis] = rapid.IntRange(0, 9).Draw(rt, "offset"), rapid.IntRange(1, 5).Draw(rt, "granule")
			hi[axis] = lo[axis] + granule[axis]*rapid.IntRange(1, 40).Draw(rt, "units")
		}
		box, workers := grid.NewBox(dims, lo, hi), rapid.IntRange(1, 9).Draw(rt, "workers")
		var mu sync.Mutex
		var parts []grid.Box
		NewRig(t, cpu.New(cpu.Options{Workers: workers})).Run(device.Kernel{Granule: granule, Go: func(c *device.Call) {
			mu.Lock()
			defer mu.Unlock()
			parts = append(parts, c.Box)
		}}, box)
		area := 0
		for _, part := range parts {
			area += part.Area()
			for axis := range dims {
				if part.Len(axis)%granule[axis] != 0 {
					rt.Fatalf("part %v", part)
				}
			}
		}
		if area != box.Area() || !grid.RegionOf(parts...).Equal(box.Region()) {
			rt.Fatalf("%v was cut into %v", box, parts)
		}
		if units := area / (granule[0] * granule[1] * granule[2]); len(parts) < min(workers, units) {
			rt.Fatalf("%d parts for %d workers", len(parts), workers)
		}
	})
}

// meeting returns a kernel whose n calls wait for each other, and then go on as told.
func meeting(n int, then func(c *device.Call)) device.Kernel {
	var arrived sync.WaitGroup
	arrived.Add(n)
	return device.Kernel{Go: func(c *device.Call) {
		arrived.Done()
		arrived.Wait()
		then(c)
	}}
}

func TestAFailureOnAnyWorkerIsReportedAfterAllHaveReturned(t *testing.T) {
	refusal := errors.New("refused")
	for want, fail := range map[string]func(){
		"panic: boom":      func() { panic("boom") },
		"goroutine exited": runtime.Goexit,
		"refused":          func() { panic(device.Abort{Err: refusal}) },
	} {
		for culprit := range 4 {
			var returned atomic.Int32
			err := NewRig(t, cpu.New(cpu.Options{Workers: 4})).Try(meeting(4, func(c *device.Call) {
				if c.Box.Min()[0] == culprit {
					fail()
				}
				runtime.Gosched()
				returned.Add(1)
			}), grid.Span(0, 4))
			if err == nil || !strings.Contains(err.Error(), want) || returned.Load() != 3 {
				t.Errorf("part %d, after %d others: want %q in: %v", culprit, returned.Load(), want, err)
			}
		}
	}
}

func TestAPanicInTheOperatorIsReported(t *testing.T) {
	r := NewRig(t, cpu.New(cpu.Options{Workers: 2}))
	sum := NewBuffer[int](r, grid.Size(), nil).Reduce(device.Custom, 0, func(int, int) int { panic("boom") }, "")
	if err := r.Try(device.Kernel{Go: func(*device.Call) {}}, grid.Span(0, 2), sum); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("got %v", err)
	}
}

func TestARunningKernelKeepsItsMemoryAfterClose(t *testing.T) {
	r := NewRig(t, cpu.New(cpu.Options{OwnMemory: true}))
	a := NewBuffer[int](r, grid.Size(1<<20), nil)
	started, closed, got := make(chan struct{}), make(chan struct{}), make(chan int)
	r.Lane.Launch(r.Prepare(device.Kernel{Go: func(c *device.Call) {
		*At[int](c, 0, grid.Point{}) = 7
		close(started)
		<-closed
		got <- *At[int](c, 0, grid.Point{})
	}}, grid.Span(0, 1), a.Write()), NewOutcome(1))
	<-started
	r.Must(r.Device.Close())
	a.Pieces[0].Block.Free()
	close(closed)
	if v := <-got; v != 7 {
		t.Errorf("the kernel read %d", v)
	}
}

func TestCopyingFromAClosedDeviceFails(t *testing.T) {
	r, peer := NewRig(t, cpu.New(cpu.Options{OwnMemory: true})), NewRig(t, cpu.New(cpu.Options{OwnMemory: true}))
	c, done := &device.Copy{Dst: r.Alloc(8), Src: peer.Alloc(8)}, NewOutcome(1)
	r.Must(peer.Device.Close())
	r.Lane.Copy(c, done)
	if err := <-done; !errors.Is(err, device.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestFreeingMakesRoom(t *testing.T) {
	d := cpu.New(cpu.Options{OwnMemory: true, Capacity: 100})
	defer d.Close()
	for range 3 {
		b, err := d.Alloc(100)
		if err != nil {
			t.Fatal(err)
		}
		b.Free()
	}
}

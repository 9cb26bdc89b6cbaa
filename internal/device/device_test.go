package device_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/celer/celer/internal/device"
)

func TestGuardTellsHowTheCodeEnded(t *testing.T) {
	refusal := errors.New("refused")
	guarded := func(run func() error) error {
		ended := make(chan error)
		go device.Guard(run, device.DoneFunc(func(err error) { ended <- err }))
		return <-ended
	}
	if err := guarded(func() error { return nil }); err != nil {
		t.Errorf("success gave %v", err)
	}
	for _, run := range []func() error{func() error { return refusal }, func() error { panic(device.Abort{Err: refusal}) }} {
		if err := guarded(run); !errors.Is(err, refusal) || err.Error() != "refused" {
			t.Errorf("an error became %v", err)
		}
	}
	if err := guarded(func() error { panic("boom") }); err == nil || !strings.Contains(err.Error(), "boom") || !strings.Contains(err.Error(), "device_test.go") {
		t.Errorf("a panic gave %v", err)
	}
	if err := guarded(func() error { runtime.Goexit(); return nil }); err == nil || !strings.Contains(err.Error(), "exited") {
		t.Errorf("Goexit gave %v", err)
	}
}

func TestSerialRunsJobsOneAtATimeInEachSendersOrder(t *testing.T) {
	const senders, jobs = 4, 5000
	type job struct{ sender, number int }
	var next [senders]int // the race detector sees if two jobs overlap
	var left sync.WaitGroup
	left.Add(senders * jobs)
	s := device.Serial[job]{Run: func(j job) {
		if next[j.sender] != j.number {
			t.Errorf("got %v in place of number %d", j, next[j.sender])
		}
		next[j.sender]++
		left.Done()
	}}
	for sender := range senders {
		go func() {
			for number := range jobs {
				s.Push(job{sender, number})
				if number%100 == 0 {
					runtime.Gosched()
				}
			}
		}()
	}
	left.Wait()
}

func TestASerialJobMayPushMore(t *testing.T) {
	order := make(chan int, 7)
	var s device.Serial[int]
	s.Run = func(n int) {
		if n < 4 {
			s.Push(2 * n)
			s.Push(2*n + 1)
		}
		order <- n
	}
	s.Push(1)
	for want := 1; want <= 7; want++ {
		if got := <-order; got != want {
			t.Fatalf("job %d ran in place of %d", got, want)
		}
	}
}

func TestAGateReleasesOnceAfterTheLastHasLeft(t *testing.T) {
	for inside := range 3 {
		var g device.Gate
		for range inside {
			if !g.Enter() {
				t.Fatal("an open gate refused")
			}
		}
		releases := 0
		g.Close(func() { releases++ })
		g.Close(func() { releases++ })
		if g.Enter() {
			t.Error("a closed gate admitted")
		}
		for range inside {
			if releases != 0 {
				t.Error("released while in use")
			}
			g.Leave()
		}
		if releases != 1 {
			t.Errorf("%d releases", releases)
		}
	}
}

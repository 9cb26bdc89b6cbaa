package tune_test

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/tune"
)

// A script is a target whose candidates, told apart by their Items, behave as listed.
type script struct {
	t       *testing.T
	entries map[int]behaviour
	// together, if set, holds each candidate's compilation until enough others have started.
	together *sync.WaitGroup

	compiling, running atomic.Int64
	mu                 sync.Mutex
	compiled           []int
}

type behaviour struct {
	time, bound time.Duration
	output      string
	broken      bool
}

type variant struct {
	*script
	behaviour
}

const standard = 1

func (s *script) Evaluate(c tune.Candidate) (tune.Variant, error) {
	s.compiling.Add(1)
	defer s.compiling.Add(-1)
	if s.together != nil && c.Items != standard {
		s.together.Done()
		s.together.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compiled = append(s.compiled, c.Items); s.entries[c.Items].broken {
		return nil, errors.New("too many registers")
	}
	return variant{s, s.entries[c.Items]}, nil
}

func (v variant) Benchmark() (time.Duration, error) {
	if v.running.Add(1) > 1 || v.compiling.Load() > 0 {
		v.t.Error("a candidate was timed beside other work")
	}
	runtime.Gosched()
	v.running.Add(-1)
	return v.time, nil
}

func (v variant) Output() (string, error) { return v.output, nil }

func (s *script) search() (tune.Result, error) {
	var candidates []tune.Candidate
	for items := range len(s.entries) {
		candidates = append(candidates, tune.Candidate{Items: items + 1})
	}
	return tune.Search(s, tune.Candidate{Items: standard}, candidates, func(c tune.Candidate) time.Duration { return s.entries[c.Items].bound })
}

func TestTheFastestCandidateWithTheSameOutputWins(t *testing.T) {
	s := &script{t: t, entries: map[int]behaviour{
		1: {time: 1000}, 2: {time: 1500}, 3: {time: 100, output: "wrong"}, 4: {broken: true}, 5: {time: 600}, 6: {time: 700},
	}}
	got, err := s.search()
	want := tune.Result{Best: tune.Candidate{Items: 5}, Time: 600, DefaultTime: 1000, Timed: 3, Failed: 1, Rejected: 1}
	if err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestCandidatesThatCannotWinAreSkipped(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := &script{t: t, entries: map[int]behaviour{
		1: {time: 1000}, 2: {time: 2000, bound: 1500}, 3: {time: 900, bound: 700}, 4: {time: 600, bound: 500},
	}}
	got, err := s.search()
	if err != nil || got.Best.Items != 4 || got.Skipped != 2 || !slices.Equal(s.compiled, []int{1, 4}) {
		t.Errorf("got %+v and %v, after compiling %v", got, err, s.compiled)
	}
}

func TestCandidatesCompileInParallel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	s := &script{t: t, together: &sync.WaitGroup{}, entries: map[int]behaviour{1: {time: 1000}, 2: {time: 900}, 3: {time: 800}, 4: {time: 700}}}
	s.together.Add(3)
	if got, err := s.search(); err != nil || got.Timed != 3 {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestNoiseDoesNotUnseatTheDefault(t *testing.T) {
	s := &script{t: t, entries: map[int]behaviour{1: {time: 1000}, 2: {time: 995}}}
	if got, err := s.search(); err != nil || got.Best.Items != standard {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestASearchFailsWithItsDefault(t *testing.T) {
	s := &script{t: t, entries: map[int]behaviour{1: {broken: true}, 2: {time: 1}}}
	if _, err := s.search(); err == nil {
		t.Error("no error")
	}
}

var chip = device.Description{Bandwidth: 1e12, Rate: 1e13, Units: 100, Lanes: 32, MaxGroup: 1024, Launch: time.Microsecond, GroupStart: 100 * time.Nanosecond}

func TestTheLowerBoundIsTheTightestLimit(t *testing.T) {
	square := grid.Size(1000, 12800).Box()
	for name, c := range map[string]struct {
		work      tune.Work
		candidate tune.Candidate
		want      time.Duration
	}{
		"the launch":   {tune.Work{Items: grid.Span(0, 10)}, tune.Candidate{Width: 64, Height: 1, Items: 1}, time.Microsecond},
		"the bus":      {tune.Work{Items: square, Bytes: 1e9}, tune.Candidate{Width: 128, Height: 2, Items: 4}, time.Millisecond},
		"tiny groups":  {tune.Work{Items: square}, tune.Candidate{Width: 64, Height: 1, Items: 1}, 200 * time.Microsecond},
		"arithmetic":   {tune.Work{Items: square, Operations: 1000}, tune.Candidate{Width: 128, Height: 2, Items: 4}, 1280 * time.Microsecond},
		"idle units":   {tune.Work{Items: grid.Span(0, 4096), Operations: 1e6}, tune.Candidate{Width: 512, Height: 1, Items: 8}, 40960 * time.Microsecond},
		"narrow items": {tune.Work{Items: grid.Size(800, 8).Box(), Operations: 1e6}, tune.Candidate{Width: 32, Height: 8, Items: 1}, 2560 * time.Microsecond},
	} {
		if got := tune.LowerBound(&chip, c.work, c.candidate); (got - c.want).Abs() > time.Nanosecond {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestCandidatesFitTheDeviceAndTheRange(t *testing.T) {
	small := chip
	small.MaxGroup = 128
	for dims, box := range map[int]grid.Box{1: grid.Span(0, 100), 2: grid.Size(9, 9).Box()} {
		candidates := tune.Candidates(&small, box)
		if len(candidates) == 0 || slices.ContainsFunc(candidates, func(c tune.Candidate) bool {
			return c.Width*c.Height > small.MaxGroup || c.Width < small.Lanes || dims == 1 && c.Height > 1
		}) {
			t.Errorf("%d-D: %v", dims, candidates)
		}
	}
}

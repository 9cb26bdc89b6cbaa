// Package tune searches for the fastest way to spread a kernel's items over a GPU's threads.
package tune

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A Candidate is a shape for groups of threads, and how many items each thread runs.
type Candidate struct {
	// Width is a group's threads along the items' last axis, and Height those along the axis before it.
	Width, Height int
	// Items is how many items a thread runs: along the axis before the last, or the only one.
	Items int
}

func (c Candidate) String() string {
	return fmt.Sprintf("%dx%d threads of %d items", c.Width, c.Height, c.Items)
}

// A Target is one launch on one device, with scratch copies of its data.
type Target interface {
	// Evaluate compiles a candidate. Several calls run at once.
	Evaluate(Candidate) (Variant, error)
}

// A Variant is a compiled candidate. The variants of a target are used one at a time.
type Variant interface {
	// Benchmark returns the time of one run. It may leave the scratch data in any state.
	Benchmark() (time.Duration, error)
	// Output runs the variant once on fresh copies of the data, and returns a digest of all that it writes.
	Output() (string, error)
}

// A Result is what a search found.
type Result struct {
	Best Candidate
	// Time is that of Best, and DefaultTime that of the default.
	Time, DefaultTime time.Duration
	// Of the other candidates, some were Timed, some Skipped for their lower bound, and some Failed to compile
	// or run. Rejected counts those that were faster, but gave another output.
	Timed, Skipped, Failed, Rejected int
}

const (
	// runs is how often a variant is timed, after a first run that warms it up. The fastest counts.
	runs = 5
	// A variant must be better by a part in margin to replace the default, since less is noise.
	margin = 100
	// A variant whose first timed run is hopeless times slower than the best is not run again.
	hopeless = 2
)

type entry struct {
	Candidate
	bound   time.Duration
	variant Variant
	err     error
	time    time.Duration
}

// Search returns the fastest of the candidates whose output is that of the default, which must work.
func Search(target Target, standard Candidate, candidates []Candidate, bound func(Candidate) time.Duration) (Result, error) {
	reference, err := target.Evaluate(standard)
	if err != nil {
		return Result{}, err
	}
	want, err := reference.Output()
	if err != nil {
		return Result{}, err
	}
	result := Result{Best: standard}
	if result.DefaultTime, err = measure(reference, 0); err != nil {
		return Result{}, err
	}
	result.Time = result.DefaultTime
	toBeat := result.Time - result.Time/margin

	var queue []*entry
	for _, c := range candidates {
		if c != standard {
			queue = append(queue, &entry{Candidate: c, bound: bound(c)})
		}
	}
	slices.SortStableFunc(queue, func(a, b *entry) int { return cmp.Compare(a.bound, b.bound) })

	// Compiling and timing take turns, so that the compilers do not disturb the clock.
	for batch := range slices.Chunk(queue, runtime.GOMAXPROCS(0)) {
		var compiling sync.WaitGroup
		for _, e := range batch {
			if e.bound < toBeat {
				compiling.Go(func() { e.variant, e.err = target.Evaluate(e.Candidate) })
			}
		}
		compiling.Wait()
		for _, e := range batch {
			if e.bound >= toBeat {
				result.Skipped++
				continue
			}
			switch err := e.try(toBeat, want); {
			case errors.Is(err, errOtherOutput):
				result.Rejected++
			case err != nil:
				result.Failed++
			default:
				if result.Timed++; e.time < toBeat {
					result.Best, result.Time, toBeat = e.Candidate, e.time, e.time
				}
			}
		}
	}
	return result, nil
}

var errOtherOutput = errors.New("its output differs from the default's")

// try times an entry and, if it leads, compares its output.
func (e *entry) try(toBeat time.Duration, want string) (err error) {
	if e.err != nil {
		return e.err
	}
	if e.time, err = measure(e.variant, hopeless*toBeat); err != nil || e.time >= toBeat {
		return err
	}
	got, err := e.variant.Output()
	if err == nil && got != want {
		err = errOtherOutput
	}
	return err
}

// measure gives up on a variant that takes longer than limit, unless that is 0.
func measure(v Variant, limit time.Duration) (best time.Duration, err error) {
	if _, err := v.Benchmark(); err != nil {
		return 0, err
	}
	for run := range runs {
		took, err := v.Benchmark()
		if err != nil {
			return 0, err
		}
		if run == 0 || took < best {
			best = took
		}
		if limit > 0 && best > limit {
			break
		}
	}
	return best, nil
}

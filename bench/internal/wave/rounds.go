package wave

import (
	"time"

	"github.com/celer/celer/bench/internal/suite"
	"github.com/celer/celer/runtime"
)

// BestRound runs the wave on a queue, and returns the time of the fastest of some rounds of steps.
func BestRound(q *runtime.Queue, side, steps, rounds int) (time.Duration, error) {
	p := newPond(q, side, suite.Noise(side*side))
	best, err := suite.Fastest(rounds, func() error { return p.advance(steps) })
	if err != nil {
		return 0, err
	}
	return best[0], nil
}

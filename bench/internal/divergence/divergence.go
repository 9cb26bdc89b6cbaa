// Package divergence measures what it costs that nodes compare their calls.
package divergence

import (
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/celer/celer/bench/internal/suite"
)

// Benchmarks returns the package's benchmarks.
func Benchmarks() []suite.Benchmark { return []suite.Benchmark{{Name: "divergence", Run: onTheWave}} }

// turns is how often each side is started.
const turns = 5

var bestRound = regexp.MustCompile(`best (\d+) ns`)

func onTheWave(env *suite.Env) (rows []suite.Row, err error) {
	celer, err := env.Program("cmd/celer")
	if err != nil {
		return nil, err
	}
	node, err := env.Program("bench/cmd/wavenode")
	if err != nil {
		return nil, err
	}
	// A round is long enough to hold its share of the batches of digests. On the small grid, a step is
	// little but overhead.
	for _, c := range []struct {
		side, steps int
		target      suite.Target
	}{{2048, 40, suite.AtMost(1.02)}, {64, 3000, suite.Target{}}} {
		best := map[bool]float64{true: math.Inf(1), false: math.Inf(1)}
		for turn := range 2 * turns {
			detect := turn%2 == 0
			output, err := suite.Run(exec.Command(celer, "run", "-n", "2", "--devices", "cpu", node,
				fmt.Sprint("--detect=", detect), fmt.Sprint("--side=", c.side), fmt.Sprint("--steps=", c.steps)))
			if err != nil {
				return rows, err
			}
			match := bestRound.FindStringSubmatch(output)
			if match == nil {
				return rows, fmt.Errorf("no time in %q", output)
			}
			ns, err := strconv.ParseFloat(match[1], 64)
			if err != nil {
				return rows, err
			}
			best[detect] = min(best[detect], ns/1e3/float64(c.steps))
		}
		rows = append(rows, suite.Row{
			Measure: fmt.Sprintf("wave step, %d x %[1]d, 2 processes, with divergence detection", c.side),
			Unit:    "us", Celer: best[true], Peer: best[false], PeerName: "celer without it", Target: c.target,
		})
	}
	return rows, nil
}

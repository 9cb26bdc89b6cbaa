// Wavenode is a node of the benchmark of divergence detection. Node 0 prints its best round's nanoseconds.
package main

import (
	"flag"
	"fmt"

	"github.com/celer/celer/bench/internal/wave"
	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/runtime"
)

func main() {
	detect := flag.Bool("detect", true, "compare the nodes' calls")
	side := flag.Int("side", 1024, "the length of the grid's axes")
	steps := flag.Int("steps", 100, "steps in a round")
	rounds := flag.Int("rounds", 3, "rounds after the first")
	flag.Parse()
	runtime.Main(func(q *runtime.Queue) error {
		best, err := wave.BestRound(q, *side, *steps, *rounds)
		if err == nil && q.Node() == 0 {
			fmt.Printf("best %d ns\n", best.Nanoseconds())
		}
		return err
	}, engine.Configure(func(c *engine.Config) { c.TrustPeers = !*detect }))
}

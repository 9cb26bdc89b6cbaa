package cluster

import (
	"math/big"

	"golang.org/x/sys/unix"
)

// affinity returns a bit for each core that this process may use, or 0 if that is not known.
func affinity() *big.Int {
	var mask unix.CPUSet
	cores := new(big.Int)
	if unix.SchedGetaffinity(0, &mask) == nil {
		for core, left := 0, mask.Count(); left > 0; core++ {
			if mask.IsSet(core) {
				cores.SetBit(cores, core, 1)
				left--
			}
		}
	}
	return cores
}

package discover

import (
	"os"
	"runtime"
)

// A Share places a process among those of its job on the same host. The zero value is a process alone.
type Share struct{ Rank, Size int }

// of returns the process's interval of n things. If there are too few to go round, it is empty for
// some processes, and lo is the one to share.
func (s Share) of(n int) (lo, hi int) {
	size := max(s.Size, 1)
	rank := min(max(s.Rank, 0), size-1)
	return rank * n / size, (rank + 1) * n / size
}

// Workers returns how many cores are this process's to use: its part of those in its affinity mask,
// or all of them if a launcher has bound it to its own, and never more than GOMAXPROCS.
func Workers(share Share) int {
	limit, mask := runtime.GOMAXPROCS(0), runtime.NumCPU()
	cores := max(mask, min(parentCores(), mask*share.Size))
	if limit < mask && os.Getenv("GOMAXPROCS") == "" {
		cores = limit // a container's quota, which all of its processes share
	}
	lo, hi := share.of(cores)
	return max(1, min(hi-lo, mask, limit))
}

// Workers returns how many cores the devices may keep busy.
func (o Options) Workers() int {
	if o.Cores > 0 {
		return o.Cores
	}
	return Workers(o.Share)
}

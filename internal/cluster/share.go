package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/celer/celer/internal/device/discover"
	"github.com/celer/celer/transport"
)

// A Portion is what one process gets of its host.
type Portion struct {
	// GPUs places it among the job's processes on this host that see the same GPUs.
	GPUs discover.Share
	// Cores is how many it keeps busy.
	Cores int
}

// A view is what a process can use of which host.
type view struct {
	host, gpus digest
	cores      *big.Int // a bit for each
}

type digest [8]byte

func digestOf(texts ...string) digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return digest(sum[:])
}

// Divide has all nodes tell each other their hosts and masks, and returns this one's portion. A local rank
// would not do: it does not say whether a scheduler has already given each process cores or GPUs of its own.
func Divide(ctx context.Context, self transport.NodeID, all transport.Communicator) (Portion, error) {
	own := ownView()
	encoded, err := all.AllGather(ctx, slices.Concat(own.host[:], own.gpus[:], own.cores.Bytes()))
	if err != nil {
		return Portion{}, err
	}
	var neighbours []view
	place := 0
	for node, data := range encoded {
		const n = len(digest{})
		if transport.NodeID(node) == self {
			place = len(neighbours)
		}
		if len(data) >= 2*n && digest(data) == own.host {
			neighbours = append(neighbours, view{own.host, digest(data[n:]), new(big.Int).SetBytes(data[2*n:])})
		}
	}
	p, limit := divide(neighbours, place), runtime.GOMAXPROCS(0)
	if limit < runtime.NumCPU() && os.Getenv("GOMAXPROCS") == "" {
		// A container's quota, which all of its processes share.
		limit = (place+1)*limit/len(neighbours) - place*limit/len(neighbours)
	}
	p.Cores = max(1, min(p.Cores, limit))
	return p, nil
}

// divide returns the portion of one among the processes of a host. Each core goes to the process with the
// fewest so far among those that may use it, starting with the cores that the fewest may use.
func divide(processes []view, self int) (p Portion) {
	var claims [][]int
	for i, v := range processes {
		if v.gpus == processes[self].gpus {
			if p.GPUs.Size++; i < self {
				p.GPUs.Rank++
			}
		}
		for core := range v.cores.BitLen() {
			if core == len(claims) {
				claims = append(claims, nil)
			}
			if v.cores.Bit(core) == 1 {
				claims[core] = append(claims[core], i)
			}
		}
	}
	slices.SortStableFunc(claims, func(a, b []int) int { return len(a) - len(b) })
	counts := make([]int, len(processes))
	for _, claimants := range claims {
		if len(claimants) > 0 {
			counts[slices.MinFunc(claimants, func(a, b int) int { return counts[a] - counts[b] })]++
		}
	}
	p.Cores = counts[self]
	return p
}

func ownView() view {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // tells apart hosts that all call themselves localhost
	var gpus []string
	for _, mask := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"} {
		gpus = append(gpus, os.Getenv(mask))
	}
	// Where Slurm confines each task to its own GPUs, every task's mask counts from 0.
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/dev/dri/renderD*"} {
		files, _ := filepath.Glob(pattern) // the patterns are valid
		gpus = append(gpus, slices.DeleteFunc(files, func(file string) bool { return unix.Access(file, unix.R_OK|unix.W_OK) != nil })...)
	}
	cores := affinity()
	if cores.Sign() == 0 {
		for core := range runtime.NumCPU() {
			cores.SetBit(cores, core, 1)
		}
	}
	return view{digestOf(name, string(boot)), digestOf(gpus...), cores}
}

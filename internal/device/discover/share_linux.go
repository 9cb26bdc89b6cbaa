package discover

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// parentCores returns the size of the parent process's affinity mask, or 0.
func parentCores() int {
	var mask unix.CPUSet
	if unix.SchedGetaffinity(os.Getppid(), &mask) != nil {
		return 0
	}
	return mask.Count()
}

// mayHaveGPU looks for the device files of GPU drivers. Where there is none, "auto" need not load
// OpenCL, whose CPU drivers bring in a whole compiler.
func mayHaveGPU() bool {
	for _, prefix := range []string{"nvidia", "nvgpu", "nvhost", "dri", "kfd", "dxg", "mali", "kgsl", "galcore"} {
		if found, _ := filepath.Glob("/dev/" + prefix + "*"); len(found) > 0 {
			return true
		}
	}
	return false
}

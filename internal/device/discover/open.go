package discover

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu/native"
	"github.com/celer/celer/internal/device/opencl"
	"github.com/celer/celer/internal/device/opencl/cl"
	"github.com/celer/celer/internal/device/tune"
)

// Options say how devices are set up. All may be zero.
type Options struct {
	Share Share
	Log   *slog.Logger
	// Native runs compiled kernels on CPU devices, and Tuner tunes them on GPUs.
	Native *native.Backend
	Tuner  *tune.Tuner
}

// Open returns this process's devices, at least one. The caller closes them.
func Open(req Request, o Options) ([]device.Device, error) {
	share, log := o.Share, o.Log
	switch req.Kind {
	case device.CPU:
		return openCPU(req.Count, o), nil
	case device.OpenCL:
		all, problems := cl.Devices()
		if len(all) == 0 {
			return nil, fmt.Errorf("devices %q: none was found: %s", req, oneLine(problems))
		}
		return openOpenCL(preferred(all), req.Count, share)
	case "":
	default:
		return nil, fmt.Errorf("unknown device %q; use %s", req, choices)
	}
	var reason []any
	if mayHaveGPU() {
		all, problems := cl.Devices()
		if best := preferred(all); len(best) > 0 && best[0].GPU {
			return openOpenCL(best, 0, share)
		}
		if len(problems) > 0 {
			reason = []any{"opencl", oneLine(problems)}
		}
	}
	if share.Rank == 0 && log != nil {
		log.Warn("no GPU found; running on the CPU", reason...)
	}
	return openCPU(1, o), nil
}

func oneLine(problems []error) string {
	return strings.ReplaceAll(errors.Join(problems...).Error(), "\n", "; ")
}

// preferred returns the best kind of processor there is: discrete GPUs, else any GPUs, else the rest.
// They all have one driver, as another might offer the same chips again, or round differently.
func preferred(all []*cl.Device) []*cl.Device {
	if len(all) == 0 {
		return nil
	}
	rank := func(d *cl.Device) int {
		switch {
		case d.GPU && d.Discrete:
			return 2
		case d.GPU:
			return 1
		}
		return 0
	}
	best := slices.MaxFunc(all, func(a, b *cl.Device) int { return rank(a) - rank(b) })
	return slices.DeleteFunc(slices.Clone(all), func(d *cl.Device) bool {
		return rank(d) != rank(best) || d.Platform != best.Platform
	})
}

// deal returns how many logical devices this process opens on each of the host's processors.
func deal(processors, count int, share Share) []int {
	lo, hi := share.of(processors)
	own := max(hi-lo, 1)
	if count == 0 {
		count = own
	}
	counts := make([]int, processors)
	for i := range count {
		counts[lo+i%own]++
	}
	return counts
}

func openOpenCL(processors []*cl.Device, count int, share Share) ([]device.Device, error) {
	var devices []device.Device
	for i, n := range deal(len(processors), count, share) {
		if n == 0 {
			continue
		}
		opened, err := opencl.Open(processors[i], n)
		if err != nil {
			for _, d := range devices {
				err = errors.Join(err, d.Close())
			}
			return nil, err
		}
		for _, d := range opened {
			devices = append(devices, d)
		}
	}
	return devices, nil
}

// A Finding is a device that was found, or the reason why a device or a driver cannot be used.
type Finding struct {
	device.Info // only Kind is set if Err is
	// GPU tells a graphics processor from a device that runs on the host's cores.
	GPU bool
	// Driver names the OpenCL platform and its version.
	Driver string
	// Auto marks the devices that "auto" shares out.
	Auto bool
	Err  error
}

// Survey lists the host's devices without opening them. The CPU comes first.
func Survey() []Finding {
	findings := []Finding{{Info: openCPU(1, Options{})[0].Info(), Auto: true}}
	all, problems := cl.Devices()
	best := preferred(all)
	for _, d := range all {
		auto := d.GPU && slices.Contains(best, d) && mayHaveGPU()
		findings[0].Auto = findings[0].Auto && !auto
		findings = append(findings, Finding{Info: opencl.Describe(d), GPU: d.GPU, Driver: d.Platform + " " + d.Driver, Auto: auto})
	}
	for _, err := range problems {
		findings = append(findings, Finding{Info: device.Info{Kind: device.OpenCL}, Err: err})
	}
	return findings
}

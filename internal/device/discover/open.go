package discover

import (
	"errors"
	"log/slog"

	"github.com/celer/celer/internal/device"
)

// Open returns this process's devices, at least one. The caller closes them.
func Open(req Request, share Share, log *slog.Logger) ([]device.Device, error) {
	if req.Kind == device.OpenCL {
		return nil, errors.New("this build has no OpenCL device")
	}
	if req.Kind == "" && share.Rank == 0 && log != nil {
		log.Warn("no GPU found; running on the CPU")
	}
	return openCPU(req.Count, share), nil
}

// A Finding is a device that was found, or the reason why none of a kind was.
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

// Survey lists the host's devices without opening them.
func Survey() []Finding {
	return []Finding{{Info: openCPU(1, Share{})[0].Info(), Auto: true}}
}

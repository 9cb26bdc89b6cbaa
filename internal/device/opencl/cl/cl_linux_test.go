package cl

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/celer/celer/internal/testenv"
)

// handlersAtStart is taken before any test can load a driver.
var handlersAtStart = saveSignalHandlers()

func someDevices(t *testing.T) []*Device {
	t.Helper()
	all, problems := Devices()
	if len(all) == 0 {
		testenv.Missing(t, "OpenCL", errors.Join(problems...))
	}
	return all
}

func TestGoKeepsItsSignalHandlers(t *testing.T) {
	for _, d := range someDevices(t) {
		c, err := d.NewContext()
		if err != nil {
			t.Fatal(err)
		}
		p, err := c.Build("__kernel void f(__global int* a) { *a = 1; }", "")
		if err != nil {
			t.Fatal(err)
		}
		c.ReleaseProgram(p)
		c.Release()
	}
	for sig, now := range saveSignalHandlers() {
		if now != handlersAtStart[sig] && (unix.Signal(sig) != unix.SIGFPE || now.flags&saOnStack == 0) {
			t.Errorf("the handler of %v went from %x to %x", unix.Signal(sig), handlersAtStart[sig], now)
		}
	}
	var faulting sync.WaitGroup
	for range 8 {
		faulting.Go(func() {
			for range 100 {
				if !panics(nil) {
					t.Error("no panic")
				}
			}
		})
	}
	faulting.Wait()
}

//go:noinline
func panics(p *int) (did bool) {
	defer func() { did = recover() != nil }()
	*p = 1
	return false
}

func TestADriverWorksWithoutTheLoader(t *testing.T) {
	listed := someDevices(t)
	for _, library := range []string{"libpocl.so.2", "libnvidia-opencl.so.1"} {
		direct, _ := devicesOf(vendorPlatforms(library))
		if len(direct) == 0 || !slices.ContainsFunc(listed, func(d *Device) bool { return d.Name == direct[0].Name }) {
			continue
		}
		c, err := direct[0].NewContext()
		if err != nil {
			t.Fatal(err)
		}
		q, err := c.NewQueue()
		if err != nil {
			t.Fatal(err)
		}
		m, memErr := c.NewMem(ZeroUnit)
		host, err := c.NewPinned(q, 2)
		if err != nil {
			t.Fatal(err)
		}
		copy(host.Bytes, []byte{1, 2})
		err = errors.Join(memErr, c.Zero(q, m, ZeroUnit, nil), c.TransferRect(q, ToDevice, m, Rect{RowPitch: 8}, Region{1, 2, 1}, host, nil),
			c.Transfer(q, ToHost, m, 7, 2, host, nil), c.Finish(q))
		if err != nil || !slices.Equal(host.Bytes, []byte{0, 2}) {
			t.Errorf("%s gave %v, %v", library, host.Bytes, err)
		}
		c.ReleasePinned(q, host)
		c.ReleaseMem(m)
		c.ReleaseQueue(q)
		c.Release()
		return
	}
	testenv.Missing(t, "PoCL or NVIDIA's driver", nil)
}

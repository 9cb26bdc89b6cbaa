package cuda

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/cache"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/accel"
	"github.com/celer/celer/internal/device/cuda/cu"
	. "github.com/celer/celer/internal/device/devicetest"
)

// FirstGPU skips a test where there is none, as on most machines that run tests.
func FirstGPU(t testing.TB) GPU {
	t.Helper()
	gpus, problems := GPUs()
	if len(gpus) == 0 {
		t.Skipf("needs an NVIDIA GPU and NVRTC: %v", errors.Join(problems...))
	}
	return gpus[0]
}

// OpenChecked returns devices that must have released every driver object soon after the test.
func OpenChecked(t testing.TB, p accel.Processor, count int) []*accel.Device {
	t.Helper()
	var ctx *cu.Context
	devices, err := accel.Open(accel.Processor{Info: p.Info, Open: func() (accel.Driver, accel.Traits, error) {
		d, traits, err := p.Open()
		ctx = d.(*driver).ctx
		return d, traits, err
	}}, count, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, d := range devices {
			if err := d.Close(); err != nil {
				t.Error(err)
			}
		}
		for ctx.Objects() != 0 { // a leak ends in the test's time-out
			runtime.Gosched()
		}
	})
	return devices
}

// With one GPU, the peer is another opening of it.
func TestConformanceWithAPeer(t *testing.T) {
	first := FirstGPU(t)
	gpus, _ := GPUs()
	d, peer := OpenChecked(t, first.Processor(nil), 1)[0], OpenChecked(t, gpus[len(gpus)-1].Processor(nil), 1)[0]
	if !d.Reaches(peer) || !peer.Reaches(d) {
		peer = OpenChecked(t, first.Processor(nil), 1)[0]
	}
	Run(t, d, peer)
}

func TestMistakesInTheSourceAreExplained(t *testing.T) {
	d := OpenChecked(t, FirstGPU(t).Processor(nil), 1)[0]
	a := NewBuffer[float32](NewRig(t, d), grid.Size(4), nil)
	for _, c := range []struct {
		source string
		arg    Arg
		want   []string
	}{
		{"// one\r\nCELER_KERNEL(a) {\r\n\tCELER_AT(a, 0) = missing;\r\n}", a.Write(), []string{"CUDA kernel does not compile", "kernel:3:", "missing"}},
		{"CELER_KERNEL(a) {\n CELER_AT(a, 0) = 1; }", a.Read(), []string{"kernel:2:", "modifiable"}},
		{"CELER_KERNEL(a) {}", a.Reduce(device.Custom, 0, nil, "\nreturn a + c;"), []string{"operator:2:"}},
		{"CELER_KERNEL(a) {}", a.Reduce(device.Custom, 0, nil, "a += b;"), []string{"operator:2:", "missing return"}},
		{"", a.Write(), []string{"no CUDA source"}},
	} {
		err := NewRig(t, d).Try(device.Kernel{CUDA: c.source}, grid.Span(0, 4), c.arg)
		for _, want := range c.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: want %q in: %v", c.source, want, err)
			}
		}
	}
}

func TestMachineCodeIsKeptAndMadeAgainWhenDamaged(t *testing.T) {
	gpu, dir := FirstGPU(t), t.TempDir()
	cubins, err := cache.Open(dir, "cuda")
	if err != nil {
		t.Fatal(err)
	}
	run := func(gpu GPU) {
		r := NewRig(t, OpenChecked(t, gpu.Processor(cubins), 1)[0])
		a := NewBuffer[int](r, grid.Size(1), nil)
		r.Run(device.Kernel{CUDA: "CELER_KERNEL(a) { CELER_AT(a, 0) = __popc(7); }"}, grid.Span(0, 1), a.Write())
		Expect(a, 3)
	}
	run(gpu)
	run(GPU{gpu.Device, &cu.Compiler{Version: gpu.Compiler.Version}}) // which cannot compile
	files, err := os.ReadDir(dir + "/cuda")
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".key") {
			err = errors.Join(err, os.Truncate(dir+"/cuda/"+file.Name(), 100))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	run(gpu)
}

func TestAFullGPURefusesAndRecovers(t *testing.T) {
	r := NewRig(t, OpenChecked(t, FirstGPU(t).Processor(nil), 1)[0])
	if _, err := r.Device.Alloc(r.Device.Info().Capacity); !errors.Is(err, device.ErrOutOfMemory) { // the driver keeps some
		t.Errorf("got %v", err)
	}
	Expect(NewBuffer[int](r, grid.Size(1), nil), 0)
}

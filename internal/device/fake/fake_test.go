package fake_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiled/samples"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/fake"
	"github.com/celer/celer/internal/device/tune"
	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/runtime"
)

var chip = device.Description{
	Name: "imagined", Memory: 1 << 40, Bandwidth: 3e12, Rate: 6e13, Units: 132, Lanes: 32, MaxGroup: 1024,
	Launch: time.Microsecond, GroupStart: 100 * time.Nanosecond,
}

// favourite is the one candidate that a chip with a quirk runs at its bound.
var favourite = tune.Candidate{Width: 32, Height: 16, Items: 8}

func quirky(c tune.Candidate, w tune.Work) time.Duration {
	if c == favourite {
		return tune.LowerBound(&chip, w, c)
	}
	return 2 * tune.LowerBound(&chip, w, c)
}

// wave runs a step that is far too large for the machine that runs the test.
func wave(o fake.Options, side int) (launch fake.Launch, evaluated int, err error) {
	gpu := fake.New(o)
	err = runtime.Run(context.Background(), func(q *runtime.Queue) error {
		next, cur := runtime.NewBuffer[float32](q, grid.Size(side, side)), runtime.NewBuffer[float32](q, grid.Size(side, side))
		q.Submit(samples.WaveTask(cur.Box(), next, cur, 0.0625))
		return nil
	}, engine.Configure(func(c *engine.Config) { c.Environ, c.Devices = nil, []device.Device{gpu} }))
	launches, evaluated := gpu.Launches()
	if err != nil {
		return fake.Launch{}, evaluated, err
	}
	return launches[0], evaluated, nil
}

const side = 1 << 18

func tuner(dir string) *tune.Tuner { return tune.New(dir, slog.New(slog.DiscardHandler)) }

func TestWithoutATunerTheDefaultRunsAtItsModelledTime(t *testing.T) {
	launch, evaluated, err := wave(fake.Options{Description: chip}, side)
	want := time.Duration(12 * side * side / chip.Bandwidth * 1e9) // two reads and a write of each cell
	if err != nil || evaluated != 0 || (launch.Time-want).Abs() > time.Microsecond {
		t.Errorf("got %+v after %d evaluations, and %v; want %v", launch, evaluated, err, want)
	}
}

func TestADefaultAtTheBoundEndsTheSearch(t *testing.T) {
	if _, evaluated, err := wave(fake.Options{Description: chip, Tuner: tuner(t.TempDir())}, side); err != nil || evaluated != 1 {
		t.Errorf("%d candidates were lowered; error %v", evaluated, err)
	}
}

func TestAWinnerIsKeptPerKernelDeviceAndSize(t *testing.T) {
	dir, other := t.TempDir(), chip
	other.Name = "another"
	all := len(tune.Candidates(&chip, grid.Size(side, side).Box()))
	for _, c := range []struct {
		name     string
		chip     device.Description
		side     int
		searches bool
	}{
		{"the first run", chip, side, true},
		{"the second run", chip, side, false},
		{"a similar size", chip, side + 4096, false},
		{"another size", chip, side / 4, true},
		{"another device", other, side, true},
	} {
		launch, evaluated, err := wave(fake.Options{Description: c.chip, Tuner: tuner(dir), Time: quirky}, c.side)
		if err != nil || launch.Candidate != favourite || (evaluated > 0) != c.searches || evaluated >= all {
			t.Errorf("%s: got %+v after lowering %d of %d candidates, and %v", c.name, launch, evaluated, all, err)
		}
	}
}

func TestTheDescriptionLimitsMemory(t *testing.T) {
	if _, _, err := wave(fake.Options{Description: chip}, 2*side); !errors.Is(err, runtime.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}

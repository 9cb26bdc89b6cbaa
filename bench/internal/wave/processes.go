package wave

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/celer/celer/bench/internal/suite"
)

// memory measures the peak resident memory of the wave example.
func memory(env *suite.Env) ([]suite.Row, error) {
	wave, err := env.Program("examples/wave")
	if err != nil {
		return nil, err
	}
	pond := filepath.Join(env.Dir, "pond.npy")
	var peaks []float64
	for _, args := range [][]string{
		{"--size", strconv.Itoa(cpuSide), "--steps", "0", "--out", pond},
		{"--in", pond, "--steps", "100", "--out", pond},
		{"--size", "64", "--steps", "100000"},
		{"--size", "64", "--steps", "10000"},
	} {
		cmd := exec.Command(wave, args...)
		cmd.Env = append(os.Environ(), "CELER_DEVICES=cpu")
		least := math.Inf(1) // of a few runs, since a late garbage collection adds some MiB
		for range 3 {
			peak, err := suite.PeakMiB(cmd)
			if err != nil {
				return nil, err
			}
			least = min(least, peak)
		}
		peaks = append(peaks, least)
	}
	const buffersMiB = 2 * 4 * cpuSide * cpuSide >> 20
	return []suite.Row{
		{
			Measure: "peak memory, wave 4096 x 4096, load to save", Unit: "MiB", Target: suite.AtMost(1),
			Celer: peaks[1], Peer: 1.15*buffersMiB + 64, PeerName: "1.15 x buffers + 64 MiB",
		},
		{
			Measure: "peak memory, wave 64 x 64, 100,000 steps", Unit: "MiB", Target: suite.AtMost(1.1),
			Celer: peaks[2], Peer: peaks[3], PeerName: "celer, 10,000 steps",
		},
	}, nil
}

var stepTime = regexp.MustCompile(`(\S+) ms per step`)

// sharedGPU runs the wave example as several processes on one GPU, and fails unless all give the same bits.
func sharedGPU(env *suite.Env) (rows []suite.Row, err error) {
	celer, err := env.Program("cmd/celer")
	if err != nil {
		return nil, err
	}
	wave, err := env.Program("examples/wave")
	if err != nil {
		return nil, err
	}
	var (
		want  []byte
		alone float64
	)
	out := filepath.Join(env.Dir, "out.npy")
	for _, layout := range []struct{ nodes, split string }{{"1", "1d"}, {"2", "1d"}, {"4", "1d"}, {"4", "2d"}} {
		output, err := suite.Run(exec.Command(celer, "run", "-n", layout.nodes, "--devices", "opencl",
			wave, "--size", strconv.Itoa(gpuSide), "--steps", "200", "--split", layout.split, "--out", out))
		if err != nil {
			return rows, err
		}
		got, err := os.ReadFile(out)
		if err != nil {
			return rows, err
		}
		match := stepTime.FindStringSubmatch(output)
		if match == nil {
			return rows, fmt.Errorf("no time per step in %q", output)
		}
		ms, err := strconv.ParseFloat(match[1], 64)
		switch {
		case err != nil:
			return rows, err
		case want == nil:
			want, alone = got, ms
		case !bytes.Equal(got, want):
			return rows, fmt.Errorf("%s processes with a %s split give other bits than one", layout.nodes, layout.split)
		default:
			rows = append(rows, suite.Row{
				Measure: fmt.Sprintf("wave step, %s processes on one GPU, %s split, same bits", layout.nodes, layout.split),
				Unit:    "ms", Celer: ms, Peer: alone, PeerName: "celer, 1 process",
			})
		}
	}
	return rows, nil
}

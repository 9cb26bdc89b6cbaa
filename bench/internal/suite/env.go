package suite

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// An Env is a run's scratch directory and the programs that it has found.
type Env struct{ Dir string }

// Program returns the binary of one of this module's commands, such as "examples/wave": the one beside
// the running executable, or else one that it builds.
func (e *Env) Program(pkg string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	built := filepath.Join(e.Dir, path.Base(pkg))
	for _, name := range []string{filepath.Join(filepath.Dir(self), path.Base(pkg)), built} {
		if _, err := os.Stat(name); err == nil {
			return name, nil
		}
	}
	_, err = Run(exec.Command("go", "build", "-o", built, "github.com/celer/celer/"+pkg))
	return built, err
}

// Run runs a command and returns its output, which an error includes.
func Run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}

// relayVariable marks a copy of this program whose only job is to start another and report its memory.
const relayVariable = "BENCH_RELAY"

// PeakMiB runs a command and returns its peak resident memory. Linux counts a child's from that of the
// process that starts it, so a small relay does that in place of this large one.
func PeakMiB(cmd *exec.Cmd) (float64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	relay := exec.Command(self, cmd.Args...)
	relay.Env = append(cmd.Environ(), relayVariable+"=1")
	output, err := Run(relay)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(output, 64)
}

// RelayIfAsked does not return if this process was started by [PeakMiB].
func RelayIfAsked() {
	if os.Getenv(relayVariable) == "" {
		return
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	if _, err := Run(cmd); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024 // it counts bytes, not KiB
	}
	fmt.Print(peak)
	os.Exit(0)
}

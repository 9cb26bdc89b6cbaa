//go:build linux && (cluster || stress)

package clustertest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience ends a test that would otherwise hang.
const patience = 2 * time.Minute

// bin holds celer and wave.
var bin string

func TestMain(m *testing.M) {
	bin = must(os.MkdirTemp("", "clustertest"))
	defer os.RemoveAll(bin)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", bin, "../../cmd/celer", "../../examples/wave").CombinedOutput()
})

func program(t *testing.T, name string) string {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(bin, name)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// command returns a command with none of the settings, and none of the scheduler, that the test has.
func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin", "CELER_DEVICES=cpu", "CELER_CC=none"}, time.Second
	return cmd
}

func with(cmd *exec.Cmd, environ ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, environ...)
	return cmd
}

// A process is a started command, whose outputs are collected as one.
type process struct {
	*exec.Cmd
	t     *testing.T
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, t: t, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the status tells
		close(p.ended)
	}()
	t.Cleanup(func() {
		if t.Failed() && p.String() != "" {
			t.Logf("%q printed:\n%s", cmd.Args[slices.Index(cmd.Args, "--")+1:], p)
		}
	})
	return p
}

func (p *process) status() int {
	<-p.ended
	return p.ProcessState.ExitCode()
}

// await waits until the process has printed text so many times.
func (p *process) await(count int, text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%d times %q", count, text), func() bool {
		select {
		case <-p.ended:
			p.printed(count, text)
		default:
		}
		return strings.Count(p.String(), text) >= count
	})
}

func (p *process) printed(count int, text string) *process {
	p.t.Helper()
	if got := strings.Count(p.String(), text); got != count {
		p.t.Fatalf("%q was printed %d times, not %d", text, got, count)
	}
	return p
}

func (p *process) exits(want int) *process {
	p.t.Helper()
	if got := p.status(); got != want {
		p.t.Fatalf("the exit status is %d, not %d", got, want)
	}
	return p
}

func succeed(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	return start(t, cmd).exits(0)
}

// eventually polls for what other processes give no sign of.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// A pond is a run of the wave, whose result must not depend on how it is started.
type pond struct {
	t    *testing.T
	args []string // the program first
	out  string
}

func newPond(t *testing.T, args ...string) pond {
	if args == nil {
		args = []string{"--size", "130", "--steps", "60"}
	}
	out := filepath.Join(t.TempDir(), "out.npy")
	return pond{t, slices.Concat([]string{program(t, "wave")}, args, []string{"--out", out}), out}
}

// after returns the wave's command line after a launcher's.
func (p pond) after(launcher ...string) []string { return slices.Concat(launcher, p.args) }

// verify compares the result with that of a process alone.
func (p pond) verify() {
	p.t.Helper()
	got := must(os.ReadFile(p.out))
	check(os.Remove(p.out))
	succeed(p.t, command(p.t, p.args...))
	if !bytes.Equal(got, must(os.ReadFile(p.out))) {
		p.t.Error("the result differs from that of a process alone")
	}
	check(os.Remove(p.out))
}

// ranAs checks that the wave, logging at the level info, ran as one job of so many nodes.
func (p *process) ranAs(nodes int) *process {
	p.t.Helper()
	return p.exits(0).printed(1, " steps of ").printed(nodes, fmt.Sprintf("joined nodes=%d ", nodes))
}

// sixtyFour runs the wave on 64 processes, and returns how long they took to join.
func sixtyFour(t *testing.T) time.Duration {
	wave := newPond(t)
	began := time.Now()
	job := start(t, with(command(t, wave.after(program(t, "celer"), "run", "-n", "64")...), "CELER_LOG_LEVEL=info"))
	job.await(64, "joined nodes=64 ")
	joined := time.Since(began)
	job.ranAs(64)
	wave.verify()
	return joined
}

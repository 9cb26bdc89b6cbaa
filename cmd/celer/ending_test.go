package main

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// awaitEmpty waits for the janitor, which is nobody's child and so cannot be waited for directly.
func awaitEmpty(t *testing.T, dir string) {
	t.Helper()
	for deadline := time.Now().Add(patience); len(must(os.ReadDir(dir))) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %v", must(os.ReadDir(dir)))
		}
	}
}

func TestEndingTheLauncherLeavesNoProcessAndNoFile(t *testing.T) {
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(sig.String(), func(t *testing.T) {
			root := t.TempDir()
			drafts, fifo := must(os.MkdirTemp(root, "")), filepath.Join(root, "alive")
			if err := syscall.Mkfifo(fifo, 0o600); err != nil {
				t.Fatal(err)
			}
			// Every node and its child hold this pipe open, so it ends when the last of them has.
			alive := must(os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0))
			defer alive.Close()
			r := start(t, job(t, "3", "linger", drafts))
			r.await(3, "ready <nil>")
			expect(t, len(must(os.ReadDir(drafts))), 3)

			r.signal(sig)
			expect(t, r.wait(), result{status: status})
			_ = alive.SetReadDeadline(time.Now().Add(patience)) // not on every system
			if _, err := io.ReadAll(alive); err != nil {
				t.Errorf("a process is left: %v", err)
			}
			awaitEmpty(t, drafts)
		})
	}
}

func TestAKilledLauncherLeavesNoBinary(t *testing.T) {
	t.Parallel()
	cmd, temp := inModule(t, "run", "-n", "2", "./waits")
	r := start(t, cmd)
	r.await(2, "ready")
	expect(t, len(must(os.ReadDir(temp))), 1)
	r.signal(syscall.SIGKILL)
	r.wait()
	awaitEmpty(t, temp)
}

func TestAnInterruptedBuildLeavesNoFile(t *testing.T) {
	cmd, temp := inModule(t, "run", "./hello")
	// A compiler that makes a file, says so on the launcher's standard error, and never finishes.
	write(t, cmd.Dir, "tools/go", "#!/bin/sh\n: > \"$GOTMPDIR/work\"\necho compiling\nsleep 3600\n", 0o755)
	cmd.Env = append(cmd.Env, "PATH="+cmd.Dir+"/tools:"+os.Getenv("PATH"))
	stderr := must(cmd.StderrPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	must(io.ReadFull(stderr, make([]byte, len("compiling\n"))))
	expect(t, cmd.Process.Signal(syscall.SIGINT), nil)
	expect(t, string(must(io.ReadAll(stderr))), "") // ends only once sleep is gone too
	_ = cmd.Wait()
	expect(t, cmd.ProcessState.ExitCode(), 130)
	expect(t, len(must(os.ReadDir(temp))), 0)
}

func TestSignalsReachEveryNodeWhichMayEndWell(t *testing.T) {
	r := start(t, job(t, "3", "signals"))
	r.await(3, "ready")
	for _, sig := range []os.Signal{syscall.SIGUSR1, syscall.SIGTERM} {
		r.signal(sig)
		r.await(3, sig.String())
	}
	expect(t, r.wait(), result{})
}

func TestNodesThatIgnoreTheEndAreKilled(t *testing.T) {
	t.Parallel()
	got := finish(t, job(t, "2", "stubborn"))
	expect(t, got, result{7, "[0] ready\n", "celer: node 1 exited with status 7\n"})
}

func TestADaemonThatKeepsTheOutputOpenIsNotWaitedFor(t *testing.T) {
	input, keepAlive, err := os.Pipe()
	defer must(keepAlive, err).Close()
	defer input.Close()
	cmd := job(t, "2", "daemon")
	cmd.Stdin = input
	expect(t, finish(t, cmd).sorted(), result{stdout: "[0] started: <nil>\n[1] started: <nil>\n"})
}

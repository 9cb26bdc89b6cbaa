package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const killed = "celer: node 1 was killed by SIGKILL (sent by hand, or by the system for lack of memory)"

func unlucky(t *testing.T, kills int, restarts string) result {
	dir := t.TempDir()
	for i := range kills {
		write(t, dir, fmt.Sprint(i), "", 0o644)
	}
	return finish(t, celer(t, "run", "-n", "2", "--restarts", restarts, must(os.Executable()), "node", "unlucky", dir))
}

func TestAJobThatLosesNodesIsRestartedWithFreshKeys(t *testing.T) {
	got := unlucky(t, 2, "3")
	expect(t, got.status, 0)
	expect(t, got.stderr, killed+"; restarting the job (1 of 3)\n"+killed+"; restarting the job (2 of 3)\n")
	expect(t, len(slices.Compact(slices.Sorted(strings.Lines(got.stdout)))), 3)
}

func TestRestartsRunOut(t *testing.T) {
	got := unlucky(t, 5, "1")
	expect(t, got.status, 137)
	expect(t, got.stderr, killed+"; restarting the job (1 of 1)\n"+killed+"\n")
}

func TestTheProgramsOwnErrorIsNotRestarted(t *testing.T) {
	got := finish(t, celer(t, "run", "--restarts", "3", must(os.Executable()), "node", "all-fail"))
	expect(t, got, result{3, "", "celer: pond.npy: no such file or directory\n"})
}

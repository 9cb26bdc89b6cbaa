package faulttest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEveryNodeEndsWithTheReportOfADivergence(t *testing.T) {
	t.Parallel()
	mustFail(`the nodes have diverged; .*
  nodes 0, 1, 3: node_test.go:\d+: kernel T\d+ "turn"
    argument 2: the int 1
  node 2: node_test.go:\d+: kernel T\d+ "turn"
    argument 2: the int 2
`, newJob(t, "diverging", 4).startAll()...)
}

func TestABlockedHostTaskIsReportedOnceAndTheJobGoesOn(t *testing.T) {
	t.Parallel()
	const stallTime = 2 * time.Second
	nodes := newJob(t, "blocking", 4, "CELER_STALL_TIME="+stallTime.String()).startAll()
	nodes[0].await(`warn: no progress for 2s; the job goes on waiting:
.* node 1: awaiting \S+ of B\d "\w+" from node 0, for kernel T\d+ "turn" \(node_test.go:\d+\)
.* node 0: awaiting \S+ of B\d "\w+" from node 3, .*
.* node 3: awaiting \S+ of B\d "\w+" from node 2, .*
.* node 2: running \[2048,3072\) on the host, for host task T\d+ "read input" \(node_test.go:\d+\)
`)
	time.Sleep(stallTime) // for the reports that must not come
	mustSucceed(nodes...)
	reports := 0
	for _, n := range nodes {
		reports += strings.Count(n.text(), "no progress")
	}
	if reports != 1 {
		t.Errorf("there were %d reports", reports)
	}
}

// kill returns when it killed a node of a busy job, and the others, which have failed and named it.
func kill(t *testing.T, size, victim int) (time.Time, []*node) {
	nodes := newJob(t, "endless", size, "CELER_LIVENESS_TIMEOUT=1h").startAll()
	awaitAll(nodes, "running\n")
	killed, others := time.Now(), without(nodes, victim)
	nodes[victim].signal(syscall.SIGKILL)
	mustFail(lost(victim)+"its connection to node", others...)
	return killed, others
}

func TestAKilledNodeIsNamedByAll(t *testing.T) {
	t.Parallel()
	for _, victim := range []int{0, 1, 5} { // the root, an inner node and a leaf of the tree
		kill(t, 6, victim)
	}
}

func lost(rank int) string { return fmt.Sprintf("node %d was lost: ", rank) }

//go:build stress

package faulttest

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEightBusyNodesOutlastOneThatIsStoppedForFifteenSeconds(t *testing.T) {
	nodes := newJob(t, "endless", 8).startAll()
	awaitAll(nodes, "running\n")
	time.Sleep(45 * time.Second)
	nodes[1].signal(syscall.SIGSTOP) // it has children in the tree
	time.Sleep(15 * time.Second)
	nodes[1].signal(syscall.SIGCONT)
	time.Sleep(time.Minute) // a suspicion that was not cleared would end by now
	mustSucceed(nodes...)
}

func TestAKilledNodeEndsAllOthersWithinTwoSeconds(t *testing.T) {
	for _, victim := range []int{0, 1, 7} {
		killed, others := kill(t, 8, victim)
		for _, n := range others {
			if took := n.endedAt.Sub(killed); took > 2*time.Second {
				t.Errorf("node %d ended %v after node %d", n.rank, took, victim)
			}
		}
	}
}

func TestNodesMayStartInReverseOrderTwentySecondsApart(t *testing.T) {
	startInReverse(t, 4, 20*time.Second)
}

func TestAStallIsReportedEvenIfNodeZeroIsStopped(t *testing.T) {
	nodes := newJob(t, "endless", 2, "CELER_STALL_TIME=1s").startAll()
	awaitAll(nodes, "running\n")
	nodes[0].signal(syscall.SIGSTOP)
	nodes[1].await(`node 1: awaiting .*\n(.*\n)*.*node 0: no answer`)
	nodes[0].signal(syscall.SIGCONT)
	if mustSucceed(nodes...); strings.Contains(nodes[1].text(), "lost") {
		t.Error("a node was declared lost")
	}
}

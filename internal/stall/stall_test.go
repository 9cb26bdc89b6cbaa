package stall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
)

func waitingFor(peer ids.Node) State {
	return State{Activities: []Activity{{Text: fmt.Sprint("awaiting ", peer), Peers: []ids.Node{peer}}}, Stuck: true}
}

func running(what string, stuck bool) State {
	return State{Activities: []Activity{{Text: what, Kind: Running}}, Stuck: stuck}
}

// A job plays surveyors in a loop.
type job struct {
	nodes   []*Surveyor
	notes   []func()
	reports []string
}

func newJob(t *testing.T, size int) *job {
	j := &job{}
	for node := range ids.Node(size) {
		port := tree.Port{Node: node, Nodes: size, Send: func(to ids.Node, note []byte) {
			j.notes = append(j.notes, func() {
				if err := j.nodes[to].Hear(node, note[1:]); err != nil {
					t.Error(err)
				}
			})
		}}
		j.nodes = append(j.nodes, New(t.Context(), port, func(text string) { j.reports = append(j.reports, text) }))
	}
	return j
}

// stall has a node stall, and returns the reports that follow.
func (j *job) stall(node int, states ...State) []string {
	j.reports = nil
	j.nodes[node].Stalled(states[node])
	for len(j.notes) > 0 {
		deliver := j.notes[0]
		j.notes = j.notes[1:]
		deliver()
		for i, s := range j.nodes {
			select {
			case <-s.Asked():
				s.Answer(states[i])
			default:
			}
		}
	}
	return j.reports
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestABlockageIsReportedOnceAsItSpreadsAndANewOneAgain(t *testing.T) {
	j := newJob(t, 6)
	states := []State{waitingFor(5), running("busy", false), running("reading", true), waitingFor(0), waitingFor(0), waitingFor(2)}
	expect(t, j.stall(5, states...), `
  nodes 3, 4: awaiting N0
  node 0: awaiting N5
  node 5: awaiting N2
  node 1: busy, and making progress
  node 2: reading`)
	states[1] = waitingFor(3)
	expect(t, j.stall(1, states...))
	states[2] = running("writing", true)
	if got := j.stall(0, states...); len(got) != 1 || !strings.HasSuffix(got[0], "node 2: writing") {
		t.Errorf("got %q", got)
	}
}

func TestAProgramThatMakesNoMoreCallsIsTheCause(t *testing.T) {
	ahead := State{Activities: []Activity{{Text: "waiting at a barrier"}}, Stuck: true, Calls: 5}
	expect(t, newJob(t, 3).stall(2, ahead, State{Stuck: true, Calls: 4, LastCall: "main.go:7: Wait"}, ahead), `
  nodes 0, 2: waiting at a barrier
  node 1: idle, because its program has made no call since main.go:7: Wait`)
}

func TestAStallThatHasEndedIsNotReported(t *testing.T) {
	expect(t, newJob(t, 2).stall(1, State{}, State{}))
}

func TestALongChainKeepsItsEnd(t *testing.T) {
	var states []State
	for node := range ids.Node(99) {
		states = append(states, waitingFor(node+1))
	}
	got := newJob(t, 100).stall(0, append(states, running("reading", true))...)
	if len(got) != 1 || !strings.HasPrefix(got[0], "\n  (83 more waits lead to these)\n  node 83:") || !strings.HasSuffix(got[0], "node 98: awaiting N99\n  node 99: reading") {
		t.Errorf("got %q", got)
	}
}

package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
)

// listedLines is how many waits a report lists, and how many causes.
const listedLines = 16

// A line is something that some nodes are doing.
type line struct {
	nodes []ids.Node
	text  string
	rank  rank
	// distance is the number of waits between the first of the nodes and one that waits for nobody.
	distance int
}

// A rank orders lines from the effects of a stall to its likeliest causes.
type rank int

const (
	waits rank = iota
	inCollective
	working
	blocks
)

func (l line) String() string { return tree.Name(l.nodes) + ": " + l.text }

// describe lists the waits, each before those that it waits for, and then where they end. It also returns
// the lines that are the likeliest causes, node by node.
func describe(states []State, silent []ids.Node) (text string, causes []string) {
	lines := listLines(states)
	if len(lines) == 0 {
		return "", nil // the stall is over
	}
	if len(silent) > 0 {
		lines = append(lines, line{nodes: silent, text: "no answer; stopped, overloaded or cut off", rank: blocks})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.distance, a.distance)) })
	last := lines[len(lines)-1].rank
	ends := slices.IndexFunc(lines, func(l line) bool { return l.rank == last })
	for _, l := range lines[ends:] {
		if last == working {
			l.text = "working" // at what changes all the time
		}
		for _, node := range l.nodes {
			causes = append(causes, fmt.Sprint(node, l.text))
		}
	}

	var b strings.Builder
	if ends > listedLines {
		fmt.Fprintf(&b, "\n  (%d more waits lead to these)", ends-listedLines)
	}
	for _, l := range lines[max(ends-listedLines, 0):min(ends+listedLines, len(lines))] {
		fmt.Fprintf(&b, "\n  %v", l)
	}
	if more := len(lines) - ends - listedLines; more > 0 {
		fmt.Fprintf(&b, "\n  and %d more", more)
	}
	return b.String(), causes
}

// listLines joins the nodes that do the same. It returns nothing if no node has any activity.
func listLines(states []State) (lines []line) {
	if !slices.ContainsFunc(states, func(s State) bool { return len(s.Activities) > 0 }) {
		return nil
	}
	mostCalls := slices.MaxFunc(states, func(a, b State) int { return a.Calls - b.Calls }).Calls
	distance, index := distances(states), map[string]int{}
	add := func(node ids.Node, r rank, text string) {
		if i, ok := index[text]; !ok {
			index[text] = len(lines)
			lines = append(lines, line{[]ids.Node{node}, text, r, distance[node]})
		} else if !slices.Contains(lines[i].nodes, node) {
			lines[i].nodes = append(lines[i].nodes, node)
		}
	}
	for _, s := range states {
		for _, a := range s.Activities {
			switch {
			case a.Kind == Waiting:
				add(s.Node, waits, a.Text)
			case a.Kind == Collective:
				add(s.Node, inCollective, a.Text)
			case s.Stuck:
				add(s.Node, blocks, a.Text)
			default:
				add(s.Node, working, a.Text+", and making progress")
			}
		}
		if len(s.Activities) == 0 && s.Calls < mostCalls {
			r := working
			if s.Stuck {
				r = blocks
			}
			add(s.Node, r, "idle, because its program has made no call since "+s.LastCall)
		}
	}
	return lines
}

// distances returns, for each node, the fewest waits that lead from it to a node that runs something or
// waits for no known peer.
func distances(states []State) map[ids.Node]int {
	distance, waiters := map[ids.Node]int{}, map[ids.Node][]ids.Node{}
	var queue []ids.Node
	for _, s := range states {
		waiting, running := false, false
		for _, a := range s.Activities {
			running = running || a.Kind == Running
			for _, peer := range a.Peers {
				waiters[peer], waiting = append(waiters[peer], s.Node), true
			}
		}
		if running || !waiting {
			distance[s.Node], queue = 0, append(queue, s.Node)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, waiter := range waiters[queue[0]] {
			if _, known := distance[waiter]; !known {
				distance[waiter], queue = distance[queue[0]]+1, append(queue, waiter)
			}
		}
	}
	return distance
}

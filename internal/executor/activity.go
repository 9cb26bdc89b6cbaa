package executor

import (
	"fmt"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/stall"
	"github.com/celer/celer/internal/tree"
	"github.com/celer/celer/taskgraph"
)

// listedActivities is how many of each kind a node contributes to a stall report.
const listedActivities = 4

// Activities describes the oldest instructions that have started and wait for no other. Of those that wait
// for the same peers it gives only the first.
func (e *Executor) Activities() (activities []stall.Activity) {
	e.inspect(func() {
		listed := map[stall.Kind]int{}
		for _, slot := range e.dispatch.Running() {
			a := e.activity(&slot.Data)
			if a.Kind == stall.Waiting && slices.ContainsFunc(activities, func(older stall.Activity) bool {
				return older.Kind == a.Kind && slices.Equal(older.Peers, a.Peers)
			}) {
				continue
			}
			if listed[a.Kind]++; listed[a.Kind] > listedActivities {
				continue
			}
			if task := slot.Data.instr.Head().Task(); task != nil && task.Kind != taskgraph.Epoch {
				a.Text += ", for " + task.String()
				if task.Site != "" {
					a.Text += " (" + task.Site + ")"
				}
			}
			activities = append(activities, a)
		}
	})
	return activities
}

func (e *Executor) activity(j *job) stall.Activity {
	switch instr := j.instr.(type) {
	case *instrgraph.Receive:
		return e.awaiting(instr.Transfer, instr.Buffer, instr.Region)
	case *instrgraph.AwaitReceive:
		return e.awaiting(instr.Transfer, instr.Buffer, instr.Region)
	case *instrgraph.GatherReceive:
		peers := e.arbiter.MissingResults(instr.Transfer)
		return stall.Activity{Text: fmt.Sprintf("%s from %s", j.describe(), tree.Name(peers)), Peers: peers}
	case *instrgraph.Send:
		text := fmt.Sprintf("waiting until node %d has room for %v of %v", instr.To, instr.Box, instr.Buffer)
		return stall.Activity{Text: text, Peers: []ids.Node{instr.To}}
	case *instrgraph.Epoch:
		return stall.Activity{Text: j.describe()}
	}
	if j.comm != nil {
		return stall.Activity{Text: j.describe(), Kind: stall.Collective}
	}
	return stall.Activity{Text: j.describe(), Kind: stall.Running}
}

// awaiting names the senders that are known from their pilots.
func (e *Executor) awaiting(id ids.Transfer, b *taskgraph.Buffer, region grid.Region) stall.Activity {
	announced, peers, unannounced := e.arbiter.Missing(id, region)
	slices.Sort(peers)
	peers = slices.Compact(peers)
	const unknown = "a node that has not scheduled the task yet"
	switch {
	case announced.Empty():
		return stall.Activity{Text: fmt.Sprintf("awaiting %v of %v from %s", unannounced, b, unknown)}
	case unannounced.Empty():
		return stall.Activity{Text: fmt.Sprintf("awaiting %v of %v from %s", announced, b, tree.Name(peers)), Peers: peers}
	}
	return stall.Activity{Text: fmt.Sprintf("awaiting %v of %v from %s, and %v from %s", announced, b, tree.Name(peers), unannounced, unknown), Peers: peers}
}

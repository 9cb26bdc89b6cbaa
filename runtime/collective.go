package runtime

import (
	"fmt"

	"github.com/celer/celer/internal/agree"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/transport"
)

// A Group is a series of collective tasks that share a communicator. The zero Group is the default one.
type Group struct{ id taskgraph.GroupID }

// NewGroup returns a group whose tasks may overlap those of all others.
func (q *Queue) NewGroup() Group { return Group{q.engine.NewGroup()} }

// A Communicator lets the calls of one [CollectiveTask] talk to each other. All must make the same
// operations in the same order. If the job fails, they return its error.
type Communicator struct {
	queue *Queue
	comm  transport.Communicator
}

// Barrier returns once every node has called it.
func (c *Communicator) Barrier() error { return c.comm.Barrier(c.queue.Context()) }

// Broadcast returns the data of node root on every node.
func (c *Communicator) Broadcast(root int, data []byte) ([]byte, error) {
	if root < 0 || root >= c.queue.Nodes() {
		return nil, fmt.Errorf("cannot broadcast from node %d in a job of %d", root, c.queue.Nodes())
	}
	return c.comm.Broadcast(c.queue.Context(), transport.NodeID(root), data)
}

// AllGather returns every node's data, by node. Their lengths may differ.
func (c *Communicator) AllGather(data []byte) ([][]byte, error) {
	return c.comm.AllGather(c.queue.Context(), data)
}

func (c *Communicator) team() agree.Team { return agree.Team{Context: c.queue.Context(), Comm: c.comm} }

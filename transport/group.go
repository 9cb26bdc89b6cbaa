package transport

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
	"github.com/celer/celer/internal/wire"
)

// ownGroup carries the barriers with which a job starts and ends.
const ownGroup ids.Group = math.MinInt

// An operation is a kind of collective call. The values are part of the protocol.
type operation int

const (
	opBarrier operation = iota
	opBroadcast
	opAllGather
)

// A call is what all nodes must agree on in one collective operation.
type call struct {
	op   operation
	root ids.Node
}

func (c call) String() string {
	switch c.op {
	case opBarrier:
		return "Barrier"
	case opBroadcast:
		return fmt.Sprintf("Broadcast from node %d", c.root)
	case opAllGather:
		return "AllGather"
	}
	return fmt.Sprintf("operation %d", c.op)
}

type message struct {
	call call
	body []byte // parts, see wire.AppendPart
}

// A group is a Communicator. Every operation sweeps up the control tree, collecting the nodes'
// contributions, and down again. As the route does not depend on the call, nodes that disagree about
// the call meet and say so, and no node gets more than one message ahead of a neighbour.
type group struct {
	node *node
	id   ids.Group

	fromParent   chan message
	fromChildren [tree.Fanout]chan message

	busy atomic.Bool
	// interrupted is set once a call has ended half done, which leaves the group out of step.
	interrupted error
}

func (n *node) Group(id ids.Group) Communicator { return n.group(id) }

func (n *node) group(id ids.Group) *group {
	n.mu.Lock()
	defer n.mu.Unlock()
	g := n.groups[id]
	if g == nil {
		g = &group{node: n, id: id, fromParent: make(chan message, 1)}
		for i := range n.children {
			g.fromChildren[i] = make(chan message, 1)
		}
		n.groups[id] = g
	}
	return g
}

func (g *group) mailbox(from *link) chan message {
	if from == g.node.parent {
		return g.fromParent
	}
	return g.fromChildren[tree.Place(from.peer)]
}

func (g *group) Barrier(ctx context.Context) error {
	_, err := g.run(ctx, call{op: opBarrier}, nil)
	return err
}

func (g *group) Broadcast(ctx context.Context, root ids.Node, data []byte) ([]byte, error) {
	n := g.node
	if root != n.id && !n.isPeer(root) {
		return nil, n.fail(fmt.Errorf("cannot broadcast from node %d in a job of %d", root, n.size))
	}
	var body []byte
	if root == n.id {
		body = wire.AppendPart(nil, root, data)
	}
	body, err := g.run(ctx, call{opBroadcast, root}, body)
	if err != nil {
		return nil, err
	}
	from, data, rest, err := wire.CutPart(body)
	if err != nil || from != root || len(rest) > 0 {
		return nil, n.fail(wire.Malformed("a broadcast does not hold just its root's data"))
	}
	return data, nil
}

func (g *group) AllGather(ctx context.Context, data []byte) ([][]byte, error) {
	n := g.node
	body, err := g.run(ctx, call{op: opAllGather}, wire.AppendPart(nil, n.id, data))
	if err != nil {
		return nil, err
	}
	all := make([][]byte, n.size)
	for range all {
		from, part, rest, err := wire.CutPart(body)
		if err != nil || int(from) >= n.size || all[from] != nil {
			return nil, n.fail(wire.Malformed("an all-gather does not hold one part per node"))
		}
		all[from], body = part, rest
	}
	return all, nil
}

// run returns the concatenation of all nodes' bodies. It takes body over.
func (g *group) run(ctx context.Context, c call, body []byte) ([]byte, error) {
	n := g.node
	if err := n.err(); err != nil {
		return nil, err
	}
	if !g.busy.CompareAndSwap(false, true) {
		return nil, n.fail(fmt.Errorf("%v was called on group %v during another operation", c, g.id))
	}
	defer g.busy.Store(false)
	if g.interrupted != nil {
		return nil, g.interrupted
	}
	body, err := g.sweep(ctx, c, body)
	if err != nil {
		g.interrupted = fmt.Errorf("an earlier %v on group %v was interrupted: %w", c, g.id, err)
	}
	return body, err
}

func (g *group) sweep(ctx context.Context, c call, body []byte) ([]byte, error) {
	n := g.node
	for _, child := range n.children {
		below, err := g.receive(ctx, c, child)
		if err != nil {
			return nil, err
		}
		if len(body) == 0 {
			body = below
		} else {
			body = append(body, below...)
		}
	}
	if n.parent != nil {
		err := g.send(ctx, c, body, n.parent)
		if err == nil {
			body, err = g.receive(ctx, c, n.parent)
		}
		if err != nil {
			return nil, err
		}
	}
	return body, g.send(ctx, c, body, n.children...)
}

type doneChan chan error

func (c doneChan) Done(err error) { c <- err }

func (g *group) send(ctx context.Context, c call, body []byte, to ...*link) error {
	sent := make(doneChan, len(to))
	for _, l := range to {
		l.sendCollective(wire.Frame{Kind: wire.Collective, Group: g.id, Op: int(c.op), Node: c.root}, body, sent)
	}
	for range to {
		select {
		case err := <-sent:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (g *group) receive(ctx context.Context, c call, from *link) ([]byte, error) {
	n, mailbox := g.node, g.mailbox(from)
	left := from.signalled
	if g.id == ownGroup {
		left = nil
	}
	var m message
	select {
	case m = <-mailbox:
	case <-left:
		if len(mailbox) == 0 {
			return nil, n.fail(fmt.Errorf("node %d called %v on group %v, but node %d has finished", n.id, c, g.id, from.peer))
		}
		m = <-mailbox
	case <-n.life.Done():
		return nil, n.err()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if m.call != c {
		return nil, n.fail(fmt.Errorf("node %d called %v on group %v, but node %d called %v", n.id, c, g.id, from.peer, m.call))
	}
	return m.body, nil
}

// Package tree is the shape of the control tree, which always connects all nodes of a job. Its root is node 0.
package tree

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/celer/celer/internal/ids"
)

// Fanout is the most children that a node has.
const Fanout = 4

// Parent returns the parent of a node other than 0.
func Parent(node ids.Node) ids.Node { return (node - 1) / Fanout }

// Children returns the children of a node in a job of the given size.
func Children(node ids.Node, nodes int) (children []ids.Node) {
	for child := node*Fanout + 1; child <= (node+1)*Fanout && int(child) < nodes; child++ {
		children = append(children, child)
	}
	return children
}

// Place returns a node's position among its parent's children.
func Place(child ids.Node) int { return int(child-1) % Fanout }

// A Port is one node's way to send notes on one topic along the tree.
type Port struct {
	Node  ids.Node
	Nodes int
	// Topic becomes the first byte of every note.
	Topic byte
	// Send must not block.
	Send func(to ids.Node, note []byte)
}

// Up sends a note to the parent.
func (p Port) Up(note []byte) { p.Send(Parent(p.Node), append([]byte{p.Topic}, note...)) }

// Down sends a note to each child.
func (p Port) Down(note []byte) {
	for _, child := range Children(p.Node, p.Nodes) {
		p.Send(child, append([]byte{p.Topic}, note...))
	}
}

// listedSpans keeps the name of a scattered set of nodes to a line.
const listedSpans = 12

// Name describes nodes, given in ascending order: "node 2", or "nodes 0, 1, 3-7".
func Name(nodes []ids.Node) string {
	if len(nodes) == 1 {
		return "node " + strconv.Itoa(int(nodes[0]))
	}
	var spans []string
	for len(nodes) > 0 && len(spans) < listedSpans {
		run := 1
		for run < len(nodes) && nodes[run] == nodes[0]+ids.Node(run) {
			run++
		}
		if run > 2 {
			spans, nodes = append(spans, fmt.Sprintf("%d-%d", nodes[0], nodes[run-1])), nodes[run:]
		} else {
			spans, nodes = append(spans, strconv.Itoa(int(nodes[0]))), nodes[1:]
		}
	}
	if len(nodes) > 0 {
		return fmt.Sprintf("nodes %s and %d more", strings.Join(spans, ", "), len(nodes))
	}
	return "nodes " + strings.Join(spans, ", ")
}

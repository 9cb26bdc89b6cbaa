package divergence

import (
	"encoding/binary"
	"encoding/json"

	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/internal/tree"
	"github.com/celer/celer/internal/wire"
)

// The kinds of note. Their values are part of the protocol. A count, of 64 bits, follows the kind.
const (
	noteDigests byte = iota // up: the subtree's least count, and the next digests of its longest series
	noteAgreed              // down: all nodes agree on so many calls
	noteDiffer              // up: two nodes differ at this call
	noteAsk                 // down: every node is to describe this call
	noteAnswer              // up: one node's answer about this call, as JSON
)

const wordSize = 8

var errBadNote = wire.Malformed("a note on the nodes' calls is broken or out of turn")

func appendCount(note []byte, n Count) []byte {
	return binary.LittleEndian.AppendUint64(note, uint64(n))
}

func (c *Checker) sendDigests(least, longest Count) {
	for more := true; more; more = c.sentLongest < longest {
		end := min(longest, c.sentLongest+Lead)
		c.sentLeast = min(least, end)
		note := appendCount(append(make([]byte, 0, 1+wordSize*(1+end-c.sentLongest)), noteDigests), c.sentLeast)
		for ; c.sentLongest < end; c.sentLongest++ {
			note = binary.LittleEndian.AppendUint64(note, c.longest.Get(c.sentLongest))
		}
		c.port.Up(note)
	}
}

// hear reports whether a note makes sense.
func (c *Checker) hear(from ids.Node, note []byte) bool {
	if len(note) < 1+wordSize {
		return false
	}
	kind, count, rest := note[0], Count(binary.LittleEndian.Uint64(note[1:])), note[1+wordSize:]
	fromParent := from < c.port.Node
	switch {
	case count < 0 || fromParent != (kind == noteAgreed || kind == noteAsk):
		return false
	case kind == noteDigests:
		return c.hearDigests(&c.below[tree.Place(from)], count, rest)
	case kind == noteAgreed && count <= c.sentLeast:
		c.agree(count)
	case kind == noteDiffer && count >= c.agreed:
		c.differ(count)
	case kind == noteAsk && count >= c.agreed:
		c.ask(count)
	case kind == noteAnswer && c.port.Node != 0:
		c.port.Up(note)
	case kind == noteAnswer:
		var a answer
		if json.Unmarshal(rest, &a) != nil || a.Node < 0 || int(a.Node) >= c.port.Nodes {
			return false
		}
		c.collect(count, a)
	default:
		return false
	}
	return true
}

func (c *Checker) hearDigests(s *source, least Count, digests []byte) bool {
	if len(digests)%wordSize != 0 || least < s.least || least > s.heard+Count(len(digests)/wordSize) {
		return false
	}
	for ; len(digests) > 0; digests = digests[wordSize:] {
		c.compare(s, binary.LittleEndian.Uint64(digests))
	}
	if !s.split {
		s.least = least
	}
	c.pass(false)
	return true
}

// Package agree lets the nodes of a job do file work together, and all learn of a failure on any of them.
package agree

import (
	"context"
	"errors"

	"github.com/celer/celer/transport"
)

// A Team is one node's handle on its peers. All nodes make the same calls in the same order.
type Team struct {
	Context context.Context
	Comm    transport.Communicator
}

// An outcome's first byte says whether the rest is data or the text of an error.
const (
	succeeded = iota
	failed
)

func pack(data []byte, err error) []byte {
	if err != nil {
		return append([]byte{failed}, err.Error()...)
	}
	return append([]byte{succeeded}, data...)
}

func unpack(outcome []byte) ([]byte, error) {
	if outcome[0] == failed {
		return nil, errors.New(string(outcome[1:]))
	}
	return outcome[1:], nil
}

// Lead runs f on node 0, which passes leader as true, and returns its results on every node.
func (t Team) Lead(leader bool, f func() ([]byte, error)) ([]byte, error) {
	var (
		data, outcome []byte
		own           error
	)
	if leader {
		data, own = f()
		outcome = pack(data, own)
	}
	outcome, err := t.Comm.Broadcast(t.Context, 0, outcome)
	switch {
	case err != nil:
		return nil, err
	case leader:
		return data, own
	}
	return unpack(outcome)
}

// Gather returns every node's data, by node. If any has an error, a node gets its own or else the first.
func (t Team) Gather(data []byte, own error) ([][]byte, error) {
	outcomes, err := t.Comm.AllGather(t.Context, pack(data, own))
	if err != nil {
		return nil, err
	}
	if own != nil {
		return nil, own
	}
	for node := range outcomes {
		if outcomes[node], err = unpack(outcomes[node]); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

package transport

import (
	"slices"
	"sync"

	"github.com/celer/celer/internal/ids"
)

// An inbox passes events to the handler, and keeps in order those that come before there is one.
type inbox struct {
	mu      sync.Mutex
	handler Handler // set only when backlog is empty
	backlog []func(Handler)
}

func (in *inbox) start(h Handler) {
	for {
		in.mu.Lock()
		backlog := in.backlog
		in.backlog = nil
		if len(backlog) == 0 {
			in.handler = h
			in.mu.Unlock()
			return
		}
		in.mu.Unlock()
		for _, deliver := range backlog {
			deliver(h)
		}
	}
}

func (in *inbox) pilots(from ids.Node, pilots []Pilot) {
	in.mu.Lock()
	h := in.handler
	if h == nil {
		kept := slices.Clone(pilots)
		in.backlog = append(in.backlog, func(h Handler) { h.Pilots(from, kept) })
	}
	in.mu.Unlock()
	if h != nil {
		h.Pilots(from, pilots)
	}
}

func (in *inbox) note(from ids.Node, note []byte) { in.deliver(func(h Handler) { h.Note(from, note) }) }

func (in *inbox) failed(err error) { in.deliver(func(h Handler) { h.Failed(err) }) }

func (in *inbox) deliver(event func(Handler)) {
	in.mu.Lock()
	h := in.handler
	if h == nil {
		in.backlog = append(in.backlog, event)
	}
	in.mu.Unlock()
	if h != nil {
		event(h)
	}
}

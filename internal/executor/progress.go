package executor

import (
	"sync/atomic"

	"github.com/celer/celer/instrgraph"
)

// The program may run this many horizons or instructions ahead. It resumes at half of both, so that it
// is woken once for many tasks.
const (
	maxHorizonsAhead     = 32
	maxInstructionsAhead = 16 << 10
)

// progress is what the executor tells other goroutines without being asked.
type progress struct {
	submitted, completed atomic.Int64
	horizons             atomic.Int64 // submitted and not reached
	throttled            atomic.Int64 // goroutines waiting for room
	room                 chan struct{}
	// paced is how many were submitted at the last Pace, and owed at the one before.
	paced, owed atomic.Int64
}

func (p *progress) noteSubmitted(instructions []instrgraph.Record) {
	p.submitted.Add(int64(len(instructions)))
	for _, instr := range instructions {
		if _, ok := instr.(*instrgraph.Horizon); ok {
			p.horizons.Add(1)
		}
	}
}

func (p *progress) noteCompleted() {
	p.completed.Add(1)
	p.offerRoom()
}

func (p *progress) offerRoom() {
	if p.throttled.Load() > 0 && !p.ahead(2) {
		select {
		case p.room <- struct{}{}:
		default:
		}
	}
}

func (p *progress) ahead(fraction int64) bool {
	completed := p.completed.Load()
	return p.horizons.Load() > maxHorizonsAhead/fraction || p.submitted.Load()-completed > maxInstructionsAhead/fraction || completed < p.owed.Load()
}

// Pace has Throttle wait until as many instructions are complete as were submitted at the previous Pace.
func (p *progress) Pace() { p.owed.Store(p.paced.Swap(p.submitted.Load())) }

// Progress returns how many instructions are complete, and whether any is not.
func (p *progress) Progress() (completed int64, pending bool) {
	completed = p.completed.Load()
	return completed, p.submitted.Load() > completed
}

// Throttle blocks while the program is far ahead of execution, or until the context ends. To avoid
// a deadlock with its peers, a node must have submitted all instructions of all of its tasks.
func (e *Executor) Throttle() {
	if !e.ahead(1) {
		return
	}
	e.throttled.Add(1)
	for e.ahead(2) && !e.stopped() {
		select {
		case <-e.room:
		case <-e.ctx.Done():
		}
	}
	e.throttled.Add(-1)
	e.offerRoom()
}

package device

import "sync"

// A Gate guards resources that work in progress may still be using when their owner is closed. The
// zero value is open.
type Gate struct {
	mu      sync.Mutex
	inside  int
	closed  bool
	release func()
}

// Enter reports whether the gate is open. If so, the resources stay until the matching Leave.
func (g *Gate) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.inside++
	}
	return !g.closed
}

// Leave ends a use that Enter allowed.
func (g *Gate) Leave() {
	g.mu.Lock()
	g.inside--
	last := g.closed && g.inside == 0
	g.mu.Unlock()
	if last {
		g.release()
	}
}

// Close admits nobody further, and runs release now or else in the last Leave. Only its first call counts.
func (g *Gate) Close(release func()) {
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return
	}
	g.closed, g.release = true, release
	g.inside++
	g.mu.Unlock()
	g.Leave()
}

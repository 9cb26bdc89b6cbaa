package engine

import "log/slog"

// Log returns the node's logger.
func (e *Engine) Log() *slog.Logger { return e.log }

// OnClose has f called when the engine closes, however the job ends. It must not block or call the engine.
func (e *Engine) OnClose(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Err() != nil {
		f()
		return
	}
	e.cleanups = append(e.cleanups, f)
}

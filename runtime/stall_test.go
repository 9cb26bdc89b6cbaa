package runtime_test

import (
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/transport"
)

// A trickle is a transport that has moved another piece whenever it is asked, until it is stuck.
type trickle struct {
	transport.Transport
	pieces atomic.Int64
	stuck  atomic.Bool
}

func (t *trickle) Pieces() int64 {
	if t.stuck.Load() {
		return t.pieces.Load()
	}
	return t.pieces.Add(1)
}

var _ = It("A node has not stalled while a transfer moves", func() {
	log, gate, slow := gbytes.NewBuffer(), make(chan struct{}), &trickle{}
	alone.run(func(q *queue) {
		defer close(gate)
		q.Submit(onHosts(q, "waiting", blockedUntil(q, gate)))
		q.Flush()
		Eventually(slow.pieces.Load).Should(BeNumerically(">", slow.pieces.Load()+20)) // five stall times
		Expect(log.Contents()).To(BeEmpty())
		slow.stuck.Store(true)
		Eventually(log).Should(gbytes.Say(`"waiting"`))
	}, runtime.WithStallTime(20*time.Millisecond), runtime.WithLog(log),
		engine.Configure(func(c *engine.Config) { slow.Transport, c.Transport = c.Transport, slow }))
})

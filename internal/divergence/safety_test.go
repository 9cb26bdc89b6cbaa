package divergence_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/divergence"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/transport"
)

// A tapped transport passes what it sends through functions, where they are set.
type tapped struct {
	transport.Transport
	note  func(send func())
	pilot func(*transport.Pilot)
}

func (t tapped) SendNote(to transport.NodeID, note []byte) {
	if t.note == nil {
		t.Transport.SendNote(to, note)
		return
	}
	t.note(func() { t.Transport.SendNote(to, note) })
}

func (t tapped) SendPilots(to transport.NodeID, pilots []transport.Pilot) {
	for i := 0; i < len(pilots) && t.pilot != nil; i++ {
		t.pilot(&pilots[i])
	}
	t.Transport.SendPilots(to, pilots)
}

// A dam holds notes back until it is opened.
type dam struct {
	mu   sync.Mutex
	held []func()
	open bool
}

func (d *dam) wrap(tr transport.Transport) transport.Transport {
	return tapped{Transport: tr, note: func(send func()) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.open {
			send()
		} else {
			d.held = append(d.held, send)
		}
	}}
}

func (d *dam) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, send := range d.held {
		send()
	}
	d.open, d.held = true, nil
}

// headStart is how long something that must not happen is given to happen.
const headStart = 300 * time.Millisecond

func TestNothingFromADivergedPeerIsDeliveredHoweverLateTheReportIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.npy")
	for name, deliver := range map[string]func(q *queue, b *numbers) error{
		"fence": func(_ *queue, b *numbers) error {
			_, err := b.Fetch()
			return err
		},
		"wait": func(q *queue, b *numbers) error {
			q.Submit(using(b.Read(grid.All())))
			return q.Wait()
		},
		"reduction": func(q *queue, _ *numbers) error {
			total := runtime.NewBuffer[int32](q, grid.Size())
			q.Submit(using(total.Reduce(runtime.Sum[int32]())))
			_, err := total.Fetch()
			return err
		},
		"collective task": func(q *queue, _ *numbers) error {
			q.Submit(runtime.CollectiveTask{Go: func(_ *chunk, c *runtime.Communicator) error {
				_, err := c.AllGather([]byte{1})
				return err
			}})
			return q.Wait()
		},
		"barrier": func(q *queue, _ *numbers) error { return q.Barrier() },
		"save":    func(_ *queue, b *numbers) error { return b.Save(path) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var notes dam
			time.AfterFunc(headStart, notes.release)
			job{nodes: 3, wrap: notes.wrap}.mustDiverge(t, func(q *queue) error {
				b := newNumbers(q)
				q.Submit(fill(b, on[int32](q, 1, 8, 7)))
				if deliver(q, b) == nil {
					t.Errorf("node %d got its result", q.Node())
				}
				return nil
			}, "the int32 8")
			if _, err := os.Stat(path); err == nil {
				t.Error("the file was saved")
			}
		})
	}
}

func TestAFenceDoesNotWaitForTheTree(t *testing.T) {
	var notes dam
	job{nodes: 3, wrap: notes.wrap}.mustSucceed(t, func(q *queue) error {
		b := newNumbers(q)
		q.Submit(fill(b, 7))
		_, err := b.Fetch()
		notes.release()
		return errors.Join(err, q.Wait())
	})
}

func TestTwoNodesThatDifferAreReportedWithoutAThird(t *testing.T) {
	t.Parallel()
	job{nodes: 7}.mustDiverge(t, func(q *queue) error {
		if q.Node() < 5 {
			<-q.Context().Done()
		}
		q.Submit(using(runtime.Scalar(q.Node())))
		<-q.Context().Done()
		return nil
	}, `node 5: .*\n.*int 5\n  node 6: .*\n.*int 6\n  nodes 0-4: not there yet`)
}

func TestAFastNodeWaitsForASlowOneEvenIfTheyExchangeNothing(t *testing.T) {
	t.Parallel()
	var made atomic.Int64
	log := gbytes.NewBuffer()
	job{nodes: 2, options: func(int) []runtime.Option {
		return []runtime.Option{runtime.WithStallTime(50 * time.Millisecond), runtime.WithLog(log)}
	}}.mustSucceed(t, func(q *queue) error {
		if q.Node() == 1 {
			gomega.NewWithT(t).Eventually(log, patience).Should(gbytes.Say(
				`node 0: waiting for the slowest node's program to catch up\n.*node 1: idle, because its program has made no call since .*start of the program`))
			if made.Load() > divergence.Lead {
				return fmt.Errorf("node 0 is %d calls ahead", made.Load())
			}
		}
		for range 3 * divergence.Lead {
			if q.NewGroup(); q.Node() == 0 {
				made.Add(1)
			}
		}
		return nil
	})
}

func TestANodeThatIsFarAheadReleasesWhatItsPeerWaitsFor(t *testing.T) {
	t.Parallel()
	job{nodes: 2, options: func(node int) []runtime.Option {
		return []runtime.Option{runtime.WithLookahead([]runtime.Lookahead{runtime.LookaheadInfinite, runtime.LookaheadNone}[node])}
	}}.mustSucceed(t, func(q *queue) error {
		b := newNumbers(q)
		for range divergence.Lead {
			q.Submit(fill(b, 1))
			q.Submit(using(b.Read(grid.All())))
		}
		return nil
	})
}

func TestAnIdleJobSendsNoNotes(t *testing.T) {
	t.Parallel()
	var notes atomic.Int64
	watched := make(chan struct{})
	job{nodes: 6, wrap: func(tr transport.Transport) transport.Transport {
		return tapped{Transport: tr, note: func(send func()) {
			notes.Add(1)
			send()
		}}
	}}.mustSucceed(t, func(q *queue) error {
		if err := q.Barrier(); err != nil || q.Node() != 0 {
			<-watched
			return err
		}
		defer close(watched)
		before := notes.Load()
		if time.Sleep(headStart); notes.Load() != before || before == 0 {
			return fmt.Errorf("%d notes, and then %d", before, notes.Load())
		}
		return nil
	})
}

func TestAPilotOutsideItsBufferFailsAJobThatHasNotDiverged(t *testing.T) {
	t.Parallel()
	errs := job{nodes: 2, wrap: func(tr transport.Transport) transport.Transport {
		return tapped{Transport: tr, pilot: func(p *transport.Pilot) {
			if tr.Node() == 1 {
				p.Box = grid.Span(9, 15)
			}
		}}
	}}.run(t, func(q *queue) error {
		b := newNumbers(q)
		q.Submit(fill(b, 1))
		_, err := b.Fetch()
		return err
	})
	for node, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "N1 announced [9,15) for transfer T2.B0, which is not a part of B0") {
			t.Errorf("node %d ended with %v", node, err)
		}
	}
}

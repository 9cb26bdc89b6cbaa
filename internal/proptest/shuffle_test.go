package proptest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/ids"
	"github.com/celer/celer/transport"
)

// A shuffler holds back all that could happen next in a job, and lets it go one event at a time.
type shuffler struct {
	mu      sync.Mutex
	now     int
	pending []event       // the latest first
	news    chan struct{} // has an entry if an event may have come
}

type event struct {
	due int
	run func()
}

// next runs the earliest event, and reports whether there was one.
func (s *shuffler) next() bool {
	s.mu.Lock()
	if len(s.pending) == 0 {
		s.mu.Unlock()
		return false
	}
	e := s.pending[len(s.pending)-1]
	s.now, s.pending = e.due, s.pending[:len(s.pending)-1]
	s.mu.Unlock()
	e.run()
	return true
}

// delays is one source of events: a program, a device or a transport. Some sources are far slower than
// others, and so are some events of each, so that one may overtake a long chain of others.
type delays struct {
	*shuffler
	random *rand.Rand // guarded by mu
	pace   int
}

func (s *shuffler) source(seeds *rand.Rand) *delays {
	return &delays{s, rand.New(rand.NewPCG(seeds.Uint64(), 0)), 1 << (3 * seeds.IntN(4))}
}

// later has f called, which must not block.
func (d *delays) later(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := event{d.now + d.random.IntN(d.pace<<d.random.IntN(10)), f}
	d.pending = slices.Insert(d.pending, sort.Search(len(d.pending), func(i int) bool { return d.pending[i].due <= e.due }), e)
	select {
	case d.news <- struct{}{}:
	default:
	}
}

func (d *delays) pause() {
	resume := make(chan struct{})
	d.later(func() { close(resume) })
	<-resume
}

func (d *delays) report(done device.Done) device.DoneFunc {
	return func(err error) { d.later(func() { done.Done(err) }) }
}

// A shuffledDevice delays a device's work and, apart from that, the news of its end. It counts its blocks,
// and refuses work on those that were freed or that it cannot reach.
type shuffledDevice struct {
	device.Device
	delays *delays
	island int // devices on one island copy to each other directly
	blocks atomic.Int64
}

type trackedBlock struct {
	inner device.Block
	owner *shuffledDevice
	freed atomic.Bool
}

func (d *shuffledDevice) Reaches(other device.Device) bool {
	o, ok := other.(*shuffledDevice)
	return ok && o.island == d.island && d.Device.Reaches(o.Device)
}

func (d *shuffledDevice) Alloc(size int) (device.Block, error) {
	d.delays.pause()
	inner, err := d.Device.Alloc(size)
	if err != nil {
		return nil, err
	}
	d.blocks.Add(1)
	return &trackedBlock{inner: inner, owner: d}, nil
}

func (b *trackedBlock) Free() {
	b.freed.Store(true)
	b.owner.delays.pause()
	b.owner.blocks.Add(-1)
	b.inner.Free()
}

func (d *shuffledDevice) NewLane() device.Lane {
	return &shuffledLane{device: d, inner: d.Device.NewLane()}
}

type shuffledLane struct {
	device *shuffledDevice
	inner  device.Lane

	mu    sync.Mutex
	queue []func() // the first has been handed to the shuffler
}

// push has start called once the lane's earlier work has been done, though maybe not yet reported. Start
// returns an error instead of starting work that uses a wrong block.
func (l *shuffledLane) push(done device.Done, start func(device.Done) error) {
	finish := device.DoneFunc(func(err error) {
		l.device.delays.report(done)(err)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.queue = l.queue[1:]; len(l.queue) > 0 && err == nil {
			l.device.delays.later(l.queue[0])
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, func() {
		if err := start(finish); err != nil {
			done.Done(err)
		}
	})
	if len(l.queue) == 1 {
		l.device.delays.later(l.queue[0])
	}
}

// unwrap replaces a block by the real device's.
func (l *shuffledLane) unwrap(block *device.Block, mayBeRemote bool) error {
	b, ok := (*block).(*trackedBlock)
	switch {
	case !ok:
		return nil
	case b.freed.Load():
		return errors.New("a block is used after it was freed")
	case b.owner != l.device && !(mayBeRemote && l.device.Reaches(b.owner)):
		return errors.New("a block is used on a device that cannot reach it")
	}
	*block = b.inner
	return nil
}

func (l *shuffledLane) Copy(c *device.Copy, done device.Done) {
	l.push(done, func(finish device.Done) error {
		c := *c
		err := errors.Join(l.unwrap(&c.Dst, true), l.unwrap(&c.Src, true))
		if err == nil {
			l.inner.Copy(&c, finish)
		}
		return err
	})
}

func (l *shuffledLane) Launch(launch *device.Launch, done device.Done) {
	l.push(done, func(finish device.Done) error {
		launch := *launch
		launch.Bindings = slices.Clone(launch.Bindings)
		for i := range launch.Bindings {
			b := &launch.Bindings[i]
			b.Pieces = slices.Clone(b.Pieces)
			for j := range b.Pieces {
				if err := l.unwrap(&b.Pieces[j].Block, false); err != nil {
					return err
				}
			}
		}
		l.inner.Launch(&launch, finish)
		return nil
	})
}

// A shuffledTransport delays each pilot, each end of a payload, and the news of their completion.
type shuffledTransport struct {
	transport.Transport
	delays *delays
	held   atomic.Int64 // pilots
}

func (t *shuffledTransport) SendPilots(to ids.Node, pilots []transport.Pilot) {
	for _, pilot := range pilots {
		t.held.Add(1)
		t.delays.later(func() {
			t.Transport.SendPilots(to, []transport.Pilot{pilot})
			t.held.Add(-1)
		})
	}
}

func (t *shuffledTransport) Send(to ids.Node, id ids.Message, src transport.Payload, done transport.Done) {
	t.delays.later(func() { t.Transport.Send(to, id, src, t.delays.report(done)) })
}

func (t *shuffledTransport) Receive(from ids.Node, id ids.Message, dst transport.Payload, done transport.Done) {
	t.delays.later(func() { t.Transport.Receive(from, id, dst, t.delays.report(done)) })
}

// Close lets the pilots go first, as the real transport does. No instruction waits for an empty one.
func (t *shuffledTransport) Close(ctx context.Context) error {
	for t.held.Load() > 0 {
		t.delays.pause()
	}
	return t.Transport.Close(ctx)
}

package opencl

import (
	"errors"
	"sync/atomic"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/opencl/cl"
	"github.com/celer/celer/internal/strided"
)

// maxAhead is how many of a lane's jobs the driver holds at once. A full driver queue spins.
const maxAhead = 64

// errDropped ends a job whose lane has failed or whose device has been closed. Nobody is told of it.
var errDropped = errors.New("dropped")

// A lane has two stages, each on its own goroutine while it has work. The first turns jobs into
// commands and enqueues them without waiting; the second waits for the commands in the same order.
type lane struct {
	dev  *Device
	chip *chip

	jobs      device.Serial[job]
	steps     device.Serial[step]
	ahead     chan struct{} // an entry for each job between the stages
	downloads atomic.Int64  // steps that have yet to write to the host
	failed    atomic.Bool

	// The first stage's.
	queue    *queue
	last     cl.Event // of the latest command, until a step takes it
	launcher launcher

	// The second stage's.
	waiter waiter
	err    error // the first failure
	told   bool  // it has been reported
}

type job struct {
	copy   *device.Copy
	launch *device.Launch
	done   device.Done
}

// A step is something to do once a command has ended. Any of its fields may be zero.
type step struct {
	after cl.Event
	err   error // of the first stage

	stage  *stage // to give back
	host   []byte // to unpack it into first
	layout strided.Layout

	reached chan<- struct{}

	done  device.Done // the job ends with this step
	queue *queue
}

func newLane(d *Device) *lane {
	l := &lane{dev: d, chip: d.chip, ahead: make(chan struct{}, maxAhead)}
	l.jobs.Run, l.steps.Run = l.submit, l.complete
	l.launcher.lane = l
	return l
}

func (l *lane) Copy(c *device.Copy, done device.Done) { l.jobs.Push(job{copy: c, done: done}) }

func (l *lane) Launch(launch *device.Launch, done device.Done) {
	l.jobs.Push(job{launch: launch, done: done})
}

func (l *lane) stopped() bool { return l.failed.Load() || l.dev.closed.Load() }

func (l *lane) submit(j job) {
	idle := len(l.ahead) == 0
	l.ahead <- struct{}{}
	if l.stopped() || !l.chip.gate.Enter() {
		<-l.ahead
		return
	}
	var err error
	if idle { // only then may it change queues
		l.queue, err = l.chip.claimQueue()
	} else {
		l.queue.jobs.Add(1)
	}
	switch {
	case err != nil:
	case j.copy != nil:
		err = l.copy(j.copy)
	default:
		err = l.launcher.run(j.launch)
	}
	l.then(step{err: err, done: j.done, queue: l.queue})
}

// event returns where the command about to be enqueued is to put its event. The queue is in order, so
// the latest event stands for all.
func (l *lane) event() *cl.Event {
	l.chip.ctx.ReleaseEvent(l.last)
	l.last = 0
	l.dev.commands.Add(1)
	return &l.last
}

// then has the second stage carry out a step after the commands enqueued so far.
func (l *lane) then(s step) {
	if s.after, l.last = l.last, 0; s.after != 0 {
		if err := l.chip.ctx.Flush(l.queue.id); err != nil {
			l.chip.ctx.ReleaseEvent(s.after)
			s.after, s.err = 0, errors.Join(s.err, err)
		}
	}
	if s.err != nil {
		l.failed.Store(true)
	}
	l.steps.Push(s)
}

// drain waits until the second stage has caught up.
func (l *lane) drain() error {
	reached := make(chan struct{})
	l.then(step{reached: reached})
	<-reached
	if l.stopped() {
		return errDropped
	}
	return nil
}

func (l *lane) complete(s step) {
	if s.after != 0 {
		l.fail(l.waiter.wait(l.chip, s.after, len(l.ahead)))
		l.chip.ctx.ReleaseEvent(s.after)
	}
	l.fail(s.err)
	if s.host != nil {
		if l.err == nil {
			l.fail(l.dev.copyOnHost(strided.Move{Dst: s.layout, Src: packed(s.layout)}, s.host, s.stage.Bytes))
		}
		l.downloads.Add(-1)
	}
	if s.stage != nil {
		s.stage.giveBack()
	}
	if s.reached != nil {
		close(s.reached)
	}
	if s.done == nil {
		return
	}
	if s.queue != nil {
		s.queue.jobs.Add(-1)
	}
	<-l.ahead
	l.chip.gate.Leave()
	if !l.told && !l.dev.closed.Load() {
		l.told = l.err != nil
		s.done.Done(l.err)
	}
}

func (l *lane) fail(err error) {
	if err != nil && l.err == nil {
		l.err = err
		l.failed.Store(true)
	}
}

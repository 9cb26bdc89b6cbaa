package opencl

import (
	"sync"
	"sync/atomic"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/opencl/cl"
)

const (
	queuesPerDevice = 8
	maxQueues       = 32
	// NVIDIA's fill writes astray from byte 2^31 of a buffer on, so zeros beyond maxFill are copied.
	maxFill = 1 << 30
)

// A style is how a processor is best driven.
type style struct {
	// wide means thousands of threads that do best on neighbouring items, with fast local memory and
	// atomics. Otherwise there are a few, which do best on long rows.
	wide bool
	// polls avoids the driver's waits, which spin on a core in NVIDIA's.
	polls bool
	// maxGroups is how many groups a grid may have on each thread axis.
	maxGroups [3]int
	// maxPitch is the longest stride of a rectangular copy.
	maxPitch int
	// manyItems is the size of launch that fills the processor many times over.
	manyItems int
}

func styleFor(processor *cl.Device) style {
	return style{
		wide: processor.GPU, polls: processor.GPU,
		maxGroups: [3]int{1 << 20, 1<<16 - 1, 1<<16 - 1},
		maxPitch:  1<<31 - 1,
		manyItems: 32 * processor.Units * threadsPerUnit,
	}
}

// A chip holds what the logical devices of one processor share, and owns every driver object.
type chip struct {
	*cl.Device
	style
	ctx         *cl.Context
	service     cl.Queue // for allocations, so that they do not wait for lanes
	gate        device.Gate
	openDevices atomic.Int64
	staging     staging
	programs    programs

	mu        sync.Mutex
	buffers   map[cl.Mem]struct{}
	queues    []*queue
	maxQueues int
}

// A queue serves the lanes that are busy on it. Nothing in it ever waits for the host or for another
// queue, so lanes that share one delay each other but cannot deadlock.
type queue struct {
	id   cl.Queue
	jobs atomic.Int64

	// slotsMu is held while a launch with reductions is enqueued; the queue's order does the rest.
	slotsMu sync.Mutex
	slots   []scratch // by parameter
}

// A scratch is a buffer that grows on demand, and keeps no contents.
type scratch struct {
	mem  cl.Mem
	size int
}

func newChip(processor *cl.Device, devices int, s style) (*chip, error) {
	ctx, err := processor.NewContext()
	if err != nil {
		return nil, err
	}
	c := &chip{Device: processor, style: s, ctx: ctx, buffers: map[cl.Mem]struct{}{}, maxQueues: min(devices*queuesPerDevice, maxQueues)}
	if c.service, err = ctx.NewQueue(); err != nil {
		ctx.Release()
		return nil, err
	}
	c.openDevices.Store(int64(devices))
	c.staging.init(c)
	return c, nil
}

// release runs once no work is left.
func (c *chip) release() {
	c.staging.release()
	_ = c.ctx.Finish(c.service)
	c.programs.release(c.ctx)
	for mem := range c.buffers {
		c.ctx.ReleaseMem(mem)
	}
	for _, q := range c.queues {
		c.ctx.ReleaseQueue(q.id)
	}
	c.ctx.ReleaseQueue(c.service)
	c.ctx.Release()
}

// claimQueue counts a job on the least busy queue, and makes a new one rather than share.
func (c *chip) claimQueue() (*queue, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var best *queue
	for _, q := range c.queues {
		if best == nil || q.jobs.Load() < best.jobs.Load() {
			best = q
		}
	}
	if best == nil || best.jobs.Load() > 0 && len(c.queues) < c.maxQueues {
		id, err := c.ctx.NewQueue()
		if err != nil {
			return nil, err
		}
		best = &queue{id: id}
		c.queues = append(c.queues, best)
	}
	best.jobs.Add(1)
	return best, nil
}

func (c *chip) newBuffer(size int) (cl.Mem, error) {
	mem, err := c.ctx.NewMem(size)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.buffers[mem] = struct{}{}
	return mem, nil
}

// free may be called while commands use the buffer: the driver keeps it for them.
func (c *chip) free(mem cl.Mem) {
	c.mu.Lock()
	delete(c.buffers, mem)
	c.mu.Unlock()
	c.ctx.ReleaseMem(mem)
}

// newZeroed waits for the zeros, which also makes the driver find the memory now.
func (c *chip) newZeroed(size int) (cl.Mem, error) {
	size = ceilDiv(size, cl.ZeroUnit) * cl.ZeroUnit
	mem, err := c.newBuffer(size)
	if err != nil {
		return 0, err
	}
	w := new(waiter)
	for offset := 0; offset < size && err == nil; offset += maxFill {
		var done cl.Event
		if part := min(size-offset, maxFill); offset == 0 {
			err = c.ctx.Zero(c.service, mem, part, &done)
		} else {
			err = c.ctx.Copy(c.service, mem, offset, mem, 0, part, &done)
		}
		if err == nil {
			if err = c.ctx.Flush(c.service); err == nil {
				err = w.wait(c, done, 0)
			}
			c.ctx.ReleaseEvent(done)
		}
	}
	if err != nil {
		c.free(mem)
		return 0, err
	}
	return mem, nil
}

func (c *chip) grow(s *scratch, size int) error {
	if size <= s.size {
		return nil
	}
	c.drop(s)
	mem, err := c.newBuffer(size)
	if err == nil {
		*s = scratch{mem, size}
	}
	return err
}

func (c *chip) drop(s *scratch) {
	if s.mem != 0 {
		c.free(s.mem)
	}
	*s = scratch{}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

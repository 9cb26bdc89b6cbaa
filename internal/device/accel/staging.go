package accel

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/celer/celer/internal/strided"
)

// Transfers pass through pinned stages, in two sizes so that halos need not queue behind bulk data.
const (
	smallStage, smallStages = 256 << 10, 64
	largeStage, largeStages = 8 << 20, 8

	// One core cannot fill a stage as fast as the bus empties it.
	maxPackers = 8
	packPiece  = 1 << 20
)

type staging struct{ small, large stagePool }

// A stagePool makes its stages on demand, and blocks when all are in use.
type stagePool struct {
	chip  *chip
	size  int
	inUse chan struct{}
	mu    sync.Mutex
	idle  []*stage
}

type stage struct {
	Pinned
	pool *stagePool
}

func (s *staging) init(c *chip) {
	s.small = stagePool{chip: c, size: smallStage, inUse: make(chan struct{}, smallStages)}
	s.large = stagePool{chip: c, size: largeStage, inUse: make(chan struct{}, largeStages)}
}

func (s *staging) take(size int) (*stage, error) {
	p := &s.large
	if size <= smallStage {
		p = &s.small
	}
	p.inUse <- struct{}{}
	if idle := p.pop(); idle != nil {
		return idle, nil
	}
	pinned, err := p.chip.driver.NewPinned(p.chip.service, p.size)
	if err != nil {
		<-p.inUse
		return nil, fmt.Errorf("allocating %d bytes of pinned memory: %w", p.size, err)
	}
	return &stage{pinned, p}, nil
}

func (p *stagePool) pop() *stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	s := p.idle[last]
	p.idle = p.idle[:last]
	return s
}

func (s *stage) giveBack() {
	s.pool.mu.Lock()
	s.pool.idle = append(s.pool.idle, s)
	s.pool.mu.Unlock()
	<-s.pool.inUse
}

func (s *staging) release() {
	for _, p := range []*stagePool{&s.small, &s.large} {
		for _, idle := range p.idle {
			p.chip.driver.ReleasePinned(p.chip.service, idle.Pinned)
		}
	}
}

// copyOnHost moves bytes between a stage and a host block, unless the device has been closed.
func (d *Device) copyOnHost(m strided.Move, dst, src []byte) error {
	d.touchingHost.RLock()
	defer d.touchingHost.RUnlock()
	if d.closed.Load() {
		return errDropped
	}
	if m.Src.Size() <= packPiece {
		m.Copy(dst, src)
		return nil
	}
	var claimed atomic.Int64
	pack := func() {
		index, mine := int64(1), claimed.Add(1)
		for piece := range pieces(m, packPiece) {
			if index == mine {
				piece.Copy(dst, src)
				mine = claimed.Add(1)
			}
			index++
		}
	}
	var packers sync.WaitGroup
	for range min(maxPackers, runtime.GOMAXPROCS(0)) - 1 {
		packers.Go(pack)
	}
	pack()
	packers.Wait()
	return nil
}

package opencl

import (
	"errors"
	"fmt"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/csource"
	"github.com/celer/celer/internal/device/opencl/cl"
	"github.com/celer/celer/internal/strided"
)

const (
	// One pass of a fold combines fanIn slots into one.
	fanIn          = 64
	foldGroup      = 64
	maxFoldThreads = 1 << 22
)

var errNoSource = errors.New("the kernel has no OpenCL source, which an OpenCL device needs")

// A launcher is the part of a lane's first stage that enqueues kernels. Its fields are reused, so that
// the driver can be given their addresses without allocating.
type launcher struct {
	*lane
	launch  *device.Launch
	program *program
	plan    plan

	sig           csource.Signature
	words         []int
	table         scratch
	mems          []cl.Mem
	tile          csource.Tile
	foldSize      csource.Fold
	global, local [3]int
}

func (l *launcher) run(launch *device.Launch) error {
	if launch.Kernel.OpenCL == "" {
		return errNoSource
	}
	l.sig.Describe(launch)
	maxThreads, err := l.chip.choose(&l.sig, launch)
	if err != nil {
		return err
	}
	if l.program, err = l.chip.program(launch.Kernel.OpenCL, &l.sig); err != nil {
		return err
	}
	l.launch, l.plan = launch, l.chip.plan(l.program, launch.Box, maxThreads)
	defer func() { l.launch = nil }()
	l.words = l.program.Pack(l.words, launch)
	if l.program.UsesTable() {
		table := csource.Bytes(l.words)
		if err := l.chip.grow(&l.table, ceilPow2(len(table))); err != nil {
			return err
		}
		if err := l.upload(whole(table), l.table.mem, table); err != nil {
			return err
		}
	}
	if err := l.reduceAndRun(); err != nil || !l.program.Reports {
		return err
	}
	// Later work must not run on the results of a stray access, so this launch is waited for.
	record := csource.Bytes(l.words[:csource.FaultWords])
	if err := l.download(whole(record), record, l.table.mem); err != nil {
		return err
	}
	if err := l.drain(); err != nil {
		return err
	}
	return csource.Fault(l.words, launch)
}

func whole(b []byte) strided.Move {
	return strided.Move{Dst: strided.Dense(0, len(b)), Src: strided.Dense(0, len(b))}
}

// reduceAndRun enqueues the kernel between what starts and ends its reductions.
func (l *launcher) reduceAndRun() error {
	q := l.queue
	q.slotsMu.Lock()
	defer q.slotsMu.Unlock()
	for len(q.slots) < len(l.sig.Params) {
		q.slots = append(q.slots, scratch{})
	}
	l.mems = l.mems[:0]
	if l.program.UsesTable() {
		l.mems = append(l.mems, l.table.mem)
	}
	for i := range l.sig.Params {
		switch pieces := l.launch.Bindings[i].Pieces; l.sig.Params[i].Kind {
		case device.BufferParam:
			for j := range pieces {
				l.mems = append(l.mems, pieces[j].Block.(*block).mem)
			}
			if len(pieces) == 0 {
				l.mems = append(l.mems, 0)
			}
		case device.ReductionParam:
			mem, err := l.startReduction(i)
			if err != nil {
				return err
			}
			l.mems = append(l.mems, mem)
		case device.ScalarParam, device.LocalParam:
		}
	}
	if err := l.enqueueTiles(); err != nil {
		return err
	}
	for i := range l.sig.Params {
		if l.sig.Params[i].Kind == device.ReductionParam && l.hasSlots(i) {
			if err := l.endReduction(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *launcher) enqueueTiles() error {
	ctx, k := l.chip.ctx, l.program.main
	k.Lock()
	defer k.Unlock()
	first := 1
	if args := l.program.Args(l.words); args != nil {
		if err := ctx.SetWords(k.id, first, args); err != nil {
			return err
		}
		first++
	}
	if err := l.setMems(k, first); err != nil {
		return err
	}
	for l.tile = range l.plan.tiles(l.launch) {
		l.global, l.local = l.plan.grid(&l.tile)
		if err := cl.SetArg(ctx, k.id, 0, &l.tile); err != nil {
			return err
		}
		if err := ctx.Launch(l.queue.id, k.id, &l.global, &l.local, l.event()); err != nil {
			return fmt.Errorf("launching groups of %d items: %w", area(l.local), err)
		}
	}
	return nil
}

func (l *launcher) setMems(k *kernel, first int) error {
	for i := range l.mems {
		if err := cl.SetArg(l.chip.ctx, k.id, first+i, &l.mems[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *launcher) bins(param int) int { return l.launch.Kernel.Params[param].Shape.Area() }

func (l *launcher) target(param int) cl.Mem {
	return l.launch.Bindings[param].Pieces[0].Block.(*block).mem
}

func (l *launcher) hasSlots(param int) bool {
	gather := l.sig.Params[param].Gather
	return l.bins(param) > 0 && (gather == csource.InRegister || gather == csource.InSlot)
}

// startReduction returns the buffer that the kernel combines into.
func (l *launcher) startReduction(param int) (cl.Mem, error) {
	bins, p := l.bins(param), &l.sig.Params[param]
	if bins == 0 {
		return 0, nil
	}
	if !l.hasSlots(param) {
		return l.target(param), l.fold(param, l.target(param), bins, 0, 0)
	}
	slots, cells := &l.queue.slots[param], l.plan.threads()*bins
	size := cells * max(int(p.Type.Size()), 1)
	if size <= slotBytes {
		size = ceilPow2(size)
	}
	err := l.chip.grow(slots, size)
	if err == nil && (p.Gather == csource.InSlot || l.plan.walk == csource.Grouped) {
		err = l.fold(param, slots.mem, cells, 0, 0)
	}
	if cl.OutOfMemory(err) {
		err = fmt.Errorf("%w: %d bytes wanted for a reduction's partial results: %w", device.ErrOutOfMemory, size, err)
	}
	return slots.mem, err
}

func (l *launcher) endReduction(param int) error {
	bins, slots := l.bins(param), &l.queue.slots[param]
	if slots.size > slotBytes {
		defer l.chip.drop(slots)
	}
	left := l.plan.threads()
	for left > fanIn {
		fewer := ceilDiv(left, fanIn)
		if err := l.fold(param, slots.mem, fewer*bins, slots.mem, left*bins); err != nil {
			return err
		}
		left = fewer
	}
	return l.fold(param, l.target(param), bins, slots.mem, left*bins)
}

// fold enqueues a [csource.Fold].
func (l *launcher) fold(param int, out cl.Mem, outCells int, in cl.Mem, inCells int) error {
	ctx, k := l.chip.ctx, l.program.folds[param]
	k.Lock()
	defer k.Unlock()
	group := min(foldGroup, k.maxGroup)
	l.foldSize = csource.Fold{Out: outCells, In: inCells}
	l.global, l.local = [3]int{ceilDiv(min(outCells, maxFoldThreads), group) * group, 1, 1}, [3]int{group, 1, 1}
	if err := errors.Join(cl.SetArg(ctx, k.id, 0, &out), cl.SetArg(ctx, k.id, 1, &in), cl.SetArg(ctx, k.id, 2, &l.foldSize)); err != nil {
		return err
	}
	return ctx.Launch(l.queue.id, k.id, &l.global, &l.local, l.event())
}

package opencl

import (
	"iter"
	"math"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/opencl/cl"
	"github.com/celer/celer/internal/strided"
)

func (l *lane) copy(c *device.Copy) error {
	dst, toDevice := c.Dst.(*block)
	src, fromDevice := c.Src.(*block)
	if !fromDevice && l.downloads.Load() > 0 { // one of them may write what this reads
		if err := l.drain(); err != nil {
			return err
		}
	}
	for _, m := range c.Moves {
		var err error
		switch {
		case toDevice && fromDevice:
			err = l.copyOnDevice(m, dst.mem, src.mem)
		case toDevice:
			l.dev.uploaded.Add(int64(m.Src.Size()))
			err = l.upload(m, dst.mem, c.Src.(device.Host))
		default:
			l.dev.downloaded.Add(int64(m.Src.Size()))
			err = l.download(m, c.Dst.(device.Host), src.mem)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) copyOnDevice(m strided.Move, dst, src cl.Mem) error {
	limit := min(l.chip.pitchLimit(m.Dst), l.chip.pitchLimit(m.Src))
	if dst == src && m.Dst.Stride != m.Src.Stride { // OpenCL demands equal pitches within a buffer
		limit = m.Src.Run
	}
	for p := range pieces(m, limit) {
		var err error
		if dense(p.Dst) && dense(p.Src) {
			err = l.chip.ctx.Copy(l.queue.id, dst, p.Dst.Offset, src, p.Src.Offset, p.Src.Size(), l.event())
		} else {
			err = l.chip.ctx.CopyRect(l.queue.id, dst, rectOf(p.Dst), src, rectOf(p.Src), regionOf(p.Src), l.event())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// upload packs each piece into a stage while the pieces before it are on their way.
func (l *lane) upload(m strided.Move, dst cl.Mem, src []byte) error {
	for p := range pieces(m, min(largeStage, l.chip.pitchLimit(m.Dst))) {
		stage, err := l.chip.staging.take(p.Src.Size())
		if err != nil {
			return err
		}
		if err = l.dev.copyOnHost(strided.Move{Dst: packed(p.Src), Src: p.Src}, stage.Bytes, src); err == nil {
			err = l.transfer(cl.ToDevice, dst, p.Dst, stage)
		}
		l.then(step{stage: stage})
		if err != nil {
			return err
		}
	}
	return nil
}

// download leaves the unpacking to the second stage.
func (l *lane) download(m strided.Move, dst []byte, src cl.Mem) error {
	for p := range pieces(m, min(largeStage, l.chip.pitchLimit(m.Src))) {
		stage, err := l.chip.staging.take(p.Src.Size())
		if err != nil {
			return err
		}
		err = l.transfer(cl.ToHost, src, p.Src, stage)
		l.downloads.Add(1)
		l.then(step{err: err, stage: stage, host: dst, layout: p.Dst})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) transfer(way cl.Direction, mem cl.Mem, at strided.Layout, s *stage) error {
	switch {
	case l.stopped():
		return errDropped
	case dense(at):
		return l.chip.ctx.Transfer(l.queue.id, way, mem, at.Offset, at.Size(), s.Pinned, l.event())
	}
	return l.chip.ctx.TransferRect(l.queue.id, way, mem, rectOf(at), regionOf(at), s.Pinned, l.event())
}

// pitchLimit returns the size of pieces that need no stride beyond the driver's longest. A layout with
// such strides has few of them, as each spans gigabytes.
func (s *style) pitchLimit(l strided.Layout) int {
	switch {
	case dense(l):
	case l.Stride[1] > s.maxPitch:
		return l.Run
	case l.Stride[0] > s.maxPitch:
		return l.Run * l.Count[1]
	}
	return math.MaxInt
}

// pieces cuts a move into moves of at most limit bytes: whole slices if they fit, else whole runs.
func pieces(m strided.Move, limit int) iter.Seq[strided.Move] {
	return func(yield func(strided.Move) bool) {
		count, run := m.Src.Count, m.Src.Run
		bytes := min(run, limit)
		rows := min(count[1], limit/bytes)
		slices := 1
		if bytes == run && rows == count[1] {
			slices = min(count[0], limit/(run*rows))
		}
		for i := 0; i < count[0]; i += slices {
			for j := 0; j < count[1]; j += rows {
				for k := 0; k < run; k += bytes {
					piece := m
					for _, side := range [...]*strided.Layout{&piece.Dst, &piece.Src} {
						side.Offset += i*side.Stride[0] + j*side.Stride[1] + k
						side.Run, side.Count = min(bytes, run-k), [2]int{min(slices, count[0]-i), min(rows, count[1]-j)}
					}
					if !yield(piece) {
						return
					}
				}
			}
		}
	}
}

// packed returns the layout of the same runs without gaps, from the start of a block.
func packed(l strided.Layout) strided.Layout {
	return strided.Layout{Run: l.Run, Count: l.Count, Stride: [2]int{l.Run * l.Count[1], l.Run}}
}

func dense(l strided.Layout) bool {
	return (l.Count[1] == 1 || l.Stride[1] == l.Run) && (l.Count[0] == 1 || l.Stride[0] == l.Run*l.Count[1])
}

func regionOf(l strided.Layout) cl.Region { return cl.Region{l.Run, l.Count[1], l.Count[0]} }

// rectOf spreads the offset over the axes, so that rows stay within their pitch where they can.
func rectOf(l strided.Layout) cl.Rect {
	r, offset := cl.Rect{RowPitch: l.Stride[1]}, l.Offset
	if l.Count[0] > 1 {
		r.SlicePitch = l.Stride[0]
		r.Origin[2], offset = offset/r.SlicePitch, offset%r.SlicePitch
	}
	r.Origin[1], r.Origin[0] = offset/r.RowPitch, offset%r.RowPitch
	return r
}

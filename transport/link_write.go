package transport

import (
	"slices"

	"github.com/celer/celer/internal/wire"
)

const (
	// packedPiece is the size of the pieces of a payload with short runs. It fits a core's cache.
	packedPiece = 256 << 10
	// maxSpare is the largest write buffer that a link keeps for reuse.
	maxSpare = 2 * eagerWindow
	// shortQueue is the length up to which a queue is shifted in place, so that it keeps its memory.
	shortQueue = 8
)

// A transfer is a send or a receive that is under way.
type transfer struct {
	Payload
	done  Done
	pos   int  // bytes moved so far
	asked bool // a receive has said Ready
}

// outgoing is a transfer whose pieces may go, each behind a copy of header.
type outgoing struct {
	transfer
	header wire.Frame
}

// flush has the writer send l.out, with whatever is added until it runs. l.mu is held.
func (l *link) flush() {
	l.connect()
	l.work.Signal()
}

// flushNow is flush for frames that the peer may be waiting for. In a dialogue it saves waking the
// writer; of a burst, only the first frame gets a system call to itself. l.mu is held.
func (l *link) flushNow() {
	if l.heard.Swap(false) {
		l.writeDirectly()
	}
	if len(l.out.Bytes()) > 0 {
		l.flush()
	}
}

func (l *link) writeDirectly() {
	if l.direct != nil && !l.writing {
		l.out.Drop(l.direct.tryWrite(l.out.Bytes()))
	}
}

func (l *link) sendFrame(f wire.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended == nil {
		l.out.Frame(f)
		l.flushControl()
	}
}

func (l *link) sendNote(note []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended == nil {
		l.out.Frame(wire.Frame{Kind: wire.Note, Size: len(note)})
		copy(l.out.Extend(len(note)), note)
		l.flushControl()
	}
}

// flushControl is flush for the links that connect while the job assembles, not on demand.
func (l *link) flushControl() {
	l.writeDirectly()
	if len(l.out.Bytes()) > 0 || len(l.bulk) > 0 {
		l.work.Signal()
	}
}

func (l *link) sendPilots(pilots []Pilot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return
	}
	for batch := range slices.Chunk(pilots, wire.MaxPilots) {
		l.out.Frame(wire.Frame{Kind: wire.Pilots, Size: len(batch)})
		for _, p := range batch {
			l.out.Pilot(wire.Pilot(p))
		}
	}
	l.flush()
}

// sendCollective sends one message of a collective operation, and tells done when body is free.
func (l *link) sendCollective(header wire.Frame, body []byte, done Done) {
	header.Total = len(body)
	l.mu.Lock()
	err, queued := l.ended, false
	if err == nil {
		if queued = len(body) > wire.MaxEager; queued {
			l.bulk = append(l.bulk, outgoing{transfer{Payload: dense(body), done: done}, header})
		} else {
			header.Size = len(body)
			l.out.Frame(header)
			copy(l.out.Extend(len(body)), body)
		}
		l.flushControl()
	}
	l.mu.Unlock()
	if !queued {
		done.Done(err)
	}
}

// writeLoop sends the collected frames and one piece at a time, until the last frame has gone.
func (l *link) writeLoop() {
	var head, packed []byte
	for {
		l.mu.Lock()
		l.writing = false
		for l.ended == nil && len(l.out.Bytes()) == 0 && len(l.bulk) == 0 {
			l.work.Wait()
		}
		l.writing = true
		last := l.ended != nil
		var o outgoing
		if !last && len(l.bulk) > 0 {
			o = l.nextPiece()
		}
		head = l.out.Swap(head)
		l.mu.Unlock()

		var body []byte
		if size := o.header.Size; size > 0 && o.Layout.Run >= longRun {
			body = o.runAt(o.pos)[:size]
		} else if size > 0 {
			packed = slices.Grow(packed[:0], size)[:size]
			o.gather(packed, o.pos)
			body = packed
		}
		err := l.write(head, body)
		if len(body) > 0 {
			l.wrotePiece(&o, err)
		}
		if err != nil {
			// The reader may still find the peer's reason among the bytes that have come.
			l.broke(err, hearsayDelay)
		}
		if err != nil || last {
			return
		}
		if cap(head) > maxSpare {
			head = nil
		}
	}
}

// nextPiece takes the transfer whose turn it is, and adds the header of its next piece. l.mu is held.
func (l *link) nextPiece() outgoing {
	o := l.bulk[0]
	if len(l.bulk) <= shortQueue {
		l.bulk = slices.Delete(l.bulk, 0, 1)
	} else {
		l.bulk[0], l.bulk = outgoing{}, l.bulk[1:]
	}
	if o.Layout.Run >= longRun {
		o.header.Size = min(len(o.runAt(o.pos)), wire.MaxPiece)
	} else {
		o.header.Size = min(o.Layout.Size()-o.pos, packedPiece)
	}
	l.out.Frame(o.header)
	return o
}

func (l *link) wrotePiece(o *outgoing, err error) {
	l.node.pieces.Add(1)
	o.pos += o.header.Size
	if err == nil && o.pos == o.Layout.Size() {
		o.done.Done(nil)
		return
	}
	l.mu.Lock()
	l.bulk = append(l.bulk, *o)
	l.mu.Unlock()
}

func (l *link) write(head, body []byte) error {
	if l.direct != nil && len(body) > 0 {
		return l.direct.writeBoth(head, body)
	}
	for _, b := range [...][]byte{head, body} {
		if len(b) > 0 {
			if _, err := l.stream.Write(b); err != nil {
				return err
			}
		}
	}
	return nil
}

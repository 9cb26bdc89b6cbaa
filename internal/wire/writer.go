package wire

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/ids"
)

// A Writer collects frames in memory. The zero Writer is empty, and must not be copied once used.
type Writer struct {
	buf sink
	enc *msgpack.Encoder
}

// sink never fails, so neither does an encoder that writes to it.
type sink []byte

func (s *sink) Write(p []byte) (int, error) { *s = append(*s, p...); return len(p), nil }
func (s *sink) WriteByte(b byte) error      { *s = append(*s, b); return nil }

func (w *Writer) array(length int) {
	if w.enc == nil {
		w.enc = msgpack.NewEncoder(&w.buf)
	}
	_ = w.enc.EncodeArrayLen(length)
}

func (w *Writer) int(v int) { _ = w.enc.EncodeInt(int64(v)) }

// Frame adds a header. The caller adds what f.Size promises.
func (w *Writer) Frame(f Frame) {
	format := &formats[f.Kind]
	w.array(format.arrayLen())
	w.int(int(f.Kind))
	for i, field := range f.fields() {
		if format.fields&(1<<i) != 0 {
			w.int(*field)
		}
	}
}

// Text adds a header and its text, cut to [MaxText].
func (w *Writer) Text(f Frame, text string) {
	if len(text) > MaxText {
		const mark = " [cut]"
		text = strings.ToValidUTF8(text[:MaxText-len(mark)], "") + mark
	}
	f.Size = len(text)
	w.Frame(f)
	w.buf = append(w.buf, text...)
}

// Pilot adds one of the pilots that a [Pilots] header promised.
func (w *Writer) Pilot(p Pilot) {
	bounds := 0
	if p.Box.Empty() {
		w.array(pilotFields)
	} else {
		bounds = min(p.Box.Dims(), grid.MaxDims)
		w.array(pilotFields + 1)
	}
	w.int(int(p.Message))
	w.int(int(p.Transfer.Task))
	w.int(int(p.Transfer.Buffer))
	w.int(int(p.Transfer.Reduction))
	w.int(int(p.Digest))
	if p.Box.Empty() {
		return
	}
	w.array(2 * bounds)
	for axis := range bounds {
		lo, hi := p.Box.Span(axis)
		w.int(lo)
		w.int(hi)
	}
}

// pilotFields counts a pilot's ids and its digest. Its box comes after them, unless it is empty.
const pilotFields = 5

// Extend adds size bytes, which the caller fills before it uses w again.
func (w *Writer) Extend(size int) []byte {
	start := len(w.buf)
	w.buf = slices.Grow(w.buf, size)[:start+size]
	return w.buf[start:]
}

// Bytes returns what has been collected, valid until w is next changed.
func (w *Writer) Bytes() []byte { return w.buf }

// Drop forgets the first size bytes.
func (w *Writer) Drop(size int) { w.buf = w.buf[:copy(w.buf, w.buf[size:])] }

// Swap returns what has been collected, and starts afresh in spare's memory.
func (w *Writer) Swap(spare []byte) []byte {
	full := w.buf
	w.buf = spare[:0]
	return full
}

// AppendPart adds one node's contribution to the body of a collective message. Bodies can be
// concatenated.
func AppendPart(body []byte, node ids.Node, data []byte) []byte {
	body = binary.AppendUvarint(body, uint64(node))
	body = binary.AppendUvarint(body, uint64(len(data)))
	return append(body, data...)
}

package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/ids"
)

// A Reader decodes a stream of frames. It is of no use after an error.
type Reader struct {
	src source
	buf *bufio.Reader
	dec *msgpack.Decoder
	err error // the first error of the header being decoded
}

// source remembers the stream's own error, to tell it from the decoder's.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (n int, err error) {
	n, s.err = s.Reader.Read(p)
	return n, s.err
}

// NewReader returns a Reader that reads ahead by at most window bytes.
func NewReader(stream io.Reader, window int) *Reader {
	r := &Reader{src: source{Reader: stream}}
	r.buf = bufio.NewReaderSize(&r.src, window)
	r.dec = msgpack.NewDecoder(r.buf)
	return r
}

// Malformed returns an error that wraps [ErrMalformed].
func Malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// truncated is for errors within a frame, where the stream must not end.
func truncated(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) note(err error) {
	switch {
	case err == nil:
	case r.src.err != nil && r.buf.Buffered() == 0:
		r.err = truncated(r.src.err)
	default:
		r.err = Malformed("%v", err)
	}
}

func (r *Reader) array() int {
	if r.err != nil {
		return 0
	}
	length, err := r.dec.DecodeArrayLen()
	r.note(err)
	return length
}

func (r *Reader) int() int {
	if r.err != nil {
		return 0
	}
	v, err := r.dec.DecodeInt64()
	r.note(err)
	return int(v)
}

// Frame reads a header whose Size is within its kind's limit. It returns io.EOF if the stream ends
// between frames.
func (r *Reader) Frame() (Frame, error) {
	if _, err := r.buf.Peek(1); err != nil {
		return Frame{}, err
	}
	length := r.array()
	f := Frame{Kind: Kind(r.int())}
	if r.err != nil {
		return Frame{}, r.err
	}
	if !f.Kind.known() || length != formats[f.Kind].arrayLen() {
		return Frame{}, Malformed("unknown frame (%v, %d fields)", f.Kind, length)
	}
	format := &formats[f.Kind]
	for i, field := range f.fields() {
		if format.fields&(1<<i) != 0 {
			*field = r.int()
		}
	}
	switch {
	case r.err != nil:
		return Frame{}, r.err
	case f.Size < 0 || f.Size > format.maxSize:
		return Frame{}, Malformed("%v frame declares a size of %d; the limit is %d", f.Kind, f.Size, format.maxSize)
	case f.Total < 0 || f.Node < 0:
		return Frame{}, Malformed("%v frame has a negative length or node", f.Kind)
	}
	return f, nil
}

// Pilot reads one of the pilots that follow a [Pilots] header.
func (r *Reader) Pilot() (Pilot, error) {
	length := r.array()
	if r.err == nil && length != pilotFields && length != pilotFields+1 {
		return Pilot{}, Malformed("pilot with %d fields", length)
	}
	p := Pilot{
		Message:  ids.Message(r.int()),
		Transfer: ids.Transfer{Task: ids.Task(r.int()), Buffer: ids.Buffer(r.int()), Reduction: ids.Reduction(r.int())},
		Digest:   uint64(r.int()),
	}
	if length == pilotFields {
		return p, r.err
	}
	bounds := r.array()
	if r.err == nil && (bounds < 0 || bounds > 2*grid.MaxDims || bounds%2 != 0) {
		return Pilot{}, Malformed("pilot's box has %d bounds", bounds)
	}
	var lo, hi grid.Point
	for axis := 0; axis < bounds/2 && r.err == nil; axis++ {
		lo[axis], hi[axis] = r.int(), r.int()
	}
	if r.err != nil {
		return Pilot{}, r.err
	}
	if !countable(bounds/2, lo, hi) {
		return Pilot{}, Malformed("pilot's box from %v to %v is inverted or too large", lo, hi)
	}
	p.Box = grid.NewBox(bounds/2, lo, hi)
	return p, nil
}

// Next lends the next size bytes, at most the window, until r is used again.
func (r *Reader) Next(size int) ([]byte, error) {
	b, err := r.buf.Peek(size)
	if err != nil {
		return nil, truncated(err)
	}
	_, err = r.buf.Discard(size)
	return b, err
}

// Some lends between 1 and limit bytes, until r is used again. It waits only if none have come.
func (r *Reader) Some(limit int) ([]byte, error) {
	if _, err := r.buf.Peek(1); err != nil {
		return nil, truncated(err)
	}
	return r.Next(min(limit, r.buf.Buffered()))
}

// Fill reads len(dst) bytes. Most of a dst that is larger than the window comes straight from the
// stream.
func (r *Reader) Fill(dst []byte) error {
	_, err := io.ReadFull(r.buf, dst)
	return truncated(err)
}

// Append adds the next size bytes to dst, which grows only as they come.
func (r *Reader) Append(dst []byte, size int) ([]byte, error) {
	for size > 0 {
		b, err := r.Some(size)
		if err != nil {
			return nil, err
		}
		dst, size = append(dst, b...), size-len(b)
	}
	return dst, nil
}

// Text reads the text that follows f.
func (r *Reader) Text(f Frame) (string, error) {
	b, err := r.Append(nil, f.Size)
	return string(b), err
}

// Skip passes over whatever follows f.
func (r *Reader) Skip(f Frame) error {
	if f.Kind != Pilots {
		_, err := r.buf.Discard(f.Size)
		return truncated(err)
	}
	for range f.Size {
		if _, err := r.Pilot(); err != nil {
			return err
		}
	}
	return nil
}

// CutPart splits the first contribution off the body of a collective message. Appending to data
// leaves rest alone.
func CutPart(body []byte) (node ids.Node, data, rest []byte, err error) {
	var head [2]uint64
	for i := range head {
		v, width := binary.Uvarint(body)
		if width <= 0 || int(v) < 0 {
			return 0, nil, nil, Malformed("collective message with a broken part")
		}
		head[i], body = v, body[width:]
	}
	size := int(head[1])
	if size > len(body) {
		return 0, nil, nil, Malformed("collective message declares a part of %d bytes and holds %d", size, len(body))
	}
	return ids.Node(head[0]), body[:size:size], body[size:], nil
}

package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/wire"
)

// A script is a stream that says fixed bytes and takes anything.
type script struct{ io.Reader }

func (script) Write(p []byte) (int, error) { return len(p), nil }
func (script) Close() error                { return nil }
func (script) SetDeadline(time.Time) error { return nil }

// unreachable is a network in which no dial ever ends.
type unreachable struct{}

func (unreachable) close() {}
func (unreachable) dial(ctx context.Context, _ NodeID, _ role) (stream, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

const (
	smallSize = 8
	largeSize = wire.MaxEager + 8
	guard     = 0xA5
)

// play has node 0 read input from node 1, while it waits for a small payload, 1, and a large one, 2,
// and offers a large one, 3. It checks what must hold for any input, and returns the reader's error.
func play(t *testing.T, r role, input []byte) error {
	n := newNode(0, 2, unreachable{})
	memory := bytes.Repeat([]byte{guard}, 1+2*smallSize+largeSize+1)
	small := Payload{memory, Layout{Offset: 1, Run: 1, Count: [2]int{1, smallSize}, Stride: [2]int{2 * smallSize, 2}}}
	large := dense(memory[1+2*smallSize:][:largeSize])
	dones := []<-chan error{receive(n, 1, 1, small), receive(n, 1, 2, large), send(n, 1, 3, dense(make([]byte, largeSize)))}

	l := n.children[0]
	if r == roleData {
		l = n.data[1].Load()
	}
	err := (&linkReader{link: l, in: wire.NewReader(script{bytes.NewReader(input)}, wire.MaxEager)}).run()

	n.Abort(errors.New("the test is over"))
	<-n.gone
	for id, done := range dones {
		if len(done) != 1 {
			t.Errorf("operation %d was ended %d times", id+1, len(done))
		}
	}
	for i := 0; i <= 2*smallSize; i += 2 {
		if memory[i] != guard || memory[len(memory)-1] != guard {
			t.Fatal("a byte outside the payloads was written")
		}
	}
	return err
}

// frames encodes headers, each followed by as many zeros as it declares.
func frames(fs ...wire.Frame) []byte {
	var w wire.Writer
	for _, f := range fs {
		w.Frame(f)
		w.Extend(f.Size)
	}
	return w.Bytes()
}

var brokenInputs = []struct {
	role  role
	input []byte
	want  string
}{
	{roleData, frames(wire.Frame{Kind: wire.Eager, Message: 1, Size: 9}), "has 9 bytes"},
	{roleData, frames(wire.Frame{Kind: wire.Eager, Message: 1, Size: 8})[:7], "unexpected EOF"},
	{roleData, frames(wire.Frame{Kind: wire.Eager, Message: 7, Size: 1}, wire.Frame{Kind: wire.Offer, Message: 7, Total: 1}), "sent twice"},
	{roleData, frames(wire.Frame{Kind: wire.Offer, Message: 2, Total: math.MaxInt}), "has 9223372036854775807 bytes"},
	{roleData, frames(wire.Frame{Kind: wire.Ready, Message: 3, Total: math.MaxInt}), "expects 9223372036854775807"},
	{roleData, frames(wire.Frame{Kind: wire.Piece, Message: 1, Size: 8}), "not asked for"},
	{roleData, frames(wire.Frame{Kind: wire.Piece, Message: 9}), "not asked for"},
	{roleData, frames(wire.Frame{Kind: wire.Offer, Message: 1, Total: 8}, wire.Frame{Kind: wire.Piece, Message: 1, Size: 5}, wire.Frame{Kind: wire.Piece, Message: 1, Size: 4}), "not asked for"},
	{roleData, frames(wire.Frame{Kind: wire.Credit, Total: 1}), "credit came back"},
	{roleData, frames(wire.Frame{Kind: wire.Collective}), "unexpected collective"},
	{roleData, frames(wire.Frame{Kind: wire.Goodbye}), "goodbye before"},
	{roleData, frames(wire.Frame{Kind: wire.Note}), "unexpected note"},
	{roleControl, frames(wire.Frame{Kind: wire.Note, Size: 8})[:7], "unexpected EOF"},
	{roleControl, frames(wire.Frame{Kind: wire.Eager}), "unexpected eager"},
	{roleControl, frames(wire.Frame{Kind: wire.Leaving}, wire.Frame{Kind: wire.Leaving}), "unexpected leaving"},
	{roleControl, frames(wire.Frame{Kind: wire.Collective}, wire.Frame{Kind: wire.Collective}), "out of turn"},
	{roleControl, frames(wire.Frame{Kind: wire.Collective, Total: 1, Size: 2}), "longer than"},
	{roleControl, frames(wire.Frame{Kind: wire.Collective, Total: math.MaxInt, Size: 2}), "EOF"},
	{roleControl, frames(wire.Frame{Kind: wire.Lost, Node: 2}), "names node 2"},
}

func TestFramesThatBreakTheProtocolAreErrors(t *testing.T) {
	for _, c := range brokenInputs {
		mustMention(t, play(t, c.role, c.input), c.want)
	}
	var flood []wire.Frame
	for id := range MessageID(eagerWindow / wire.MaxEager) {
		flood = append(flood, wire.Frame{Kind: wire.Eager, Message: 10 + id, Size: wire.MaxEager})
	}
	mustMention(t, play(t, roleData, frames(flood...)), "without credit")
	mustMention(t, play(t, roleData, frames(wire.Frame{Kind: wire.Piece, Message: 2, Size: largeSize + 1})), "not asked for")
}

func TestABrokenStreamFailsTheJobAndNamesThePeer(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"\xc1": "receiving from node 1: protocol error",
		string(frames(wire.Frame{Kind: wire.Eager, Size: 8})[:6]): "node 1 was lost: its connection to node 0 failed: unexpected EOF",
	} {
		n := newNode(0, 2, unreachable{})
		l, err := n.answer(1, roleData)
		must(t, err)
		l.attach(script{bytes.NewReader([]byte(input))})
		mustMention(t, next(t, record(n).failures), want)
		mustMention(t, n.Close(t.Context()), want)
	}
}

// refusing is a network in which every dial fails.
type refusing struct{ unreachable }

func (refusing) dial(context.Context, NodeID, role) (stream, error) {
	return nil, errors.New("no route")
}

func TestAPeerThatCannotBeDialledIsLostEvenWhileClosing(t *testing.T) {
	t.Parallel()
	n := newNode(0, 2, refusing{})
	n.liveness = minLiveness
	send(n, 1, 0, dense([]byte{1}))
	err := n.Close(t.Context())
	mustBeLost(t, err, 1)
	mustMention(t, err, "no route")
}

func FuzzLink(f *testing.F) {
	for _, c := range brokenInputs {
		f.Add(c.role == roleData, c.input)
	}
	var w wire.Writer
	w.Frame(wire.Frame{Kind: wire.Pilots, Size: 1})
	w.Pilot(wire.Pilot{Message: 1, Box: grid.Span(1, 2).By(3, 4)})
	f.Add(true, slices.Concat(w.Bytes(), frames(wire.Frame{Kind: wire.Eager, Message: 1, Size: smallSize}, wire.Frame{Kind: wire.Ready, Message: 3, Total: largeSize})))
	f.Fuzz(func(t *testing.T, data bool, input []byte) {
		r := roleControl
		if data {
			r = roleData
		}
		_ = play(t, r, input)
	})
}

package device

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/celer/celer/grid"
)

// A Call is one invocation of Go code, on a part of a launch whose blocks are all [Addressable]. If
// the kernel has work groups, the part is one group.
type Call struct {
	// Box holds the items to process.
	Box grid.Box

	launch  *Launch
	scratch [][]byte
}

// NewCall returns a call whose scratch has one entry per Param, or is nil if none needs one.
func NewCall(l *Launch, box grid.Box, scratch [][]byte) Call { return Call{box, l, scratch} }

// Launch returns the launch of which the call is a part.
func (c *Call) Launch() *Launch { return c.launch }

// Scratch returns the call's private memory for a parameter: its local memory, or its partial result
// of a reduction, which started as the identity.
func (c *Call) Scratch(param int) []byte { return c.scratch[param] }

// A Stray is an access outside the declared region.
type Stray struct {
	Param    int
	Index    grid.Point
	Declared grid.Region
}

func (s *Stray) Error() string {
	return fmt.Sprintf("argument %d: index %v lies outside the declared region %v", s.Param, s.Index, s.Declared)
}

// Abort is a panic value with which Go code ends its call with an error and no stack trace.
type Abort struct{ Err error }

// Guard runs the user's code and then tells done how it ended, also if it panics or exits its
// goroutine. In that last case Guard does not return.
func Guard(run func() error, done Done) {
	err := errGoexit
	defer func() {
		switch v := recover().(type) {
		case nil:
		case Abort:
			err = v.Err
		default:
			err = fmt.Errorf("panic: %v\n\n%s", v, debug.Stack())
		}
		done.Done(err)
	}()
	err = run()
}

var errGoexit = errors.New("its goroutine exited (runtime.Goexit, or a test's Fatal)")

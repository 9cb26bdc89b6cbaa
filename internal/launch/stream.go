package launch

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// maxLeftOver is more than any pipe holds.
const maxLeftOver = 4 << 20

// A stream is the launcher's end of a pipe, socket or terminal that a node writes to. It ends when
// the node has, even if a daemon that the node started keeps the other end open.
type stream struct {
	file     *os.File // non-blocking
	leftOver int      // bytes read since end
}

// end makes Read return io.EOF once it has returned what has been written so far.
func (s *stream) end() { _ = s.file.SetReadDeadline(time.Now()) } // fails if it has ended already

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if raw, err := s.file.SyscallConn(); err == nil && s.leftOver < maxLeftOver {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if n <= 0 {
		return 0, io.EOF
	}
	s.leftOver += n
	return n, nil
}

func newPipe() (ours *stream, theirs *os.File, err error) {
	r, w, err := os.Pipe()
	return &stream{file: r}, w, err
}

func newSocket() (ours *stream, theirs *os.File, err error) {
	// macOS cannot set close-on-exec at creation. No child is being started: this goroutine does that.
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return adopt(fds[0]), os.NewFile(uintptr(fds[1]), "link"), nil
}

// newTerminal returns a pseudo-terminal that passes bytes unchanged.
func newTerminal() (ours *stream, theirs *os.File, err error) {
	controller, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer controller.Close()
	var fd int
	if _, err = term.MakeRaw(int(theirs.Fd())); err == nil {
		fd, err = unix.FcntlInt(controller.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return adopt(fd), theirs, nil
}

func adopt(fd int) *stream {
	_ = syscall.SetNonblock(fd, true) // fails only on a bad descriptor
	return &stream{file: os.NewFile(uintptr(fd), "node")}
}

// fitTo gives a pseudo-terminal the size of a real one, less a margin.
func (s *stream) fitTo(terminal *os.File, margin int) {
	size, err := unix.IoctlGetWinsize(int(terminal.Fd()), unix.TIOCGWINSZ)
	raw, rawErr := s.file.SyscallConn()
	if err != nil || rawErr != nil {
		return // the size stays unknown, which programs must expect
	}
	if int(size.Col) > margin {
		size.Col -= uint16(margin)
	}
	_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
}

package transport

import (
	"crypto/tls"
	"net"
	"syscall"
)

// encryptedStream closes without TLS's closing alert, which may block. The last frame stands in for it.
type encryptedStream struct{ *tls.Conn }

func (s encryptedStream) Close() error { return s.NetConn().Close() }

// A socket is a directStream. Its fields keep the writes, of which there is one at a time, free of
// allocations.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn

	attempt func(fd uintptr) bool
	pending []byte
	written int

	parts  [2][]byte
	vector net.Buffers
}

// plainStream returns conn as a directStream where it can.
func plainStream(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{TCPConn: tcp, raw: raw}
	s.attempt = func(fd uintptr) bool {
		s.written, _ = syscall.Write(int(fd), s.pending)
		return true
	}
	return s
}

func (s *socket) tryWrite(p []byte) int {
	s.pending, s.written = p, 0
	_ = s.raw.Write(s.attempt)
	s.pending = nil
	return max(s.written, 0)
}

func (s *socket) writeBoth(head, body []byte) error {
	s.parts = [2][]byte{head, body}
	s.vector = s.parts[:]
	_, err := s.vector.WriteTo(s.TCPConn)
	return err
}

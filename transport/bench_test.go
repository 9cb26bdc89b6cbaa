package transport

import (
	"fmt"
	"io"
	"net"
	"testing"
)

// BenchmarkPingPong gives the time of a one-way trip, and beside it that over a bare net.Conn.
func BenchmarkPingPong(b *testing.B) {
	for _, size := range []int{8, 16 << 10, 256 << 10, 16 << 20} {
		for _, m := range jobMakers {
			b.Run(fmt.Sprintf("%dB/%s", size, m.name), func(b *testing.B) {
				job := m.start(b, 2)
				balls := [2]Payload{dense(pattern(0, size)), dense(pattern(1, size))}
				must(b, playRally(job, balls, 0, 1))
				b.SetBytes(int64(size))
				b.ReportAllocs()
				b.ResetTimer()
				must(b, playRally(job, balls, 1, (b.N+1)/2))
			})
		}
		b.Run(fmt.Sprintf("%dB/net.Conn", size), func(b *testing.B) { bareRally(b, size) })
	}
}

func bareRally(b *testing.B, size int) {
	l := listenOnLoopback(b)
	near, err := net.Dial("tcp", l.Addr().String())
	must(b, err)
	defer func() { must(b, near.Close()) }()
	far, err := l.Accept()
	must(b, err)
	ball, echo := pattern(0, size), pattern(1, size)
	go func() {
		for err := error(nil); err == nil; {
			if _, err = io.ReadFull(far, echo); err == nil {
				_, err = far.Write(echo)
			}
		}
		_ = far.Close()
	}()
	b.SetBytes(int64(size))
	b.ResetTimer()
	for range (b.N + 1) / 2 {
		if _, err = near.Write(ball); err == nil {
			_, err = io.ReadFull(near, ball)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkStream gives the time per payload with many on their way at once.
func BenchmarkStream(b *testing.B) {
	for _, c := range []struct {
		name   string
		layout Layout
		window int
	}{
		{"8B", dense(make([]byte, 8)).Layout, 256},
		{"column", Layout{Run: 4, Count: [2]int{1, 4096}, Stride: [2]int{4096 * 64, 64}}, 16},
		{"16MiB", dense(make([]byte, 16<<20)).Layout, 2},
	} {
		for _, m := range jobMakers {
			b.Run(c.name+"/"+m.name, func(b *testing.B) {
				job := m.start(b, 2)
				src := Payload{pattern(0, c.layout.Stride[0]), c.layout}
				dsts := make([]Payload, c.window)
				for i := range dsts {
					dsts[i] = Payload{pattern(i, c.layout.Stride[0]), c.layout}
				}
				done := make(doneChan, 2*c.window)
				b.SetBytes(int64(c.layout.Size()))
				b.ReportAllocs()
				b.ResetTimer()
				for first := 0; first < b.N; first += c.window {
					count := min(c.window, b.N-first)
					for i := range count {
						job[1].Receive(0, MessageID(first+i), dsts[i], done)
						job[0].Send(1, MessageID(first+i), src, done)
					}
					for range 2 * count {
						if err := <-done; err != nil {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}

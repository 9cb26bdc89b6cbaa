package launch

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/celer/celer/internal/cluster"
	"github.com/celer/celer/internal/config"
)

// An agent runs one host's nodes for a launcher on another.
type agent struct {
	launcher
	brief   brief
	scratch string // the directory of its own file, which it removes
	spec    nodeSpec
	events  chan event
	nodes   map[int]node // those that are running
	input   chan []byte

	mu        sync.Mutex
	out       *gob.Encoder
	unprinted chan struct{} // a token for each frame of output on its way
	over      chan struct{} // closed when the launcher has ended its side
}

func serveAsAgent() int {
	runtime.LockOSThread() // as in Run
	a := &agent{
		scratch: filepath.Dir(os.Args[0]), events: make(chan event), nodes: map[int]node{}, input: make(chan []byte, 1),
		out: gob.NewEncoder(os.Stdout), unprinted: make(chan struct{}, window), over: make(chan struct{}),
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a lost connection is an error from Write
	var err error
	if a.janitor, err = startJanitor(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot start the process that cleans up after the job:", err)
		return statusFailed
	}
	defer a.janitor.dismiss()
	fmt.Printf("\n%s\n", agentGreeting)
	in := bufio.NewReader(os.Stdin) // so that the decoder does not read ahead
	frames := gob.NewDecoder(in)
	if frames.Decode(&a.brief) != nil {
		return statusFailed
	}
	a.janitor.note(order{Dir: a.scratch})
	if problem := a.prepare(in); problem.status != 0 {
		a.send(frame{Kind: frameProblem, Code: problem.status, Data: []byte(problem.message)})
		return problem.status
	}
	a.send(frame{Kind: frameReady, Data: []byte(a.spec.join)})
	a.serve(frames)
	return 0
}

func (a *agent) send(f frame) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = a.out.Encode(f) // a lost connection ends the input too
}

// An outlet is one of the launcher's outputs.
type outlet struct {
	*agent
	kind frameKind
}

func (o outlet) Write(p []byte) (int, error) {
	select {
	case o.unprinted <- struct{}{}:
	case <-o.over:
	}
	o.send(frame{Kind: o.kind, Data: p})
	return len(p), nil
}

// prepare takes in the program, and readies all that the nodes are started with.
func (a *agent) prepare(in io.Reader) outcome {
	b := &a.brief
	a.Job = Job{Nodes: b.Nodes, Args: b.Args, Environ: append(config.WithoutIdentity(os.Environ()), b.Environ...)}
	a.Environ = append(a.Environ, "PWD="+b.Dir)
	a.console = &console{stdout: outlet{a, frameStdout}, stderr: outlet{a, frameStderr}}
	a.spec = nodeSpec{events: a.events, first: b.First, local: b.Last - b.First + 1}
	var err error
	if b.Size >= 0 {
		a.spec.executable = filepath.Join(a.scratch, "bin", b.Program)
		if err = receiveFile(a.spec.executable, in, b.Size); err != nil {
			return failure(statusFailed, "cannot store the program: %v", err)
		}
	} else if a.spec.executable, err = exec.LookPath(b.Program); err != nil {
		return failure(statusNotFound, "cannot run %q: no such program on the PATH there", b.Program)
	}
	if err := os.Chdir(b.Dir); err != nil {
		return failure(statusFailed, "cannot enter %s: %v; make it there, or start in a directory that all hosts have", b.Dir, errors.Unwrap(err))
	}
	if b.First == 0 && b.Nodes > 1 {
		if err := a.listen(); err != nil {
			return failure(statusFailed, "cannot listen: %v", err)
		}
	}
	return outcome{}
}

// receiveFile reads all of the file even if it cannot keep it, so that the sender gets to hear why.
func receiveFile(path string, in io.Reader, size int64) error {
	content := io.LimitReader(in, size)
	defer func() { _, _ = io.Copy(io.Discard, content) }()
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

func (a *agent) listen() error {
	hints := cluster.Hints{Bind: a.brief.Bind, OneHost: a.brief.OneHost}
	// The client's address and port, then the server's.
	if ends := strings.Fields(os.Getenv("SSH_CONNECTION")); len(ends) == 4 {
		hints.Reached, _ = netip.ParseAddr(ends[2]) // an invalid one matches nothing
	}
	listener, choice, err := cluster.Listen(context.Background(), hints)
	if err != nil {
		return err
	}
	defer listener.Close()
	a.send(frame{Kind: frameChoice, Code: int(choice.Level()), Data: []byte(choice.String())})
	a.spec.join = listener.Addr().String()
	a.spec.listener, err = listener.File()
	return err
}

// serve carries out the launcher's frames until it is gone, and the nodes are too.
func (a *agent) serve(frames *gob.Decoder) {
	incoming := make(chan frame)
	go func() {
		defer close(incoming)
		for {
			var f frame
			if frames.Decode(&f) != nil {
				return
			}
			incoming <- f
		}
	}()
	// Reports leave on a goroutine of their own, as a connection that has been cut blocks writes. A node's
	// end is noted before it is reported.
	ended, reported := make(chan int, a.spec.local), make(chan struct{})
	go a.report(ended, reported)

	var silence <-chan time.Time
	for started, suspended := false, false; ; {
		select {
		case rank := <-ended:
			delete(a.nodes, rank)
		case <-silence:
			return // to the janitor's sweep
		case f, open := <-incoming:
			if !open {
				a.finish(started, reported)
				return
			}
			a.obey(f)
			started = started || f.Kind == frameStart
			if f.Kind == frameSignal {
				suspended = f.Signal == syscall.SIGSTOP // and so is the launcher
			}
			if silence = nil; started && !suspended {
				silence = time.After(a.brief.Silence)
			}
		}
	}
}

func (a *agent) report(ended chan<- int, reported chan<- struct{}) {
	defer close(reported)
	for left := a.spec.local; left > 0; {
		if e := <-a.events; e.exit == nil {
			a.send(frame{Kind: frameMessage, Rank: e.rank, Message: e.message})
		} else {
			left--
			ended <- e.rank
			a.send(frame{Kind: frameExit, Rank: e.rank, Signal: e.exit.signal, Code: e.exit.code})
		}
	}
}

func (a *agent) obey(f frame) {
	switch n := a.nodes[f.Rank]; {
	case f.Kind == frameStart:
		a.start(string(f.Data))
	case f.Kind == framePrinted:
		<-a.unprinted
	case f.Kind == frameInput:
		a.input <- f.Data // the launcher sends no more until this is taken
	case f.Kind == frameSignal && n != nil:
		n.signal(f.Signal)
	case f.Kind == frameMessage && n != nil:
		n.tell(f.Message)
	}
}

func (a *agent) start(join string) {
	a.spec.join = join
	var err error
	if a.brief.First == 0 {
		var feed *os.File
		if a.Stdin, feed, err = os.Pipe(); err == nil {
			defer a.Stdin.Close()
			go a.feed(feed)
		}
		defer a.spec.listener.Close()
	}
	rank := a.brief.First
	for err == nil && rank <= a.brief.Last {
		var n node
		if n, err = a.startNode(rank, a.spec); err == nil {
			a.nodes[rank] = n
			rank++
		}
	}
	if err != nil {
		a.send(frame{Kind: frameProblem, Code: statusCannotRun, Data: fmt.Appendf(nil, "cannot start %s as node %d: %v", a.brief.Program, rank, err)})
		for ; rank <= a.brief.Last; rank++ {
			a.events <- event{rank: rank, exit: &exit{code: statusCannotRun}}
		}
	}
}

func (a *agent) feed(stdin *os.File) {
	defer stdin.Close()
	for data := range a.input {
		if _, err := stdin.Write(data); err != nil || len(data) == 0 {
			return
		}
		a.send(frame{Kind: frameTaken})
	}
}

// finish kills the nodes that are left, and sends what they have written.
func (a *agent) finish(started bool, reported <-chan struct{}) {
	close(a.over)
	for _, n := range a.nodes {
		n.signal(syscall.SIGKILL)
	}
	if !started {
		return
	}
	flushed := make(chan struct{})
	go func() {
		<-reported
		a.console.relays.Wait()
		close(flushed)
	}()
	select {
	case <-flushed:
	case <-time.After(a.brief.Silence):
	}
}

package launch

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/celer/celer/internal/config"
)

const (
	// maxConnecting is how many hosts are logged in to at once.
	maxConnecting = 32
	// minSilence keeps a busy launcher from being taken for gone.
	minSilence = 5 * time.Second
	heartbeats = 5 // in that time
	// rebootPause is the wait after a restart has found a host unreachable.
	rebootPause = 10 * time.Second
)

// A fleet is a job's hosts, and what is sent to each.
type fleet struct {
	*launcher
	brief         brief // but for the ranks
	self, program *os.File
	input         chan []byte // standard input, which outlasts a restart
}

func (l *launcher) newFleet(executable string) (*fleet, outcome) {
	if _, err := exec.LookPath("ssh"); err != nil {
		return nil, failure(statusNotFound, "cannot reach other hosts: there is no ssh command on the PATH")
	}
	f := &fleet{launcher: l, input: make(chan []byte), brief: brief{
		Nodes: l.Nodes, OneHost: len(l.Hosts) == 1, Environ: l.carried, Program: l.Program, Size: -1, Args: l.Args,
		Silence: max(l.settings.Liveness, minSilence),
	}}
	for _, entry := range l.carried {
		if bind, ok := strings.CutPrefix(entry, config.EnvBind+"="); ok {
			f.brief.Bind = strings.TrimSpace(bind)
		}
	}
	self, err := ownExecutable()
	if err == nil {
		f.self, err = os.Open(self)
	}
	if err == nil {
		f.brief.Dir, err = os.Getwd()
	}
	if err == nil && !isSystemCommand(l.Program, executable) {
		f.brief.Program = filepath.Base(executable)
		f.program, err = os.Open(executable)
	}
	if err != nil {
		f.close()
		return nil, failure(statusCannotRun, "cannot copy %s to other hosts: %v", l.Program, err)
	}
	signal.Ignore(syscall.SIGTTIN) // in the background, a terminal is an empty input
	go f.readInput()
	return f, outcome{}
}

// isSystemCommand reports whether a program is something like sh or env, of which each host has its own.
func isSystemCommand(name, executable string) bool {
	_, notGo := buildinfo.ReadFile(executable)
	return !strings.Contains(name, "/") && executable != name && notGo != nil
}

func (f *fleet) close() { _, _ = f.self.Close(), f.program.Close() }

func (f *fleet) readInput() {
	defer close(f.input)
	for {
		chunk := make([]byte, 32<<10)
		n, err := f.Stdin.Read(chunk)
		if n > 0 {
			f.input <- chunk[:n]
		}
		if err != nil {
			return
		}
	}
}

// contents returns a reader of its own for a file that many read at once.
func contents(file *os.File) *io.SectionReader {
	size, _ := file.Seek(0, io.SeekEnd) // an open executable is a regular file
	return io.NewSectionReader(file, 0, size)
}

// run runs the job once.
func (f *fleet) run(s *supervisor) outcome {
	hosts := make([]*remoteHost, len(f.Hosts))
	defer func() {
		var closing sync.WaitGroup
		for _, h := range hosts {
			if h != nil {
				closing.Go(h.close)
			}
		}
		closing.Wait()
	}()
	if result := f.connect(s, hosts); result.status != 0 {
		return result
	}
	for _, h := range hosts {
		h.start(s, hosts[0].join)
	}
	go hosts[0].feed(f.input)
	return s.supervise()
}

// connect readies an agent on every host. No node starts until all are ready.
func (f *fleet) connect(s *supervisor, hosts []*remoteHost) (result outcome) {
	results := make(chan outcome)
	giveUp := func(why outcome) {
		if result.status == 0 {
			result = why
			for _, h := range hosts {
				if h != nil {
					h.sever()
				}
			}
		}
	}
	next, rank := 0, 0
	for pending := 0; pending > 0 || next < len(hosts) && result.status == 0; {
		if pending < maxConnecting && next < len(hosts) && result.status == 0 {
			host, b := f.Hosts[next], f.brief
			session, err := dial(f.janitor, host, f.Environ, b.Silence)
			if err != nil {
				giveUp(failure(statusCannotRun, "cannot start ssh: %v", err))
				continue
			}
			b.First, b.Last = rank, rank+host.Slots-1
			h := newRemoteHost(session, f.console, b)
			hosts[next], next, rank, pending = h, next+1, b.Last+1, pending+1
			go func() { results <- h.blame(f.equip(h)) }()
			continue
		}
		select {
		case r := <-results:
			pending--
			if r.status != 0 && result.status == 0 {
				s.unreachable = r.status == statusUnreachable
				giveUp(r)
			}
		case sig := <-f.signals:
			if asksToEnd(sig) {
				s.dismissed, s.interrupt = true, sig.(syscall.Signal)
				giveUp(outcome{status: signalStatus(sig)})
			} else if sig == syscall.SIGTSTP {
				suspend()
			}
		}
	}
	return result
}

// equip gives a host the agent and the program, and waits until it is ready.
func (f *fleet) equip(h *remoteHost) outcome {
	if problem := h.installAgent(contents(f.self), f.settings.JoinTimeout); problem.status != 0 {
		return problem
	}
	var program io.Reader = strings.NewReader("")
	if f.program != nil {
		file := contents(f.program)
		program, h.brief.Size = file, file.Size()
	}
	err := h.out.Encode(h.brief)
	if err == nil {
		_, err = io.Copy(h.session, program)
	}
	for err == nil {
		var answer frame
		err = h.frames.Decode(&answer)
		switch text := string(answer.Data); answer.Kind {
		case frameProblem:
			return outcome{answer.Code, text}
		case frameChoice:
			if slog.Level(answer.Code) >= f.settings.LogLevel {
				f.console.relays.Go(func() { f.console.print(f.console.stderr, fmt.Appendf(nil, "celer: %s\n", text)) })
			}
		case frameReady:
			h.join = text
			return outcome{}
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return failure(statusUnreachable, "the ssh connection has stalled")
	}
	return failure(statusUnreachable, "the ssh connection was lost: %s", h.ending())
}

// pause waits, and returns the signal that asked to end meanwhile, if any.
func (l *launcher) pause(d time.Duration) os.Signal {
	for over := time.After(d); ; {
		select {
		case <-over:
			return nil
		case sig := <-l.signals:
			if asksToEnd(sig) {
				return sig
			} else if sig == syscall.SIGTSTP {
				suspend()
			}
		}
	}
}

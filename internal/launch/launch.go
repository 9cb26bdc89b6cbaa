// Package launch runs a job's nodes as processes of this host, and sees to it that the job ends as
// one: with the first failure's status and message, and with nothing left behind.
//
// A program that calls [Run] must call [ServeAsJanitorIfAsked] first thing in main.
package launch

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/term"

	"github.com/celer/celer/internal/config"
)

// MaxNodes is the most processes that are started on one host.
const MaxNodes = 4096

// Exit statuses that do not come from a node, as shells use them.
const (
	statusFailed    = 1
	StatusUsage     = 2
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignal    = 128 // plus the signal's number
)

// A Job is a program to run on some nodes.
type Job struct {
	Nodes int
	// Restarts is how often the job is started again after the loss of a node.
	Restarts int
	// Program is an executable, or a Go package or file to build.
	Program string
	Args    []string
	// Environ is the nodes' environment, but for their places in the job.
	Environ []string
	// Stdin goes to node 0.
	Stdin, Stdout, Stderr *os.File
}

// An outcome is how a job ended. The zero outcome is success.
type outcome struct {
	status  int
	message string // may be empty
}

func failure(status int, format string, args ...any) outcome {
	return outcome{status, fmt.Sprintf(format, args...)}
}

// A launcher holds what all stages of one job use.
type launcher struct {
	Job
	signals chan os.Signal
	janitor *janitor
	console *console
}

// Run runs the job, prints why it failed if it did, and returns the exit status. Meanwhile it handles
// this process's signals.
func Run(job Job) int {
	// Linux kills the nodes when the thread that started them ends, so keep that thread alive.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	job.Environ = config.WithoutIdentity(job.Environ)
	l := &launcher{Job: job, signals: make(chan os.Signal, 16), console: newConsole(job.Stdout, job.Stderr)}
	signal.Notify(l.signals, handledSignals()...)
	defer signal.Stop(l.signals)
	// With a handler, a closed output is an error from Write and does not end the launcher on the spot.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	result, interrupted := l.run()
	return l.conclude(result, interrupted)
}

func (l *launcher) run() (result outcome, interrupted bool) {
	if l.Nodes < 1 || l.Nodes > MaxNodes {
		return failure(StatusUsage, "cannot run %d nodes: -n must be from 1 to %d", l.Nodes, MaxNodes), false
	}
	if l.Restarts < 0 {
		return failure(StatusUsage, "--restarts must be 0 or more, not %d", l.Restarts), false
	}
	// Every node would refuse a bad setting; say it once, and before a build.
	_, _, err := config.Load(l.Environ, map[string]string{config.EnvSize: "1"})
	if err != nil {
		return failure(StatusUsage, "%v", err), false
	}
	if l.janitor, err = startJanitor(); err != nil {
		return failure(statusFailed, "cannot start the process that cleans up after the job: %v", err), false
	}
	defer l.janitor.dismiss()
	executable, result := l.prepare()
	if result.status != 0 {
		return result, false
	}
	for restart := 1; ; restart++ {
		s := newSupervisor(l)
		if err := l.startNodes(s, executable); err != nil {
			s.fail(failure(statusCannotRun, "%v", err))
		}
		if result = s.supervise(); restart > l.Restarts || !s.lostANode() {
			return result, s.interrupt != 0
		}
		l.janitor.removeFiles()
		notice := fmt.Sprintf("%s; restarting the job (%d of %d)", result.message, restart, l.Restarts)
		if status := l.conclude(outcome{message: notice}, false); status != 0 {
			return outcome{status: status}, true
		}
	}
}

func (l *launcher) startNodes(s *supervisor, executable string) error {
	spec := nodeSpec{executable: executable, events: s.events}
	if l.Nodes > 1 {
		// Node 0 inherits the socket itself, so no other program can take the port in between.
		var err error
		if spec.listener, spec.join, err = listenOnLoopback(); err != nil {
			return fmt.Errorf("cannot listen on loopback: %w", err)
		}
		defer spec.listener.Close()
	}
	for rank := range l.Nodes {
		n, err := l.startNode(rank, spec)
		if err != nil {
			return fmt.Errorf("cannot start %s as node %d: %w", l.Program, rank, err)
		}
		s.add(n)
	}
	return nil
}

func listenOnLoopback() (socket *os.File, address string, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	socket, err = listener.File()
	return socket, listener.Addr().String(), err
}

// environ returns a node's environment.
func (l *launcher) environ(rank int, join string, inherited config.Launcher) []string {
	place, size := strconv.Itoa(rank), strconv.Itoa(l.Nodes)
	environ := append(slices.Clone(l.Environ),
		config.EnvRank+"="+place, config.EnvSize+"="+size,
		config.EnvLocalRank+"="+place, config.EnvLocalSize+"="+size,
		config.EnvLauncher+"="+inherited.String())
	if join != "" {
		environ = append(environ, config.EnvJoin+"="+join)
	}
	return environ
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

package launch

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// flushTime is how long an interrupted launcher waits for its reader to take the last output.
const flushTime = 2 * time.Second

// Nodes run in sessions of their own, so that one signal reaches a node and all that it started. The
// terminal's signals therefore reach only the launcher, which passes them on.
func handledSignals() []os.Signal {
	signals := []os.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH,
	}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// asksToEnd reports whether a signal interrupts the job.
func asksToEnd(sig os.Signal) bool {
	return slices.Contains([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP}, sig)
}

func signalStatus(sig os.Signal) int { return statusSignal + int(sig.(syscall.Signal)) }

// signalGroup signals a process that leads a group, and the rest of that group.
func signalGroup(leader int, sig syscall.Signal) {
	_ = syscall.Kill(-leader, sig) // fails only if they have all ended
}

// suspend stops this process, as Ctrl-Z would if it were not handled.
func suspend() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) }

// conclude lets the nodes' output run out and then prints the job's last line. A reader that takes
// its time is waited for, unless the user has asked to end.
func (l *launcher) conclude(result outcome, interrupted bool) int {
	written := make(chan error, 1)
	go func() { written <- l.console.finish(result.message) }()
	var deadline <-chan time.Time
	if interrupted {
		deadline = time.After(flushTime)
	}
	for {
		select {
		case err := <-written:
			if result.status == 0 && err != nil {
				result = outputFailure(err)
				_ = l.console.finish(result.message) // the same error
			}
			return result.status
		case sig := <-l.signals:
			if asksToEnd(sig) {
				return signalStatus(sig)
			} else if sig == syscall.SIGTSTP {
				suspend()
			}
		case <-deadline:
			return result.status
		}
	}
}

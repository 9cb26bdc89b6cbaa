package launch

import (
	"encoding/gob"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// janitorName is the argv[0] under which the launcher starts itself as the janitor.
const janitorName = "celer-janitor"

// A janitor is a second process that keeps a copy of the launcher's ledger, and sweeps up when its
// input ends: that is how a launcher that is killed outright leaves nothing behind.
type janitor struct {
	process *exec.Cmd

	mu     sync.Mutex
	orders *gob.Encoder
	ledger ledger
}

// An order changes a ledger. One field is set.
type order struct {
	Started, Ended int // leaders of process groups
	File, Dir      string
}

// A ledger lists what must not outlive the job.
type ledger struct {
	groups      map[int]bool
	files, dirs []string
}

func serveAsJanitor() {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	var l ledger
	for orders := gob.NewDecoder(os.Stdin); ; {
		var o order
		if orders.Decode(&o) != nil {
			l.sweep()
			return
		}
		l.apply(o)
	}
}

func startJanitor() (*janitor, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{Path: self, Args: []string{janitorName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &janitor{process: process, orders: gob.NewEncoder(input)}, process.Start()
}

func (j *janitor) note(o order) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ledger.apply(o)
	_ = j.orders.Encode(o) // without a janitor, dismiss still sweeps
}

// reap waits for a process that leads a group, and then kills what it leaves in that group.
func (j *janitor) reap(process *exec.Cmd) {
	_ = process.Wait() // its status is in ProcessState
	signalGroup(process.Process.Pid, syscall.SIGKILL)
	j.note(order{Ended: process.Process.Pid})
}

// removeFiles removes the temporary files of nodes that have ended.
func (j *janitor) removeFiles() {
	j.mu.Lock()
	defer j.mu.Unlock()
	(&ledger{files: j.ledger.files}).sweep()
}

// dismiss sweeps up, and ends the janitor.
func (j *janitor) dismiss() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ledger.sweep()
	_ = j.process.Process.Kill()
	_ = j.process.Wait()
}

func (l *ledger) apply(o order) {
	switch {
	case o.Started > 1:
		if l.groups == nil {
			l.groups = map[int]bool{}
		}
		l.groups[o.Started] = true
	case o.File != "":
		l.files = append(l.files, o.File)
	case o.Dir != "":
		l.dirs = append(l.dirs, o.Dir)
	default:
		delete(l.groups, o.Ended)
	}
}

func (l *ledger) sweep() {
	for leader := range l.groups {
		signalGroup(leader, syscall.SIGKILL)
	}
	for _, file := range l.files {
		_ = os.Remove(file) // most have been renamed by now
	}
	for _, dir := range l.dirs {
		// A compiler that was just killed may still be completing a call that creates a file.
		for attempt := 0; os.RemoveAll(dir) != nil && attempt < 20; attempt++ {
			time.Sleep(50 * time.Millisecond)
		}
	}
}

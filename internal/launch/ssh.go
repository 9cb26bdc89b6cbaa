package launch

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/celer/celer/internal/hostlist"
)

// bootstrap stores and runs the agent, whose size it is formatted with. It reaches sh on standard input, so
// the login shell, whichever it is, sees only the word "sh". It is one command, which sh reads to its end
// before it runs; and nothing more is sent until the greeting, so sh cannot have read any of the agent.
const bootstrap = `{
dir=$(mktemp -d "${TMPDIR:-/tmp}/celer-XXXXXXXXXX") || exit
case $dir in /*) ;; *) dir=$PWD/$dir ;; esac
trap 'rm -rf "$dir"' EXIT
trap 'exit 1' HUP INT PIPE TERM
printf '\n%%s %%s\n' ` + shellGreeting + ` "$(uname -sm)"
agent=$dir/` + agentName + `
head -c %[1]d >"$agent" && [ $(wc -c <"$agent") -eq %[1]d ] && chmod 700 "$agent" || exit
"$agent"
exit
}
`

const (
	// statusUnreachable is ssh's own status when it fails.
	statusUnreachable = 255
	connectSeconds    = 30
	keepAlives        = 3 // that ssh misses before it gives up
	// maxBanner bounds what a login may print.
	maxBanner = 1 << 20
)

// A session is an ssh process, and the way to the agent at its other end.
type session struct {
	host      hostlist.Host
	cmd       *exec.Cmd
	stdin     *os.File
	stdout    *stream
	in        *bufio.Reader
	frames    *gob.Decoder
	patience  time.Duration // with a write that makes no progress
	exited    chan struct{} // closed once ssh has ended and lastWords is set
	lastWords string        // the end of its standard error

	mu  sync.Mutex
	out *gob.Encoder
}

func dial(j *janitor, host hostlist.Host, environ []string, silence time.Duration) (s *session, err error) {
	// ssh has no terminal to ask questions on. Its keep-alives outlast the agent's patience, so that the
	// nodes of a host that is cut off are gone before the job starts again.
	args := []string{"-T", "-o", "BatchMode=yes", "-o", fmt.Sprint("ConnectTimeout=", connectSeconds),
		"-o", fmt.Sprint("ServerAliveInterval=", int(silence.Seconds())/keepAlives+1), "-o", fmt.Sprint("ServerAliveCountMax=", keepAlives)}
	if host.User != "" {
		args = append(args, "-l", host.User)
	}
	s = &session{host: host, patience: silence, exited: make(chan struct{}), cmd: exec.Command("ssh", append(args, "--", host.Name, "sh")...)}
	s.cmd.Env, s.cmd.SysProcAttr = environ, &syscall.SysProcAttr{Setsid: true}

	theirStdin, stdin, stdinErr := os.Pipe()
	stdout, theirStdout, stdoutErr := newPipe()
	stderr, theirStderr, stderrErr := newPipe()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = theirStdin, theirStdout, theirStderr
	if err = errors.Join(stdinErr, stdoutErr, stderrErr); err == nil {
		err = s.cmd.Start()
	}
	_, _, _ = theirStdin.Close(), theirStdout.Close(), theirStderr.Close() // harmless on those that are nil
	if err != nil {
		_, _, _ = stdin.Close(), stdout.file.Close(), stderr.file.Close()
		return nil, err
	}
	j.note(order{Started: s.cmd.Process.Pid})
	s.stdin, s.stdout, s.in = stdin, stdout, bufio.NewReader(stdout)
	s.frames, s.out = gob.NewDecoder(s.in), gob.NewEncoder(s)
	go func() {
		j.reap(s.cmd)
		stdout.end() // a master of shared connections may keep them open
		stderr.end()
	}()
	go func() {
		defer close(s.exited)
		defer stderr.file.Close()
		s.lastWords = lastLines(stderr)
	}()
	return s, nil
}

// lastLines reads src to its end, and returns the last few lines as one.
func lastLines(src io.Reader) string {
	const keep = 3
	var last []string
	splitLines(src, func(lines, unfinished []byte) []byte {
		for line := range strings.Lines(string(lines)) {
			if line = strings.TrimSpace(line); line != "" {
				last = append(last[max(len(last)-keep+1, 0):], fmt.Sprintf("%.300s", line))
			}
		}
		return unfinished
	})
	return strings.Join(last, "; ")
}

// Write ends the session if ssh stops taking bytes.
func (s *session) Write(p []byte) (written int, err error) {
	// A deadline may also pass because the launcher was suspended, so one alone proves nothing.
	for stalls := 0; stalls < 2; stalls++ {
		_ = s.stdin.SetWriteDeadline(time.Now().Add(s.patience)) // fails if it is closed, as Write will
		n, err := s.stdin.Write(p[written:])
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		} else if n > 0 {
			stalls = -1
		}
	}
	s.sever()
	return written, os.ErrDeadlineExceeded
}

func (s *session) send(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.out.Encode(f) // the reader finds out
}

// sever kills ssh. The agent notices, at once or by the silence.
func (s *session) sever() {
	select {
	case <-s.exited:
	default:
		signalGroup(s.cmd.Process.Pid, syscall.SIGKILL)
	}
}

// ending waits for ssh to end, and says what it left as an explanation.
func (s *session) ending() string {
	_ = s.stdin.Close()
	select {
	case <-s.exited:
	case <-time.After(stopTime):
		s.sever()
		<-s.exited
	}
	if s.lastWords == "" {
		return "it ended without a message"
	}
	return s.lastWords
}

// awaitLine returns the rest of the next line that starts with a greeting.
func (s *session) awaitLine(greeting string) (string, error) {
	for read := 0; read < maxBanner; {
		line, err := s.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		} else if rest, found := strings.CutPrefix(string(line), greeting); found {
			return strings.TrimSpace(rest), nil
		}
		read += len(line)
	}
	return "", errors.New("the login prints without end")
}

// installAgent copies this program to the host and starts it there. Within timeout, the host must answer.
func (s *session) installAgent(self *io.SectionReader, timeout time.Duration) outcome {
	tooSlow := time.AfterFunc(timeout, s.sever)
	_, _ = fmt.Fprintf(s, bootstrap, self.Size()) // the answer tells
	platform, err := s.awaitLine(shellGreeting)
	if !tooSlow.Stop() {
		return failure(statusUnreachable, "cannot log in with ssh: no answer within %v", timeout)
	} else if err != nil {
		return failure(statusUnreachable, "cannot log in with ssh: %s", s.ending())
	}
	if theirs, ours := goPlatform(platform), runtime.GOOS+"/"+runtime.GOARCH; theirs != "" && theirs != ours {
		return failure(statusCannotRun, "it is %s, but celer and the program are copied from this machine, which is %s; run celer on a host of that kind", theirs, ours)
	}
	if _, err = io.Copy(s, self); err == nil {
		_, err = s.awaitLine(agentGreeting)
	}
	if err != nil {
		return failure(statusCannotRun, "cannot run a copy of celer there, which needs glibc, and room and leave to execute in $TMPDIR or /tmp: %s", s.ending())
	}
	return outcome{}
}

// goPlatform translates the output of `uname -sm`, or returns "" if it cannot.
func goPlatform(uname string) string {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	switch machine {
	case "x86_64":
		machine = "amd64"
	case "aarch64":
		machine = "arm64"
	case "amd64", "arm64", "ppc64le", "riscv64", "s390x":
	default:
		return ""
	}
	return system + "/" + machine
}

package faulttest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/gomega/gbytes"
)

// patience bounds waits that only a bug makes long.
const patience = 2 * time.Minute

// A job starts nodes as a scheduler would: each by itself, with nothing but its environment.
type job struct {
	t       *testing.T
	program string
	size    int
	join    string
	key     string
	keyFile string
	// command runs a node; by default it is the test binary.
	command []string
	environ []string
}

func newJob(t *testing.T, program string, size int, environ ...string) job {
	self, err := os.Executable()
	must(t, err)
	return job{t: t, program: program, size: size, join: reservePort(t), command: []string{self}, environ: environ}.withNewKey()
}

// reservePort returns a loopback address that a listener can take. Until the test ends a connection holds
// the port, so that the system gives it to nobody else.
func reservePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	near, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	far, err := l.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return l.Addr().String()
}

func (j job) withNewKey() job {
	j.key, j.keyFile = rand.Text(), filepath.Join(j.t.TempDir(), "key")
	must(j.t, os.WriteFile(j.keyFile, []byte(j.key), 0o600))
	return j
}

// A node is a process.
type node struct {
	t       *testing.T
	rank    int
	process *os.Process
	input   io.Closer
	output  *gbytes.Buffer
	ended   chan struct{}
	// These are set when it has ended.
	status  int
	endedAt time.Time
}

func (j job) start(rank int, environ ...string) *node {
	t := j.t
	cmd := exec.Command(j.command[0], j.command[1:]...)
	cmd.Env = slices.Concat([]string{
		programVariable + "=" + j.program, "CELER_DEVICES=cpu", "CELER_LOG_LEVEL=info", "HOME=" + t.TempDir(),
		fmt.Sprint("CELER_RANK=", rank), fmt.Sprint("CELER_SIZE=", j.size), "CELER_JOIN=" + j.join, "CELER_KEY_FILE=" + j.keyFile,
	}, j.environ, environ)
	n := &node{t: t, rank: rank, output: gbytes.NewBuffer(), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = n.output, n.output
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	n.process, n.input = cmd.Process, input
	go func() {
		_ = cmd.Wait() // the status says it all
		n.status, n.endedAt = cmd.ProcessState.ExitCode(), time.Now()
		close(n.ended)
	}()
	t.Cleanup(func() {
		_ = n.process.Kill() // it may have ended
		if <-n.ended; strings.Contains(n.text(), j.key) {
			t.Errorf("node %d printed the key", rank)
		}
		t.Logf("node %d printed:\n%s", rank, n.text())
	})
	return n
}

func (j job) startAll() (nodes []*node) {
	for rank := range j.size {
		nodes = append(nodes, j.start(rank))
	}
	return nodes
}

func (n *node) text() string { return string(n.output.Contents()) }

func (n *node) signal(s syscall.Signal) { must(n.t, n.process.Signal(s)) }

// await waits until the node's output matches, and returns the submatches.
func (n *node) await(pattern string) []string {
	n.t.Helper()
	re, deadline := regexp.MustCompile(pattern), time.After(patience)
	for ended := false; ; {
		if match := re.FindStringSubmatch(n.text()); match != nil {
			return match
		} else if ended {
			n.t.Fatalf("node %d did not print %s", n.rank, pattern)
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-n.ended:
			ended = true
		case <-deadline:
			ended = true
		}
	}
}

func awaitAll(nodes []*node, pattern string) {
	for _, n := range nodes {
		n.t.Helper()
		n.await(pattern)
	}
}

func mustEnd(nodes []*node, status int, pattern string) {
	for _, n := range nodes {
		n.t.Helper()
		select {
		case <-n.ended:
		case <-time.After(patience):
			n.t.Fatalf("node %d has not ended", n.rank)
		}
		if n.await(pattern); n.status != status {
			n.t.Fatalf("node %d ended with status %d, want %d", n.rank, n.status, status)
		}
	}
}

// mustSucceed ends the nodes' input, and checks their result.
func mustSucceed(nodes ...*node) {
	nodes[0].t.Helper()
	for _, n := range nodes {
		_ = n.input.Close() // it is closed already if the node has ended
	}
	mustEnd(nodes, 0, "correct\n")
}

func mustFail(pattern string, nodes ...*node) {
	nodes[0].t.Helper()
	mustEnd(nodes, 1, "celer: "+pattern)
	for _, n := range nodes {
		if strings.Contains(n.text(), "correct") {
			n.t.Errorf("node %d got a result", n.rank)
		}
	}
}

func without(nodes []*node, rank int) []*node {
	return slices.Delete(slices.Clone(nodes), rank, rank+1)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

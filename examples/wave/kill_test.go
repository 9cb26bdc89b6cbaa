//go:build (cluster || stress) && linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// kills is how many runs lose a node. The stress tests raise it.
var kills = 3

// nodesOf returns the processes that a launcher has started as nodes.
func nodesOf(launcher int) (nodes []int) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", launcher))) {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			if program, _ := os.Readlink("/proc/" + child + "/exe"); filepath.Base(program) == "wave" {
				nodes = append(nodes, must(strconv.Atoi(child)))
			}
		}
	}
	return nodes
}

// A misfortune is when a run loses which node: some time after a file has appeared.
type misfortune struct {
	after string
	delay time.Duration
	node  int
}

// strike runs a job of four nodes, and reports whether it lost one before it ended.
func (m misfortune) strike(cmd *exec.Cmd) (lost bool, session *gexec.Session) {
	session = must(gexec.Start(cmd, nil, nil))
	defer session.Kill()
	var nodes []int
	Eventually(func() bool {
		if len(nodes) < 4 {
			nodes = nodesOf(cmd.Process.Pid)
		}
		return len(nodes) == 4 && len(must(filepath.Glob(filepath.Join(dir, m.after)))) > 0 || session.ExitCode() >= 0
	}).WithPolling(200 * time.Microsecond).Should(BeTrue())
	if len(nodes) == 4 {
		victim, _ := os.FindProcess(nodes[m.node]) // holds on to the process, so that its id cannot be reused
		select {
		case <-time.After(m.delay):
			_ = victim.Signal(syscall.SIGKILL) // it may have finished
		case <-session.Exited:
		}
	}
	session.Wait()
	return bytes.Contains(session.Err.Contents(), []byte("killed")), session
}

var _ = It("ends with the bits of an undisturbed run, whenever a node is killed", func() {
	args := []string{"--size", "600", "--steps", "600", "--out", "out.npy"}
	succeed(command(0, "cpu", args...))
	want := read("out.npy")
	args = append(args, "--checkpoint", "ckpt", "--checkpoint-every", "40")

	random, midway := rand.New(rand.NewPCG(6, 6)), 0
	for done, tries := 0, 0; done < kills; tries++ {
		Expect(tries).To(BeNumerically("<", 10*kills), "the runs end before a node can be killed")
		Expect(os.RemoveAll(filepath.Join(dir, "ckpt"))).To(Succeed())
		write("out.npy", nil)
		m := misfortune{fmt.Sprintf("ckpt/checkpoint-%06d", 1+random.IntN(14)), time.Duration(random.IntN(20000)) * time.Microsecond, random.IntN(4)}
		switch random.IntN(5) {
		case 0:
			m.after = "." // while the job starts
		case 1, 2:
			m.after, m.delay = "ckpt/.draft-*/prev.npy", 0
		}
		split := []string{"--split", []string{"1d", "2d"}[random.IntN(2)]}
		first, nodes := command(4, "cpu", append(split, args...)...), []int{4, 3, 5}[done%3]
		if nodes == 4 {
			first.Args = append([]string{first.Args[0], "run", "--restarts", "1"}, first.Args[2:]...)
		}
		lost, session := m.strike(first)
		if !lost {
			continue
		}
		if nodes == 4 {
			Expect(session.ExitCode()).To(BeZero(), "%+v: %s", m, session.Err.Contents())
			Expect(string(session.Err.Contents())).NotTo(ContainSubstring("damaged"))
		} else {
			Expect(session.ExitCode()).To(Equal(137), "%+v: %s", m, session.Err.Contents())
			midway += len(must(filepath.Glob(filepath.Join(dir, "ckpt/.draft-*"))))
			Expect(succeed(command(nodes, "cpu", args...)).Stderr).NotTo(ContainSubstring("damaged"))
		}
		Expect(bytes.Equal(read("out.npy"), want)).To(BeTrue(), "%+v, resumed on %d nodes", m, nodes)
		Expect(filepath.Glob(filepath.Join(dir, "ckpt/.draft-*"))).To(BeEmpty())
		done++
	}
	AddReportEntry("kills", fmt.Sprintf("%d runs lost a node; %d left a draft behind for a job of another size", kills, midway))
})

// fullDisk makes a checkpoint and a result on a small disk, fills that, and tries to replace each.
const fullDisk = `
mount -t tmpfs -o size=2m tmpfs disk || exit
run() { "$0" run -n 3 --devices cpu "$WAVE" --size 200 "$@"; }
run --steps 10 --checkpoint disk/ckpt --checkpoint-every 10 --out disk/out.npy && cp disk/out.npy before.npy || exit
cat /dev/zero > disk/filler 2> /dev/null; truncate -s -40K disk/filler
run --steps 20 --checkpoint disk/ckpt --checkpoint-every 10 2> checkpoint.err && exit 3
run --steps 20 --out disk/out.npy 2> save.err && exit 4
rm disk/filler; ls -A disk > listing; cp disk/out.npy after.npy
run --steps 20 --checkpoint disk/ckpt --checkpoint-every 10 --out resumed.npy 2> resume.err && run --steps 20 --out straight.npy
`

var _ = It("keeps the previous file and checkpoint when the disk fills", func() {
	Expect(os.Mkdir(filepath.Join(dir, "disk"), 0o777)).To(Succeed())
	cmd := command(0, "cpu")
	cmd.Env = append(cmd.Env, "WAVE="+cmd.Path)
	cmd.Path, cmd.Args = must(exec.LookPath("unshare")), []string{"unshare", "--mount", "sh", "-c", fullDisk, filepath.Join(bin, "celer")}
	succeed(cmd)
	Expect(string(read("checkpoint.err"))).To(MatchRegexp("writing a checkpoint to disk/ckpt.*no space left"))
	Expect(string(read("save.err"))).To(MatchRegexp("disk/out.npy.*no space left"))
	Expect(string(read("listing"))).To(Equal("ckpt\nout.npy\n"))
	Expect(bytes.Equal(read("after.npy"), read("before.npy"))).To(BeTrue())
	Expect(string(read("resume.err"))).To(ContainSubstring("resuming after step 10"))
	Expect(bytes.Equal(read("resumed.npy"), read("straight.npy"))).To(BeTrue())
})

//go:build linux && cluster

package clustertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// carries reports whether text crosses the lab's bridge while do runs.
func (l *lab) carries(text string, do func()) bool {
	var fd int
	everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	l.head.onNetwork(func() { fd = must(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, int(everything))) })
	defer unix.Close(fd)
	check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 512<<20)) // room for all of it
	do()
	if dropped := must(unix.GetsockoptTpacketStats(fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)).Drops; dropped > 0 {
		l.t.Fatalf("%d packets were not seen", dropped)
	}
	for packet := make([]byte, 1<<17); ; {
		n, _, err := unix.Recvfrom(fd, packet, unix.MSG_DONTWAIT)
		if err != nil || bytes.Contains(packet[:n], []byte(text)) {
			return err == nil
		}
	}
}

func TestThroughSSH(t *testing.T) {
	l := newLab(t)
	path := l.startSSH()
	celer := func(args ...string) *exec.Cmd {
		return with(l.head.outside(slices.Concat([]string{program(t, "celer"), "run"}, args)...), path)
	}
	endless := []string{program(t, "wave"), "--size", "30", "--steps", "2000000000"}
	running := func(t *testing.T, cmd *exec.Cmd) *process {
		job := start(t, cmd)
		job.await(3, "joined nodes=3 ")
		return job
	}
	leavesNothing := func(t *testing.T) {
		t.Helper()
		for _, h := range l.hosts {
			eventually(t, "the last process and file to go from "+h.name, func() bool {
				return len(h.processes("celer-")) == 0 && len(must(os.ReadDir(h.path(l.private)))) == 0
			})
		}
	}
	kill := func(h *host, text string) { h.sh("kill -KILL %s", h.processes(text)[0]) }

	t.Run("a program that only the head has gives the same bits", func(t *testing.T) {
		wave := newPond(t)
		shipped := l.private + "/wave" // the test's own directory of that name, which the hosts cannot see
		check(os.WriteFile(shipped, must(os.ReadFile(wave.args[0])), 0o700))
		hosts := l.write("hostfile", "\ufeff# the lab\r\na slots=2\r\n\r\ncsh-user@10.77.0.[2-3]:2\r\n")
		start(t, celer(append([]string{"--hostfile", hosts, shipped}, wave.args[1:]...)...)).ranAs(6).
			printed(1, "node 0 listens on 10.77.0.1 (eth0)").printed(2, "address=10.77.0.3:").printed(1, "[5] celer N5 info: joined")
		wave.verify()
		leavesNothing(t)
	})
	t.Run("data is encrypted unless the network is trusted", func(t *testing.T) {
		header := fmt.Sprintf("%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (30, 64), }")
		in := l.write("in.npy", "\x93NUMPY\x01\x00\x76\x00"+header+strings.Repeat("surf", 30*64))
		for setting, readable := range map[string]bool{"": false, "off": true} {
			wave := newPond(t, "--in", in, "--steps", "3")
			if got := l.carries(strings.Repeat("surf", 16), func() {
				start(t, with(celer(wave.after("--hosts", "a,b,c")...), "CELER_ENCRYPT="+setting)).ranAs(3)
			}); got != readable {
				t.Errorf("CELER_ENCRYPT=%s: the halos can be read: %v", setting, got)
			}
			wave.verify()
		}
	})
	t.Run("arguments arrive unchanged under any login shell", func(t *testing.T) {
		l.write("home/.tcshrc", "echo -n Welcome\n")
		args := []string{"", "a  b", `'"\`, "$HOME `id` !! ~ *", "two\nlines", "\xff", "-n", ";&|<>#"}
		succeed(t, celer(append([]string{"--hosts", "a,csh-user@b", "sh", "-c", `printf '%s\0' "$@" >args.$CELER_RANK`, "sh"}, args...)...))
		for rank := range 2 {
			if got := string(must(os.ReadFile(fmt.Sprint(l.home, "/args.", rank)))); got != strings.Join(args, "\x00")+"\x00" {
				t.Errorf("node %d got %q", rank, got)
			}
		}
	})
	t.Run("a killed node is the cause", func(t *testing.T) {
		job := running(t, celer(append([]string{"--hosts", "a,b,c"}, endless...)...))
		kill(l.hosts[2], "/bin/wave")
		job.exits(137).printed(1, "celer: node 2 was killed by SIGKILL")
		leavesNothing(t)
	})
	t.Run("a lost connection restarts the job, and a killed launcher leaves nothing", func(t *testing.T) {
		job := running(t, celer(append([]string{"--hosts", "a,b,c", "--restarts", "1"}, endless...)...))
		kill(l.hosts[1], "sshd: root")
		job.await(6, "joined nodes=3 ")
		job.printed(1, "node 1 is gone: the ssh connection to b was lost").printed(1, "restarting the job (1 of 1)")
		check(job.Process.Signal(syscall.SIGKILL))
		leavesNothing(t)
	})
	t.Run("a host that refuses is named, and nothing starts", func(t *testing.T) {
		start(t, celer(append([]string{"--hosts", "a,stranger@b"}, endless...)...)).exits(255).
			printed(1, "celer: host stranger@b: cannot log in with ssh: ").printed(1, "Permission denied").printed(0, "[0]")
		leavesNothing(t)
	})
	t.Run("a host that is cut off ends its own nodes", func(t *testing.T) {
		job := running(t, with(celer(append([]string{"--hosts", "a,b,c"}, endless...)...), "CELER_LIVENESS_TIMEOUT=5s"))
		l.head.sh("ip link set to-c nomaster")
		if job.status() == 0 || !strings.Contains(job.String(), "node 2 ") {
			t.Error("the job did not fail for node 2")
		}
		leavesNothing(t)
	})
}

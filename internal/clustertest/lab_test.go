//go:build linux && cluster

package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/celer/celer/internal/testenv"
)

const headAddress = "10.77.0.254"

// A lab is a head host, and three more on a bridge of its. They share the file system, but for one
// directory, /run, and the files that name users and hosts.
type lab struct {
	t         *testing.T
	dir, home string
	private   string // empty, and another on each host
	head      *host
	hosts     []*host // a, b and c
}

// A host is a set of namespaces. All its processes end with the test.
type host struct {
	*lab
	name, address string
	pid           int // of the process that made them
}

func need(t *testing.T, commands ...string) {
	t.Helper()
	for _, name := range commands {
		if _, err := exec.LookPath(name); err != nil && !exists("/usr/sbin/"+name) {
			testenv.Missing(t, name, err)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func newLab(t *testing.T) *lab {
	need(t, "unshare", "nsenter", "ip")
	if output, err := command(t, "unshare", "--net", "--mount", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "root, to make namespaces", fmt.Errorf("%w: %s", err, output))
	}
	// Sockets have short names, and munged wants its own reachable by all.
	l := &lab{t: t, dir: must(os.MkdirTemp("", "lab"))}
	t.Cleanup(func() { _ = os.RemoveAll(l.dir) })
	check(os.Chmod(l.dir, 0o755))
	l.home, l.private = l.mkdir("home"), l.mkdir("private")
	l.write("hosts", "127.0.0.1 localhost\n10.77.0.1 a first\n10.77.0.2 b\n10.77.0.3 c\n"+headAddress+" head\n")
	l.write("resolv.conf", "nameserver "+headAddress+"\nsearch default.svc.cluster.local\noptions ndots:5\n")
	l.write("passwd", fmt.Sprintf("root:*:0:0::%[1]s:/bin/sh\ncsh-user:*:0:0::%[1]s:/usr/bin/tcsh\nsshd:*:100:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/:/bin/false\n", l.home))

	l.head = l.newHost("head", headAddress)
	l.head.sh("ip link add br0 type bridge && ip address add %s/24 dev br0 && ip link set br0 up", headAddress)
	for i, name := range []string{"a", "b", "c"} {
		h := l.newHost(name, fmt.Sprint("10.77.0.", i+1))
		l.hosts = append(l.hosts, h)
		succeed(t, l.head.outside("sh", "-c", fmt.Sprintf("ip link add to-%s type veth peer name eth0 netns %d && ip link set to-%[1]s master br0 up", name, h.pid)))
		h.sh("ip address add %s/24 dev eth0 && ip link set eth0 up && until ip link show eth0 | grep -q 'state UP'; do sleep 0.02; done", h.address)
	}
	return l
}

func (l *lab) mkdir(name string) string {
	check(os.Mkdir(filepath.Join(l.dir, name), 0o755))
	return filepath.Join(l.dir, name)
}

func (l *lab) write(name, content string) string {
	check(os.WriteFile(filepath.Join(l.dir, name), []byte(content), 0o700))
	return filepath.Join(l.dir, name)
}

func (l *lab) newHost(name, address string) *host {
	// The shell is process 1, which reaps orphans, and takes all with it when its input ends.
	holder := exec.Command("unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", `
		hostname "$1"; ip link set lo up
		for file in hosts resolv.conf passwd; do mount --bind "$2/$file" /etc/$file; done
		mount -t tmpfs none "$2/private"; mount -t tmpfs none /run; mkdir /run/sshd
		echo ready; cat; exit`, "holder", name, l.dir)
	holder.Env = command(l.t, "true").Env
	input := must(holder.StdinPipe())
	p := start(l.t, holder)
	l.t.Cleanup(func() { _ = input.Close(); p.status() })
	p.await(1, "ready")
	return &host{l, name, address, holder.Process.Pid}
}

func (h *host) enter(options []string, args []string) *exec.Cmd {
	nsenter := []string{"nsenter", "--target", fmt.Sprint(h.pid), "--net", "--mount", "--uts", "--wdns=" + h.home}
	return with(command(h.t, slices.Concat(nsenter, options, []string{"--"}, args)...), "HOME="+h.home, "CELER_LOG_LEVEL=info")
}

// command returns a command on the host, in the home directory.
func (h *host) command(args ...string) *exec.Cmd {
	return h.enter([]string{fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", h.pid)}, args)
}

// outside is command with the test's own process ids, so that the test can signal it.
func (h *host) outside(args ...string) *exec.Cmd {
	nsenter := []string{"nsenter", "--target", fmt.Sprint(h.pid), "--net", "--"}
	cmd := with(command(h.t, slices.Concat(nsenter, args)...), "HOME="+h.home, "CELER_LOG_LEVEL=info")
	cmd.Dir = h.home
	return cmd
}

func (h *host) sh(format string, args ...any) string {
	h.t.Helper()
	return succeed(h.t, h.command("sh", "-c", fmt.Sprintf(format, args...))).String()
}

// path returns the name by which the test reaches one of the host's files.
func (h *host) path(name string) string { return fmt.Sprintf("/proc/%d/root%s", h.pid, name) }

// processes returns the ids, on the host, of its processes whose command line has text in it.
func (h *host) processes(text string) (ids []string) {
	for _, file := range must(filepath.Glob(h.path("/proc/[0-9]*/cmdline"))) {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			ids = append(ids, filepath.Base(filepath.Dir(file)))
		}
	}
	return ids
}

// onNetwork calls open with the host's network, to which the sockets that it makes then belong.
func (h *host) onNetwork(open func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		network := must(os.Open(fmt.Sprintf("/proc/%d/ns/net", h.pid)))
		defer network.Close()
		check(unix.Setns(int(network.Fd()), unix.CLONE_NEWNET))
		open()
	}()
	<-done
}

// isTidy checks that the nodes have left nothing in the home directory.
func (l *lab) isTidy() {
	l.t.Helper()
	if left, _ := os.ReadDir(filepath.Join(l.home, ".celer", "jobs")); len(left) > 0 {
		l.t.Errorf("left behind: %v", left)
	}
}

// startSSH starts sshd on a, b and c, and returns the PATH entry for an ssh that logs in to them.
func (l *lab) startSSH() (path string) {
	need(l.t, "sshd", "ssh", "ssh-keygen", "tcsh")
	l.head.sh("cd .. && ssh-keygen -q -t ed25519 -N '' -f id && ssh-keygen -q -t ed25519 -N '' -f host")
	l.write("known", "* "+string(must(os.ReadFile(l.dir+"/host.pub"))))
	config := l.write("sshd_config", fmt.Sprintf(
		"HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/id.pub\nStrictModes no\nUsePAM no\nPidFile none\nPermitRootLogin yes\nSetEnv TMPDIR=%[2]s\n", l.dir, l.private))
	client := fmt.Sprintf("IdentityFile %[1]s/id\nIdentityAgent none\nUserKnownHostsFile %[1]s/known\nKexAlgorithms curve25519-sha256\n", l.dir)
	for _, h := range l.hosts {
		client += "Host " + h.name + "\nHostName " + h.address + "\n"
		start(l.t, h.command("/usr/sbin/sshd", "-D", "-e", "-f", config)).await(1, "Server listening on 0.0.0.0")
	}
	tools := l.mkdir("tools")
	l.write("tools/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", must(exec.LookPath("ssh")), l.write("ssh_config", client)))
	return "PATH=" + tools + ":" + os.Getenv("PATH")
}

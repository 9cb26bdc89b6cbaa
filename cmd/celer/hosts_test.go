package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fakeSSH notes its arguments, and runs the command on this machine as a login would: elsewhere, with an
// environment of its own, and out of the launcher's reach. The host "down" refuses, "once" does from the
// second time on, and "arm" is of another kind.
const fakeSSH = `#!/bin/sh
tools=$(dirname "$0")
echo "$*" >>"$tools/log"
while [ "$1" != -- ]; do shift; done
case $2 in
down) echo "connect to host down: No route to host" >&2; exit 255 ;;
once) mkdir "$tools/used" 2>/dev/null || { echo rebooting >&2; exit 255; } ;;
arm) PATH=$tools/arm:$PATH ;;
esac
cd / && printf Welcome
exec 3<&0
env -i PATH="$PATH" TMPDIR="$tools/tmp" GORACE="$GORACE" "$tools/celer" node login "$3" <&3 3<&-
`

// onHosts returns a command that runs through fakeSSH, and the directory of that and of the hosts' files.
func onHosts(t *testing.T, hosts string, args ...string) (cmd *exec.Cmd, tools string) {
	tools = t.TempDir()
	write(t, tools, "ssh", fakeSSH, 0o755)
	write(t, tools, "arm/uname", "#!/bin/sh\necho Plan9 aarch64\n", 0o755)
	must(0, os.Mkdir(tools+"/tmp", 0o700))
	must(0, os.Symlink(must(os.Executable()), tools+"/celer"))
	cmd = celer(t, append([]string{"run", "--hosts", hosts}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+tools+":"+os.Getenv("PATH"), "CELER_BIND=127.0.0.1")
	return cmd, tools
}

func jobOnHosts(t *testing.T, hosts string, script ...string) *exec.Cmd {
	cmd, _ := onHosts(t, hosts, append([]string{must(os.Executable()), "node"}, script...)...)
	return cmd
}

func TestNodesOnHostsGetTheirPlaceSettingsArgumentsAndInput(t *testing.T) {
	cmd, tools := onHosts(t, "a:2,me@b,unused", "-n", "3", "--check", must(os.Executable()), "node", "describe", "'$x\n", "")
	input := strings.Repeat("typed", 50000)
	cmd.Env, cmd.Stdin = append(cmd.Env, "CELER_DEVICES=cpu:2"), strings.NewReader(input)
	expect(t, finish(t, cmd).sorted(), result{stdout: `[0] 0/3 0/2 cpu:2 true ["'$x\n" ""] "` + input + `"
[1] 1/3 1/2 cpu:2 true ["'$x\n" ""] ""
[2] 2/3 0/1 cpu:2 true ["'$x\n" ""] ""
`})
	log := string(must(os.ReadFile(tools + "/log")))
	if strings.Count(log, "\n") != 2 || !strings.Contains(log, " -- a sh\n") || !strings.Contains(log, " -l me -- b sh\n") {
		t.Errorf("ssh was run as %s", log)
	}
	expect(t, len(must(os.ReadDir(tools+"/tmp"))), 0)
}

func TestHostsHaveTheirOwnCommandsAndTheLaunchersDirectory(t *testing.T) {
	cmd, _ := onHosts(t, "a", "sh", "-c", `printf %s "$0 $(pwd -P) $OTHER"`)
	cmd.Dir, cmd.Env = must(filepath.EvalSymlinks(t.TempDir())), append(cmd.Env, "OTHER=stays here")
	expect(t, finish(t, cmd), result{stdout: must(exec.LookPath("sh")) + " " + cmd.Dir + " "})
}

func TestTheFirstCauseOnAnotherHostGivesTheStatus(t *testing.T) {
	got := finish(t, jobOnHosts(t, "a:2,b:2", "fail", "report"))
	before, last, _ := strings.Cut(got.stderr, "celer: ")
	expect(t, result{status: got.status, stderr: last}, result{status: 5, stderr: "node 2: task \"step\" panicked\nits stack\n"})
	expect(t, strings.Count(before, "] winding down\n"), 3)
}

func TestLinesFromHostsStayWhole(t *testing.T) {
	output := string(must(jobOnHosts(t, "a,b", "chatter", "400", "20000").CombinedOutput()))
	for rank := range 2 {
		expect(t, strings.Count(output, fmt.Sprintf("[%d] %s\n", rank, strings.Repeat(fmt.Sprint(rank), 20000))), 400)
		expect(t, strings.Count(output, fmt.Sprintf("[%d] unfinished\n", rank)), 1)
	}
}

func TestSignalsReachNodesOnHosts(t *testing.T) {
	r := start(t, jobOnHosts(t, "a:2,b", "signals"))
	r.await(3, "ready")
	for _, sig := range []os.Signal{syscall.SIGUSR1, syscall.SIGTERM} {
		r.signal(sig)
		r.await(3, sig.String())
	}
	expect(t, r.wait(), result{})
}

func TestUnreadOutputFromHostsDoesNotBlockAnInterrupt(t *testing.T) {
	t.Parallel()
	r := start(t, jobOnHosts(t, "a,b", "flood"))
	r.await(1, "more")
	r.signal(syscall.SIGTERM)
	expect(t, r.wait().status, 143)
}

func TestEndingTheLauncherLeavesNothingOnHosts(t *testing.T) {
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		root := t.TempDir()
		drafts, fifo := must(os.MkdirTemp(root, "")), filepath.Join(root, "alive")
		must(0, syscall.Mkfifo(fifo, 0o600))
		alive := must(os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0))
		defer alive.Close()
		cmd, tools := onHosts(t, "a:2,b", must(os.Executable()), "node", "linger", drafts)
		r := start(t, cmd)
		r.await(3, "ready <nil>")
		expect(t, len(must(os.ReadDir(tools+"/tmp"))), 2)

		r.signal(sig)
		expect(t, r.wait(), result{status: status})
		_ = alive.SetReadDeadline(time.Now().Add(patience)) // not on every system
		if _, err := io.ReadAll(alive); err != nil {
			t.Errorf("a process is left: %v", err)
		}
		awaitEmpty(t, drafts)
		awaitEmpty(t, tools+"/tmp")
	}
}

func TestARestartThatFindsAHostDownIsRepeatedUnlessInterrupted(t *testing.T) {
	kills := t.TempDir()
	write(t, kills, "one", "", 0o644)
	cmd, _ := onHosts(t, "once:2", "--restarts", "5", must(os.Executable()), "node", "unlucky", kills)
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	expect(t, must(stderr.ReadString('\n')), killed+"; restarting the job (1 of 5)\n")
	expect(t, must(stderr.ReadString('\n')), "celer: host once: cannot log in with ssh: rebooting; restarting the job (2 of 5)\n")
	must(0, cmd.Process.Signal(syscall.SIGINT))
	_ = cmd.Wait()
	expect(t, cmd.ProcessState.ExitCode(), 130)
}

func TestAHostsProblemIsNamedAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "garbage", "text", 0o755)
	for line, want := range map[string]result{
		"a,down --restarts 1 true": {255, "", "host down: cannot log in with ssh: connect to host down: No route to host\n"},
		"a,arm true":               {126, "", "host arm: it is plan9/arm64, but celer and the program are copied from this machine"},
		"a ./garbage":              {126, "", "host a: cannot start garbage as node 0: it is not a program for this machine"},
		"a:2 -n 3 true":            {2, "", "cannot run 3 nodes: the hosts have 2 slots in all"},
		"a -n 0 true":              {2, "", "cannot run 0 nodes"},
		"a,-v true":                {2, "", `--hosts: "-v" is not a host name`},
		"a --hostfile b true":      {2, "", "not both"},
	} {
		words := strings.Fields(line)
		cmd, tools := onHosts(t, words[0], words[1:]...)
		cmd.Dir = dir
		if got := finish(t, cmd); got.status != want.status || !strings.Contains(got.stderr, want.stderr) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
		awaitEmpty(t, tools+"/tmp")
	}
}

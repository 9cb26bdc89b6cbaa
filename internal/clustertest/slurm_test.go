//go:build linux && cluster

package clustertest

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// startSlurm starts a controller on the head and daemons on a and b, and returns a maker of its clients.
func (l *lab) startSlurm() func(args ...string) *exec.Cmd {
	need(l.t, "munged", "slurmctld", "slurmd", "srun", "sbatch", "salloc")
	key, socket := l.write("munge.key", strings.Repeat(rand.Text(), 4)), l.dir+"/munge"
	start(l.t, l.head.command("munged", "--foreground", "--force", "--key-file="+key, "--socket="+socket,
		"--pid-file=/run/munged.pid", "--seed-file=/run/munged.seed"))
	eventually(l.t, "munged", func() bool { return exists(socket) })
	conf := "SLURM_CONF=" + l.write("slurm.conf", fmt.Sprintf(`ClusterName=lab
SlurmctldHost=head
AuthInfo=socket=%s
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir=%s/spool
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MailProg=/bin/true
NodeName=a,b CPUs=%d
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE
`, socket, l.private, runtime.NumCPU()))
	l.head.sh("mkdir /run/state")
	start(l.t, with(l.head.command("slurmctld", "-D"), conf)).await(1, "Running as primary controller")
	for _, h := range l.hosts[:2] {
		h.sh("mkdir %s/spool", l.private)
		start(l.t, with(h.command("slurmd", "-D"), conf)).await(1, "slurmd started")
	}
	eventually(l.t, "two idle nodes", func() bool {
		states, _ := with(l.head.command("sinfo", "--noheader", "--format=%D %t"), conf).Output()
		return string(states) == "2 idle\n"
	})
	return func(args ...string) *exec.Cmd { return with(l.head.command(args...), conf) }
}

func TestUnderSlurm(t *testing.T) {
	l := newLab(t)
	slurm := l.startSlurm()
	srun := []string{"srun", "--overcommit", "-N", "2", "-n", "4"}
	batch := func(t *testing.T, line []string) *process {
		script := l.write("batch", "#!/bin/sh\n"+strings.Join(line, " ")+"\n")
		return start(t, slurm("sh", "-c", "sbatch --wait --overcommit -N 2 -n 4 -o log "+script+" && cat log"))
	}

	t.Run("srun needs no setting", func(t *testing.T) {
		wave := newPond(t)
		start(t, slurm(wave.after("srun", "--overcommit", "-N", "2", "-n", "8")...)).ranAs(8).
			printed(1, "node 0 listens on 10.77.0.1 (eth0)").printed(4, "address=10.77.0.2:").printed(2, "part 4 of 4")
		wave.verify()
		l.isTidy()
	})
	t.Run("steps that run at once do not mix", func(t *testing.T) {
		first, second := newPond(t), newPond(t, "--size", "90", "--steps", "70")
		step := append(srun[:len(srun):len(srun)], "--overlap")
		both := strings.Join(first.after(step...), " ") + " & " + strings.Join(second.after(append(step, "--mpi=pmi2")...), " ") + " && wait $!"
		succeed(t, slurm("salloc", "--overcommit", "-N", "2", "-n", "4", "sh", "-c", both)).printed(8, "joined nodes=4 ")
		first.verify()
		second.verify()
	})
	t.Run("a step can run two programs in turn", func(t *testing.T) {
		wave := newPond(t)
		succeed(t, slurm(wave.after(append(srun, "sh", "-c", `"$@" && "$@"`, "twice")...)...)).printed(8, "joined nodes=4 ")
		wave.verify()
	})
	t.Run("srun in a batch script starts a job", func(t *testing.T) {
		wave := newPond(t)
		batch(t, wave.after("srun", "--kill-on-bad-exit", "-n", "2")).ranAs(2)
		wave.verify()
	})
	t.Run("a batch script is one node", func(t *testing.T) {
		wave := newPond(t)
		batch(t, wave.after(`test "$SLURM_NTASKS" = 4 &&`)).exits(0).printed(1, " steps of ").printed(0, "joined")
		wave.verify()
	})
	t.Run("a batch script is one node also when a step has submitted it", func(t *testing.T) {
		script := l.write("nested", "#!/bin/sh\n"+strings.Join(newPond(t).args, " ")+"\n")
		succeed(t, with(slurm("srun", "-N", "2", "-n", "2", "sh", "-c", `[ $SLURM_PROCID = 1 ] || sbatch -o nested.log `+script), "CELER_JOIN_TIMEOUT=1s"))
		var log []byte
		eventually(t, "the script's output", func() bool {
			log, _ = os.ReadFile(l.home + "/nested.log")
			return strings.Contains(string(log), " steps of ") || strings.Contains(string(log), "celer: ")
		})
		if strings.Contains(string(log), "celer: ") {
			t.Errorf("got %s", log)
		}
	})
	t.Run("mpirun within an allocation decides", func(t *testing.T) {
		need(t, "mpirun.openmpi")
		wave := newPond(t)
		start(t, slurm(wave.after("salloc", "-N", "2", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "5")...)).ranAs(5)
		wave.verify()
	})
	t.Run("celer run within a step decides", func(t *testing.T) {
		succeed(t, slurm("srun", "-N", "2", "-n", "2", program(t, "celer"), "run", "-n", "3", program(t, "wave"), "--size", "9", "--steps", "2")).
			printed(6, "joined nodes=3 ").printed(2, " steps of ")
	})
	t.Run("masks are not divided again", func(t *testing.T) {
		ownGPU := []string{"srun", "--overcommit", "-N", "1", "-n", "2", "--cpu-bind=map_cpu:0", "sh", "-c", `CUDA_VISIBLE_DEVICES=$SLURM_LOCALID exec "$@"`, "wrapper"}
		start(t, slurm(newPond(t).after(ownGPU...)...)).ranAs(2).printed(2, `cores=1 gpus="part 1 of 1"`).printed(2, "address=127.0.0.1:")
	})
	t.Run("without a shared home the error says what to set, which works", func(t *testing.T) {
		wave := newPond(t)
		unshared := func(environ ...string) *exec.Cmd {
			return with(slurm(wave.after("srun", "-N", "2", "-n", "2")...), append(environ, "HOME="+l.private)...)
		}
		start(t, unshared("CELER_JOIN_TIMEOUT=1s")).exits(1).printed(2, "set CELER_JOIN to HOST:PORT on node 0's host, and CELER_KEY_FILE")
		check(os.WriteFile(l.dir+"/key", []byte(rand.Text()), 0o600))
		// As on Debian, node 0's host takes its own name for loopback.
		l.hosts[0].sh("{ echo 127.0.1.1 first; sed 's/ first//' /etc/hosts; } >/run/hosts && mount --bind /run/hosts /etc/hosts")
		start(t, unshared("CELER_JOIN=first:7946", "CELER_KEY_FILE="+l.dir+"/key")).ranAs(2)
		wave.verify()
	})
}

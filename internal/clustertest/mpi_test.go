//go:build linux && cluster

package clustertest

import (
	"slices"
	"testing"
)

func TestUnderMPILaunchers(t *testing.T) {
	l := newLab(t)
	path := l.startSSH()
	for name, launcher := range map[string]struct{ command, hosts []string }{
		"Open MPI": {[]string{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"},
			[]string{"--mca", "routed", "direct", "--mca", "plm_rsh_no_tree_spawn", "1", "-x", "CELER_LOG_LEVEL", "-x", "CELER_DEVICES", "--host", "a:2,b:2,c"}},
		"MPICH": {[]string{"mpiexec.hydra"}, []string{"-launcher-exec", l.dir + "/tools/ssh", "-hosts", "a:2,b:2,c"}},
	} {
		t.Run(name, func(t *testing.T) {
			need(t, launcher.command[0])
			launch := func(wave pond, options ...string) *process {
				return start(t, with(l.head.command(wave.after(slices.Concat(launcher.command, options)...)...), path, "TMPDIR="+t.TempDir()))
			}
			// The jobs run at once, and share the home directory.
			here, twin, across := newPond(t), newPond(t, "--size", "90", "--steps", "70"), newPond(t)
			jobs := []*process{launch(here, "-n", "8"), launch(twin, "-n", "8"), launch(across, append(launcher.hosts, "-n", "5")...)}
			jobs[0].ranAs(8).printed(8, "address=127.0.0.1:").printed(1, "part 8 of 8")
			jobs[1].ranAs(8)
			jobs[2].ranAs(5).printed(2, "address=10.77.0.2:").printed(2, "part 2 of 2")
			here.verify()
			twin.verify()
			across.verify()
			l.isTidy()
		})
	}
}

func TestSixtyFourProcessesGiveTheSameBits(t *testing.T) { sixtyFour(t) }

package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	batchScript  = "SLURM_JOB_ID=7 SLURM_NTASKS=8 SLURM_PROCID=0 SLURM_LOCALID=0 "
	slurmStep    = batchScript + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=6 SLURM_STEP_NUM_NODES=2 SLURM_PROCID=5 SLURM_LOCALID=2 "
	firstInBatch = "ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_GTIDS=0 "
	openMPI      = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=3 OMPI_COMM_WORLD_LOCAL_SIZE=4 PMIX_NAMESPACE=9 "
	hydra        = "PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2 "
)

func TestTheInnermostStarterGivesThePlace(t *testing.T) {
	general := keyFileWith(t, "0123456789abcdef") + " CELER_JOIN=a:1 "
	const alone = " 0/1 0 false"
	for environ, want := range map[string]string{
		batchScript:                            alone,
		slurmStep:                              "srun 5/6 2 false",
		slurmStep + "SLURM_STEP_NUM_NODES=1":   "srun 5/6 2 true",
		slurmStep + "SLURM_STEP_ID=4294967290": alone, // salloc's shell
		slurmStep + "PMI_RANK=5 PMI_SIZE=6":    "srun 5/6 2 false",
		slurmStep + "CELER_SIZE=6":             "srun 5/6 2 false",
		slurmStep + "CELER_SIZE=1":             alone,
		slurmStep + openMPI:                    "mpirun 3/4 3 true",
		slurmStep + hydra:                      "mpiexec 2/3 1 false",
		"PMI_RANK=2 PMI_SIZE=3":                "mpiexec 2/3 0 false",
		"JOB_COMPLETION_INDEX=2":               alone,

		slurmStep + firstInBatch:                      alone, // a script that a step has submitted
		slurmStep + firstInBatch + "SLURM_UMASK=0022": "srun 0/6 0 false",

		general + "JOB_COMPLETION_INDEX=2 CELER_SIZE=3":                   " 2/3 0 false",
		general + openMPI + "JOB_COMPLETION_INDEX=2":                      "mpirun 3/4 3 true",
		general + slurmStep + openMPI + "CELER_RANK=1 CELER_SIZE=2":       " 1/2 0 false",
		slurmStep + "CELER_RANK=1 CELER_SIZE=2 " + EnvLauncher + "=3:0:1": alone, // a child of a node of celer run
	} {
		s := load(t, strings.Fields(environ)...)
		if got := fmt.Sprintf("%s %d/%d %d %v", s.Starter.Name, s.Rank, s.Size, s.LocalRank, s.Starter.OneHost); got != want || s.LocalStated {
			t.Errorf("%s: got %q, want %q", environ, got, want)
		}
	}
}

func TestEveryLaunchHasANameOfItsOwn(t *testing.T) {
	var names []string
	for _, change := range []string{"", "SLURM_JOB_ID=8", "SLURM_STEP_ID=1", "SLURM_RESTART_COUNT=1", "SLURM_CLUSTER_NAME=b", openMPI, openMPI + "PMIX_NAMESPACE=10"} {
		name := load(t, strings.Fields(slurmStep+change)...).Starter.Launch
		if slices.Contains(names, name) {
			t.Errorf("%q leaves the name %q", change, name)
		}
		names = append(names, name)
	}
}

func TestAChildOfANodeIsAloneUnlessItWasLaunchedAnew(t *testing.T) {
	own := load(t, strings.Fields(slurmStep)...).Starter.Claim()
	parents := strings.Replace(own, fmt.Sprint(os.Getpid()), fmt.Sprint(os.Getppid()), 1)
	for _, c := range []struct {
		claim, environ string
		want           int
	}{{own, slurmStep, 6}, {parents, slurmStep, 1}, {parents, slurmStep + "SLURM_STEP_ID=1", 6}} {
		if s := load(t, append(strings.Fields(c.environ), EnvClaim+"="+c.claim)...); s.Size != c.want {
			t.Errorf("%+v: got a job of %d", c, s.Size)
		}
	}
}

func TestAStartersBadPlaceIsNamedInItsOwnTerms(t *testing.T) {
	for environ, want := range map[string]string{
		slurmStep + "SLURM_PROCID=6":            `SLURM_PROCID="6", from srun: want a whole number from 0 to 5`,
		"OMPI_COMM_WORLD_RANK=0":                `OMPI_COMM_WORLD_SIZE="", from mpirun`,
		openMPI + "CELER_SIZE=2":                "CELER_SIZE is 2, but mpirun started 4",
		"JOB_COMPLETION_INDEX=0 CELER_JOIN=a:1": "CELER_SIZE must be too",
		"JOB_COMPLETION_INDEX=0 CELER_SIZE=2":   "needs CELER_JOIN",
	} {
		if _, _, err := Load(strings.Fields(environ), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", environ, err, want)
		}
	}
}

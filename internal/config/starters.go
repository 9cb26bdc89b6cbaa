package config

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A Starter is the scheduler or MPI launcher that started this process as one of several.
type Starter struct {
	// Name is "" if there is none.
	Name string
	// Launch tells this start of the job from every other, and is the same on all its nodes.
	Launch string
	// PMI, if not 0, is the descriptor on which Hydra must be asked what Launch cannot tell.
	PMI int
	// OneHost says that all nodes are known to be on this host.
	OneHost bool
}

// Claim returns the value for [EnvClaim] with which this process takes its place.
func (s Starter) Claim() string { return strconv.Itoa(os.Getpid()) + " " + s.place() }

func (s Starter) place() string {
	var socket syscall.Stat_t
	if s.PMI != 0 {
		_ = syscall.Fstat(s.PMI, &socket) // a closed one shows when it is used
	}
	return fmt.Sprintf("%s %s %d", s.Name, s.Launch, socket.Ino)
}

// A dialect names the variables in which a starter gives a process its place.
type dialect struct {
	Starter
	rank, size, localRank, localSize string
}

// firstPseudoStep is where the ids of Slurm's batch, extern and interactive steps begin.
const firstPseudoStep = 0xfffffff0

// recognise returns the innermost starter's dialect. Within an allocation mpirun starts its daemons
// with srun, and the ranks inherit the daemons' place.
func recognise(env map[string]string) (dialect, bool) {
	joined := func(names ...string) string {
		for i, name := range names {
			names[i] = env[name]
		}
		return strings.Join(names, "/")
	}
	step, stepErr := strconv.ParseUint(cmp.Or(env["SLURM_STEP_ID"], env["SLURM_STEPID"]), 10, 32)
	// A batch script inherits the variables of a step that submitted it, except for SLURM_UMASK.
	inScript := env["ENVIRONMENT"] == "BATCH" && env["SLURM_UMASK"] == "" && env["SLURM_PROCID"] == "0" && env["SLURM_GTIDS"] == "0"
	inStep := stepErr == nil && step < firstPseudoStep && env["SLURM_STEP_NUM_TASKS"] != "" && !inScript
	switch {
	case env["OMPI_COMM_WORLD_RANK"] != "":
		launch := joined("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports")
		return dialect{Starter{Name: "mpirun", Launch: launch},
			"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"}, true
	// `srun --mpi=pmi2` sets PMI_RANK too, but not Hydra's own variables.
	case env["PMI_RANK"] != "" && (env["MPI_LOCALNRANKS"] != "" || !inStep):
		fd, _ := strconv.Atoi(env["PMI_FD"]) // 0 if there is none
		return dialect{Starter{Name: "mpiexec", PMI: fd}, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}, true
	case inStep:
		launch := joined("SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "SLURM_SRUN_COMM_PORT")
		return dialect{Starter{Name: "srun", Launch: launch, OneHost: env["SLURM_STEP_NUM_NODES"] == "1"},
			"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""}, true
	}
	return dialect{}, false
}

// adoptPlace fills in the values of a place that CELER_ variables leave open, from a starter's variables.
func (s *Settings) adoptPlace(environ []string, values map[string]string) error {
	size, _ := strconv.Atoi(values[EnvSize]) // a bad one is reported with the other settings
	if values[EnvRank] != "" || size == 1 {
		return nil
	}
	env := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	d, ok := recognise(env)
	if !ok {
		// Kubernetes gives no size. Without one, the pods of an Indexed Job are jobs of their own.
		if index := env["JOB_COMPLETION_INDEX"]; index != "" && values[EnvSize] != "" {
			values[EnvRank] = index
		} else if index != "" && values[EnvJoin] != "" {
			return fmt.Errorf("%s is set, so %s must be too: to the Job's completions", EnvJoin, EnvSize)
		}
		return nil
	}
	if owner, place, _ := strings.Cut(values[EnvClaim], " "); place == d.place() && owner != strconv.Itoa(os.Getpid()) {
		values[EnvSize], values[EnvLocalRank], values[EnvLocalSize] = "", "", "" // they are the parent's
		return nil
	}
	return s.adopt(d, env, values, size)
}

func (s *Settings) adopt(d dialect, env, values map[string]string, statedSize int) error {
	size, err := integer(1, math.MaxInt32)(env[d.size])
	if err != nil {
		return fmt.Errorf("%s=%.200q, from %s: %w", d.size, env[d.size], d.Name, err)
	}
	if _, err := integer(0, size-1)(env[d.rank]); err != nil {
		return fmt.Errorf("%s=%.200q, from %s: %w", d.rank, env[d.rank], d.Name, err)
	}
	if statedSize > 0 && statedSize != size {
		return fmt.Errorf("%s is %d, but %s started %d", EnvSize, statedSize, d.Name, size)
	}
	s.Starter = d.Starter
	values[EnvRank], values[EnvSize] = env[d.rank], cmp.Or(values[EnvSize], env[d.size])
	// Until the nodes have compared their masks, all that matters is who is first on a host.
	s.LocalRank, _ = integer(0, size-1)(env[d.localRank])
	s.LocalSize, _ = integer(1, size)(env[d.localSize])
	s.LocalSize = max(s.LocalSize, s.LocalRank+1)
	s.Starter.OneHost = d.OneHost || env[d.localSize] == env[d.size]
	return nil
}

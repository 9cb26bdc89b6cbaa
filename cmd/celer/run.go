package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/celer/celer/internal/config"
	"github.com/celer/celer/internal/device/discover"
	"github.com/celer/celer/internal/launch"
)

// runCommand stores the job's exit status.
func runCommand(status *int) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [-n N] [--devices D] [--check] [--restarts K] PROGRAM [ARGS]",
		Short: "Run a program as a job of several processes",
		Long: `Run PROGRAM as a job of N processes (nodes) on this machine.

PROGRAM is an executable, or a Go package or file to build. All that follows it is the program's.
When one node fails all stop, and celer exits with the status of the first failure.`,
		Example: `  celer run -n 4 ./examples/wave --steps 1000 --out out.npy
  celer run -n 2 --devices opencl --check ./myprogram`,
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	nodes := flags.IntP("nodes", "n", 1, "run `N` processes")
	devices := flags.String("devices", "", "devices `D` of each node: auto, cpu, opencl, or a count as in opencl:2 (sets "+config.EnvDevices+")")
	check := flags.Bool("check", false, "check kernels' accesses against what they declare (sets "+config.EnvCheck+")")
	restarts := flags.Int("restarts", 0, "start the job again, up to `K` times, after the loss of a node")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("run needs a PROGRAM: an executable, or a Go package to build")
		}
		environ := os.Environ() // of two entries for a name, the later counts
		if flags.Changed("devices") {
			if _, err := discover.Parse(*devices); err != nil {
				return err
			}
			environ = append(environ, config.EnvDevices+"="+*devices)
		}
		if flags.Changed("check") {
			environ = append(environ, fmt.Sprint(config.EnvCheck, "=", *check))
		}
		if err := checkGenerated(args[0]); err != nil {
			fmt.Fprintf(os.Stderr, "celer: cannot run %s, whose generated code does not match its kernels:\n%v\n", args[0], err)
			*status = statusRefused
			return nil
		}
		*status = launch.Run(launch.Job{
			Nodes: *nodes, Restarts: *restarts, Program: args[0], Args: args[1:], Environ: environ,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
		return nil
	}
	return cmd
}

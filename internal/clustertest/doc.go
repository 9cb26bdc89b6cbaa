// Package clustertest holds the tests that start celer programs with real launchers: Slurm, Open MPI, MPICH
// and ssh. They need root, and run with `make test-cluster`. Each makes its hosts out of namespaces, so
// nothing that it starts can reach the machine's network or outlive it.
package clustertest

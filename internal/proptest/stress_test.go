//go:build stress

package proptest

const cpuPrograms, openCLPrograms, drawnPrograms = 100_000, 200, 200

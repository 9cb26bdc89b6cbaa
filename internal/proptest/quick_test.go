//go:build !stress

package proptest

const cpuPrograms, openCLPrograms, drawnPrograms = 500, 3, 2

//go:build !stress

package proptest

const cpuPrograms, openCLPrograms, drawnPrograms = 300, 3, 2

//go:build !linux

package discover

func parentCores() int { return 0 }

func mayHaveGPU() bool { return true }

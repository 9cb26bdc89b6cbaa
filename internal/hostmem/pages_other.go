//go:build !linux

package hostmem

func preferHugePages([]byte) {}

func avoidHugePages([]byte) {}

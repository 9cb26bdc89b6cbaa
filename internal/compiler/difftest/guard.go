package difftest

import (
	"bytes"
	"sync"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
)

const (
	guardSize = 1024
	guardByte = 0xa5
)

// guards are the bytes on both sides of some blocks.
type guards struct {
	mu    sync.Mutex
	zones [][]byte
}

func (g *guards) alloc(size int) device.Host {
	g.mu.Lock()
	defer g.mu.Unlock()
	memory, end := bytes.Repeat([]byte{guardByte}, size+2*guardSize), guardSize+size
	clear(memory[guardSize:end])
	g.zones = append(g.zones, memory[:guardSize], memory[end:])
	return memory[guardSize:end:end]
}

func (g *guards) intact() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, zone := range g.zones {
		if bytes.Count(zone, []byte{guardByte}) != len(zone) {
			return false
		}
	}
	return true
}

// A guardedCPU is a CPU device whose blocks have guards.
type guardedCPU struct {
	*cpu.Device
	guards *guards
}

func (d guardedCPU) Alloc(size int) (device.Block, error) { return d.guards.alloc(size), nil }

func (guardedCPU) Reaches(other device.Device) bool {
	_, ok := other.(guardedCPU)
	return ok
}

// Package acceltest is the suite for compiled kernels that every driver of package accel must pass.
package acceltest

import "github.com/celer/celer/internal/device/accel"

// AsSmallGPU drives any processor as a GPU with tiny limits, so that small ranges reach the paths for huge ones.
func AsSmallGPU(t *accel.Traits) {
	t.Wide, t.Polls, t.MaxGroups, t.MaxPitch, t.Full = true, true, [3]int{7, 5, 3}, 200, 0
}

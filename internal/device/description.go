package device

import "time"

// A Description is what a model of a device's speed needs to know. Rates are peaks, so that times modelled
// with them are lower bounds.
type Description struct {
	Name string
	// Memory is in bytes, and Bandwidth in bytes read and written per second.
	Memory    int
	Bandwidth float64
	// Rate is the arithmetic operations per second, of all units together.
	Rate float64
	// Units is the number of processors, each of which runs whole groups of threads. Lanes is how many threads
	// issue together, and MaxGroup the most threads in a group.
	Units, Lanes, MaxGroup int
	// Launch is the least time that a kernel takes, and GroupStart the least that a unit spends on a group.
	Launch, GroupStart time.Duration
}

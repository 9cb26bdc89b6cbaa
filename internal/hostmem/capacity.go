package hostmem

import "github.com/KimMachineGun/automemlimit/memlimit"

// Capacity returns the size of physical memory or the limit of the process's control group,
// whichever is less; 0 if neither is known.
func Capacity() int {
	least := 0
	for _, ask := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := ask(); err == nil && limit <= maxSize && (least == 0 || int(limit) < least) {
			least = int(limit)
		}
	}
	return least
}

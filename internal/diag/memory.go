package diag

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// listedBuffers is how many of the live buffers an out-of-memory error names.
const listedBuffers = 10

// LiveBuffers lists the largest buffers in a memory, given their bytes by name.
func LiveBuffers(bytes map[string]int) string {
	names := slices.SortedFunc(maps.Keys(bytes), func(a, b string) int { return cmp.Or(cmp.Compare(bytes[b], bytes[a]), cmp.Compare(a, b)) })
	var live []string
	for _, name := range names[:min(len(names), listedBuffers)] {
		live = append(live, fmt.Sprintf("%s (%d bytes)", name, bytes[name]))
	}
	if more := len(names) - len(live); more > 0 {
		live = append(live, fmt.Sprintf("and %d more", more))
	}
	return "live buffers: " + cmp.Or(strings.Join(live, ", "), "none")
}

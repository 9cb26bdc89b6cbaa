//go:build stress

package bounds_test

import "testing"

func TestAllThatIsInferredOfManyMoreKernelsHolds(t *testing.T) { checkRandomKernels(t, 1<<20, 20000) }

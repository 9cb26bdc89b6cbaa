//go:build linux && stress

package clustertest

import (
	"testing"
	"time"
)

func TestSixtyFourProcessesJoinWithinTenSeconds(t *testing.T) {
	for range 5 {
		took := sixtyFour(t)
		if t.Logf("started and joined in %v", took); took > 10*time.Second {
			t.Fail()
		}
	}
}

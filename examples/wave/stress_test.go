//go:build stress

package main

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
)

var _ = Describe("The wave", Label("stress"), func() {
	for _, kind := range []string{"cpu", "opencl"} {
		for _, nodes := range jobSizes {
			It(fmt.Sprintf("gives the serial loop's bits as %d processes with 1 to 3 %s devices and both splits", nodes, kind), func() {
				for devices := 1; devices <= 3; devices++ {
					for split := range splits {
						for _, start := range ponds {
							agreesAsProcesses(nodes, fmt.Sprintf("%s:%d", kind, devices), split, start)
						}
					}
				}
			})
		}
	}
})

package runtime_test

import (
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/cpu"
	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/runtime"
)

var _ = DescribeTable("A device's eight cores never get chunks that write one element", func(chunks int, mappers ...grid.Mapper) {
	var (
		mu    sync.Mutex
		calls int
	)
	alone.run(func(q *queue) {
		b := runtime.NewBuffer[int32](q, grid.Size(2, 16))
		var writes args
		for _, m := range mappers {
			writes = append(writes, b.Write(m))
		}
		q.Submit(runtime.Kernel{Range: b.Box(), Args: append(writes, b.Read(grid.All())), Go: func(*chunk) {
			mu.Lock()
			defer mu.Unlock()
			calls++
		}})
	}, engine.Configure(func(c *engine.Config) { c.Devices = []device.Device{cpu.New(cpu.Options{Workers: 8})} }))
	Expect(calls).To(Equal(chunks))
},
	Entry("so all work on disjoint writes", 8, grid.Shift(0, 1)),
	Entry("so one writes everything", 1, grid.All()),
	Entry("so one writes with a halo", 1, grid.Neighborhood(1, 1)),
	Entry("so whole rows stay whole", 2, grid.Slice(1)),
	Entry("also through two accessors", 2, grid.OneToOne(), grid.Shift(0, 1)),
)

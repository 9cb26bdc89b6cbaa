package engine

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// A phase is some milliseconds in which neither the executor nor the scheduler changes its state.
type phase struct {
	executing, scheduling bool
	length                time.Duration
}

var _ = DescribeTable("Starvation", func(phases []phase, starvation, active int, worrying bool) {
	var now time.Duration
	m := &meter{clock: func() time.Duration { return now }}
	for _, p := range append(phases, phase{}) {
		m.schedulerBusy(p.scheduling)
		m.executorIdle(!p.executing)
		now += p.length * time.Millisecond
	}
	gotStarvation, gotActive, gotWorrying := m.starved()
	Expect([]int{int(gotStarvation.Milliseconds()), int(gotActive.Milliseconds())}).To(Equal([]int{starvation, active}))
	Expect(gotWorrying).To(Equal(worrying))
},
	Entry("is the executor's idle time while the scheduler is busy", []phase{{false, true, 2000}, {true, false, 10000}, {false, true, 1000}}, 3000, 10000, true),
	Entry("leaves out scheduling that overlaps execution", []phase{{true, true, 10}, {true, false, 5}, {true, true, 5}, {false, true, 1}}, 1, 20, false),
	Entry("leaves out the time in which both are idle", []phase{{true, false, 10}, {false, false, 100}, {false, true, 1}}, 1, 10, false),
	Entry("is no worry at a fifth of the active time", []phase{{false, true, 2000}, {true, false, 10000}}, 2000, 10000, false),
	Entry("is no worry up to a second", []phase{{false, true, 1000}, {true, false, 10}}, 1000, 10, false),
	Entry("is no worry with next to no work", []phase{{false, true, 2000}, {true, false, 5}}, 2000, 5, false),
)

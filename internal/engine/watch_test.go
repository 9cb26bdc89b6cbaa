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
	Entry("is the executor's idle time while the scheduler is busy", []phase{{false, true, 2}, {true, false, 10}, {false, true, 1}}, 3, 10, true),
	Entry("leaves out scheduling that overlaps execution", []phase{{true, true, 10}, {true, false, 5}, {true, true, 5}, {false, true, 1}}, 1, 20, false),
	Entry("leaves out the time in which both are idle", []phase{{true, false, 10}, {false, false, 100}, {false, true, 1}}, 1, 10, false),
	Entry("is no worry at a fifth of the active time", []phase{{false, true, 2}, {true, false, 10}}, 2, 10, false),
	Entry("is no worry in a very short run", []phase{{false, true, 100}, {true, false, 5}}, 100, 5, false),
)

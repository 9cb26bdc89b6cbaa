package dag_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/internal/dag"
	"github.com/celer/celer/internal/ids"
)

var _ = Describe("A window", func() {
	It("moves on when an empty one drops an id", func() {
		var w dag.Window[ids.Task, int]
		Expect(w.DropFirst()).To(BeZero())
		first, next := w.Span()
		Expect([]ids.Task{first, next}).To(Equal([]ids.Task{1, 1}))
	})

	It("agrees with a map while it slides, wraps round and grows, also across gaps", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			var w dag.Window[ids.Task, int]
			var first, next ids.Task
			model, drops := map[ids.Task]int{}, 40+random.IntN(60)
			for value := 1; value < 3000; value++ {
				if random.IntN(100) < drops {
					Expect(w.DropFirst()).To(Equal(model[first]))
					delete(model, first)
					first++
					next = max(next, first)
				} else {
					id := max(first, next+ids.Task(random.IntN(8)-4))
					if random.IntN(200) == 0 {
						id += 300
					}
					w.Set(id, value)
					model[id], next = value, max(next, id+1)
				}
				probe := first - 70 + ids.Task(random.IntN(int(next-first)+140))
				if lo, hi := w.Span(); lo != first || hi != next || w.Get(probe) != model[probe] {
					Expect([]int{int(lo), int(hi), w.Get(probe)}).To(Equal([]int{int(first), int(next), model[probe]}))
				}
			}
		}
	})
})

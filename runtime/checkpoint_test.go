package runtime_test

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/engine"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/transport"
)

type progress struct {
	Step int
	Time float64
	Note string
}

var pondShape = grid.Size(13, 9)

// simulate resumes from dir if it can, and runs to a step, with a checkpoint after every second one.
func simulate(q *queue, dir string, until int, split ...runtime.Hint) (from int, result []int32) {
	cur, next := counted(q, pondShape, split...), runtime.NewBuffer[int32](q, pondShape)
	checkpoints := runtime.NewCheckpoints[progress](q, dir, "crosses")
	var at progress
	resumed := must(checkpoints.Restore(&at, runtime.Buffers{"pond": cur}))
	Expect(resumed).To(Equal(at.Step > 0))
	for from = at.Step; at.Step < until; {
		q.Submit(cross(next, cur, false, split...))
		cur, next = next, cur
		if at.Step++; at.Step%2 == 0 {
			checkpoints.Save(at, runtime.Buffers{"pond": cur})
		}
	}
	return from, must(cur.Fetch())
}

func visible(dir string) (names []string) {
	for _, entry := range must(os.ReadDir(dir)) {
		if entry.Name() != ".lock" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func edit(path string, change func([]byte) []byte) {
	Expect(os.WriteFile(path, change(must(os.ReadFile(path))), 0o666)).To(Succeed())
}

// A holdingTransport keeps broadcasts in groups waiting, and with them the writing of checkpoints.
type holdingTransport struct {
	transport.Transport
	reached chan<- struct{}
	gate    <-chan struct{}
}

type holdingGroup struct {
	transport.Communicator
	holdingTransport
}

func (t holdingTransport) Group(id transport.GroupID) transport.Communicator {
	return holdingGroup{t.Transport.Group(id), t}
}

func (g holdingGroup) Broadcast(ctx context.Context, root transport.NodeID, data []byte) ([]byte, error) {
	select {
	case g.reached <- struct{}{}:
		<-g.gate
	case <-g.gate:
	}
	return g.Communicator.Broadcast(ctx, root, data)
}

type ion struct {
	Position [3]float32
	Charge   int8
	Mass     float64
}

// everyKind has a buffer of each dimensionality, as the checkpoint in testdata does.
func everyKind(q *queue, filled bool) (runtime.Buffers, func()) {
	particles := tabulate(5, func(i int) ion { return ion{[3]float32{float32(i), 0.5, -1}, int8(-i), math.Pi * float64(i)} })
	cube, flags := countFrom(-7, 24), []bool{true, false, true}
	unless := func(n int) int { return map[bool]int{true: n}[filled] }
	b0 := runtime.NewBufferFrom(q, grid.Size(), []float64{float64(unless(3))})
	b1 := runtime.NewBufferFrom(q, grid.Size(5), append(particles[:unless(5):unless(5)], make([]ion, 5-unless(5))...))
	b2 := runtime.NewBufferFrom(q, grid.Size(1, 3), append(flags[:unless(3):unless(3)], make([]bool, 3-unless(3))...))
	b3 := runtime.NewBufferFrom(q, grid.Size(4, 3, 2), append(cube[:unless(24):unless(24)], make([]int32, 24-unless(24))...))
	return runtime.Buffers{"total": b0, "particles": b1, "flags": b2, "cube": b3, "none": runtime.NewBuffer[uint8](q, grid.Size(0, 4))}, func() {
		Expect(b0.Fetch()).To(Equal([]float64{3}))
		Expect(b1.Fetch()).To(Equal(particles))
		Expect(b2.Fetch()).To(Equal(flags))
		Expect(b3.Fetch()).To(Equal(cube))
	}
}

var _ = Describe("checkpoints", func() {
	var dir string
	BeforeEach(func() { dir = filepath.Join(GinkgoT().TempDir(), "new", "checkpoints") })
	prepare := func() { three.run(func(q *queue) { simulate(q, dir, 6) }) }
	newest := func(file string) string { return filepath.Join(dir, "checkpoint-000003", file) }
	resumesFrom := func(l layout, step int, split ...runtime.Hint) (log string) {
		GinkgoHelper()
		return l.run(func(q *queue) {
			from, result := simulate(q, dir, 9, split...)
			Expect(from).To(Equal(step))
			Expect(result).To(Equal(serialCrosses(pondShape, 9, false)))
		})
	}
	refusal := func(program string, buffers func(*queue) runtime.Buffers) (message string) {
		before := visible(dir)
		three.run(func(q *queue) {
			at := progress{Step: -1}
			resumed, err := runtime.NewCheckpoints[progress](q, dir, program).Restore(&at, buffers(q))
			Expect(err).To(HaveOccurred())
			Expect([]any{resumed, at.Step, q.Err()}).To(Equal([]any{false, -1, nil}))
			if q.Node() == 2 {
				message = err.Error()
			}
		})
		Expect(visible(dir)).To(Equal(before))
		return message
	}
	pond := func(q *queue) runtime.Buffers { return runtime.Buffers{"pond": counted(q, pondShape)} }

	DescribeTable("resume on another layout, with the bits of an undisturbed run", func(writer, reader layout, split runtime.Hint) {
		writer.run(func(q *queue) { simulate(q, dir, 7, split) })
		resumesFrom(reader, 6, split)
	},
		Entry(nil, alone, layout{5, "cpu:2"}, runtime.Split1D()),
		Entry(nil, layout{4, "cpu"}, three, runtime.Split2D()),
		Entry(nil, layout{16, "cpu"}, alone, runtime.Split1D()),
		Entry(nil, layout{3, "opencl:2"}, layout{2, "opencl"}, runtime.Split2D()),
	)

	It("keep the newest two, as ordinary .npy files, and leave other files alone", func() {
		Expect(os.MkdirAll(filepath.Join(dir, ".draft-LEFTBEHIND"), 0o777)).To(Succeed())
		Expect(os.Mkdir(filepath.Join(dir, "checkpoint-1"), 0o777)).To(Succeed())
		prepare()
		Expect(visible(dir)).To(Equal([]string{"checkpoint-000002", "checkpoint-000003", "checkpoint-1"}))
		Expect(visible(newest(""))).To(Equal([]string{"manifest.json", "pond.npy"}))
		alone.run(func(q *queue) {
			Expect(must(runtime.Load[int32](q, newest("pond.npy"))).Fetch()).To(Equal(serialCrosses(pondShape, 6, false)))
		})
	})

	It("are written while later tasks run, and appear only when whole", func() {
		reached, gate := make(chan struct{}), make(chan struct{})
		alone.run(func(q *queue) {
			b, checkpoints := counted(q, grid.Size(8)), runtime.NewCheckpoints[int](q, dir, "p")
			checkpoints.Save(1, runtime.Buffers{"b": b})
			q.Flush()
			Eventually(reached).Should(Receive())
			for range 1000 { // far more than a program may run ahead
				q.Submit(increment(b))
			}
			Expect(b.Fetch()).To(Equal(countFrom(1000, 8)))
			Expect(filepath.Join(dir, "checkpoint-000001")).NotTo(BeADirectory())
			close(gate)
			Expect(checkpoints.Wait()).To(Succeed())
			Expect(must(runtime.Load[int32](q, filepath.Join(dir, "checkpoint-000001", "b.npy"))).Fetch()).To(Equal(countFrom(0, 8)))
		}, engine.Configure(func(c *engine.Config) { c.Transport = holdingTransport{c.Transport, reached, gate} }))
	})

	It("hold buffers of every kind, and a state of any text", func() {
		saved := progress{7, 0.1, "<\"größe\"\n>"}
		three.run(func(q *queue) {
			buffers, _ := everyKind(q, true)
			runtime.NewCheckpoints[progress](q, dir, "kinds").Save(saved, buffers)
		})
		old := GinkgoT().TempDir() // the checkpoint of format 1 in testdata must open for good: never rewrite it
		Expect(os.CopyFS(old, os.DirFS("testdata/checkpoints-v1"))).To(Succeed())
		for _, dir := range []string{dir, old} {
			layout{2, "cpu"}.run(func(q *queue) {
				var restored progress
				buffers, check := everyKind(q, false)
				Expect(runtime.NewCheckpoints[progress](q, dir, "kinds").Restore(&restored, buffers)).To(BeTrue())
				Expect(restored).To(Equal(saved))
				check()
			})
		}
	})

	It("check every block of a large file, whichever node reads it", func() {
		shape := grid.Size(10 << 20)
		three.run(func(q *queue) {
			runtime.NewCheckpoints[int](q, dir, "p").Save(1, runtime.Buffers{"b": runtime.NewBuffer[int32](q, shape)})
		})
		edit(filepath.Join(dir, "checkpoint-000001", "b.npy"), func(b []byte) []byte { b[len(b)-1]++; return b })
		Expect(refusal("p", func(q *queue) runtime.Buffers { return runtime.Buffers{"b": runtime.NewBuffer[int32](q, shape)} })).
			To(ContainSubstring("b.npy does not match its checksum, in the block that starts at byte 33554432"))
	})

	DescribeTable("name a damaged one, once, and use the one before", func(file string, change func([]byte) []byte, problem string) {
		prepare()
		if change == nil {
			Expect(os.Remove(newest(file))).To(Succeed())
		} else {
			edit(newest(file), change)
		}
		log := resumesFrom(three, 4)
		Expect(strings.Count(log, "checkpoint-000003 is damaged")).To(Equal(1), log)
		Expect(log).To(ContainSubstring(problem))
		Expect(visible(dir)).To(Equal([]string{"checkpoint-000004", "checkpoint-000005"}))
	},
		Entry("a flipped bit", "pond.npy", func(b []byte) []byte { b[200] ^= 1; return b }, "pond.npy does not match its checksum"),
		Entry("a truncated file", "pond.npy", func(b []byte) []byte { return b[:300] }, "pond.npy has 300 bytes"),
		Entry("a missing file", "pond.npy", nil, "finds no pond.npy"),
		Entry("a missing manifest", "manifest.json", nil, "manifest.json: no such file"),
		Entry("a truncated manifest", "manifest.json", func(b []byte) []byte { return b[:50] }, "not valid JSON"),
		Entry("another step", "manifest.json", func(b []byte) []byte { return bytes.Replace(b, []byte(`"Step":6`), []byte(`"Step":8`), 1) },
			"manifest.json does not match its checksum"),
	)

	It("do not mind how an editor saves the manifest", func() {
		prepare()
		edit(newest("manifest.json"), func(b []byte) []byte {
			return append([]byte("\ufeff"), bytes.ReplaceAll(b, []byte(`,"`), []byte(",\r\n\t\""))...)
		})
		Expect(resumesFrom(alone, 6)).NotTo(ContainSubstring("damaged"))
	})

	It("do not start afresh when all are damaged", func() {
		prepare()
		for _, name := range visible(dir) {
			Expect(os.Truncate(filepath.Join(dir, name, "pond.npy"), 0)).To(Succeed())
		}
		Expect(refusal("crosses", pond)).To(MatchRegexp("no checkpoint is whole.*000003 is damaged.*000002 is damaged"))
	})

	It("refuse those of another program, other buffers or a newer format", func() {
		prepare()
		Expect(refusal("heat", pond)).To(ContainSubstring(`belongs to the program "crosses", not to "heat"`))
		for problem, buffers := range map[string]func(*queue) runtime.Buffers{
			"is 13x9 of int32, but the program's is 9x13 of int32": func(q *queue) runtime.Buffers { return runtime.Buffers{"pond": counted(q, grid.Size(9, 13))} },
			"but the program's is 13x9 of float32": func(q *queue) runtime.Buffers {
				return runtime.Buffers{"pond": runtime.NewBuffer[float32](q, pondShape)}
			},
			`it has no buffer "lake"`:  func(q *queue) runtime.Buffers { return runtime.Buffers{"lake": counted(q, pondShape)} },
			`it has a buffer "pond"`:   func(*queue) runtime.Buffers { return nil },
			`"../x" cannot name`:       func(q *queue) runtime.Buffers { return runtime.Buffers{"../x": counted(q, pondShape)} },
			`the buffer "pond" is nil`: func(*queue) runtime.Buffers { return runtime.Buffers{"pond": (*runtime.Buffer[int32])(nil)} },
		} {
			Expect(refusal("crosses", buffers)).To(ContainSubstring(problem))
		}
		alone.run(func(q *queue) {
			_, err := runtime.NewCheckpoints[struct{ Step int }](q, dir, "crosses").Restore(&struct{ Step int }{}, pond(q))
			Expect(err).To(MatchError(ContainSubstring(`unknown field "Time"`)))
		})
		const future = `{"format":2}`
		edit(newest("manifest.json"), func([]byte) []byte {
			return fmt.Appendf(nil, `{"crc32c": %d, "manifest": %s}`, crc32.Checksum([]byte(future), crc32.MakeTable(crc32.Castagnoli)), future)
		})
		Expect(refusal("crosses", pond)).To(ContainSubstring("it has format 2"))
	})

	It("refuse a state that lacks a field, unless it may be left out", func() {
		type before struct{ Runs []struct{ Step int } }
		type after struct{ Runs []struct{ Step, Seed int } }
		type optional struct {
			Seed int `json:",omitzero"`
			Runs []struct{ Step int }
		}
		alone.run(func(q *queue) {
			runtime.NewCheckpoints[before](q, dir, "p").Save(before{make([]struct{ Step int }, 2)}, nil)
		})
		alone.run(func(q *queue) {
			_, err := runtime.NewCheckpoints[after](q, dir, "p").Restore(&after{}, nil)
			Expect(err).To(MatchError(ContainSubstring(`lacks the field "Seed"`)))
		})
		alone.run(func(q *queue) {
			Expect(runtime.NewCheckpoints[optional](q, dir, "p").Restore(&optional{}, nil)).To(BeTrue())
		})
	})

	It("do not start afresh inside a checkpoint", func() {
		prepare()
		dir = newest("")
		Expect(refusal("crosses", pond)).To(ContainSubstring("is one checkpoint; name the directory that holds it"))
	})

	It("report nodes that restore different things", func() {
		prepare()
		restore := func(q *queue, program, name string) {
			_, _ = runtime.NewCheckpoints[progress](q, dir, program).Restore(&progress{}, runtime.Buffers{name: counted(q, pondShape)})
		}
		Expect(three.fail(func(q *queue) { restore(q, "crosses", []string{"pond", "lake", "pond"}[q.Node()]) })).
			To(HaveEach(MatchRegexp(`(?s)diverged.*buffers: lake`)))
		Expect(three.fail(func(q *queue) { restore(q, []string{"crosses", "heat", "crosses"}[q.Node()], "pond") })).
			To(HaveEach(MatchRegexp(`(?s)diverged.*program: heat`)))
	})

	It("are not held back by look-ahead", func() {
		alone.run(func(q *queue) {
			q.SetLookahead(runtime.LookaheadInfinite)
			runtime.NewCheckpoints[int](q, dir, "p").Save(1, pond(q))
			Eventually(filepath.Join(dir, "checkpoint-000001")).Should(BeADirectory())
		})
	})

	It("leave no draft when the job fails in the middle of one", func() {
		reached, gate := make(chan struct{}), make(chan struct{})
		defer close(gate)
		Expect(alone.fail(func(q *queue) {
			runtime.NewCheckpoints[int](q, dir, "p").Save(1, pond(q))
			Eventually(reached).Should(Receive())
			Expect(visible(dir)).To(ConsistOf(HavePrefix(".draft-")))
			q.Submit(runtime.MasterTask{Name: "give up", Go: func(*runtime.Chunk) error { return os.ErrDeadlineExceeded }})
		}, engine.Configure(func(c *engine.Config) { c.Transport = holdingTransport{c.Transport, reached, gate} }))).
			To(HaveEach(ContainSubstring("give up")))
		Expect(visible(dir)).To(BeEmpty())
	})

	It("never replace those that the job has not restored", func() {
		prepare()
		Expect(three.fail(func(q *queue) { runtime.NewCheckpoints[int](q, dir, "heat").Save(1, pond(q)) })).
			To(HaveEach(ContainSubstring("holds checkpoint-000003, which this job has not restored")))
		resumesFrom(alone, 6)
	})

	It("are kept from a second job", func() {
		alone.run(func(q *queue) {
			simulate(q, dir, 0)
			Expect(refusal("crosses", pond)).To(ContainSubstring("is in use by another job"))
		})
	})

	It("fail the job if they cannot be written", func() {
		Expect(os.MkdirAll(filepath.Dir(dir), 0o777)).To(Succeed())
		Expect(os.WriteFile(dir, nil, 0o666)).To(Succeed())
		Expect(three.fail(func(q *queue) { runtime.NewCheckpoints[int](q, dir, "p").Save(1, pond(q)) })).
			To(HaveEach(MatchRegexp(`checkpoint_test.go:\d+: writing a checkpoint to .*not a directory`)))
	})

	It("refuse a state that JSON would not keep whole", func() {
		type hidden struct{ Inner []struct{ step int } }
		Expect(alone.fail(func(q *queue) { runtime.NewCheckpoints[hidden](q, dir, "p") })).To(HaveEach(ContainSubstring("leave out the field step")))
		Expect(alone.fail(func(q *queue) { runtime.NewCheckpoints[map[string]any](q, dir, "p") })).To(HaveEach(ContainSubstring("use a concrete type")))
		Expect(alone.fail(func(q *queue) { runtime.NewCheckpoints[float64](q, dir, "p").Save(math.NaN(), nil) })).To(HaveEach(ContainSubstring("NaN")))
		type stamped struct {
			time.Time
			Step int
		}
		Expect(alone.fail(func(q *queue) { runtime.NewCheckpoints[*stamped](q, dir, "p") })).To(HaveEach(ContainSubstring("only the embedded time.Time")))
		Expect(dir).NotTo(BeAnExistingFile())
	})
})

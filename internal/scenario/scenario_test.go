package scenario_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/celer/celer/internal/scenario"
)

func TestScenarios(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Scenarios")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// generate returns the result as the command prints it.
func generate(text string) (*scenario.Result, error) {
	program, err := scenario.Read(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	result, err := program.Generate()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	Expect(result.Write(&out)).To(Succeed())
	Expect(out.String()).NotTo(ContainSubstring("null"))
	var printed scenario.Result
	return &printed, json.Unmarshal(out.Bytes(), &printed)
}

// reach returns, for each task, the set of those that it follows.
func reach(tasks []scenario.Task) []string {
	sets, printed := make([]big.Int, len(tasks)), make([]string, len(tasks))
	for i, task := range tasks {
		for _, deps := range [][]int{task.TrueDeps, task.AntiDeps} {
			for _, dep := range deps {
				sets[i].SetBit(sets[i].Or(&sets[i], &sets[dep]), dep, 1)
			}
		}
		printed[i] = sets[i].Text(2)
	}
	return printed
}

var _ = Describe("Celerity's results", func() {
	paths, _ := filepath.Glob("testdata/*.json")

	It("are at hand", func() { Expect(len(paths)).To(BeNumerically(">", 40)) })

	for _, path := range paths {
		It("are matched or bettered for "+filepath.Base(path), func() {
			text := must(os.ReadFile(path))
			var file struct{ Expected scenario.Result }
			Expect(json.Unmarshal(text, &file)).To(Succeed())
			ours, theirs := must(generate(string(text))), file.Expected

			Expect(reach(ours.Tasks)).To(And(Not(BeEmpty()), Equal(reach(theirs.Tasks))))
			for i, want := range theirs.Tasks {
				got := ours.Tasks[i]
				Expect(got.Transfers).To(HaveLen(len(want.Transfers)), want.Name)
				for j, transfer := range want.Transfers {
					Expect(got.Transfers[j].Pilots).To(BeNumerically("<=", transfer.Pilots), want.Name)
					got.Transfers[j].Pilots = transfer.Pilots
				}
				got.AntiDeps = want.AntiDeps
				Expect(got).To(Equal(want))
			}

			Expect(theirs.Instructions).To(HaveKey("default"))
			Expect(ours.Instructions).To(And(HaveKey("none"), HaveKey("infinite")))
			for profile, counters := range theirs.Instructions {
				Expect(ours.Instructions[profile]).To(HaveLen(len(counters)))
				for _, counter := range []string{"send_bytes", "device_kernel", "host_task"} {
					Expect(ours.Instructions[profile][counter]).To(Equal(counters[counter]), "%s under %s", counter, profile)
				}
				for counter, limits := range counters {
					for node, limit := range limits {
						got := ours.Instructions[profile][counter][node]
						Expect(got).To(BeNumerically("<=", limit), "%s on node %d under %s", counter, node, profile)
						Expect(got > 0).To(Equal(limit > 0), "whether there is any %s on node %d under %s", counter, node, profile)
					}
				}
			}
		})
	}
})

const (
	fill   = `{"name":"fill","kind":"device","range":[8],"accesses":[{"buffer":"a","mode":"discard_write","mapper":{"kind":"one_to_one"}}]}`
	buffer = `{"name":"a","extent":[8],"elem_bytes":4}`
)

func program(tasks ...string) string {
	return `{"nodes":2,"devices":1,"buffers":[` + buffer + `],` + "\n" + `"tasks":[` + strings.Join(tasks, ",") + `]}`
}

func edited(old, replacement string) string {
	return strings.Replace(program(fill), old, replacement, 1)
}

func repeat(n int, tasks ...string) string {
	return fmt.Sprintf(`{"repeat":%d,"tasks":[%s]}`, n, strings.Join(tasks, ","))
}

var _ = Describe("A scenario", func() {
	It("counts what its one kernel per node needs", func() {
		result := must(generate(program(fill)))
		Expect(result.Tasks[0].Kernels).To(Equal([]scenario.Kernel{
			{Node: 0, Box: scenario.Box{Offset: []int{0}, Range: []int{4}}}, {Node: 1, Box: scenario.Box{Offset: []int{4}, Range: []int{4}}},
		}))
		Expect(result.Instructions["default"]).To(And(HaveKeyWithValue("alloc_bytes", []int{16, 16}), HaveKeyWithValue("copy", []int{0, 0})))
	})

	It("expands nested blocks from the inside out", func() {
		var names []string
		for _, task := range must(generate(program(repeat(2, repeat(2, fill), `{"name":"look","kind":"master"}`), repeat(0, fill), repeat(9)))).Tasks {
			names = append(names, task.Name)
		}
		Expect(names).To(Equal([]string{"fill#0#0", "fill#1#0", "look#0", "fill#0#1", "fill#1#1", "look#1"}))
	})

	It("gives dependencies that no horizon hides", func() {
		reader := `{"kind":"master","accesses":[{"buffer":"a","mode":"read","mapper":{"kind":"all"}}]}`
		tasks := must(generate(program(fill, repeat(200, reader)))).Tasks
		Expect(tasks[1:]).To(HaveEach(HaveField("TrueDeps", []int{0})))
	})

	It("lists no chunk for a task without items", func() {
		task := must(generate(program(`{"kind":"device","range":[0],"reduction":{"buffer":"a"}}`))).Tasks[0]
		Expect(task).To(And(HaveField("Chunks", BeEmpty()), HaveField("Kernels", BeEmpty())))
	})

	It("sorts a task's transfers by their buffers' names", func() {
		both := func(mode, mapper string) string {
			access := `{"buffer":"%s","mode":"` + mode + `","mapper":{"kind":"` + mapper + `"}}`
			return `{"kind":"host","range":[8],"accesses":[` + fmt.Sprintf(access, "z") + "," + fmt.Sprintf(access, "a") + `]}`
		}
		text := strings.Replace(program(both("discard_write", "one_to_one"), both("read", "all")), buffer, `{"name":"z","extent":[8],"elem_bytes":4},`+buffer, 1)
		Expect(must(generate(text)).Tasks[1].Transfers).To(Equal([]scenario.Transfer{
			{Buffer: "a", From: 0, To: 1, Elements: 4, Pilots: 1}, {Buffer: "a", From: 1, To: 0, Elements: 4, Pilots: 1},
			{Buffer: "z", From: 0, To: 1, Elements: 4, Pilots: 1}, {Buffer: "z", From: 1, To: 0, Elements: 4, Pilots: 1},
		}))
	})

	DescribeTable("gives the same result", func(text string) {
		Expect(generate(text)).To(Equal(must(generate(program(fill)))))
	},
		Entry("with a byte-order mark and Windows line ends", "\ufeff"+strings.ReplaceAll(program(fill), "\n", "\r\n")+"\r\n"),
		Entry("in UTF-16", func() string {
			text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(program(fill))
			return text
		}()),
		Entry("whatever it expects", edited(`"nodes"`, `"expected":[{"anything":1.5}],"nodes"`)),
		Entry("with its defaults spelt out", edited(`"range":[8]`, `"range":[8],"offset":[0],"split":"1d","oversubscribe":1,"reduction":null`)),
	)

	DescribeTable("is refused in one line", func(text, message string) {
		_, err := generate(text)
		Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("\n")))))
	},
		EntryDescription("%[2]s"),
		Entry(nil, "", "the file is empty"),
		Entry(nil, program(fill)[:50], "the file ends in the middle"),
		Entry(nil, program(fill)+"{}", "line 2: the scenario ends here"),
		Entry(nil, program(fill, ""), "line 2: not JSON"),
		Entry(nil, "[]", "a scenario must be an object, not array"),
		Entry(nil, "{}", "tasks is missing"),
		Entry(nil, edited(`"nodes":2`, `"nodes":null`), "nodes is missing"),
		Entry(nil, edited(`,"elem_bytes":4`, ``), `buffers[0] "a": elem_bytes is missing`),
		Entry(nil, edited(`"range":[8]`, `"range":[8.5]`), "line 2: tasks.range must be a whole number, not number 8.5"),
		Entry(nil, edited(`"kind"`, `"oversubscibe":2,"kind"`), `unknown field "oversubscibe"`),
		Entry(nil, edited(`"nodes":2`, `"nodes":0`), "nodes must lie between 1 and 4096, not at 0"),
		Entry(nil, edited(`"devices":1`, `"devices":65`), "devices must lie between 1 and 64"),
		Entry(nil, edited(buffer, buffer+","+buffer), `buffers[1] "a": an earlier buffer has the same name`),
		Entry(nil, edited(`"extent":[8]`, `"extent":[1,2,3,4]`), "extent must have 1 to 3 entries, not 4"),
		Entry(nil, edited(`"extent":[8]`, `"extent":[1000000000,1000000000,1000000000]`), "past the limit of 2^40 bytes"),
		Entry(nil, edited(`"buffer":"a"`, `"buffer":"b\n"`), `tasks[0] "fill": accesses[0]: unknown buffer "b\n"`),
		Entry(nil, edited(`"device"`, `"gpu"`), `unknown kind "gpu"; there are "device", "host", "master"`),
		Entry(nil, edited(`"discard_write"`, `"discard-write"`), `unknown mode "discard-write" (did you mean "discard_write"?)`),
		Entry(nil, edited(`,"mapper":{"kind":"one_to_one"}`, ``), "mapper kind is missing"),
		Entry(nil, edited(`"one_to_one"`, `"one_to_one","by":[1]`), "the mapper one_to_one takes no by"),
		Entry(nil, edited(`"one_to_one"`, `"slice"`), "the mapper's dim is missing"),
		Entry(nil, edited(`"one_to_one"`, `"slice","dim":1`), "dim must lie between 0 and 0"),
		Entry(nil, edited(`"one_to_one"`, `"shift","by":[1,1]`), "the mapper's by is 2-D, but the buffer is 1-D"),
		Entry(nil, edited(`"one_to_one"`, `"neighborhood","extent":[-1]`), "extent must lie between 0 and"),
		Entry(nil, edited(`"range":[8]`, `"range":[8,8]`), "the task is 2-D and the buffer 1-D"),
		Entry(nil, edited(`"range":[8]`, `"range":[8],"offset":[0,0]`), "offset is 2-D, but range is 1-D"),
		Entry(nil, edited(`"device"`, `"master"`), "a master task has no range"),
		Entry(nil, edited(`"discard_write"`, `"write"`), `tasks[0]: kernel T1 "fill": read of unwritten data`),
		Entry(nil, edited(`"one_to_one"`, `"all"`), "overlapping writes"),
		Entry(nil, program(`{"kind":"master","reduction":{"buffer":"a"}}`), "only a kernel can perform a reduction"),
		Entry(nil, program(`{"repeat":2}`), "tasks[0]: a repeat block has repeat and tasks"),
		Entry(nil, program(repeat(-1, fill)), "repeat must lie between 0 and"),
		Entry(nil, program(repeat(1000, repeat(1000, repeat(1000, fill)))), "tasks[0].tasks[0]: the program is past the limit of 20000 tasks"),
		Entry(nil, program(repeat(300, `{"kind":"host","range":[1],"oversubscribe":4096}`)), "past the limit of 2000000 launches"),
		Entry(nil, program(strings.Repeat(`{"repeat":1,"tasks":[`, 33)+strings.Repeat("]}", 33)), "nested past the limit of 32"),
	)
})

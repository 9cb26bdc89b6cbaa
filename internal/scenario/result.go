package scenario

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
)

// A Result is what a program is lowered to.
type Result struct {
	Tasks []Task `json:"tasks"`
	// Instructions holds the counters of the profiles "none", "infinite" and "default".
	Instructions map[string]Counters `json:"instructions"`
}

// A Task is what one task is lowered to. Dependencies are indices into [Result.Tasks].
type Task struct {
	Name      string     `json:"name"`
	TrueDeps  []int      `json:"true_deps"`
	AntiDeps  []int      `json:"anti_deps"`
	Chunks    []Chunk    `json:"chunks"`
	Kernels   []Kernel   `json:"kernels"`
	Transfers []Transfer `json:"transfers"`
}

// A Box is some of a task's items.
type Box struct {
	Offset []int `json:"offset"`
	Range  []int `json:"range"`
}

// A Chunk is one node's share of a task.
type Chunk struct {
	Node cmdgraph.NodeID `json:"node"`
	Box
}

// A Kernel is a kernel instruction or, on device -1, a host-task instruction.
type Kernel struct {
	Node   cmdgraph.NodeID     `json:"node"`
	Device instrgraph.DeviceID `json:"device"`
	Box
}

// A Transfer is what one node sends another of one buffer so that a task can run.
type Transfer struct {
	Buffer    string          `json:"buffer"`
	From      cmdgraph.NodeID `json:"from"`
	To        cmdgraph.NodeID `json:"to"`
	Elements  int             `json:"elements"`
	Pilots    int             `json:"pilots"`
	Reduction bool            `json:"reduction,omitempty"`
}

// Counters holds one total per node for each counter.
type Counters map[string][]int

func newBox(box grid.Box) Box {
	b := Box{make([]int, box.Dims()), make([]int, box.Dims())}
	for axis := range box.Dims() {
		b.Offset[axis], b.Range[axis] = box.Min()[axis], box.Len(axis)
	}
	return b
}

func newCounters(nodes int) Counters {
	c := Counters{}
	for _, name := range []string{
		"alloc", "alloc_bytes", "alloc_bytes_host", "alloc_bytes_device", "copy", "copy_bytes", "resize_copy", "resize_copy_bytes",
		"send", "send_bytes", "receive", "split_receive", "await_receive", "gather_receive", "reduce", "device_kernel", "host_task",
	} {
		c[name] = make([]int, nodes)
	}
	return c
}

func (c Counters) count(node cmdgraph.NodeID, instr instrgraph.Record) {
	withBytes := func(name string, bytes int) {
		c[name][node]++
		c[name+"_bytes"][node] += bytes
	}
	switch i := instr.(type) {
	case *instrgraph.Alloc:
		withBytes("alloc", i.Bytes)
		if i.Purpose == instrgraph.ForBuffer && i.Allocation.Memory == instrgraph.HostMemory {
			c["alloc_bytes_host"][node] += i.Bytes
		} else if i.Purpose == instrgraph.ForBuffer {
			c["alloc_bytes_device"][node] += i.Bytes
		}
	case *instrgraph.Copy:
		bytes := i.Region.Area() * i.Buffer.ElemSize
		withBytes("copy", bytes)
		if i.Purpose == instrgraph.ForResize {
			withBytes("resize_copy", bytes)
		}
	case *instrgraph.Send:
		withBytes("send", i.Box.Area()*i.Buffer.ElemSize)
	case *instrgraph.Receive:
		c["receive"][node]++
	case *instrgraph.SplitReceive:
		c["split_receive"][node]++
	case *instrgraph.AwaitReceive:
		c["await_receive"][node]++
	case *instrgraph.GatherReceive:
		c["gather_receive"][node]++
	case *instrgraph.Reduce:
		c["reduce"][node]++
	case *instrgraph.Kernel:
		c["device_kernel"][node]++
	case *instrgraph.HostTask:
		c["host_task"][node]++
	}
}

// Write writes the result as JSON, with a line for each task and each profile.
func (r *Result) Write(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	write := func(text string) { _, _ = out.WriteString(text) }
	line := func(i int, key string, value any) {
		if i > 0 {
			write(",")
		}
		text, err := json.Marshal(value)
		if err != nil {
			panic(err) // a result holds only numbers, strings and lists
		}
		write("\n" + key + string(text))
	}
	write(`{"tasks":[`)
	for i := range r.Tasks {
		line(i, "", &r.Tasks[i])
	}
	write("],\n" + `"instructions":{`)
	for i, name := range slices.Sorted(maps.Keys(r.Instructions)) {
		line(i, `"`+name+`":`, r.Instructions[name])
	}
	write("}}\n")
	return out.Flush()
}

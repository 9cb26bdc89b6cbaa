package testutil

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/celer/celer/cmdgraph"
	"github.com/celer/celer/grid"
	"github.com/celer/celer/instrgraph"
	"github.com/celer/celer/taskgraph"
	"github.com/celer/celer/testutil/internal/query"
)

// A Filter picks records. Using one stops the test if it could never match: because it names a task,
// buffer, node or device that does not exist, or does not apply to the kind of record at hand.
type Filter = query.Filter

// Is picks the records of kind K.
func Is[K any]() Filter {
	return query.NewFilter(fmt.Sprintf("Is[%v]()", reflect.TypeFor[K]()), nil, query.On(func(K) bool { return true }))
}

// Where picks the records of kind K for which a predicate holds.
func Where[K any](predicate func(K) bool) Filter {
	return query.NewFilter(fmt.Sprintf("Where(func(%v))", reflect.TypeFor[K]()), nil, query.On(predicate))
}

// WithID picks a task, command or instruction by its id, or a pilot by its message id.
func WithID[I taskgraph.ID | cmdgraph.ID | instrgraph.ID | instrgraph.MessageID](id I) Filter {
	text := fmt.Sprintf("WithID(%v)", id)
	switch id := any(id).(type) {
	case taskgraph.ID:
		return query.NewFilter(text, hasTask(id), query.On(func(r *taskgraph.Record) bool { return r.ID == id }))
	case cmdgraph.ID:
		return query.NewFilter(text, nil, query.On(func(r cmdgraph.Record) bool { return r.Links().ID == id }))
	case instrgraph.ID:
		return query.NewFilter(text, nil, query.On(func(r instrgraph.Record) bool { return r.Links().ID == id }))
	default:
		return query.NewFilter(text, nil, query.On(func(p instrgraph.Pilot) bool { return p.Message == id }))
	}
}

// OfTask picks a task and what carries it out: executions, kernels, host tasks, fences, horizons and
// epochs. For the transfers, copies and allocations that prepare it, see [For].
func OfTask(id taskgraph.ID) Filter {
	is := func(task *taskgraph.Record) bool { return task.ID == id }
	return query.NewFilter(fmt.Sprintf("OfTask(%v)", id), hasTask(id), append(running(is),
		madeFor[*cmdgraph.Fence](is), madeFor[*cmdgraph.Horizon](is), madeFor[*cmdgraph.Epoch](is),
		madeFor[*instrgraph.Fence](is), madeFor[*instrgraph.Horizon](is), madeFor[*instrgraph.Epoch](is))...)
}

// Named picks the tasks of one name, and their executions, kernels and host tasks.
func Named(name string) Filter {
	named := func(task *taskgraph.Record) bool { return task.Name == name }
	check := func(job *query.Job) error {
		var names []string
		for _, task := range job.Tasks() {
			if named(task) {
				return nil
			}
			names = append(names, task.Name)
		}
		return unknownName("task", name, names)
	}
	return query.NewFilter(fmt.Sprintf("Named(%q)", name), check, running(named)...)
}

// OfKind picks the tasks of one kind.
func OfKind(kind taskgraph.Kind) Filter {
	return query.NewFilter(fmt.Sprintf("OfKind(%v)", kind), nil, query.On(func(r *taskgraph.Record) bool { return r.Kind == kind }))
}

// For picks all that was made for the tasks that another filter picks: For(Named("step")) has the
// pushes, copies and allocations that those tasks caused, besides their kernels.
func For(tasks Filter) Filter { return query.Through("For", tasks, anythingMadeFor) }

// AfterTask picks the tasks that were submitted later than one, and all that was made for them.
func AfterTask(id taskgraph.ID) Filter {
	later := func(task *taskgraph.Record) bool { return task.ID > id }
	return query.NewFilter(fmt.Sprintf("AfterTask(%v)", id), hasTask(id), anythingMadeFor(later)...)
}

func madeFor[K any](test func(*taskgraph.Record) bool) query.Case {
	return query.On(func(record K) bool {
		task := query.TaskOf(record)
		return task != nil && test(task)
	})
}

func running(test func(*taskgraph.Record) bool) []query.Case {
	return []query.Case{
		query.On(test), madeFor[*cmdgraph.Execution](test), madeFor[*instrgraph.Kernel](test), madeFor[*instrgraph.HostTask](test),
	}
}

func anythingMadeFor(test func(*taskgraph.Record) bool) []query.Case {
	return []query.Case{
		query.On(test), madeFor[cmdgraph.Record](test), madeFor[instrgraph.Record](test),
	}
}

func hasTask(id taskgraph.ID) func(*query.Job) error {
	return func(job *query.Job) error {
		if n := taskgraph.ID(len(job.Tasks())); id < 0 || id >= n {
			return fmt.Errorf("there is no task %v; the last is %v", id, n-1)
		}
		return nil
	}
}

// listedNames is how many of the names in use a failure offers.
const listedNames = 20

func unknownName(what, name string, names []string) error {
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	return fmt.Errorf("no %s is named %q; names in use: %q", what, name, names[:min(len(names), listedNames)])
}

// OnDevice picks the kernels that run on a device.
func OnDevice(device instrgraph.DeviceID) Filter {
	check := func(job *query.Job) error {
		if device < 0 || int(device) >= job.Devices {
			return fmt.Errorf("there is no device %v; a node has %d", device, job.Devices)
		}
		return nil
	}
	return query.NewFilter(fmt.Sprintf("OnDevice(%v)", device), check, query.On(func(k *instrgraph.Kernel) bool { return k.Device == device }))
}

// OfBuffer picks the commands, instructions and pilots that move, allocate or free a buffer's data.
func OfBuffer(b *taskgraph.Buffer) Filter {
	check := func(job *query.Job) error {
		if !slices.ContainsFunc(buffersOf(job), func(known *taskgraph.Buffer) bool { return known == b }) {
			return fmt.Errorf("buffer %v belongs to another context", b)
		}
		return nil
	}
	return query.NewFilter(fmt.Sprintf("OfBuffer(%v)", b), check, tiedToBuffer(func(id taskgraph.BufferID) bool { return id == b.ID })...)
}

func buffersOf(job *query.Job) []*taskgraph.Buffer {
	var buffers []*taskgraph.Buffer
	if job.Buffers != nil {
		buffers = slices.Clone(job.Buffers())
	}
	for _, task := range job.Tasks() {
		buffers = slices.AppendSeq(buffers, task.Buffers)
	}
	return buffers
}

func tiedToBuffer(test func(taskgraph.BufferID) bool) []query.Case {
	is := func(b *taskgraph.Buffer) bool { return b != nil && test(b.ID) }
	return append(transferring(func(id cmdgraph.TransferID) bool { return test(id.Buffer) }),
		query.On(func(r *instrgraph.Alloc) bool { return is(r.Buffer) }),
		query.On(func(r *instrgraph.Free) bool { return is(r.Buffer) }),
		query.On(func(r *instrgraph.Copy) bool { return is(r.Buffer) }),
		query.On(func(r *instrgraph.Reduce) bool { return is(r.Buffer) }),
		query.On(func(r *instrgraph.Fence) bool { return is(r.Buffer) }))
}

// OfTransfer picks the commands, instructions and pilots of one transfer.
func OfTransfer(id cmdgraph.TransferID) Filter {
	is := func(other cmdgraph.TransferID) bool { return other == id }
	check := func(job *query.Job) error {
		if err := hasTask(id.Task)(job); err != nil {
			return err
		}
		task := job.Tasks()[id.Task]
		for b := range task.Buffers {
			if b.ID == id.Buffer {
				return nil
			}
		}
		return fmt.Errorf("%v does not use buffer %v", task, id.Buffer)
	}
	return query.NewFilter(fmt.Sprintf("OfTransfer(%v)", id), check, transferring(is)...)
}

func transferring(test func(cmdgraph.TransferID) bool) []query.Case {
	return []query.Case{
		query.On(func(r *cmdgraph.Push) bool { return test(r.Transfer) }),
		query.On(func(r *cmdgraph.AwaitPush) bool { return test(r.Transfer) }),
		query.On(func(r *cmdgraph.Reduction) bool { return test(r.Transfer) }),
		query.On(func(r *instrgraph.Send) bool { return test(r.Transfer) }),
		query.On(func(r *instrgraph.Receive) bool { return test(r.Transfer) }),
		query.On(func(r *instrgraph.SplitReceive) bool { return test(r.Transfer) }),
		query.On(func(r *instrgraph.AwaitReceive) bool { return test(r.Transfer) }),
		query.On(func(r *instrgraph.GatherReceive) bool { return test(r.Transfer) }),
		query.On(func(p instrgraph.Pilot) bool { return test(p.Transfer) }),
	}
}

// To picks the pushes, sends and pilots that go to a node.
func To(node cmdgraph.NodeID) Filter {
	check := func(job *query.Job) error {
		if node < 0 || int(node) >= job.Nodes {
			return fmt.Errorf("there is no node %v; the job has %d", node, job.Nodes)
		}
		return nil
	}
	return query.NewFilter(fmt.Sprintf("To(%v)", node), check,
		query.On(func(p *cmdgraph.Push) bool {
			return slices.ContainsFunc(p.Targets, func(t cmdgraph.Target) bool { return t.Node == node })
		}),
		query.On(func(s *instrgraph.Send) bool { return s.To == node }),
		query.On(func(p instrgraph.Pilot) bool { return p.To == node }))
}

// WithBox picks the sends and pilots of exactly one box.
func WithBox(box grid.Box) Filter {
	check := func(job *query.Job) error {
		holds := func(b *taskgraph.Buffer) bool { return b.Shape.Dims() == box.Dims() && b.Box().Covers(box) }
		if !box.Empty() && !slices.ContainsFunc(buffersOf(job), holds) {
			return fmt.Errorf("no %d-D buffer holds %v", box.Dims(), box)
		}
		return nil
	}
	return query.NewFilter(fmt.Sprintf("WithBox(%v)", box), check,
		query.On(func(s *instrgraph.Send) bool { return s.Box == box }),
		query.On(func(p instrgraph.Pilot) bool { return p.Box == box }))
}

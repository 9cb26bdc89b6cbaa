package proptest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/runtime"
	"github.com/celer/celer/taskgraph"
)

// collectiveGroups is how many groups a program uses, the default one included.
const collectiveGroups = 3

// A node plays a program on one queue.
type node struct {
	*job
	q        *runtime.Queue
	delays   *delays
	arrays   map[*buffer]array
	groups   [collectiveGroups]runtime.Group
	objects  []hostObject
	deferred []func() error // checks of fences that the program did not wait for
	// ran says which steps had items on this node.
	ran []atomic.Bool
}

type hostObject struct {
	*runtime.HostObject[*journal]
	journal *journal
	owned   bool
}

// A journal lists the steps that affected it, and then a -1 if it was closed.
type journal struct{ steps []int }

func (j *journal) Clone() *journal { return &journal{slices.Clone(j.steps)} }

func (j *journal) Close() error {
	j.steps = append(j.steps, -1)
	return nil
}

func (n *node) play(q *runtime.Queue) error {
	n.q, n.arrays, n.ran = q, map[*buffer]array{}, make([]atomic.Bool, len(n.steps))
	for i := 1; i < len(n.groups); i++ {
		n.groups[i] = q.NewGroup()
	}
	for i, s := range n.steps {
		n.delays.pause()
		if err := n.step(i, s); err != nil {
			return err
		}
	}
	for _, check := range n.deferred {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) step(i int, s step) error {
	switch s := s.(type) {
	case create:
		n.arrays[s.buffer] = newArray(n.q, s)
	case clone:
		n.arrays[s.to] = n.arrays[s.from].clone()
	case release:
		n.arrays[s.buffer].Release()
	case fence:
		return n.fence(i, s)
	case createObject:
		j := &journal{}
		if s.owned {
			n.objects = append(n.objects, hostObject{runtime.NewHostObject(n.q, j), j, true})
		} else {
			n.objects = append(n.objects, hostObject{runtime.BorrowHostObject(n.q, &j), j, false})
		}
	case fenceObject:
		future := n.objects[s.object].Fence()
		n.deferred = append(n.deferred, func() error {
			j, err := future.Get()
			if err != nil {
				return err
			}
			return n.checkJournal(s.object, j.steps, i)
		})
	case releaseObject:
		n.objects[s.object].Release()
	case setLookahead:
		n.q.SetLookahead(s.mode)
	case *task:
		n.q.Submit(n.task(i, s))
	case control:
		return n.control(i, s)
	}
	return nil
}

func (n *node) fence(i int, s fence) error {
	get := n.arrays[s.buffer].fence(s.box)
	check := func() error {
		values, err := get()
		if err != nil {
			return err
		}
		var got []uint64
		for p := range s.box.Points {
			if !s.buffer.spoilt[s.buffer.shape.Box().Index(p)] {
				got = append(got, values[s.box.Index(p)])
			}
		}
		if len(values) != s.box.Area() || !slices.Equal(got, n.want[i]) {
			return fmt.Errorf("step %d gives\n%v, not\n%v", i, got, n.want[i])
		}
		return nil
	}
	if s.wait {
		return check()
	}
	n.deferred = append(n.deferred, check)
	return nil
}

func (n *node) control(i int, c control) error {
	switch c {
	case flush:
		n.q.Flush()
		return nil
	case wait:
		return n.q.Wait()
	default:
		if err := n.q.Barrier(); err != nil {
			return err
		}
		return n.checkRuns(i)
	}
}

// checkJournal compares a journal with the steps before the given one that affected it on this node.
func (n *node) checkJournal(o object, got []int, before int) error {
	var want []int
	for i, s := range n.steps[:before] {
		if t, ok := s.(*task); ok && slices.Contains(t.effects, o) && n.ran[i].Load() {
			want = append(want, i)
		}
	}
	if before == len(n.steps) && n.objects[o].owned {
		want = append(want, -1)
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("before step %d, object %d has seen the steps %v, not %v", before, o, got, want)
	}
	return nil
}

// A body is the Go code of one step's task.
type body struct {
	*node
	*task
	step            int
	salt            *runtime.ScalarArg[uint64]
	views, partials []func(*runtime.Chunk) view
	affected        []*runtime.Effect[*journal]
}

func (n *node) task(step int, t *task) runtime.Task {
	b := &body{node: n, task: t, step: step, salt: runtime.Scalar(uint64(step))}
	args := []runtime.Arg{b.salt}
	for i := range t.reductions {
		arg, open := n.arrays[t.reductions[i].buffer].reduce(&t.reductions[i])
		args, b.partials = append(args, arg), append(b.partials, open)
	}
	for i := range t.accesses {
		arg, open := n.arrays[t.accesses[i].buffer].access(&t.accesses[i])
		args, b.views = append(args, arg), append(b.views, open)
	}
	for _, o := range t.effects {
		effect := n.objects[o].Affect()
		args, b.affected = append(args, effect), append(b.affected, effect)
	}
	name, hints := fmt.Sprint("step ", step), []runtime.Hint{runtime.Split1D(), runtime.Oversubscribe(t.pieces)}
	if t.twoD {
		hints[0] = runtime.Split2D()
	}
	onHost := func(ch *runtime.Chunk) error { return b.runOnHost(ch, nil) }
	switch t.kind {
	case taskgraph.Host:
		return runtime.HostTask{Name: name, Range: t.items, Args: args, Go: onHost, SplitConstraint: t.constraint, Hints: hints}
	case taskgraph.Master:
		return runtime.MasterTask{Name: name, Args: args, Go: onHost}
	case taskgraph.Collective:
		return runtime.CollectiveTask{Name: name, Group: n.groups[t.group], Args: args, Go: b.runOnHost}
	}
	k := runtime.Kernel{Name: name, Range: t.items, Args: args, WorkGroup: t.workGroup, SplitConstraint: t.constraint, Hints: hints}
	if n.onOpenCL(t) {
		k.OpenCL = t.source()
		return k
	}
	k.Go = func(ch *runtime.Chunk) {
		if err := b.run(ch, nil); err != nil {
			ch.Fail(err)
		}
	}
	return k
}

func (b *body) runOnHost(ch *runtime.Chunk, comm *runtime.Communicator) error {
	if b.kind == taskgraph.Master && b.q.Node() != 0 || comm != nil && ch.Box != grid.Span(b.q.Node(), b.q.Node()+1) {
		return fmt.Errorf("%v runs on the wrong node", ch.Box)
	}
	b.delays.pause()
	b.ran[b.step].Store(true)
	for _, effect := range b.affected {
		j := *effect.Value(ch)
		j.steps = append(j.steps, b.step)
	}
	defer b.delays.pause()
	return b.run(ch, comm)
}

func (b *body) run(ch *runtime.Chunk, comm *runtime.Communicator) error {
	for axis := range ch.Box.Dims() {
		if group := b.workGroup; group.Dims() > 0 && ch.Box.Shape() != group || group.Dims() == 0 && ch.Box.Len(axis)%b.constraint.Len(axis) != 0 {
			return fmt.Errorf("the chunk %v cuts a work group or breaks the constraint", ch.Box)
		}
	}
	var views, partials []view
	for _, open := range b.views {
		views = append(views, open(ch))
	}
	for _, open := range b.partials {
		partials = append(partials, open(ch))
	}
	for point := range ch.Box.Points {
		item := ch.Range().Index(point)
		hash, err := b.hash(b.salt.Value(ch), item, views, comm)
		if err != nil {
			return err
		}
		b.runs[b.step][item].Add(1)
		for i := range b.accesses {
			for _, e := range b.accesses[i].writes[item] {
				views[i].set(e, written(hash, e))
			}
		}
		for i := range b.reductions {
			partials[i].set(b.reductions[i].contribution(hash, i))
		}
	}
	return nil
}

var errWrongInput = errors.New("it read other values than the interpreter did")

// hash does an item's reading. Comparing it at once points at the first task that sees a wrong value.
func (b *body) hash(salt uint64, item int, views []view, comm *runtime.Communicator) (uint64, error) {
	hash := mix(salt, uint64(item))
	for i := range b.accesses {
		for _, e := range b.accesses[i].reads[item] {
			hash = mix(hash, views[i].at(e))
		}
	}
	if comm != nil {
		gathered, err := comm.AllGather(binary.LittleEndian.AppendUint64(nil, hash))
		if err != nil {
			return 0, err
		}
		for _, bytes := range gathered {
			hash = mix(hash, binary.LittleEndian.Uint64(bytes))
		}
	}
	if hash != b.want[b.step][item] {
		return 0, fmt.Errorf("item %d: %w", item, errWrongInput)
	}
	return hash, nil
}

package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/checkpoint"
	"github.com/celer/celer/internal/divergence"
)

// Checkpoints saves a program's buffers and its own state S, such as a step counter, so that a later job can
// carry on from there on any number of nodes and devices. S is stored as JSON.
//
// Each checkpoint is a directory of .npy files with a manifest. It appears whole or not at all, and the
// newest two are kept. docs/checkpoints.md has the details.
type Checkpoints[S any] struct {
	queue  *Queue
	group  Group
	writer *HostObject[*checkpointWriter]
}

// Buffers names the buffers of a checkpoint. Each name becomes a file's, and may hold letters, digits, '_',
// '-' and '.'.
type Buffers map[string]AnyBuffer

// AnyBuffer is a *[Buffer] of any element type.
type AnyBuffer interface {
	Shape() grid.Shape

	elem() reflect.Type
	snapshot(w *Effect[*checkpointWriter], part *checkpoint.Part, site string)
	restore(path, site string) error
}

// NewCheckpoints returns the checkpoints in a directory that all nodes share, and that one job uses at a
// time. It is created when first needed. The program's name is stored with each checkpoint, and those with
// another are refused.
func NewCheckpoints[S any](q *Queue, dir, program string) *Checkpoints[S] {
	site := q.site()
	if dir == "" {
		q.engine.Fail(fmt.Errorf("%s: the directory for checkpoints has no name", site))
	} else if err := checkState(reflect.TypeFor[S](), map[reflect.Type]bool{}); err != nil {
		q.engine.Fail(fmt.Errorf("%s: %w", site, err))
	}
	q.engine.Agree("new checkpoints", "", site, divergence.Fact{Label: "program", Value: program})
	writer := &checkpointWriter{queue: q, store: checkpoint.NewStore(dir, program, q.Node(), q.Nodes())}
	q.engine.OnClose(writer.abandon)
	return &Checkpoints[S]{q, q.NewGroup(), NewHostObject(q, writer)}
}

// arrays describes the buffers in the order of their names, which is the same on every node.
func (b Buffers) arrays() (arrays []checkpoint.Array, err error) {
	names := slices.Sorted(maps.Keys(b))
	for _, name := range names {
		if b[name] == nil || reflect.ValueOf(b[name]).IsNil() {
			return nil, fmt.Errorf("the buffer %q is nil", name)
		}
		arrays = append(arrays, checkpoint.Array{Name: name, Elem: b[name].elem(), Shape: b[name].Shape()})
	}
	return arrays, checkpoint.CheckNames(names)
}

// buffersFact is what all nodes must agree on. They would wait for each other in vain if only some refused a checkpoint.
func buffersFact(arrays []checkpoint.Array) divergence.Fact {
	described := make([]string, len(arrays))
	for i, a := range arrays {
		described[i] = fmt.Sprintf("%s (%v of %v)", a.Name, a.Shape, a.Elem)
	}
	return divergence.Fact{Label: "buffers", Value: strings.Join(described, ", ")}
}

// Restore sets *state and overwrites the buffers from the newest whole checkpoint, and reports whether there
// was one. It names the damaged ones that it passes over in a warning. Call it before the first Save.
//
// It changes nothing, and returns an error on every node, if all checkpoints are damaged, or if the newest is
// of another program or has buffers of other names, shapes or types.
func (c *Checkpoints[S]) Restore(state *S, buffers Buffers) (resumed bool, err error) {
	q, site := c.queue, c.queue.site()
	arrays, err := buffers.arrays()
	if err != nil {
		return false, fmt.Errorf("%s: %w", site, err)
	}
	q.engine.Agree("restore", "", site, buffersFact(arrays))
	var (
		found   *checkpoint.Found
		refusal error
	)
	turn := c.writer.Affect()
	q.submit(CollectiveTask{Name: "find checkpoint", Group: c.group, Args: []Arg{turn}, Go: func(ch *Chunk, comm *Communicator) error {
		w := *turn.Value(ch)
		w.wait()
		found, refusal = w.store.Find(comm.team(), arrays, func(err error) {
			if q.Node() == 0 {
				q.engine.Log().Warn(err.Error())
			}
		})
		return nil
	}}, site)
	if _, err := c.writer.fence(site).Get(); err != nil {
		return false, err
	}
	if found == nil {
		return false, refusal
	}

	restored, err := decodeState[S](found.State)
	if err != nil {
		return false, fmt.Errorf("cannot resume from %s: its state is not a %T: %w", found.Dir, restored, err)
	}
	for _, a := range arrays {
		if err := buffers[a.Name].restore(found.Path(a.Name), site); err != nil {
			q.engine.Fail(err) // some buffers may have been overwritten
		}
	}
	if err := q.Err(); err != nil {
		return false, err
	}
	*state = restored
	return true, nil
}

// Save makes a checkpoint of node 0's state, and of the buffers as they are after the tasks submitted so far.
//
// It returns at once. Each node copies its part of the buffers, and writes that while later tasks run; the
// next checkpoint and a successful end of the program wait for it. If it cannot be written the job fails, and
// the earlier checkpoints stay as they were.
func (c *Checkpoints[S]) Save(state S, buffers Buffers) {
	q, site := c.queue, c.queue.site()
	text, err := json.Marshal(&state)
	if len(text) > checkpoint.MaxState {
		err = fmt.Errorf("its state is past the limit of %d MiB; keep large data in buffers", checkpoint.MaxState>>20)
	}
	arrays, misnamed := buffers.arrays()
	if err := errors.Join(err, misnamed); err != nil {
		q.engine.Fail(fmt.Errorf("%s: checkpoint: %w", site, err))
		return
	}
	q.engine.Agree("checkpoint", "", site, buffersFact(arrays))
	turn, parts := c.writer.Affect(), make([]checkpoint.Part, len(arrays))
	for i, a := range arrays {
		parts[i].Array = a
		buffers[a.Name].snapshot(turn, &parts[i], site)
	}
	q.submit(CollectiveTask{Name: "write checkpoint", Group: c.group, Args: []Arg{turn}, Go: func(ch *Chunk, comm *Communicator) error {
		(*turn.Value(ch)).start(comm, text, parts, site)
		return nil
	}}, site)
	q.Flush() // look-ahead could hold it back until the end of the program
}

// Wait returns once the checkpoints saved so far are on disk.
func (c *Checkpoints[S]) Wait() error {
	q, site, turn := c.queue, c.queue.site(), c.writer.Affect()
	q.submit(CollectiveTask{Name: "await checkpoint", Group: c.group, Args: []Arg{turn}, Go: func(ch *Chunk, _ *Communicator) error {
		(*turn.Value(ch)).wait()
		return nil
	}}, site)
	_, err := c.writer.fence(site).Get()
	return err
}

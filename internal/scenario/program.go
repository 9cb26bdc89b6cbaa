package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/suggest"
	"github.com/celer/celer/taskgraph"
)

// The limits keep a slip of the finger from running for hours. Tasks are counted with the repeat blocks
// expanded; launches are their kernel and host-task instructions, and at least one per task and node.
const (
	maxNodes    = 4096
	maxDevices  = 64
	maxTasks    = 20_000
	maxLaunches = 2_000_000
	maxNesting  = 32
	maxIndex    = 1 << 40
	maxBytes    = 1 << 40 // of a buffer, so that no sum of bytes overflows
)

// A Program is a scenario that has been checked, with its repeat blocks expanded.
type Program struct {
	nodes, devices int
	d2d            bool
	buffers        []taskgraph.BufferSpec
	bufferNamed    map[string]int
	tasks          []task
	launches       int
}

// A task names its buffers by index, so that it can be submitted to any generator.
type task struct {
	taskgraph.Spec // without buffers
	accessed       []int
	reduced        int
	launches       int // at most
}

var (
	kinds  = map[string]taskgraph.Kind{"device": taskgraph.Kernel, "host": taskgraph.Host, "master": taskgraph.Master}
	splits = map[string]taskgraph.Hint{"1d": taskgraph.Split1D(), "2d": taskgraph.Split2D()}
	modes  = map[string]taskgraph.Mode{
		"read": taskgraph.Read, "write": taskgraph.Write, "read_write": taskgraph.ReadWrite,
		"discard_write": taskgraph.DiscardWrite, "discard_read_write": taskgraph.DiscardReadWrite,
	}
)

// Read reads a scenario, and ignores the results that it expects. An error has one line.
func Read(r io.Reader) (*Program, error) {
	f, err := decode(r)
	if err != nil {
		return nil, err
	}
	switch {
	case f.Tasks == nil:
		return nil, errors.New("tasks is missing")
	case f.Nodes == nil:
		return nil, errors.New("nodes is missing")
	case f.Devices == nil:
		return nil, errors.New("devices is missing")
	}
	p := &Program{nodes: *f.Nodes, devices: *f.Devices, d2d: or(f.D2D, true), bufferNamed: map[string]int{}}
	if err := cmp.Or(within("nodes", 1, maxNodes, p.nodes), within("devices", 1, maxDevices, p.devices)); err != nil {
		return nil, err
	}
	for i, b := range f.Buffers {
		if err := p.addBuffer(b); err != nil {
			return nil, fmt.Errorf("buffers[%d] %q: %w", i, b.Name, err)
		}
	}
	return p, p.addTasks(f.Tasks, "", 0)
}

func or[T any](field *T, absent T) T {
	if field == nil {
		return absent
	}
	return *field
}

func within(field string, least, most int, values ...int) error {
	for _, value := range values {
		if value < least || value > most {
			return fmt.Errorf("%s must lie between %d and %d, not at %d", field, least, most, value)
		}
	}
	return nil
}

// oneOf looks a word up, or says what it could have been.
func oneOf[T any](field, word string, known map[string]T) (T, error) {
	const listed = 8
	value, ok := known[word]
	if ok {
		return value, nil
	}
	if word == "" {
		return value, fmt.Errorf("%s is missing", field)
	}
	words := slices.Sorted(maps.Keys(known))
	if nearest, likely := suggest.Nearest(word, words); likely {
		return value, fmt.Errorf("unknown %s %q (did you mean %q?)", field, word, nearest)
	}
	if len(words) == 0 || len(words) > listed {
		return value, fmt.Errorf("unknown %s %q", field, word)
	}
	for i := range words {
		words[i] = strconv.Quote(words[i])
	}
	return value, fmt.Errorf("unknown %s %q; there are %s", field, word, strings.Join(words, ", "))
}

func shapeOf(field string, lengths []int) (grid.Shape, error) {
	if len(lengths) < 1 || len(lengths) > grid.MaxDims {
		return grid.Shape{}, fmt.Errorf("%s must have 1 to %d entries, not %d", field, grid.MaxDims, len(lengths))
	}
	return grid.Size(lengths...), within(field, 0, maxIndex, lengths...)
}

func boxOf(offset, lengths []int) (grid.Box, error) {
	shape, err := shapeOf("range", lengths)
	if err == nil && len(offset) > 0 && len(offset) != len(lengths) {
		err = fmt.Errorf("offset is %d-D, but range is %d-D", len(offset), len(lengths))
	}
	return shape.At(offset...), cmp.Or(err, within("offset", 0, maxIndex, offset...))
}

func (p *Program) addBuffer(b bufferEntry) error {
	if b.Name == "" {
		return errors.New("name is missing")
	}
	if _, taken := p.bufferNamed[b.Name]; taken {
		return errors.New("an earlier buffer has the same name")
	}
	if b.ElemBytes == nil {
		return errors.New("elem_bytes is missing")
	}
	elemSize := *b.ElemBytes
	shape, err := shapeOf("extent", b.Extent)
	if err := cmp.Or(err, within("elem_bytes", 1, maxBytes, elemSize)); err != nil {
		return err
	}
	bytes := float64(elemSize)
	for _, length := range b.Extent {
		bytes *= float64(length)
	}
	if bytes > maxBytes {
		return errors.New("it is past the limit of 2^40 bytes")
	}
	p.bufferNamed[b.Name] = len(p.buffers)
	p.buffers = append(p.buffers, taskgraph.BufferSpec{Name: b.Name, Shape: shape, ElemSize: elemSize, Initialized: b.HostInitialized})
	return nil
}

func (p *Program) addTasks(entries []taskEntry, parent string, depth int) error {
	for i := range entries {
		e, path := &entries[i], fmt.Sprintf("%stasks[%d]", parent, i)
		if e.Repeat == nil && e.Tasks == nil {
			if err := p.addTask(e, path); err != nil {
				return fmt.Errorf("%s %q: %w", path, e.Name, err)
			}
			continue
		}
		switch {
		case e.Repeat == nil || e.Tasks == nil || e.Kind != "" || e.Accesses != nil:
			return fmt.Errorf("%s: a repeat block has repeat and tasks, and no fields of a task", path)
		case depth == maxNesting:
			return fmt.Errorf("repeat blocks are nested past the limit of %d", maxNesting)
		}
		first := len(p.tasks)
		if err := p.addTasks(e.Tasks, path+".", depth+1); err != nil {
			return err
		}
		if err := p.repeat(first, *e.Repeat); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// repeat replaces the tasks from the given one on by so many numbered passes over them.
func (p *Program) repeat(first, passes int) error {
	if err := within("repeat", 0, maxTasks, passes); err != nil {
		return err
	}
	body := slices.Clone(p.tasks[first:])
	p.tasks = p.tasks[:first]
	for i := range body {
		p.launches -= body[i].launches
	}
	for i := range passes * len(body) {
		t := body[i%len(body)]
		t.Name += "#" + strconv.Itoa(i/len(body))
		if err := p.append(t); err != nil {
			return err
		}
	}
	return nil
}

func (p *Program) append(t task) error {
	p.tasks, p.launches = append(p.tasks, t), p.launches+t.launches
	switch {
	case len(p.tasks) > maxTasks:
		return fmt.Errorf("the program is past the limit of %d tasks", maxTasks)
	case p.launches > maxLaunches:
		return fmt.Errorf("the program is past the limit of %d launches (tasks x nodes x devices x oversubscribe)", maxLaunches)
	}
	return nil
}

func (p *Program) addTask(e *taskEntry, site string) error {
	kind, err := oneOf("kind", e.Kind, kinds)
	if err != nil {
		return err
	}
	t := task{Spec: taskgraph.Spec{Kind: kind, Name: e.Name, Site: site}, launches: p.nodes}
	if kind != taskgraph.Master {
		err = p.setSplit(&t, e)
	} else if len(e.Range)+len(e.Offset) > 0 {
		err = errors.New("a master task has no range or offset")
	}
	if err != nil {
		return err
	}
	for i := range e.Accesses {
		if err := p.addAccess(&t, &e.Accesses[i], len(e.Range)); err != nil {
			return fmt.Errorf("accesses[%d]: %w", i, err)
		}
	}
	if r := e.Reduction; r != nil {
		if t.reduced, err = oneOf("buffer", r.Buffer, p.bufferNamed); err != nil {
			return fmt.Errorf("reduction: %w", err)
		}
		t.Reductions = []taskgraph.Reduction{{IncludesCurrent: r.IncludeCurrent}}
	}
	return p.append(t)
}

func (p *Program) setSplit(t *task, e *taskEntry) (err error) {
	const maxOversubscribe = 4096
	if t.Range, err = boxOf(e.Offset, e.Range); err != nil {
		return err
	}
	factor := or(e.Oversubscribe, 1)
	split, err := oneOf("split", cmp.Or(e.Split, "1d"), splits)
	t.Hints = []taskgraph.Hint{split, taskgraph.Oversubscribe(factor)}
	t.launches *= factor
	if t.Kind == taskgraph.Kernel {
		t.launches *= p.devices
	}
	return cmp.Or(err, within("oversubscribe", 1, maxOversubscribe, factor))
}

func (p *Program) addAccess(t *task, e *accessEntry, taskDims int) error {
	buffer, err := oneOf("buffer", e.Buffer, p.bufferNamed)
	if err != nil {
		return err
	}
	mode, err := oneOf("mode", e.Mode, modes)
	if err != nil {
		return err
	}
	mapper, err := e.Mapper.build(taskDims, p.buffers[buffer].Shape.Dims())
	t.Accesses, t.accessed = append(t.Accesses, taskgraph.Access{Mode: mode, Mapper: mapper}), append(t.accessed, buffer)
	return err
}

// spec returns the task with the given descriptions of the program's buffers.
func (t *task) spec(buffers []*taskgraph.Buffer) taskgraph.Spec {
	spec := t.Spec
	spec.Accesses, spec.Reductions = slices.Clone(t.Accesses), slices.Clone(t.Reductions)
	for i, buffer := range t.accessed {
		spec.Accesses[i].Buffer = buffers[buffer]
	}
	for i := range spec.Reductions {
		spec.Reductions[i].Buffer = buffers[t.reduced]
	}
	return spec
}

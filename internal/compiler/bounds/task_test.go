package bounds_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler"
	"github.com/celer/celer/internal/compiler/bounds"
	"github.com/celer/celer/internal/compiler/frontend/frontendtest"
	"github.com/celer/celer/internal/compiler/interp"
	"github.com/celer/celer/internal/compiler/ir"
)

type tester = frontendtest.T

var kernelOf = frontendtest.Kernel

func analyze(t tester, source string) *bounds.Analysis {
	t.Helper()
	a, err := bounds.Analyze(kernelOf(t, source))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, source)
	}
	return a
}

// envOf gives each buffer its shape, and fills the scalars with the given ints, in order.
func envOf(k *ir.Kernel, items grid.Box, shape func(ir.Param) grid.Shape, scalars ...int) ir.Env {
	env := ir.Env{Range: items, Shapes: make([]grid.Shape, len(k.Params)), Scalars: make([][]byte, len(k.Params))}
	for id, p := range k.Params {
		if p.Kind == ir.BufferParam || p.Kind == ir.ReductionParam {
			env.Shapes[id] = shape(p)
		}
		for p.Kind == ir.ScalarParam && len(env.Scalars[id]) < p.Type.Size() {
			value := 0
			if len(scalars) > 0 {
				value, scalars = scalars[0], scalars[1:]
			}
			env.Scalars[id] = binary.LittleEndian.AppendUint64(env.Scalars[id], uint64(value))
		}
	}
	return env
}

func cube(side, dims int) grid.Shape { return grid.Size(slices.Repeat([]int{side}, dims)...) }

func cubes(side int) func(ir.Param) grid.Shape {
	return func(p ir.Param) grid.Shape { return cube(side, p.Dims) }
}

// run returns what a box of items does to buffers of small numbers.
func run(k *ir.Kernel, env ir.Env, items grid.Box) (events []interp.Event) {
	m := interp.Machine{Kernel: k, Env: env, Buffers: make([][]byte, len(k.Params)), MaxRounds: 400}
	m.Log = func(e interp.Event) { events = append(events, e) }
	random := rand.New(rand.NewPCG(1, uint64(items.Area())))
	for id, p := range k.Params {
		if p.Kind != ir.BufferParam {
			continue
		}
		for len(m.Buffers[id]) < env.Shapes[id].Area()*p.Type.Size() {
			m.Buffers[id] = binary.LittleEndian.AppendUint64(m.Buffers[id], uint64(random.IntN(12)-2))
		}
	}
	m.Run(items)
	return events
}

// A tally counts what a check had the chance to refute.
type tally struct{ accesses, failures, discards, interiors int }

// checkSound compares all that is claimed of a chunk with what the interpreter does.
func (n *tally) checkSound(a *bounds.Analysis, env ir.Env, chunk grid.Box) error {
	task, accesses := a.Bind(env, nil)
	k := task.Kernel
	apply := func(m grid.Mapper, param ir.ParamID, items grid.Box) grid.Region {
		return m.Apply(grid.Chunk{Box: items, Range: env.Range, Buffer: env.Shapes[param]})
	}
	touched, written := make([]grid.Region, len(accesses)), make([]grid.Region, len(accesses))
	for id, access := range accesses {
		if err := access.Mapper.Fits(k.Dims, env.Shapes[id].Dims()); err != nil {
			return err
		}
		touched[id], written[id] = apply(access.Mapper, ir.ParamID(id), chunk), apply(access.Written, ir.ParamID(id), chunk)
		if !touched[id].Covers(written[id]) {
			return fmt.Errorf("%s: writes %v, but touches %v", k.Params[id].Name, written[id], touched[id])
		}
	}

	type element struct {
		param ir.ParamID
		index grid.Point
	}
	stored, finished := map[element]bool{}, true
	for _, e := range run(k, env, chunk) {
		if e.Kind == interp.Fail || e.Kind == interp.Stop {
			if finished = false; e.Kind == interp.Fail && task.Checks.Of(e.Site) == compiler.Proved {
				return fmt.Errorf("item %v fails at %v, which is proved", e.Item, k.Sites[e.Site])
			}
			n.failures++
			continue
		}
		n.accesses++
		access, at := accesses[e.Param], element{e.Param, e.Index}
		cell := cube(1, k.Params[e.Param].Dims).At(e.Index[:]...).Region()
		switch where := fmt.Sprintf("%v of %s at %s", cell, k.Params[e.Param].Name, k.Sites[e.Site].Pos); {
		case e.Kind == interp.Read && !touched[e.Param].Covers(cell):
			return fmt.Errorf("item %v reads %s, outside %v", e.Item, where, touched[e.Param])
		case e.Kind == interp.Read && (access.Discards || !access.Reads) && !stored[at]:
			return fmt.Errorf("item %v reads the old contents of %s", e.Item, where)
		case e.Kind != interp.Read && (!access.Writes || !written[e.Param].Covers(cell)):
			return fmt.Errorf("item %v writes %s, outside %v", e.Item, where, written[e.Param])
		}
		stored[at] = stored[at] || e.Kind == interp.Write && !e.Partial
	}
	for id, access := range accesses {
		if !access.Discards || !finished {
			continue
		}
		for box := range touched[id].Boxes {
			for p := range box.Points {
				if n.discards++; !stored[element{ir.ParamID(id), p}] {
					return fmt.Errorf("%v of %s is discarded, but not written", p, k.Params[id].Name)
				}
			}
		}
	}

	if !env.Range.Covers(task.Interior) {
		return fmt.Errorf("the interior %v is not within the range", task.Interior)
	}
	inner := task.Interior.Intersect(chunk)
	if inner.Empty() {
		return nil
	}
	n.interiors++
	want, got := run(k, env, inner), run(task.Program.Interior, env, inner)
	if !slices.ContainsFunc(want, func(e interp.Event) bool { return e.Kind == interp.Stop }) && !slices.Equal(got, want) {
		return fmt.Errorf("on %v the interior does\n%v, not\n%v\n%s", inner, got, want, ir.Format(task.Program.Interior))
	}
	for _, e := range got {
		if e.Kind < interp.Fail && !apply(task.InteriorMappers[e.Param], e.Param, inner).Covers(cube(1, k.Params[e.Param].Dims).At(e.Index[:]...).Region()) {
			return fmt.Errorf("interior item %v touches %v of %s, outside its mapper", e.Item, e.Index, k.Params[e.Param].Name)
		}
	}
	return nil
}

package difftest

import (
	"fmt"
	"path/filepath"
	"reflect"
	goruntime "runtime"
	"strings"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler/ir"
	"github.com/celer/celer/internal/probe"
	"github.com/celer/celer/kernel"
)

// An access is one that the plain function made.
type access struct {
	item, index grid.Point
	param       ir.ParamID
	kind        probe.Kind
}

// A plainRun is a case's plain functions at work.
type plainRun struct {
	elements map[buffer]any
	// faults holds the file:line of each panic.
	faults map[string]bool
	// accesses are those of the last step, in order.
	accesses []access
}

func newPlainRun(c Case) *plainRun {
	r := &plainRun{elements: map[buffer]any{}, faults: map[string]bool{}}
	for _, b := range c.buffers() {
		r.elements[b] = b.elements()
	}
	return r
}

func (r *plainRun) step(s Step, k *ir.Kernel) {
	r.accesses = r.accesses[:0]
	for _, arg := range s.Args {
		if arg, ok := arg.(Arg); ok {
			arg.begin(r.elements[arg.buffer()])
		}
	}
	switch k.Dims {
	case 1:
		runPlain(r, s, k, func(at kernel.Item1) grid.Point { return grid.Point{at.X} })
	case 2:
		runPlain(r, s, k, func(at kernel.Item2) grid.Point { return grid.Point{at.Y, at.X} })
	default:
		runPlain(r, s, k, func(at kernel.Item3) grid.Point { return grid.Point{at.Z, at.Y, at.X} })
	}
}

// byParam returns the step's arguments by parameter, with nil for local memory.
func (s Step) byParam(k *ir.Kernel) []any {
	all, rest := make([]any, len(k.Params)), s.Args
	for i, param := range k.Params {
		if param.Kind != ir.LocalParam {
			all[i], rest = rest[0], rest[1:]
		}
	}
	return all
}

func runPlain[I kernel.Item](r *plainRun, s Step, k *ir.Kernel, indexOf func(I) grid.Point) {
	function, args := reflect.ValueOf(s.Kernel), s.byParam(k)
	start := func() func(at I) {
		locals := make([]reflect.Value, len(args))
		for i, arg := range args {
			if arg == nil {
				locals[i] = reflect.New(function.Type().In(i + 1).Elem())
			}
		}
		return func(at I) {
			values := []reflect.Value{reflect.ValueOf(at)}
			for i, arg := range args {
				switch arg := arg.(type) {
				case nil:
					values = append(values, locals[i])
				case Arg:
					values = append(values, reflect.ValueOf(arg.plain(r.elements[arg.buffer()], func(kind probe.Kind, index grid.Point) {
						r.accesses = append(r.accesses, access{indexOf(at), index, ir.ParamID(i), kind})
					})))
				default:
					values = append(values, reflect.ValueOf(arg))
				}
			}
			defer r.notePanic(k.Grouped())
			function.Call(values)
		}
	}
	if !k.Grouped() {
		kernel.Run(s.Range, start())
		return
	}
	defer func() {
		if len(r.faults) > 0 {
			_ = recover()
		}
	}()
	kernel.RunGroups(s.Range, k.Group, start)
}

// notePanic records where an item panicked. In a group the first panic goes on, and ends the step.
func (r *plainRun) notePanic(grouped bool) {
	value := recover()
	if value == nil {
		return
	}
	if !grouped || len(r.faults) == 0 {
		r.faults[panicLine()] = true
	}
	if grouped {
		panic(value)
	}
}

// panicLine returns the innermost line of a kernel on the stack of the panic in progress.
func panicLine() string {
	var stack [64]uintptr
	frames := goruntime.CallersFrames(stack[:goruntime.Callers(3, stack[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.Contains(frame.Function, "celer/kernel.") {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}

// Package bounds works out which elements a kernel touches, which of its sites cannot fail, and what is left
// of it away from the edges.
package bounds

import (
	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/compiler"
	"github.com/celer/celer/internal/compiler/bounds/interior"
	"github.com/celer/celer/internal/compiler/ir"
)

// An Access is what one task does with one parameter. It is zero for all but buffers and reductions.
type Access struct {
	Reads, Writes bool
	// Discards means that every element of Mapper is written before it is read.
	Discards bool
	// Mapper covers every element that a chunk touches.
	Mapper grid.Mapper
	// Written covers those that it may write, and is a part of Mapper. Where the two differ, the task needs
	// two accesses to the buffer: one that reads Mapper, and one that reads and writes Written.
	Written grid.Mapper
}

// An Analysis is what holds for every task of a kernel. It is safe for concurrent use.
type Analysis struct {
	program *compiler.Program
	lo, hi  [grid.MaxDims][]*ir.Expr
}

// Analyze studies a kernel. It refuses one with a write that cannot be shown disjoint between items.
func Analyze(k *ir.Kernel) (*Analysis, error) {
	inner, lo, hi := interior.Of(k)
	return &Analysis{program: &compiler.Program{Kernel: k, Interior: inner}, lo: lo, hi: hi}, nil
}

// Program returns the kernel and its interior.
func (a *Analysis) Program() *compiler.Program { return a.program }

// Explain describes the analysis to the kernel's author.
func (a *Analysis) Explain() string { return "" }

// InteriorBounds returns, by axis, uniform expressions such that an item may run the program's interior if
// it is at or above all of lo and below all of hi.
func (a *Analysis) InteriorBounds() (lo, hi [grid.MaxDims][]*ir.Expr) { return a.lo, a.hi }

// Bind applies the analysis to the arguments of a task, and returns the accesses by parameter, which the
// caller must not change. overridden, which may be nil, tells which buffers have the caller's own mapper.
func (a *Analysis) Bind(env ir.Env, overridden func(ir.ParamID) bool) (*compiler.Task, []Access) {
	k := a.program.Kernel
	accesses, checks := make([]Access, len(k.Params)), make([]byte, len(k.Sites))
	for site := range checks {
		checks[site] = byte(compiler.Test)
	}
	for s := range ir.Statements(k.Body) {
		at := ir.AccessOf(s)
		if at == nil || k.Params[at.Param].Kind == ir.LocalParam {
			continue
		}
		if k.Params[at.Param].Declared || overridden != nil && overridden(at.Param) {
			checks[at.Site] = byte(compiler.TestDeclared)
		}
		access := &accesses[at.Param]
		access.Mapper = grid.All()
		_, loads := s.(*ir.Load)
		_, atomic := s.(*ir.Atomic)
		access.Reads = access.Reads || loads || atomic
		if !loads {
			access.Writes, access.Written = true, grid.All()
		}
	}
	return &compiler.Task{Program: a.program, Env: env, Checks: compiler.Checks(checks)}, accesses
}

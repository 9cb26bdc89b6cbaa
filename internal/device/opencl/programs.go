package opencl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/celer/celer/internal/device"
	"github.com/celer/celer/internal/device/csource"
	"github.com/celer/celer/internal/device/opencl/cl"
)

// header makes OpenCL C a [csource.Dialect].
const header = `#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#pragma clang diagnostic error "-Wincompatible-pointer-types"
#pragma clang diagnostic error "-Wimplicit-function-declaration"
#pragma clang diagnostic error "-Wreturn-type"
#pragma clang diagnostic error "-Wreturn-stack-address"
#define celer_global __global
#define celer_local __local
#define celer_shared __local
#define celer_inline static inline __attribute__((always_inline))
#define celer_kernel __kernel
#define celer_group_of(n) __attribute__((reqd_work_group_size(n, 1, 1)))
#define celer_thread(d) ((long)get_global_id(d))
#define celer_threads(d) ((long)get_global_size(d))
#define celer_member(d) ((long)get_local_id(d))
#define celer_members(d) ((long)get_local_size(d))
#define celer_group(d) ((long)get_group_id(d))
#define celer_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define celer_atomic32(op, p, v) atomic_##op(p, v)
#define celer_atomic64(op, p, v) atom_##op(p, v)
`

// programs caches what has been compiled for a chip, failures too.
type programs struct {
	mu       sync.Mutex
	bySource map[string][]*program
}

type program struct {
	sig  csource.Signature
	once sync.Once
	err  error

	*csource.Program
	built cl.Program
	main  *kernel
	folds []*kernel // by parameter; nil unless it is a reduction
}

// A kernel's arguments are the driver's state, so its lock is held from setting them to enqueuing.
type kernel struct {
	sync.Mutex
	id       cl.Kernel
	maxGroup int
}

// program returns the compiled program, and blocks only those who need the same one meanwhile.
func (c *chip) program(source string, sig *csource.Signature) (*program, error) {
	p := c.programs.entry(source, sig)
	p.once.Do(func() { p.err = p.build(c, source) })
	return p, p.err
}

func (ps *programs) entry(source string, sig *csource.Signature) *program {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	variants := ps.bySource[source]
	for _, p := range variants {
		if p.sig.Equal(sig) {
			return p
		}
	}
	if ps.bySource == nil {
		ps.bySource = map[string][]*program{}
	}
	p := &program{sig: sig.Clone()}
	ps.bySource[source] = append(variants, p)
	return p
}

func (p *program) build(c *chip, source string) error {
	src, err := csource.Parse(source)
	if err == nil {
		p.Program, err = csource.Generate(src, &p.sig, csource.Dialect{Header: header, MaxArgs: c.MaxArgs})
	}
	if err != nil {
		return fmt.Errorf("OpenCL kernel: %w", err)
	}
	options := "-cl-std=CL1.2"
	if c.ExactDivide {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	if p.built, err = c.ctx.Build(p.Text, options); err != nil {
		if refusal := (*cl.BuildError)(nil); errors.As(err, &refusal) && refusal.Log != "" {
			return fmt.Errorf("the OpenCL kernel does not compile:\n%s", p.Explain(refusal.Log))
		}
		return err
	}
	if p.main, err = p.newKernel(c.ctx, csource.Entry); err != nil {
		return err
	}
	p.folds = make([]*kernel, len(p.sig.Params))
	for i, param := range p.sig.Params {
		if param.Kind == device.ReductionParam {
			if p.folds[i], err = p.newKernel(c.ctx, csource.FoldName(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// newKernel may return a kernel to release together with an error.
func (p *program) newKernel(ctx *cl.Context, name string) (*kernel, error) {
	id, err := ctx.NewKernel(p.built, name)
	if err != nil {
		return nil, err
	}
	maxGroup, err := ctx.MaxGroup(id)
	return &kernel{id: id, maxGroup: max(maxGroup, 1)}, err
}

func (ps *programs) release(ctx *cl.Context) {
	for _, variants := range ps.bySource {
		for _, p := range variants {
			for _, k := range append(p.folds, p.main) {
				if k != nil {
					ctx.ReleaseKernel(k.id)
				}
			}
			ctx.ReleaseProgram(p.built)
		}
	}
}

package csource

import (
	"github.com/celer/celer/internal/compiler/cprint"
	"github.com/celer/celer/internal/device"
)

// A Dialect is the C of a kind of device.
type Dialect struct {
	// Language is OpenCL or CUDA.
	Language cprint.Language
	// MaxArgs is how many bytes of arguments a kernel may take.
	MaxArgs int
}

// Name returns what users call the language.
func (d *Dialect) Name() string {
	if d.Language == cprint.CUDA {
		return "CUDA"
	}
	return "OpenCL"
}

func (d *Dialect) sourceOf(k *device.Kernel) string {
	if d.Language == cprint.CUDA {
		return k.CUDA
	}
	return k.OpenCL
}

// header declares OpenCL C's names of integer types, and defines:
//
//	celer_global, celer_local    the address spaces of pointers
//	celer_shared                 the storage of an array in local memory
//	celer_inline, celer_kernel   how functions and entry points start
//	celer_restrict               C's restrict
//	celer_by_value               lets an entry point take an argument's address without copying it
//	celer_group_of(n)            an entry point's attribute: its groups have n threads
//	celer_thread(d), celer_threads(d)   a thread's index in the grid, and the grid's length, as long
//	celer_member(d), celer_members(d)   the same for its group
//	celer_group(d)               the index of its group
//	celer_barrier()              waits for the group, and orders its accesses
//	celer_atomic32(op, p, v), celer_atomic64(op, p, v)   for op = add, min, max, xchg; give the old value
func (d *Dialect) header(fast bool) string {
	switch {
	case d.Language == cprint.CUDA: // its compiler's options decide on fusing
		return cudaHeader
	case fast:
		return "#pragma OPENCL FP_CONTRACT ON\n" + openCLHeader
	}
	return "#pragma OPENCL FP_CONTRACT OFF\n" + openCLHeader
}

const openCLHeader = `#ifdef cl_khr_fp64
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
#define celer_restrict restrict
#define celer_by_value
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

const cudaHeader = `typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#ifndef NAN
#define NAN __int_as_float(0x7fffffff)
#define INFINITY __int_as_float(0x7f800000)
#endif
#define celer_global
#define celer_local
#define celer_shared __shared__
#define celer_inline static __device__ __forceinline__
#define celer_restrict __restrict__
#if __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
#define celer_by_value __grid_constant__
#else
#define celer_by_value
#endif
#define celer_kernel extern "C" __global__
#define celer_group_of(n) __launch_bounds__(n)
celer_inline uint celer_axis(uint3 v, int d) { return d == 0 ? v.x : d == 1 ? v.y : v.z; }
#define celer_thread(d) ((long)(celer_axis(blockIdx, d) * celer_axis(blockDim, d) + celer_axis(threadIdx, d)))
#define celer_threads(d) ((long)(celer_axis(gridDim, d) * celer_axis(blockDim, d)))
#define celer_member(d) ((long)celer_axis(threadIdx, d))
#define celer_members(d) ((long)celer_axis(blockDim, d))
#define celer_group(d) ((long)celer_axis(blockIdx, d))
#define celer_barrier() __syncthreads()
#define celer_atomics(T, Summed, Ordered) \
	celer_inline T celer_atomic_add(T* p, T v) { return atomicAdd((Summed*)p, (Summed)v); } \
	celer_inline T celer_atomic_xchg(T* p, T v) { return atomicExch((Summed*)p, (Summed)v); } \
	celer_inline T celer_atomic_min(T* p, T v) { return atomicMin((Ordered*)p, (Ordered)v); } \
	celer_inline T celer_atomic_max(T* p, T v) { return atomicMax((Ordered*)p, (Ordered)v); }
celer_atomics(int, int, int)
celer_atomics(uint, uint, uint)
celer_atomics(long, unsigned long long, long long)
celer_atomics(ulong, unsigned long long, unsigned long long)
#define celer_atomic32(op, p, v) celer_atomic_##op(p, v)
#define celer_atomic64(op, p, v) celer_atomic_##op(p, v)
`

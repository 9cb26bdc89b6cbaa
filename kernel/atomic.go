package kernel

import (
	"sync/atomic"
	"unsafe"
)

// Word is the integers that atomics work on. Each atomic function updates an element of a view, or of local
// memory, in one step, and returns its old value. It orders no other access.
type Word interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint
}

// AtomicAdd adds value to *p.
func AtomicAdd[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return old + value })
}

// AtomicMin lowers *p to value, if that is less.
func AtomicMin[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return min(old, value) })
}

// AtomicMax raises *p to value, if that is greater.
func AtomicMax[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return max(old, value) })
}

// AtomicAnd clears the bits of *p that value lacks.
func AtomicAnd[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return old & value })
}

// AtomicOr sets the bits of *p that value has.
func AtomicOr[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return old | value })
}

// AtomicXor flips the bits of *p that value has.
func AtomicXor[T Word](p *T, value T) (old T) {
	return update(p, func(old T) T { return old ^ value })
}

// AtomicSwap sets *p to value.
func AtomicSwap[T Word](p *T, value T) (old T) {
	return update(p, func(T) T { return value })
}

// AtomicCompareSwap sets *p to value if it is expected.
func AtomicCompareSwap[T Word](p *T, expected, value T) (old T) {
	return update(p, func(old T) T {
		if old == expected {
			return value
		}
		return old
	})
}

func update[T Word](p *T, next func(old T) T) T {
	for {
		if unsafe.Sizeof(*p) == 4 {
			word := (*uint32)(unsafe.Pointer(p))
			if old := atomic.LoadUint32(word); atomic.CompareAndSwapUint32(word, old, uint32(next(T(old)))) {
				return T(old)
			}
		} else {
			word := (*uint64)(unsafe.Pointer(p))
			if old := atomic.LoadUint64(word); atomic.CompareAndSwapUint64(word, old, uint64(next(T(old)))) {
				return T(old)
			}
		}
	}
}

package cl

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// PoCL, and the LLVM inside it, replace most signal handlers with one-shot ones that do not use Go's
// signal stack. Two nil dereferences at once would then kill the process instead of panicking.

// sigaction is the kernel's struct on amd64 and arm64.
type sigaction struct{ handler, flags, restorer, mask uint64 }

const saOnStack = 0x08000000

type signalHandlers [32]sigaction

func saveSignalHandlers() *signalHandlers {
	var saved signalHandlers
	for sig := 1; sig < len(saved); sig++ {
		swapHandler(sig, nil, &saved[sig])
	}
	return &saved
}

func (saved *signalHandlers) restore() {
	for sig, now := range saveSignalHandlers() {
		switch {
		case now == saved[sig]:
		case unix.Signal(sig) == unix.SIGFPE:
			// PoCL needs it to survive a kernel's division by zero. Go code checks its divisors itself.
			now.flags |= saOnStack
			swapHandler(sig, &now, nil)
		default:
			swapHandler(sig, &saved[sig], nil)
		}
	}
}

// swapHandler cannot fail for a signal whose handler something has changed.
func swapHandler(sig int, set, old *sigaction) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(sigaction{}.mask), 0, 0)
}

package hostmem

import "golang.org/x/sys/unix"

// Both are advice, which a kernel without transparent huge pages refuses.

func preferHugePages(mem []byte) { _ = unix.Madvise(mem, unix.MADV_HUGEPAGE) }

func avoidHugePages(mem []byte) { _ = unix.Madvise(mem, unix.MADV_NOHUGEPAGE) }

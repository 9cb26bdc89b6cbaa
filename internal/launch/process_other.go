//go:build !linux

package launch

import (
	"os"
	"syscall"
)

// ownSession makes a child the leader of a new session. Unlike a mere process group, that may read an
// inherited terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func ownExecutable() (string, error) { return os.Executable() }

package launch

import "syscall"

// ownSession makes a child the leader of a new session. Unlike a mere process group, that may read an
// inherited terminal. The kernel ends the child with the launcher even if the janitor is gone too.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// ownExecutable names this program, even after its file has been replaced.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

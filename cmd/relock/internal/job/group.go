//go:build unix

package job

import "syscall"

// group is a process group, by the process id of its leader.
type group int

// signal ignores failure: the group has emptied, or its members have become another user.
func (g group) signal(sig syscall.Signal) {
	_ = g.kill(sig)
}

func (g group) alive() bool {
	return g.kill(0) == nil
}

func (g group) kill(sig syscall.Signal) error {
	if g <= 1 { // kill(2) would read it as our own group, as every process, or as one process
		return syscall.ESRCH
	}
	return syscall.Kill(-int(g), sig)
}

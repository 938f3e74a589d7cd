package job

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// bindFamily ties the command to this process as closely as the system allows.
func bindFamily(attr *syscall.SysProcAttr) {
	// For when the guard is killed along with us, as by "killall -9 relock".
	attr.Pdeathsig = syscall.SIGKILL
	// A zombie counts as a member of its group, and a container's first process may never reap it.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

//go:build unix

package job

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// terminal lends the controlling terminal to the command. Only the foreground group may read it.
type terminal struct {
	tty  *os.File // nil if there is none; open until the process exits
	lent bool
}

func openTerminal() *terminal {
	tty, _ := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	return &terminal{tty: tty}
}

func ownGroup() group {
	id, _ := syscall.Getpgid(0)
	return group(id)
}

// foreground returns -1 unless the file is our controlling terminal.
func foreground(file *os.File) group {
	id, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return group(id)
}

func (t *terminal) setForeground(g group) error {
	return unix.IoctlSetPointerInt(int(t.tty.Fd()), unix.TIOCSPGRP, int(g))
}

// lendAtStart starts an interactive command in the foreground. In a pipeline, a neighbour such
// as a pager may need the terminal, so the command gets it only by trying to use it.
func (t *terminal) lendAtStart(attr *syscall.SysProcAttr) {
	own := ownGroup()
	if t.isOurs() && foreground(os.Stdin) == own && foreground(os.Stdout) == own {
		attr.Foreground, attr.Ctty, t.lent = true, int(t.tty.Fd()), true
	}
}

// lend reports false if the terminal is not ours to lend.
func (t *terminal) lend(g group) bool {
	if !t.isOurs() || t.setForeground(g) != nil {
		return false
	}
	t.lent = true
	return true
}

// reclaim takes the terminal back, unless a shell has meanwhile given it to another job.
func (t *terminal) reclaim(from group) {
	if !t.lent {
		return
	}
	t.lent = false
	if current := foreground(t.tty); current == from || !current.alive() {
		_ = t.setForeground(ownGroup())
	}
}

// resumeNeighbours undoes Ctrl-Z for the rest of our pipeline. A shell takes the terminal back
// only when all of a pipeline has stopped, so otherwise nobody would be reading it.
func (t *terminal) resumeNeighbours(command group) {
	if t.isOurs() || (t.tty != nil && foreground(t.tty) == command) {
		ownGroup().signal(syscall.SIGCONT)
	}
}

func (t *terminal) isOurs() bool {
	return t.tty != nil && foreground(t.tty) == ownGroup()
}

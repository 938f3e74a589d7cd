//go:build unix

package job

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

var endingSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

const (
	notSuspended = "the command holds a lock, so it is not suspended"
	// neighboursStop is the time that a pager gets to tidy the screen and stop itself.
	neighboursStop = 200 * time.Millisecond
)

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 32)
	others := []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT}
	for _, sig := range slices.Concat(endingSignals, others) {
		// Catching a signal that nohup ignored would keep the command from inheriting that.
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// relay acts on a signal sent to this process.
func (s *supervisor) relay(sig syscall.Signal) {
	switch sig {
	case syscall.SIGTSTP:
		s.Tell(notSuspended)
		time.AfterFunc(neighboursStop, func() { s.terminal.resumeNeighbours(s.group) })
	case syscall.SIGCONT:
		if s.wantsTerminal {
			s.offerTerminal()
		}
	case syscall.SIGWINCH:
		s.group.signal(sig)
	case syscall.SIGUSR1, syscall.SIGUSR2:
		// These mean something to one program, and would kill its children.
		if s.result == nil {
			_ = syscall.Kill(int(s.group), sig)
		}
	default:
		s.interrupted = true
		s.group.signal(sig)
		s.group.signal(syscall.SIGCONT)
	}
}

// commandStopped acts on a signal that stopped the command. A suspended holder would either
// keep everyone waiting or lose its lock, so Ctrl-Z is undone. A SIGSTOP from elsewhere stands.
func (s *supervisor) commandStopped(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGTTIN || sig == syscall.SIGTTOU:
		s.offerTerminal()
	case sig == syscall.SIGTSTP || s.terminal.lent:
		s.group.signal(syscall.SIGCONT)
		s.Tell(notSuspended)
	}
}

// offerTerminal resumes a command that needs the terminal. From the background, it stops this
// job as any job that reads would be stopped, so that the shell or an outer run can bring it forward.
func (s *supervisor) offerTerminal() {
	s.wantsTerminal = !s.terminal.lend(s.group)
	if s.wantsTerminal {
		_ = syscall.Kill(0, syscall.SIGTTIN)
		return
	}
	s.group.signal(syscall.SIGCONT)
}

// Interrupt sends SIGINT to this process, or to its whole group as Ctrl-C would have.
func Interrupt(wholeGroup bool) error {
	if wholeGroup {
		return syscall.Kill(0, syscall.SIGINT)
	}
	return syscall.Kill(os.Getpid(), syscall.SIGINT)
}

//go:build unix

package job

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// guard is the pipe to the guard process. Each line names a group and the time to kill it.
// The kernel closes the pipe when this process dies, however it dies.
type guard struct{ orders *os.File }

const dismissed group = 0

func startGuard() (guard, error) {
	self, err := os.Executable()
	if err != nil {
		return guard{}, err
	}
	inbox, orders, err := os.Pipe()
	if err != nil {
		return guard{}, err
	}
	defer inbox.Close()

	cmd := exec.Command(self, GuardCommand)
	cmd.Stdin = inbox
	// In a session of its own, it outlives a signal to our group or to the command's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		orders.Close()
		return guard{}, err
	}
	return guard{orders}, nil
}

// killAt replaces the last order. A dead or frozen guard is no reason to stop or stall the
// supervisor, which keeps the same deadline.
func (g guard) killAt(target group, deadline time.Time) {
	_ = g.orders.SetWriteDeadline(time.Now().Add(time.Second))
	fmt.Fprintln(g.orders, int(target), int64(uptime()+time.Until(deadline)))
}

func (g guard) dismiss() {
	g.killAt(dismissed, time.Now())
	g.orders.Close()
}

// Guard is the whole of the guard process. It kills the group named in its last order when that
// order's time comes or the orders end, unless it is dismissed first.
func Guard(orders io.Reader) {
	// A service manager signals every process at once, and the command may take a while to stop.
	signal.Ignore(endingSignals...)

	var target group
	var timer *time.Timer
	for {
		var next group
		var deadline time.Duration
		_, err := fmt.Fscanln(orders, &next, &deadline)
		if timer != nil {
			timer.Stop()
		}
		if err != nil {
			target.signal(syscall.SIGKILL)
		}
		if err != nil || next == dismissed {
			return
		}
		target = next
		timer = time.AfterFunc(deadline-uptime(), func() {
			next.signal(syscall.SIGKILL)
			os.Exit(0) // the id may soon be another group's
		})
	}
}

// uptime is a clock that both processes share, so an order read late is not obeyed late.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}

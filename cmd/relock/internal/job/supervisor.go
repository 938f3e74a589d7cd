//go:build unix

package job

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/relock-go/relock/rlock"
)

// ErrPlatform is why this system cannot run a job, or nil if it can.
var ErrPlatform error

const (
	// Nothing announces that a group has emptied, so it is polled once its leader has gone.
	pollInterval = 20 * time.Millisecond
	// A process that SIGKILL has not removed by then is stuck in the kernel, or is another user's.
	killPatience = 2 * time.Second
)

// supervisor is the state of a running Job. Only the goroutine in Run touches it.
type supervisor struct {
	Job
	group    group
	guard    guard
	terminal *terminal

	deadline time.Time // the group must be dead by then
	killTime time.Time // zero until the group has been sent SIGTERM
	loss     error     // why the hold no longer protects the command
	result   *Result   // nil while the command runs

	interrupted   bool // someone asked the job to end
	wantsTerminal bool // the command is stopped until it has the terminal
}

// Run starts the command and returns when its whole group has ended. The error matches
// rlock.ErrLost if the hold ended first. Releasing the hold is left to the caller.
// Run reaps every child of this process and takes over its signals.
func (j Job) Run(ctx context.Context) (Result, error) {
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals, children := catchSignals(), make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	guard, err := startGuard()
	if err != nil {
		return Result{}, fmt.Errorf("%w: no guard process: %w", ErrStart, err)
	}
	defer guard.dismiss()

	s := &supervisor{Job: j, guard: guard, terminal: openTerminal()}
	if s.deadline, err = j.confirm(ctx); err != nil {
		return Result{}, err
	}

	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if err := s.start(); err != nil {
		return Result{}, err
	}
	s.watch(signals, children)
	s.terminal.reclaim(s.group)
	if s.loss != nil {
		return Result{}, s.loss
	}
	return *s.result, nil
}

func (s *supervisor) start() error {
	// The command is the leader, so that one which makes itself a leader, as timeout(1) does, stays.
	attr := &syscall.SysProcAttr{Setpgid: true}
	bindFamily(attr)
	s.terminal.lendAtStart(attr)
	s.Command.SysProcAttr = attr

	err := s.Command.Start()
	// From the background, taking the terminal back or writing to it would stop this process.
	// The command must not inherit this, so it comes second.
	signal.Ignore(syscall.SIGTTOU)
	if err != nil {
		s.terminal.reclaim(s.group)
		return fmt.Errorf("%w: %w", ErrStart, err)
	}
	s.group = group(s.Command.Process.Pid)
	s.guard.killAt(s.group, s.deadline)
	return nil
}

func (s *supervisor) watch(signals, children <-chan os.Signal) {
	ctx, cancel := context.WithCancel(s.Hold.Context())
	defer cancel()
	deadlines := make(chan time.Time)
	go s.keepConfirming(ctx, deadlines)

	lost := ctx.Done()
	var leftovers <-chan time.Time
	for s.enforce() {
		if s.result != nil && leftovers == nil {
			leftovers = time.After(time.Second)
		}
		select {
		case deadline := <-deadlines:
			// A deadline that passed while this process was frozen stays passed: the guard has acted.
			if s.loss == nil && time.Now().Before(s.deadline) {
				s.deadline = deadline
				s.guard.killAt(s.group, deadline)
			}
		case <-lost:
			s.loss, lost = context.Cause(ctx), nil
		case sig := <-signals:
			s.relay(sig.(syscall.Signal))
		case <-children:
			s.reap()
		case <-leftovers:
			if s.killTime.IsZero() {
				s.Tell("the command has ended; keeping the lock for the processes it left running")
			}
		case <-time.After(s.untilNextCheck()):
		}
	}
}

// enforce sends the signals that are due, and reports whether there is more to wait for.
func (s *supervisor) enforce() bool {
	now := time.Now()
	if s.loss == nil && now.After(s.deadline.Add(-s.Grace)) {
		s.loss = fmt.Errorf("%w: Redis did not confirm it in time", rlock.ErrLost)
	}
	if s.result != nil && !s.group.alive() {
		return false
	}

	abandoned := s.result != nil && (s.interrupted || s.result.Signal != 0)
	if s.killTime.IsZero() && (s.loss != nil || abandoned) {
		s.killTime = now.Add(min(s.Grace, s.deadline.Sub(now)))
		s.group.signal(syscall.SIGTERM)
		s.group.signal(syscall.SIGCONT)
	}
	if s.killTime.IsZero() || now.Before(s.killTime) {
		return true
	}
	s.group.signal(syscall.SIGKILL)
	return now.Before(s.killTime.Add(killPatience))
}

func (s *supervisor) untilNextCheck() time.Duration {
	if s.result != nil || !s.killTime.IsZero() {
		return pollInterval
	}
	return time.Until(s.deadline.Add(-s.Grace))
}

// reap collects the command, the guard and adopted orphans.
func (s *supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case err != nil || pid == 0:
			return
		case group(pid) != s.group:
		case status.Exited() || status.Signaled():
			s.result = &Result{Code: status.ExitStatus(), HadTerminal: s.terminal.lent}
			if status.Signaled() {
				s.result.Signal = status.Signal()
			}
			s.terminal.reclaim(s.group)
		default:
			s.commandStopped(status.StopSignal())
		}
	}
}

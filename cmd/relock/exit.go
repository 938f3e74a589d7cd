package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/relock-go/relock/cmd/relock/internal/job"
	"github.com/relock-go/relock/rlock"
)

// The codes from 64 up are those of sysexits.h and the shell, which commands seldom use.
const (
	exitNo          = 1
	exitUsage       = 64
	exitInvalid     = 65
	exitUnavailable = 69
	exitBusy        = 75
	exitLost        = 76
	exitCannotRun   = 126
	exitNotFound    = 127
	exitSignalBase  = 128
)

const exitCodeHelp = `Exit codes:
  0      success; run returns its command's code
  1      show: not held; break: nothing freed; doctor, demo: a check failed
  64     bad flags, arguments or address
  65     the name holds other data, or the request can never be granted
  69     Redis is unreachable, or refused
  75     run: the lock is busy
  76     run: the lock was lost, and the command stopped
  126    run: the command cannot be started
  127    run: the command was not found
  128+N  ended by signal N`

// failure is an error with its own exit code. With no cause, nothing is printed.
type failure struct {
	code  int
	cause error
}

func (f failure) Error() string { return fmt.Sprint(f.cause) }
func (f failure) Unwrap() error { return f.cause }

func failf(code int, format string, args ...any) error {
	return failure{code, fmt.Errorf(format, args...)}
}

// killedBy is the signal that ended this process's work.
type killedBy struct {
	signal syscall.Signal
	// missedByCallers means it came from a terminal that was lent to the command.
	missedByCallers bool
}

func (k killedBy) Error() string { return k.signal.String() }

// classify gives an exit code to an error from a command's body.
// An error that reaches exit without one is from parsing the command line.
func classify(err error) error {
	if _, has := errors.AsType[failure](err); has || err == nil {
		return err
	}
	code := exitUnavailable
	switch {
	case errors.Is(err, job.ErrStart) && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)):
		code = exitNotFound
	case errors.Is(err, job.ErrStart):
		code = exitCannotRun
	case errors.Is(err, rlock.ErrLost):
		code = exitLost
	case errors.Is(err, rlock.ErrBusy):
		code = exitBusy
	case errors.Is(err, rlock.ErrInvalid), errors.Is(err, rlock.ErrDeadlock):
		code = exitInvalid
	}
	return failure{code, err}
}

func exit(ctx context.Context, err error) {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if killed, ok := errors.AsType[killedBy](err); ok {
		killed.exit()
	}
	if err == nil {
		return
	}
	failed, ok := errors.AsType[failure](err)
	if !ok {
		failed = failure{exitUsage, fmt.Errorf("%s (see relock --help)", withoutPasswords(err.Error()))}
	}
	if failed.cause != nil {
		tell(failed.cause.Error())
	}
	os.Exit(failed.code)
}

// exit dies of SIGINT itself, since a shell leaves a loop or a script only when its child did.
func (k killedBy) exit() {
	if k.signal == syscall.SIGINT {
		signal.Reset(syscall.SIGINT)
		if job.Interrupt(k.missedByCallers) == nil {
			time.Sleep(time.Second) // delivery is to any thread
		}
	}
	os.Exit(exitSignalBase + int(k.signal))
}

var (
	urlLogin      = regexp.MustCompile(`:.*@`)
	passwordParam = regexp.MustCompile(`password=[^"]*`)
)

// withoutPasswords is for errors that quote an argument, which may be a misplaced address.
func withoutPasswords(message string) string {
	message = urlLogin.ReplaceAllLiteralString(message, ":***@")
	return passwordParam.ReplaceAllLiteralString(message, "password=***")
}

// tell prints one line on standard error.
func tell(message string) {
	fmt.Fprintln(os.Stderr, "relock:", printable(message))
}

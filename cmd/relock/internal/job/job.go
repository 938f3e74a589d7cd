// Package job runs a command for no longer than a hold protects it.
//
// The command leads a process group of its own. Each time Redis confirms the hold, the group
// gets a new deadline, a little before the lock could expire. This process sends SIGTERM a grace
// period ahead of that deadline and SIGKILL on it. A second process, the guard, sends the SIGKILL
// if this one is killed or frozen.
package job

import (
	"errors"
	"os/exec"
	"syscall"
	"time"

	"github.com/relock-go/relock/rlock"
)

// GuardCommand is the argument with which this program must call Guard.
const GuardCommand = "guard"

// ErrStart means that the command never ran.
var ErrStart = errors.New("cannot start the command")

// Job is a command and the hold it runs under.
type Job struct {
	Command *exec.Cmd
	Hold    *rlock.Hold
	// Watchdog is how long Redis keeps the hold after each confirmation.
	Watchdog time.Duration
	// Grace is the time between SIGTERM and SIGKILL. It is at most half of Watchdog.
	Grace time.Duration
	// Tell shows a message to the user.
	Tell func(message string)
}

// Result is how a command ended.
type Result struct {
	Code   int            // its exit code, unless Signal is set
	Signal syscall.Signal // the signal that killed it
	// HadTerminal means that keys such as Ctrl-C reached the command and not its callers.
	HadTerminal bool
}

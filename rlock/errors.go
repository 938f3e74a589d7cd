package rlock

import "github.com/relock-go/relock/internal/errs"

// Every error names the action and the lock. Match it with [errors.Is].
var (
	// ErrBusy means that Redis last refused because someone else has the lock. A wait that the
	// context's deadline ended also matches [context.DeadlineExceeded]; a cancelled one matches
	// only [context.Canceled].
	ErrBusy = errs.ErrBusy
	// ErrUnavailable means that Redis or its replicas did not confirm. An outage never reads as busy.
	ErrUnavailable = errs.ErrUnavailable
	// ErrNotHeld is a stranger's release, or a second one.
	ErrNotHeld = errs.ErrNotHeld
	// ErrLost means that the hold ended before its holder released it.
	ErrLost = errs.ErrLost
	// ErrDeadlock is a wait that could never succeed: a reader asking to write, a [NonReentrant]
	// re-entry, or a goroutine waiting for the very hold whose context it is under.
	ErrDeadlock = errs.ErrDeadlock
	// ErrClosed means that the [Client] was closed.
	ErrClosed = errs.ErrClosed
	// ErrInvalid is a bad argument, a name in other use, or an option that cannot apply.
	ErrInvalid = errs.ErrInvalid
)

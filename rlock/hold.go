package rlock

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/relock-go/relock/internal/engine"
)

// Hold is one grant of a lock or of permits. Any goroutine may use it.
//
// A hold is lost when its local deadline passes or Redis no longer has it. That deadline counts
// from when the last confirmed request was sent, so the holder hears before Redis can grant a
// rival, unless its process is paused, Redis's clock jumps or the key is removed.
type Hold engine.Hold

func (h *Hold) inner() *engine.Hold { return (*engine.Hold)(h) }

// HoldFrom returns the innermost hold that ctx is under, or nil. It works inside Do, and on
// what derives from [Hold.Context].
func HoldFrom(ctx context.Context) *Hold { return (*Hold)(engine.From(ctx)) }

// Context has the acquiring context's values but not its cancellation. It ends on release, and
// with the cause [ErrLost] on loss or [ErrClosed] when the Client closes.
func (h *Hold) Context() context.Context { return h.inner().Context() }

// Err is nil while the hold can be relied on, and checks the deadline when called.
// Afterwards it matches [ErrLost], [ErrClosed] or, once released, [ErrNotHeld].
func (h *Hold) Err() error { return h.inner().Err() }

// Token is the fencing token, or 0 unless this hold or the one it re-entered is [Fenced].
// For a Multi it is the first fenced member's.
func (h *Hold) Token() int64 { return h.inner().Token() }

// Deadline is when the hold will be lost, unless it is renewed or extended first. It does no I/O.
func (h *Hold) Deadline() time.Time { return h.inner().Deadline() }

// PermitID names a semaphore's hold, so that another process can end it with the semaphore's
// Release. It is "" for a lock.
func (h *Hold) PermitID() string { return hex.EncodeToString([]byte(h.inner().Permit())) }

// Extend makes the hold last at least d from now, though not past its [MaxHold]. It never
// shortens one. It asks Redis, so it also finds out at once if the hold has been removed.
func (h *Hold) Extend(ctx context.Context, d time.Duration) error { return h.inner().Extend(ctx, d) }

// Release ends the hold, in a bounded time and whatever has become of its context. It returns
// [ErrLost] if the hold had ended first, and [ErrNotHeld] for a second release or a nil Hold.
// After [ErrUnavailable] the hold is over all the same, and the Client goes on trying to free it.
func (h *Hold) Release() error { return h.inner().Release() }

// Name is the lock's name. For a Multi it is the first member's.
func (h *Hold) Name() string { return h.inner().Name() }

// Owner is the hold's owner id, which [WithOwner] can present to re-enter it.
func (h *Hold) Owner() string { return h.inner().Owner() }

// Members are the holds that make up a Multi's, in the order given to [Multi], or nil.
// Releasing one of them by itself loses the whole.
func (h *Hold) Members() (members []*Hold) {
	for _, member := range h.inner().Members() {
		members = append(members, (*Hold)(member))
	}
	return members
}

package rlock

import (
	"context"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/primitive"
)

// Locker is what every kind of lock can do: plain, fair, read, write, Multi and Redlock.
type Locker interface {
	// Lock waits for the lock until ctx or [Wait] ends. Neither ends the hold.
	Lock(ctx context.Context, opts ...Option) (*Hold, error)
	// TryLock makes one attempt, unless this call passes [Wait].
	TryLock(ctx context.Context, opts ...Option) (*Hold, error)
	// Unlock releases the calling owner's newest hold.
	Unlock(ctx context.Context) error
	// Do runs fn under the lock.
	Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error
}

// Mutex is a lock with one name. It is cheap to make, safe to share, and keeps no state of its own.
//
// From [New] it is exclusive and reentrant: its owner, by default the calling goroutine, may take
// it again and must release it as often. One Client's waiters enter nearly in order, and Clients that
// are waiting take turns; package rfair has strict arrival order. Each side of a read-write lock
// is a Mutex too.
type Mutex engine.Lock

// New returns the reentrant lock at name, which is 1 to 4,096 bytes of anything.
// It does no I/O. opts are defaults for each call.
func New(c *Client, name string, opts ...Option) *Mutex {
	return (*Mutex)(primitive.Plain.At(c.engine(), name, engine.Apply(engine.Options{}, opts)))
}

func (m *Mutex) inner() *engine.Lock { return (*engine.Lock)(m) }

// Name is the name given to the constructor.
func (m *Mutex) Name() string { return m.inner().Name() }

// Lock waits for the lock until ctx or [Wait] ends; neither ends the hold. It rides out a
// failover, and gives up with [ErrUnavailable] after one watchdog period of unbroken failure.
// Whatever a failed call may have taken is given back.
func (m *Mutex) Lock(ctx context.Context, opts ...Option) (*Hold, error) {
	h, err := m.inner().Acquire(ctx, engine.Apply(m.inner().Defaults(), opts))
	return (*Hold)(h), err
}

// TryLock makes one attempt, unless this call passes [Wait]. A refusal is [ErrBusy].
func (m *Mutex) TryLock(ctx context.Context, opts ...Option) (*Hold, error) {
	h, err := m.inner().Acquire(ctx, engine.Apply(m.inner().Defaults().Single(), opts))
	return (*Hold)(h), err
}

// Unlock releases the calling owner's newest hold as [Hold.Release] does, also under a cancelled
// context. If only another Client has one for that owner, it ends that, as a loss to its holder.
func (m *Mutex) Unlock(ctx context.Context) error { return m.inner().Unlock(ctx) }

// Do runs fn under the lock, with a context that ends with ctx or with the hold. It releases on
// return, panic and Goexit, and reports [ErrLost] even if fn returned nil.
func (m *Mutex) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return m.inner().Do(ctx, engine.Apply(m.inner().Defaults(), opts), fn)
}

// HoldCount is how many holds Redis has for the calling owner.
func (m *Mutex) HoldCount(ctx context.Context) (int, error) { return m.inner().HoldCount(ctx) }

// IsHeld reports whether Redis has a hold for the calling owner.
func (m *Mutex) IsHeld(ctx context.Context) (bool, error) {
	count, err := m.HoldCount(ctx)
	return count > 0, err
}

// IsLocked reports whether anyone has the lock.
func (m *Mutex) IsLocked(ctx context.Context) (bool, error) {
	locked, err := m.inner().Number(ctx, engine.Request{Action: "check", Step: "locked"})
	return locked != 0, err
}

// TTL is how long the lock would last without another renewal, or 0 if it is free.
func (m *Mutex) TTL(ctx context.Context) (time.Duration, error) {
	ms, err := m.inner().Number(ctx, engine.Request{Action: "read the TTL of", Step: "ttl"})
	return millis(ms), err
}

// LastToken is the latest fencing token issued for the lock, to whomever, or 0.
func (m *Mutex) LastToken(ctx context.Context) (int64, error) { return m.inner().LastToken(ctx) }

// ForceUnlock frees the lock whoever has it, wakes the waiters, and reports whether it was held.
// The holder learns of that within a third of its watchdog period, and until then runs unguarded.
func (m *Mutex) ForceUnlock(ctx context.Context) (bool, error) {
	return m.inner().Changed(ctx, engine.Request{Action: "force unlock", Step: "force"})
}

// Inspect describes the lock and its holders.
func (m *Mutex) Inspect(ctx context.Context) (Info, error) {
	// A name that some other primitive has is an error here, as for every other method.
	if _, err := m.IsLocked(ctx); err != nil {
		return Info{}, err
	}
	return inspect(ctx, primitive.Any.Over(m.inner()))
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// Package rfair is a first-come, first-served lock on Redis: Redisson's fair lock.
package rfair

import (
	"context"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/rlock"
)

// Mutex is an exclusive, reentrant lock that is granted in arrival order across processes.
// A live waiter keeps its place through any hold, and a cancelled one leaves at once. All the
// waiters of a dead process cost one timeout of 5 s together. TryLock never passes the queue.
//
// Owners, leases, loss and errors are those of [rlock.Mutex]. It is safe to share.
type Mutex rlock.Mutex

// New returns the fair lock at name. It does no I/O. opts are defaults for each call.
func New(c *rlock.Client, name string, opts ...rlock.Option) *Mutex {
	return (*Mutex)(primitive.Fair.At((*engine.Engine)(c), name, engine.Apply(engine.Options{}, opts)))
}

func (m *Mutex) core() *rlock.Mutex { return (*rlock.Mutex)(m) }

// Name is the name given to [New].
func (m *Mutex) Name() string { return m.core().Name() }

// Lock waits for the lock. See [rlock.Mutex.Lock].
func (m *Mutex) Lock(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
	return m.core().Lock(ctx, opts...)
}

// TryLock makes one attempt, unless this call passes [rlock.Wait].
func (m *Mutex) TryLock(ctx context.Context, opts ...rlock.Option) (*rlock.Hold, error) {
	return m.core().TryLock(ctx, opts...)
}

// Unlock releases the calling owner's newest hold. See [rlock.Mutex.Unlock].
func (m *Mutex) Unlock(ctx context.Context) error { return m.core().Unlock(ctx) }

// Do runs fn under the lock. See [rlock.Mutex.Do].
func (m *Mutex) Do(ctx context.Context, fn func(context.Context) error, opts ...rlock.Option) error {
	return m.core().Do(ctx, fn, opts...)
}

// HoldCount is how many holds the calling owner has.
func (m *Mutex) HoldCount(ctx context.Context) (int, error) { return m.core().HoldCount(ctx) }

// IsHeld reports whether the calling owner has a hold.
func (m *Mutex) IsHeld(ctx context.Context) (bool, error) { return m.core().IsHeld(ctx) }

// IsLocked reports whether anyone has the lock.
func (m *Mutex) IsLocked(ctx context.Context) (bool, error) { return m.core().IsLocked(ctx) }

// TTL is how long the lock would last without another renewal, or 0 if it is free.
func (m *Mutex) TTL(ctx context.Context) (time.Duration, error) { return m.core().TTL(ctx) }

// LastToken is the latest fencing token issued for the lock, or 0.
func (m *Mutex) LastToken(ctx context.Context) (int64, error) { return m.core().LastToken(ctx) }

// ForceUnlock frees the lock whoever has it. See [rlock.Mutex.ForceUnlock].
func (m *Mutex) ForceUnlock(ctx context.Context) (bool, error) { return m.core().ForceUnlock(ctx) }

// Inspect describes the lock and its holder.
func (m *Mutex) Inspect(ctx context.Context) (rlock.Info, error) { return m.core().Inspect(ctx) }

// Package redlock is a lock on a majority of independent Redis servers.
package redlock

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/internal/quorum"
	"github.com/relock-go/relock/rlock"
)

// Mutex is an exclusive, reentrant lock that is held while a majority of its nodes have it.
// Each step goes to all nodes at once and returns at a majority, so a minority may be slow or
// down. Queries answer as a majority does. A server that restarts without its data must stay
// away for one lease, or it can complete a second majority.
//
// Owners, leases, loss and errors are those of [rlock.Mutex]. It is safe to share.
type Mutex rlock.Mutex

// New returns the lock at name on nodes, which need one prefix and a server each; five is usual.
// One of them lends the lock its watchdog, owners and observers: the one with the shortest
// watchdog. Closing any of them closes the lock. New does no I/O. opts are defaults for each call.
func New(nodes []*rlock.Client, name string, opts ...rlock.Option) (*Mutex, error) {
	engines, err := checkNodes(nodes)
	if err != nil {
		return nil, errs.During("new redlock", name, err)
	}
	// The same nodes in any order are the same lock, with the same owners.
	slices.SortFunc(engines, engine.Compare)
	var scope strings.Builder
	for _, e := range engines {
		scope.WriteString(e.ID())
	}
	lead := engines[0]
	store := lead.SharedStore(scope.String(), engines, func() engine.Store { return quorum.New(engines, lead.Scheduler()) })
	lock := primitive.Redlock.At(lead, name, engine.Apply(engine.Options{}, opts)).Across(engines, scope.String(), store)
	if err := lock.Err(); err != nil {
		return nil, errs.During("new redlock", name, err)
	}
	return (*Mutex)(lock), nil
}

func checkNodes(nodes []*rlock.Client) ([]*engine.Engine, error) {
	if len(nodes) == 0 {
		return nil, errs.Invalidf("there are no nodes")
	}
	engines := make([]*engine.Engine, len(nodes))
	for i, node := range nodes {
		e := (*engine.Engine)(node)
		if !e.Made() {
			return nil, errs.Invalidf("node %d is not from rlock.NewClient", i)
		}
		for _, other := range engines[:i] {
			if other.Prefix() != e.Prefix() {
				return nil, errs.Invalidf("the nodes have different prefixes, %q and %q", other.Prefix(), e.Prefix())
			}
			if other.Home().Address() == e.Home().Address() {
				return nil, errs.Invalidf("the server %s is listed twice", e.Home().Address())
			}
		}
		engines[i] = e
	}
	return engines, nil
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

package rlock

import (
	"context"

	"github.com/relock-go/relock/internal/engine"
)

// MultiLock is several locks held as one: all or none. Its hold is lost when any member's is.
//
// It takes the members in an order that every process shares, and waits only briefly while it
// has some of them, so it cannot deadlock. A steady stream of single holders can delay it.
type MultiLock engine.Multi

// Multi joins 1 to 10,000 of this library's locks, of any kinds, slots and Clients. Each member
// keeps its own default options, under those of the call. An empty list, a name given twice or a
// foreign Locker makes every call fail with [ErrInvalid].
func Multi(locks ...Locker) *MultiLock { return (*MultiLock)(engine.NewMulti(locks)) }

func (m *MultiLock) inner() *engine.Multi { return (*engine.Multi)(m) }

func over(opts []Option) func(engine.Options) engine.Options {
	return func(defaults engine.Options) engine.Options { return engine.Apply(defaults, opts) }
}

// Lock waits for every member, until ctx or [Wait] ends. On failure it holds nothing.
func (m *MultiLock) Lock(ctx context.Context, opts ...Option) (*Hold, error) {
	h, err := m.inner().Acquire(ctx, over(opts))
	return (*Hold)(h), err
}

// TryLock makes one attempt at every member, unless this call passes [Wait].
func (m *MultiLock) TryLock(ctx context.Context, opts ...Option) (*Hold, error) {
	return m.Lock(ctx, append([]Option{Wait(0)}, opts...)...)
}

// Unlock releases the calling owner's newest hold of these members.
func (m *MultiLock) Unlock(ctx context.Context) error { return m.inner().Unlock(ctx) }

// Do runs fn under every member, as [Mutex.Do] does under one lock.
func (m *MultiLock) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return m.inner().Do(ctx, over(opts), fn)
}

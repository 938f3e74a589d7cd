package topology_test

import (
	"context"
	"errors"
	"testing"

	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// primitive makes any of them a gate, which one process shuts and another waits at.
type primitive struct {
	name string
	shut func(ctx context.Context, c *rlock.Client, name string) (barrier, error)
	// pass waits until a gate that has been shut is open, and leaves it open.
	pass func(ctx context.Context, c *rlock.Client, name string) error
}

// barrier is what keeps a gate shut.
type barrier struct {
	hold *rlock.Hold // nil for a counter or latch, which have no leases
	open func() error
}

type lockMaker func(c *rlock.Client, name string) rlock.Locker

func plainLock(c *rlock.Client, name string) rlock.Locker { return rlock.New(c, name) }
func fencedLock(c *rlock.Client, name string) rlock.Locker {
	return rlock.New(c, name, rlock.Fenced())
}
func fairLock(c *rlock.Client, name string) rlock.Locker  { return rfair.New(c, name) }
func readLock(c *rlock.Client, name string) rlock.Locker  { return rreadwrite.New(c, name).Read() }
func writeLock(c *rlock.Client, name string) rlock.Locker { return rreadwrite.New(c, name).Write() }

var primitives = []primitive{
	lockGate("plain", plainLock, plainLock),
	lockGate("fenced", fencedLock, fencedLock),
	lockGate("fair", fairLock, fairLock),
	lockGate("reader", readLock, writeLock),
	lockGate("writer", writeLock, readLock),
	{"semaphore", func(ctx context.Context, c *rlock.Client, name string) (barrier, error) {
		return held(semaphore.New(c, name, 2).Acquire(ctx, 2))
	}, func(ctx context.Context, c *rlock.Client, name string) error {
		return semaphore.New(c, name, 2).Do(ctx, 1, nothing)
	}},
	{"stored", func(ctx context.Context, c *rlock.Client, name string) (barrier, error) {
		s := semaphore.Open(c, name)
		if err := s.SetLimit(ctx, 2); err != nil {
			return barrier{}, err
		}
		return held(s.Acquire(ctx, 2))
	}, func(ctx context.Context, c *rlock.Client, name string) error {
		return semaphore.Open(c, name).Do(ctx, 1, nothing)
	}},
	{"counter", func(ctx context.Context, c *rlock.Client, name string) (barrier, error) {
		counter := semaphore.NewCounter(c, name)
		if _, err := counter.TrySet(ctx, 1); err != nil {
			return barrier{}, err
		}
		return barrier{open: func() error { return counter.Release(ctx, 1) }}, counter.Acquire(ctx, 1)
	}, func(ctx context.Context, c *rlock.Client, name string) error {
		counter := semaphore.NewCounter(c, name)
		if err := counter.Acquire(ctx, 1); err != nil {
			return err
		}
		return counter.Release(ctx, 1)
	}},
	{"latch", func(ctx context.Context, c *rlock.Client, name string) (barrier, error) {
		l := latch.New(c, name)
		return barrier{open: func() error { return l.CountDown(ctx) }}, errorOf(l.TrySet(ctx, 1))
	}, func(ctx context.Context, c *rlock.Client, name string) error {
		return latch.New(c, name).Wait(ctx)
	}},
}

func lockGate(kind string, holder, waiter lockMaker) primitive {
	return primitive{kind, func(ctx context.Context, c *rlock.Client, name string) (barrier, error) {
		return held(holder(c, name).Lock(ctx))
	}, func(ctx context.Context, c *rlock.Client, name string) error {
		return waiter(c, name).Do(ctx, nothing)
	}}
}

func held(hold *rlock.Hold, err error) (barrier, error) { return barrier{hold, hold.Release}, err }

// cycle shuts a gate, opens it and passes.
func (p primitive) cycle(ctx context.Context, c *rlock.Client, name string) error {
	shut, err := p.shut(ctx, c, name)
	if err != nil {
		return err
	}
	return errors.Join(shut.open(), p.pass(ctx, c, name))
}

// cycleAll uses each primitive once, under names that start with stem.
func cycleAll(ctx context.Context, t *testing.T, c *rlock.Client, stem string) {
	t.Helper()
	requireAllSucceed(t, startEach(primitives, func(p primitive) error { return p.cycle(ctx, c, stem+p.name) }))
}

package lock_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func TestNewClientRefusesBadArguments(t *testing.T) {
	f := anyServer(t)
	expect.That(rlock.NewClient(nil)).Fails(t, rlock.ErrInvalid)
	expect.That(rlock.NewClient((*redis.Client)(nil))).Fails(t, rlock.ErrInvalid)
	expect.That(rlock.NewClient(f.rdb, rlock.WithWatchdog(99*time.Millisecond))).Fails(t, rlock.ErrInvalid)
	expect.That(rlock.NewClient(f.rdb, rlock.WithReplicas(-1))).Fails(t, rlock.ErrInvalid)
}

func TestNilOptionsAreIgnored(t *testing.T) {
	f := anyServer(t)
	f.release(f.client(nil, rlock.WithLogger(nil), rlock.WithObserver(nil)).take(nil))
}

func TestZeroValuesReturnErrors(t *testing.T) {
	ctx := t.Context()
	for _, hold := range []*rlock.Hold{nil, {}} {
		expect.Error(t, hold.Release(), rlock.ErrNotHeld)
		expect.Error(t, hold.Err(), rlock.ErrNotHeld)
		expect.Error(t, hold.Extend(ctx, period), rlock.ErrNotHeld)
		expect.Ended(t, hold.Context(), rlock.ErrNotHeld)
		require.Zero(t, hold.Token())
		require.Empty(t, hold.Name()+hold.Owner())
	}
	for _, mu := range []*rlock.Mutex{{}, rlock.New(nil, name), rlock.New(&rlock.Client{}, name)} {
		expect.That(mu.Lock(ctx)).Fails(t, rlock.ErrInvalid)
		expect.Error(t, mu.Unlock(ctx), rlock.ErrInvalid)
		expect.That(mu.HoldCount(ctx)).Fails(t, rlock.ErrInvalid)
		expect.That(mu.ForceUnlock(ctx)).Fails(t, rlock.ErrInvalid)
		expect.That(mu.Inspect(ctx)).Fails(t, rlock.ErrInvalid)
	}
}

func TestUnusedClientOpensNoConnection(t *testing.T) {
	f := anyServer(t)
	rdb := f.server.Redis(t)
	require.NoError(t, f.clientOn(rdb).Close())
	require.Zero(t, rdb.PoolStats().TotalConns)
}

func TestCloseStopsEveryGoroutine(t *testing.T) {
	f := on(t, testbed.StartReal(t))
	rdb := f.server.Redis(t)
	f.client().take()
	before := goleak.IgnoreCurrent()

	c := f.clientOn(rdb)
	c.takeMany(10)
	waiter := c.enqueue()
	f.awaitChannels(1)
	require.NoError(t, c.Close())
	waiter.Fails(t, rlock.ErrClosed)
	goleak.VerifyNone(t, before)
}

func TestHoldsAndWaitersListTheClientsOwn(t *testing.T) {
	f := anyServer(t)
	c, start := f.client(), time.Now()
	held := c.take(rlock.Label("first"))
	expired := expect.That(c.numbered(1).Lock(f.ctx, rlock.Lease(moment))).OK(t)
	ctx, cancel := context.WithCancel(rlock.WithOwner(f.ctx, "worker"))
	waiter := c.events.Enqueue(ctx, t, c.mu.Lock, rlock.Label("second"))
	expect.Ended(t, expired.Context(), rlock.ErrLost)

	holds, waiters := c.Holds(), c.Waiters()
	require.Len(t, holds, 2)
	require.Len(t, waiters, 1)
	require.WithinRange(t, holds[0].Since, start, waiters[0].Since)
	require.Equal(t, rlock.Activity{Name: name, Kind: rlock.KindLock, Owner: held.Owner(), Label: "first", Since: holds[0].Since}, holds[0])
	require.Equal(t, rlock.Activity{Name: name, Kind: rlock.KindLock, Owner: "worker", Label: "second", Since: waiters[0].Since}, waiters[0])
	expect.Error(t, holds[1].Err, rlock.ErrLost)
	require.Empty(t, f.client().Holds())

	cancel()
	waiter.Fails(t, context.Canceled)
	f.release(held)
	expect.Error(t, expired.Release(), rlock.ErrLost)
	require.Empty(t, c.Holds())
	require.Empty(t, c.Waiters())
}

func TestLostHoldThatIsNeverReleasedIsForgotten(t *testing.T) {
	f := anyServer(t)
	c := f.client(rlock.WithWatchdog(moment))
	hold := c.take(longLease)
	start := time.Now()
	f.admin("DEL", name)
	expect.Ended(t, hold.Context(), rlock.ErrLost)

	expect.Eventually(t, 0, func() int { return len(c.Holds()) }, "holds")
	require.GreaterOrEqual(t, time.Since(start), 10*moment)
	f.release(c.take(longLease))
}

package lock_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func TestLoneCycleIsTwoRoundTrips(t *testing.T) {
	f := anyServer(t)
	c, proxy := f.proxied()
	// A connection's handshake is not part of a cycle, so a run that opened one is repeated.
	expect.Eventually(t, 2*20, func() int {
		requests := proxy.Count("")
		for range 10 {
			c.cycle()
			require.NoError(t, c.mu.Do(f.ctx, nothing, rlock.Fenced(), rlock.Label("report")))
		}
		return requests.Requests()
	}, "round trips")
}

func TestCallsThatQueueBehindOthersLeaveTogether(t *testing.T) {
	const callers = 200
	f := anyServer(t)
	c, proxy := f.proxied()
	proxy.Delay(moment)
	scripts := proxy.Count("evalsha ")
	f.release(c.takeMany(callers)...)
	require.Less(t, scripts.Occurrences(), callers/4)
}

func TestRenewalsLeaveTogether(t *testing.T) {
	const holds = 200
	f := realServer(t)
	c, proxy := f.proxied(rlock.WithWatchdog(2 * period))
	proxy.Delay(20 * time.Millisecond)
	renewals := proxy.Count("renew ")
	held := c.takeMany(holds)
	c.events.Await(t, holds, rlock.EventRenew)
	require.Less(t, renewals.Requests(), renewals.Occurrences()/4)
	f.release(held...)
}

func TestStuckAcquiresDoNotStarveRenewals(t *testing.T) {
	f := anyServer(t)
	c, proxy := f.proxied(shortWatchdog)
	hold := c.take()
	for range 100 {
		proxy.HoldRequest("acquire ")
	}
	for i := range 10 {
		expect.Start(f.ctx, c.numbered(i).Lock)
		time.Sleep(10 * time.Millisecond) // so that each takes a sender of its own
	}
	c.events.Await(t, 4, rlock.EventRenew)
	require.NoError(t, hold.Err())
	proxy.Close()
}

func TestStepThatFailsSparesItsBatch(t *testing.T) {
	const callers = 60
	f := realServer(t)
	rdb := f.as("+@all", "allchannels", "~job*")
	c := f.clientOn(rdb)
	f.admin("SET", "job-data", "hello")
	denied, misused := rlock.New(c.Client, "secret"), rlock.New(c.Client, "job-data")

	// A paused server makes the calls queue, and so share scripts.
	f.admin("CLIENT", "PAUSE", moment.Milliseconds())
	errs := make([]error, callers)
	f.together(callers, func(i int) error {
		errs[i] = []*rlock.Mutex{c.numbered(i), denied, misused}[i%3].Do(rlock.NewOwner(f.ctx), nothing)
		return nil
	})
	for i := 0; i < callers; i += 3 {
		require.NoError(t, errs[i])
		require.ErrorContains(t, errs[i+1], "NOPERM")
		expect.Error(t, errs[i+2], rlock.ErrInvalid)
	}
}

func TestLockIsTenThousandDeepAtMost(t *testing.T) {
	const depth, goroutines = 10_000, 100
	f := on(t, testbed.StartReal(t))
	c, ctx := f.client(), rlock.NewOwner(f.ctx)
	repeat := func(call func() error) {
		f.together(goroutines, func(int) (err error) {
			for range depth / goroutines {
				err = errors.Join(err, call())
			}
			return err
		})
	}
	repeat(func() error { return expect.That(c.mu.Lock(ctx, longLease)).Err })
	expect.That(c.mu.Lock(ctx)).Fails(t, rlock.ErrInvalid)
	expect.That(c.mu.HoldCount(ctx)).Is(t, depth)
	require.Equal(t, depth, expect.That(c.mu.Inspect(ctx)).OK(t).Holders[0].Depth)
	expect.That(f.client().mu.TryLock(f.ctx)).Fails(t, rlock.ErrBusy)

	repeat(func() error { return c.mu.Unlock(ctx) })
	f.awaitNoKeys()
}

package primitives_test

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

func TestCounterIsSetOnlyOnce(t *testing.T) {
	w := newWorld(t)
	counter := semaphore.NewCounter(w.c, name)
	expect.That(counter.TrySet(w.ctx, 2)).Is(t, true)
	require.NoError(t, counter.Acquire(w.ctx, 2))

	expect.That(semaphore.NewCounter(w.client(), name).TrySet(w.ctx, 2)).Is(t, false)
	expect.That(counter.Available(w.ctx)).Is(t, 0)
	w.awaitKeys(name)
}

func TestCounterWithATTLDisappearsWhateverIsDoneToIt(t *testing.T) {
	w := newWorld(t)
	counter := semaphore.NewCounter(w.c, name)
	expect.That(counter.Expire(w.ctx, lease)).Is(t, false)
	expect.That(counter.TrySetFor(w.ctx, 5, expect.Forever)).Is(t, true)

	require.NoError(t, counter.Acquire(w.ctx, 1))
	require.NoError(t, counter.Release(w.ctx, 1))
	require.NoError(t, counter.Add(w.ctx, -1))
	expect.That(counter.Drain(w.ctx)).Is(t, 4)
	require.Greater(t, expect.That(w.rdb.PTTL(w.ctx, name).Result()).OK(t), expect.Forever/2)

	expect.That(counter.Expire(w.ctx, 10*tick)).Is(t, true)
	w.awaitKeys()
}

func TestOnlyReleaseCreatesAMissingCounter(t *testing.T) {
	w := newWorld(t)
	counter := semaphore.NewCounter(w.c, name)

	require.NoError(t, counter.Acquire(w.ctx, 0))
	require.NoError(t, counter.Release(w.ctx, 0))
	require.ErrorIs(t, counter.TryAcquire(w.ctx, 1), rlock.ErrBusy)
	expect.That(counter.ReleaseIfExists(w.ctx, 1)).Is(t, false)
	expect.That(counter.Drain(w.ctx)).Is(t, 0)
	w.awaitKeys()

	require.NoError(t, counter.Release(w.ctx, 1))
	expect.That(counter.ReleaseIfExists(w.ctx, 2)).Is(t, true)
	expect.That(counter.Available(w.ctx)).Is(t, 3)
}

func TestCounterWaiterTakesAllItsPermitsOrNone(t *testing.T) {
	w := newWorld(t)
	counter, other := semaphore.NewCounter(w.c, name), w.client()
	require.NoError(t, counter.Add(w.ctx, -1))
	large := w.enqueue(counted(semaphore.NewCounter(other, name), 3))

	require.NoError(t, counter.Release(w.ctx, 3))
	require.ErrorIs(t, counter.TryAcquire(w.ctx, 3, rlock.Wait(glance)), rlock.ErrBusy)
	require.False(t, large.returned())
	expect.That(counter.Available(w.ctx)).Is(t, 2)

	require.NoError(t, counter.Add(w.ctx, 1))
	large.granted()
	expect.That(counter.Available(w.ctx)).Is(t, 0)
}

func TestOneCounterReleaseWakesAsManyAsItServes(t *testing.T) {
	w := newWorld(t)
	var waiters []*waiter
	for _, c := range w.clients(2) {
		for range 50 {
			waiters = append(waiters, w.enqueue(counterPermit(c)))
		}
	}

	require.NoError(t, semaphore.NewCounter(w.c, name).Release(w.ctx, len(waiters)))
	deadline := time.Now().Add(expect.Patience)
	allGranted(waiters)
	require.True(t, time.Now().Before(deadline), "they entered one to a poll")
	w.awaitKeys(name)
}

func TestCounterTakesTheLargest32BitAmount(t *testing.T) {
	w := newWorld(t)
	counter := semaphore.NewCounter(w.c, name)
	expect.That(counter.TrySet(w.ctx, math.MaxInt32)).Is(t, true)
	require.ErrorIs(t, counter.Release(w.ctx, 1), rlock.ErrInvalid)

	require.NoError(t, counter.TryAcquire(w.ctx, math.MaxInt32))
	require.NoError(t, counter.Release(w.ctx, math.MaxInt32))
	expect.That(counter.Drain(w.ctx)).Is(t, math.MaxInt32)
}

func TestCounterOfOneIsAMutexAcrossClients(t *testing.T) {
	w := newWorld(t)
	expect.That(semaphore.NewCounter(w.c, name).TrySet(w.ctx, 1)).Is(t, true)
	var inside atomic.Int64
	var wg sync.WaitGroup
	for _, c := range w.clients(3) {
		counter := semaphore.NewCounter(c, name)
		for range 4 {
			wg.Go(func() {
				for range 8 {
					if !assert.NoError(t, counter.Acquire(w.ctx, 1, rlock.Wait(expect.Patience))) {
						return
					}
					assert.EqualValues(t, 1, inside.Add(1))
					time.Sleep(time.Millisecond)
					inside.Add(-1)
					assert.NoError(t, counter.Release(w.ctx, 1))
				}
			})
		}
	}
	wg.Wait()
	expect.That(w.rdb.Get(w.ctx, name).Int()).Is(t, 1)
	w.awaitKeys(name)
}

func TestCancelledCounterAcquireGivesBackWhatItTook(t *testing.T) {
	w := newWorld(t)
	c, proxy := w.proxiedClient()
	counter := semaphore.NewCounter(c, name)
	expect.That(counter.TrySet(w.ctx, 5)).Is(t, true)
	stored := func() int { return expect.That(w.rdb.Get(w.ctx, name).Int()).OK(t) }

	proxy.Delay(500 * time.Millisecond)
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	slow := startWaiter(ctx, t, counted(counter, 3))
	expect.Eventually(t, 2, stored, "permits left")
	slow.giveUp()
	expect.Eventually(t, 5, stored, "permits left")
}

package primitives_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

// semaphoreOn gives each Client's handle on one semaphore.
type semaphoreOn func(c *rlock.Client) *semaphore.Semaphore

func (w *world) givenLimit(limit int) semaphoreOn {
	return func(c *rlock.Client) *semaphore.Semaphore { return semaphore.New(c, name, limit) }
}

// storedLimit sets the limit up as a starting process would.
func (w *world) storedLimit(limit int) semaphoreOn {
	return func(c *rlock.Client) *semaphore.Semaphore {
		sem := semaphore.Open(c, name)
		expect.That(sem.TrySetLimit(w.ctx, limit)).OK(w.t)
		return sem
	}
}

func eachSemaphore(t *testing.T, limit int, test func(w *world, on semaphoreOn)) {
	t.Parallel()
	t.Run("New", func(t *testing.T) {
		w := newWorld(t)
		test(w, w.givenLimit(limit))
		w.awaitKeys()
	})
	t.Run("Open", func(t *testing.T) {
		w := newWorld(t)
		test(w, w.storedLimit(limit))
		w.awaitKeys(name)
		expect.That(w.rdb.Get(w.ctx, name).Int()).Is(t, limit)
	})
}

func (w *world) takeSingles(sem *semaphore.Semaphore, count int) []*rlock.Hold {
	holds := make([]*rlock.Hold, count)
	for i := range holds {
		holds[i] = w.take(permits(sem, 1))
	}
	return holds
}

func TestKilledHoldersPermitReturnsWhileALiveOneStays(t *testing.T) {
	eachSemaphore(t, 2, func(w *world, on semaphoreOn) {
		doomed, kill := w.mortalClient(rlock.WithWatchdog(lease))
		w.take(permits(on(doomed), 1))
		live := w.take(permits(on(w.client(rlock.WithWatchdog(lease))), 1))
		kill()

		time.Sleep(5 * lease)
		sem := on(w.c)
		expect.That(sem.Available(w.ctx)).Is(w.t, 1)
		returned := w.take(permits(sem, 1))
		w.requireBusy(permits(sem, 1))
		w.release(live, returned)
	})
}

func TestPermitReleasedTwiceAddsNoCapacity(t *testing.T) {
	eachSemaphore(t, 3, func(w *world, on semaphoreOn) {
		sem := on(w.c)
		first := w.take(permits(sem, 2))
		w.release(first)
		second := w.take(permits(sem, 3))

		require.ErrorIs(w.t, first.Release(), rlock.ErrNotHeld)
		expect.That(sem.Available(w.ctx)).Is(w.t, 0)
		w.requireBusy(permits(sem, 1))
		w.release(second)
	})
}

func TestPermitReleasedAfterExpiryAddsNoCapacity(t *testing.T) {
	eachSemaphore(t, 3, func(w *world, on semaphoreOn) {
		sem := on(w.c)
		expired := w.take(permits(sem, 2), rlock.Lease(lease))
		successor := w.start(permits(on(w.client()), 3)).granted()

		require.ErrorIs(w.t, expired.Extend(w.ctx, expect.Forever), rlock.ErrLost)
		require.ErrorIs(w.t, expired.Release(), rlock.ErrLost)
		expect.That(sem.InUse(w.ctx)).Is(w.t, 3)
		w.requireBusy(permits(sem, 1))
		w.release(successor)
	})
}

func TestCountsReflectExpiryAndExtension(t *testing.T) {
	eachSemaphore(t, 5, func(w *world, on semaphoreOn) {
		sem := on(w.c)
		extended := w.take(permits(sem, 2), rlock.Lease(lease))
		require.NoError(w.t, extended.Extend(w.ctx, expect.Forever))
		w.take(permits(sem, 3), rlock.Lease(lease))

		time.Sleep(lease + tick)
		info := expect.That(sem.Inspect(w.ctx)).OK(w.t)
		require.Equal(w.t, [3]int{5, 3, 1}, [3]int{info.Limit, info.Available, len(info.Holders)})
		require.Equal(w.t, 2, info.Holders[0].Depth)
		require.Greater(w.t, info.Holders[0].TTL, expect.Forever/2)
		expect.That(sem.Limit(w.ctx)).Is(w.t, 5)
		expect.That(sem.InUse(w.ctx)).Is(w.t, 2)
		expect.That(sem.Available(w.ctx)).Is(w.t, 3)
		w.release(extended)
	})
}

func TestLargeRequestGetsPermitsFreedOneAtATimeAmongSmallOnes(t *testing.T) {
	eachSemaphore(t, 4, func(w *world, on semaphoreOn) {
		sem, other := on(w.c), on(w.client())
		singles := w.takeSingles(sem, 3)
		large := w.enqueue(permits(on(w.client()), 3))
		small := []*waiter{w.enqueue(permits(sem, 1)), w.enqueue(permits(other, 1))}

		w.release(singles[0])
		w.requireBusy(permits(other, 1))
		w.requireWaiting(append(small, large)...)
		w.release(singles[1])

		hold := large.granted()
		w.requireWaiting(small...)
		w.release(hold, singles[2])
		w.release(allGranted(small)...)
	})
}

func TestLargeRequestIsNotStarvedByAStreamOfSmallOnes(t *testing.T) {
	eachSemaphore(t, 3, func(w *world, on semaphoreOn) {
		here, there := permits(on(w.c), 1), permits(on(w.client()), 1)
		stop := w.stream(tick, here, here, here, there, there, there)
		for _, c := range []*rlock.Client{w.c, w.client()} {
			w.requireTurns(w.start(permits(on(c), 3)))
		}
		stop()
	})
}

func TestLargeRequestThatGivesUpAdmitsThoseBehindIt(t *testing.T) {
	eachSemaphore(t, 3, func(w *world, on semaphoreOn) {
		sem := on(w.c)
		hold := w.take(permits(sem, 1))
		large := w.enqueue(permits(sem, 3))
		small := []*waiter{w.enqueue(permits(on(w.client()), 1)), w.enqueue(permits(sem, 1))}

		large.giveUp()
		w.release(append(allGranted(small), hold)...)
	})
}

func TestOneLargeReleaseAdmitsAllWhoFit(t *testing.T) {
	eachSemaphore(t, 12, func(w *world, on semaphoreOn) {
		all := w.take(permits(on(w.c), 12))
		handles := []*semaphore.Semaphore{on(w.c), on(w.client()), on(w.client())}
		waiters := make([]*waiter, 13)
		for i := range waiters {
			waiters[i] = w.enqueue(permits(handles[i/2%len(handles)], 1))
		}

		w.release(all)
		holds := allGranted(waiters[:12])
		w.requireWaiting(waiters[12])
		w.release(holds...)
		w.requireTurns(waiters[12])
	})
}

// overtake releases two holds so that the second reaches Redis first.
func (w *world) overtake(network *testbed.Proxy, holds []*rlock.Hold) {
	slow := network.HoldRequest("release ")
	released := make(chan error, 1)
	go func() { released <- holds[0].Release() }()
	expect.Receive(w.t, slow.Caught(), "the first release")
	w.release(holds[1])
	slow.Deliver()
	require.NoError(w.t, expect.Receive(w.t, released, "the first release's reply"))
}

func TestOvertakingHandOffDoesNotPassALargeRequest(t *testing.T) {
	eachSemaphore(t, 2, func(w *world, on semaphoreOn) {
		c, network := w.proxiedClient()
		sem := on(c)
		holds := w.takeSingles(sem, 2)
		large, small := w.enqueue(permits(sem, 2)), w.enqueue(permits(sem, 1))
		w.overtake(network, holds)
		w.requireTurns(large, small)
	})
}

func TestOvertakingHandOffDoesNotPassAnotherProcess(t *testing.T) {
	eachSemaphore(t, 2, func(w *world, on semaphoreOn) {
		c, network := w.proxiedClient()
		sem := on(c)
		holds := w.takeSingles(sem, 2)
		first, foreign, last := w.enqueue(permits(sem, 1)), w.enqueue(permits(on(w.c), 2)), w.enqueue(permits(sem, 1))
		w.overtake(network, holds)
		w.requireTurns(first, foreign, last)
	})
}

func TestNewProcessDoesNotRefillPermits(t *testing.T) {
	eachSemaphore(t, 10, func(w *world, on semaphoreOn) {
		holds := w.takeSingles(on(w.c), 10)

		started := on(w.client())
		expect.That(started.Available(w.ctx)).Is(w.t, 0)
		w.requireBusy(permits(started, 1))
		w.release(holds...)
	})
}

func TestPermitsAreNotReentrant(t *testing.T) {
	eachSemaphore(t, 2, func(w *world, on semaphoreOn) {
		sem, owner := on(w.c), w.newOwner()
		first, second := expect.That(sem.Acquire(owner, 1)).OK(w.t), expect.That(sem.Acquire(owner, 1)).OK(w.t)
		expect.That(sem.TryAcquire(owner, 1)).Fails(w.t, rlock.ErrBusy)
		w.release(first, second)
	})
}

func TestDoHoldsItsPermitsUntilItReturns(t *testing.T) {
	eachSemaphore(t, 5, func(w *world, on semaphoreOn) {
		sem, failure := on(w.c), errors.New("the work failed")
		err := sem.Do(w.ctx, 4, func(ctx context.Context) error {
			expect.That(sem.Available(ctx)).Is(w.t, 1)
			return failure
		})
		require.ErrorIs(w.t, err, failure)
		expect.That(sem.Available(w.ctx)).Is(w.t, 5)
	})
}

func TestTenThousandPermitsInOneHold(t *testing.T) {
	eachSemaphore(t, 10_001, func(w *world, on semaphoreOn) {
		sem := on(w.c)
		w.try(permits(sem, 10_001)).Fails(w.t, rlock.ErrInvalid)

		hold := w.take(permits(sem, 10_000), rlock.Lease(expect.Patience))
		require.NoError(w.t, hold.Extend(w.ctx, expect.Forever))
		expect.That(sem.Available(w.ctx)).Is(w.t, 1)
		require.Len(w.t, w.inspect().Holders, 1)
		w.release(hold)
	})
}

func TestWeightedHoldersNeverExceedTheLimit(t *testing.T) {
	const limit = 7
	eachSemaphore(t, limit, func(w *world, on semaphoreOn) {
		var inUse atomic.Int64
		var wg sync.WaitGroup
		for _, c := range w.clients(3) {
			sem := on(c)
			for weight := 1; weight <= 5; weight++ {
				work := func(ctx context.Context) error {
					assert.LessOrEqual(w.t, inUse.Add(int64(weight)), int64(limit))
					time.Sleep(time.Millisecond)
					inUse.Add(-int64(weight))
					return context.Cause(ctx)
				}
				wg.Go(func() {
					for range 8 {
						assert.NoError(w.t, sem.Do(w.ctx, weight, work, rlock.Wait(expect.Patience)))
					}
				})
			}
		}
		wg.Wait()
	})
}

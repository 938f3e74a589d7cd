package primitives_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

func TestRaisingTheLimitAdmitsALargeRequest(t *testing.T) {
	w := newWorld(t)
	sem := w.storedLimit(3)(w.c)
	hold := w.take(permits(sem, 3))
	large := w.enqueue(permits(semaphore.Open(w.client(), name), 3))

	require.NoError(t, sem.SetLimit(w.ctx, 5))
	w.requireBusy(permits(sem, 1))
	w.requireWaiting(large)

	require.NoError(t, sem.AddLimit(w.ctx, 1))
	w.release(large.granted(), hold)
	expect.That(sem.Available(w.ctx)).Is(t, 6)
}

func TestLoweringTheLimitDrainsWithoutRevoking(t *testing.T) {
	t.Parallel()
	lowerings := map[string]func(w *world) (before, after *semaphore.Semaphore, lower func()){
		"New": func(w *world) (_, _ *semaphore.Semaphore, _ func()) {
			return semaphore.New(w.c, name, 10), semaphore.New(w.client(), name, 5), func() {}
		},
		"Open": func(w *world) (_, _ *semaphore.Semaphore, _ func()) {
			after := semaphore.Open(w.client(), name)
			return w.storedLimit(10)(w.c), after, func() { require.NoError(w.t, after.SetLimit(w.ctx, 5)) }
		},
	}
	for kind, prepare := range lowerings {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			before, after, lower := prepare(w)
			holds := w.takeSingles(before, 10)

			lower()
			expect.That(after.Limit(w.ctx)).Is(t, 5)
			expect.That(after.Available(w.ctx)).Is(t, -5)
			next := w.enqueue(permits(after, 1))
			for _, hold := range holds {
				require.NoError(t, hold.Extend(w.ctx, expect.Forever))
			}

			w.release(holds[:5]...)
			w.requireWaiting(next)
			w.release(holds[5])
			w.release(next.granted())
			w.release(holds[6:]...)
			expect.That(after.Available(w.ctx)).Is(t, 5)
		})
	}
}

func TestEachRequestIsJudgedByItsCallersLimit(t *testing.T) {
	w := newWorld(t)
	old, deployed := semaphore.New(w.c, name, 2), semaphore.New(w.client(), name, 4)
	first := w.take(permits(old, 2))
	second := w.take(permits(deployed, 2))
	w.requireBusy(permits(deployed, 1))

	w.release(first)
	w.requireBusy(permits(old, 1))
	w.release(w.take(permits(deployed, 2)), second)
	w.awaitKeys()
}

func TestWaiterAboveALoweredLimitFailsAndUnblocksTheQueue(t *testing.T) {
	w := newWorld(t)
	sem := w.storedLimit(5)(w.c)
	hold := w.take(permits(sem, 1))
	large, small := w.enqueue(permits(sem, 5)), w.enqueue(permits(sem, 1))

	require.NoError(t, sem.SetLimit(w.ctx, 2))
	large.result().Fails(t, rlock.ErrInvalid)
	w.release(small.granted(), hold)
	w.awaitKeys(name)
}

func TestOpenWithoutAStoredLimit(t *testing.T) {
	w := newWorld(t)
	sem := semaphore.Open(w.c, name)

	w.start(permits(sem, 1)).result().Fails(t, rlock.ErrInvalid)
	require.ErrorIs(t, sem.AddLimit(w.ctx, 1), rlock.ErrInvalid)
	expect.That(sem.Delete(w.ctx)).Is(t, false)
	w.awaitKeys()

	expect.That(sem.TrySetLimit(w.ctx, 2)).Is(t, true)
	expect.That(sem.TrySetLimit(w.ctx, 9)).Is(t, false)
	expect.That(sem.Limit(w.ctx)).Is(t, 2)
}

func TestDeleteEndsHoldsAndFailsWaiters(t *testing.T) {
	w := newWorld(t)
	sem := w.storedLimit(2)(w.c)
	stale := w.take(permits(sem, 2))
	other := w.client()
	waiters := []*waiter{w.enqueue(storedPermit(other)), w.enqueue(storedPermit(other))}

	expect.That(sem.Delete(w.ctx)).Is(t, true)
	for _, waiting := range waiters {
		waiting.result().Fails(t, rlock.ErrInvalid)
	}
	w.awaitKeys()

	require.NoError(t, sem.SetLimit(w.ctx, 2))
	require.ErrorIs(t, stale.Release(), rlock.ErrLost)
	expect.That(sem.Available(w.ctx)).Is(t, 2)
}

func TestPermitsCountAgainstALimitThatIsStoredAgain(t *testing.T) {
	w := newWorld(t)
	sem := w.storedLimit(3)(w.c)
	hold := w.take(permits(sem, 2))
	require.NoError(t, w.rdb.Del(w.ctx, name).Err())

	expect.That(sem.TrySetLimit(w.ctx, 3)).Is(t, true)
	expect.That(sem.Available(w.ctx)).Is(t, 1)
	w.release(hold)
	expect.That(sem.Available(w.ctx)).Is(t, 3)
}

func TestExpiryOfTheStoredLimitTakesItsPermitsAlong(t *testing.T) {
	w := newWorld(t)
	sem := w.storedLimit(3)(w.c)
	require.NoError(t, w.rdb.PExpire(w.ctx, name, lease).Err())
	w.take(permits(sem, 2), rlock.Lease(lease))

	expect.Eventually(t, 0, func() int { return len(w.keys()) }, "keys")
}

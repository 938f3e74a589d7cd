package primitives_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore/latch"
)

func (w *world) closedLatch(count int) *latch.Latch {
	gate := latch.New(w.c, name)
	expect.That(gate.TrySet(w.ctx, count)).Is(w.t, true)
	return gate
}

// latchWaiters blocks several waiters on each of several Clients.
func (w *world) latchWaiters() (waiters []*waiter) {
	for _, c := range w.clients(3) {
		for range 20 {
			waiters = append(waiters, w.enqueue(latchOpening(c)))
		}
	}
	return waiters
}

func TestLatchReleasesEveryWaiterAtZero(t *testing.T) {
	w := newWorld(t)
	const count = 50
	gate := w.closedLatch(count)
	waiters := w.latchWaiters()

	var wg sync.WaitGroup
	for range count - 1 {
		wg.Go(func() { assert.NoError(t, gate.CountDown(w.ctx)) })
	}
	wg.Wait()
	expect.That(gate.Count(w.ctx)).Is(t, 1)
	w.requireWaiting(waiters...)

	require.NoError(t, gate.CountDown(w.ctx))
	allGranted(waiters)
	w.awaitKeys()
}

func TestLatchWaitersReturnWhenItIsDeleted(t *testing.T) {
	w := newWorld(t)
	gate := w.closedLatch(3)
	waiters := w.latchWaiters()

	expect.That(gate.Delete(w.ctx)).Is(t, true)
	allGranted(waiters)
	expect.That(gate.Delete(w.ctx)).Is(t, false)
	w.awaitKeys()
}

func TestLatchWaitersReturnWhenItsMessageIsLost(t *testing.T) {
	w := newWorld(t)
	gate := w.closedLatch(1)
	waiters := w.latchWaiters()
	w.requireWaiting(waiters...)

	require.NoError(t, w.rdb.Do(w.ctx, "ACL", "SETUSER", "default", "-publish").Err())
	_, commands := w.commandsOf(func() {
		require.NoError(t, gate.CountDown(w.ctx))
		allGranted(waiters)
	})
	require.Zero(t, commands["publish"])
}

func TestMissingLatchIsOpenAndStaysAtZero(t *testing.T) {
	w := newWorld(t)
	gate := latch.New(w.c, name)

	require.NoError(t, gate.CountDown(w.ctx))
	expect.That(gate.Count(w.ctx)).Is(t, 0)
	require.NoError(t, gate.Wait(w.ctx, rlock.Wait(0)))
	w.awaitKeys()
}

func TestLatchCanBeSetAgainOnlyOnceItIsOpen(t *testing.T) {
	w := newWorld(t)
	gate := w.closedLatch(1)
	expect.That(gate.TrySet(w.ctx, 5)).Is(t, false)
	passed := w.enqueue(latchOpening(w.c))
	require.NoError(t, gate.CountDown(w.ctx))
	passed.granted()

	expect.That(gate.TrySet(w.ctx, 5)).Is(t, true)
	w.requireWaiting(w.enqueue(latchOpening(w.c)))
}

func TestLatchWaitEndsWithItsBound(t *testing.T) {
	w := newWorld(t)
	gate := w.closedLatch(1)
	require.ErrorIs(t, gate.Wait(w.ctx, rlock.Wait(glance)), rlock.ErrBusy)

	ctx, cancel := context.WithTimeout(w.ctx, glance)
	defer cancel()
	err := gate.Wait(ctx)
	require.ErrorIs(t, err, rlock.ErrBusy)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	head, next := w.enqueue(latchOpening(w.c)), w.enqueue(latchOpening(w.c))
	head.giveUp()
	require.NoError(t, gate.CountDown(w.ctx))
	next.granted()
}

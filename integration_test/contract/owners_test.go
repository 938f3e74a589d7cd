package contract_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var ownerPromises = []promise{
	{"HolderShutsOutRivalsUntilItReleases", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		require.NoError(w, hold.Err())
		require.Equal(w, w.name, hold.Name())
		w.isShut()
		w.release(hold)
		w.isOpen()
	}},

	{"ContendersAreNeverInsideTogether", busy, contendersAreNeverInsideTogether},

	{"EachEntryNeedsItsOwnUnlock", reentrant, func(w *world) {
		const depth = 3
		for entries := range depth {
			w.hasDepth(w.ctx, w.me, entries)
			w.take(w.ctx, w.me.lock())
		}
		for entries := depth; entries > 0; entries-- {
			w.hasDepth(w.ctx, w.me, entries)
			w.isShut()
			require.NoError(w, w.me.unlock(w.ctx))
		}
		w.isOpen()
		expect.Error(w, w.me.unlock(w.ctx), rlock.ErrNotHeld)
	}},

	{"UnlockEndsTheNewestHold", reentrant, func(w *world) {
		outer, inner := w.take(w.ctx, w.me.lock()), w.take(w.ctx, w.me.lock())
		require.NoError(w, w.me.unlock(w.ctx))
		expect.Error(w, inner.Release(), rlock.ErrNotHeld)
		require.NoError(w, outer.Err())
		w.isShut()
	}},

	{"OuterHoldMayBeReleasedFirst", reentrant, func(w *world) {
		outer, inner := w.take(w.ctx, w.me.lock()), w.take(w.ctx, w.me.lock())
		w.release(outer)
		w.isShut()
		w.release(w.take(w.ctx, w.me.lock()), inner)
		w.isOpen()
	}},

	{"ReentryPassesWaiters", reentrant, func(w *world) {
		outer := w.take(w.ctx, w.me.lock())
		local, remote := w.me.enqueue(w.ctx, w.me.opponent()), w.rival.enqueue(w.ctx, w.rival.opponent())
		w.release(w.take(w.ctx, w.me.lock()), outer)
		w.passThrough(local, remote)
	}},

	{"NestedDoReenters", reentrant, func(w *world) {
		l := w.me.lock()
		require.NoError(w, l.Do(w.ctx, func(outer context.Context) error {
			return l.Do(outer, func(inner context.Context) error {
				w.hasDepth(inner, w.me, 2)
				require.NotNil(w, rlock.HoldFrom(inner))
				require.NotSame(w, rlock.HoldFrom(outer), rlock.HoldFrom(inner))
				return nil
			})
		}))
		require.Nil(w, rlock.HoldFrom(w.ctx))
		w.isOpen()
	}},

	{"AnotherGoroutineIsAStrangerEvenUnderTheHoldsContext", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		expect.Start(hold.Context(), w.me.opponent().TryLock).Fails(w, rlock.ErrBusy)
	}},

	{"AnotherClientIsAStrangerEvenOnTheSameGoroutine", everyKind, func(w *world) {
		w.take(w.ctx, w.me.lock())
		expect.That(w.rival.opponent().TryLock(w.ctx)).Fails(w, rlock.ErrBusy)
	}},

	{"NewOwnerIsAStrangerOnTheSameGoroutine", everyKind, func(w *world) {
		w.take(rlock.NewOwner(w.ctx), w.me.lock())
		expect.That(w.me.opponent().TryLock(w.ctx)).Fails(w, rlock.ErrBusy)
		expect.That(w.me.opponent().TryLock(rlock.NewOwner(w.ctx))).Fails(w, rlock.ErrBusy)
	}},

	{"StrangersCannotUnlock", reentrant, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		expect.Error(w, elsewhere(func() error { return w.me.unlock(hold.Context()) }), rlock.ErrNotHeld)
		expect.Error(w, w.me.unlock(rlock.NewOwner(w.ctx)), rlock.ErrNotHeld)
		expect.Error(w, w.rival.unlock(w.ctx), rlock.ErrNotHeld)
		w.isShut()
		w.release(hold)
	}},

	{"OneOfManyGoroutinesReleasesAHold", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		var released atomic.Int32
		var releasers sync.WaitGroup
		for range 8 {
			releasers.Go(func() {
				if err := hold.Release(); err == nil {
					released.Add(1)
				} else {
					assert.ErrorIs(w, err, rlock.ErrNotHeld)
				}
			})
		}
		releasers.Wait()
		require.EqualValues(w, 1, released.Load())
		w.isOpen()
	}},

	{"SecondReleaseLeavesALaterHoldAlone", everyKind, func(w *world) {
		first := w.take(w.ctx, w.me.lock())
		w.release(first)
		second := w.take(w.ctx, w.me.lock())
		expect.Error(w, first.Release(), rlock.ErrNotHeld)
		w.isShut()
		w.release(second)
	}},

	{"ExplicitOwnerSpansGoroutinesAndClients", reentrant, func(w *world) {
		ctx := rlock.WithOwner(w.ctx, "order 42")
		first := w.take(ctx, w.me.lock())
		require.Equal(w, "order 42", first.Owner())
		second := w.granted(expect.Start(ctx, w.me.lock().Lock))
		third := w.take(ctx, w.process().lock())
		w.reachesDepth(ctx, w.rival, 3)
		w.release(first, second)
		w.isShut()
		w.release(third)
		w.isOpen()
	}},

	{"WaitersOfOneOwnerEnterTogether", reentrant, func(w *world) {
		ctx, blocker, other := rlock.NewOwner(w.ctx), w.block(), w.process()
		waiters := []expect.Pending{
			w.me.enqueue(ctx, w.me.lock()), w.me.enqueue(ctx, w.me.lock()), other.enqueue(ctx, other.lock()),
		}
		w.release(blocker)
		for _, waiter := range waiters {
			w.granted(waiter)
		}
		w.reachesDepth(ctx, w.me, len(waiters))
	}},

	{"UnlockTakesItsOwnClientsHoldsFirst", reentrant, func(w *world) {
		ctx := rlock.NewOwner(w.ctx)
		mine, theirs := w.take(ctx, w.me.lock()), w.take(ctx, w.process(shortWatchdog).lock())
		require.NoError(w, w.me.unlock(ctx))
		expect.Error(w, mine.Err(), rlock.ErrNotHeld)
		require.NoError(w, theirs.Extend(ctx, period))

		require.NoError(w, w.me.unlock(ctx))
		expect.Ended(w, theirs.Context(), rlock.ErrLost)
		w.opens()
	}},

	{"DoReleasesHoweverTheFunctionEnds", everyKind, func(w *world) {
		failure := errors.New("payment declined")
		require.ErrorIs(w, w.me.lock().Do(w.ctx, func(context.Context) error {
			w.isShut()
			return failure
		}), failure)
		w.isOpen()

		require.PanicsWithValue(w, "broken", func() {
			_ = w.me.lock().Do(w.ctx, func(context.Context) error { panic("broken") })
		})
		w.isOpen()

		var exiting sync.WaitGroup
		exiting.Go(func() {
			err := w.me.lock().Do(w.ctx, func(context.Context) error { runtime.Goexit(); return nil })
			w.Errorf("Do returned %v after Goexit", err)
		})
		exiting.Wait()
		w.isOpen()
	}},
}

// passThrough releases each waiter's hold as it comes, in whatever order.
func (w *world) passThrough(waiters ...expect.Pending) {
	w.Helper()
	passed := make(chan error, len(waiters))
	for _, waiter := range waiters {
		go func() {
			result := <-waiter
			passed <- errors.Join(result.Err, result.Value.Release())
		}()
	}
	for range waiters {
		require.NoError(w, expect.Receive(w, passed, "a waiter to pass"))
	}
}

func contendersAreNeverInsideTogether(w *world) {
	const goroutines, rounds = 3, 8
	var locks, opponents atomic.Int32 // how many are inside through each
	var contenders sync.WaitGroup
	contend := func(l lock, inside *atomic.Int32, alone func() bool) {
		contenders.Go(func() {
			for range rounds {
				assert.NoError(w, l.Do(w.ctx, func(context.Context) error {
					inside.Add(1)
					defer inside.Add(-1)
					runtime.Gosched()
					assert.True(w, alone(), "two holders are inside")
					return nil
				}))
			}
		})
	}
	shared := w.kind.openRival != nil
	for _, p := range []*process{w.me, w.rival, w.process()} {
		for range goroutines {
			contend(p.lock(), &locks, func() bool { return opponents.Load() == 0 && (shared || locks.Load() == 1) })
			contend(p.opponent(), &opponents, func() bool { return opponents.Load() == 1 && locks.Load() == 0 })
		}
	}
	contenders.Wait()
}

package contract_test

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var inspectionPromises = []promise{
	{"EveryKeyOfAHeldLockExpires", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		waiter := w.rival.enqueue(w.ctx, w.rival.opponent())
		require.NotEmpty(w, w.keys())
		for _, master := range w.view.masters {
			for _, key := range w.keysOn(master) {
				if w.mustExpire(key) {
					require.NotEqualValues(w, -1, expect.That(master.PTTL(w.ctx, key).Result()).OK(w), key)
				}
			}
		}
		w.release(hold)
		w.granted(waiter)
	}},

	{"QueriesTellHolderStrangerAndFreeApart", queryable, func(w *world) {
		answers := func(mu mutex, held, locked bool) time.Duration {
			expect.That(mu.IsHeld(w.ctx)).Is(w, held)
			expect.That(mu.IsLocked(w.ctx)).Is(w, locked)
			return expect.That(mu.TTL(w.ctx)).OK(w)
		}
		hold := w.take(w.ctx, w.me.lock(), longLease)
		w.isAboutForever(answers(w.me.mutex(), true, true))
		w.isAboutForever(answers(w.rival.mutex(), false, true))
		w.release(hold)
		require.Zero(w, answers(w.me.mutex(), false, false))
	}},

	{"QueriesFailInAnOutageAndAfterClose", queryable, func(w *world) {
		p := w.faultyProcess()
		p.network.BlackHole()
		expect.That(p.mutex().IsLocked(w.within(moment))).Fails(w, rlock.ErrUnavailable, context.DeadlineExceeded)
		p.network.Restore()
		p.close()
		expect.That(p.mutex().IsLocked(w.ctx)).Fails(w, rlock.ErrClosed)
	}},

	{"InspectDescribesTheHolder", oneName, func(w *world) {
		require.Empty(w, w.inspect().Holders)
		start := time.Now()
		hold := w.take(w.ctx, w.me.lock(), longLease, rlock.Label("nightly report"))
		time.Sleep(moment)

		info, holder := w.inspect(), w.holder()
		require.Equal(w, w.name, info.Name)
		require.Equal(w, w.kind.shown, info.Kind)
		require.Equal(w, hold.Owner(), holder.Owner)
		require.Equal(w, expect.That(os.Hostname()).OK(w), holder.Host)
		require.Equal(w, os.Getpid(), holder.PID)
		require.Equal(w, "nightly report", holder.Label)
		require.Equal(w, 1, holder.Depth)
		require.False(w, holder.Java)
		require.Greater(w, holder.Age, moment/2)
		w.tookAtLeast(holder.Age, start)
		w.isAboutForever(holder.TTL)
	}},

	{"InspectShowsDepthAndToken", oneName | fenceable, func(w *world) {
		hold := w.takeFenced(w.ctx, w.me)
		w.take(w.ctx, w.me.lock())
		require.Equal(w, 2, w.holder().Depth)
		require.Equal(w, hold.Token(), w.holder().Token)
	}},

	{"ForceUnlockEndsEveryHoldAndWakesAWaiter", queryable, func(w *world) {
		p := w.process(shortWatchdog)
		outer, inner := w.take(w.ctx, p.lock(), longLease), w.take(w.ctx, p.lock())
		waiter := w.rival.enqueue(w.ctx, w.rival.opponent())
		expect.That(w.me.mutex().ForceUnlock(w.ctx)).Is(w, true)
		next := w.granted(waiter)
		for _, hold := range []*rlock.Hold{inner, outer} {
			expect.Ended(w, hold.Context(), rlock.ErrLost)
			expect.Error(w, hold.Release(), rlock.ErrLost)
		}
		w.release(next)
		expect.That(w.me.mutex().ForceUnlock(w.ctx)).Is(w, false)
	}},

	{"ForceUnlockEndsMinHold", queryable | shuttable, func(w *world) {
		require.NoError(w, w.me.lock().Do(w.ctx, nothing, rlock.MinHold(expect.Forever)))
		expect.That(w.me.mutex().ForceUnlock(w.ctx)).Is(w, true)
		w.isOpen()
	}},

	{"LateForceUnlockLeavesTheNextHolderAlone", queryable | oneMaster, func(w *world) {
		w.mayLeave(receiptKey)
		p := w.faultyProcess()
		w.take(w.ctx, w.me.lock())
		w.withLateCopy(p, "force ",
			func() { expect.That(p.mutex().ForceUnlock(w.ctx)).Is(w, true) },
			func() { w.take(w.ctx, p.lock()) })
		w.isShut()
	}},

	{"BreakEndsJustTheHolderThatWasSeen", oneName | oneMaster, func(w *world) {
		first := w.take(w.ctx, w.me.lock(), longLease)
		seen := w.holder()
		w.release(first)
		second := w.take(w.ctx, w.me.lock(), longLease)
		expect.That(w.rival.client().Break(w.ctx, w.name, seen)).Is(w, false)
		w.isShut()

		waiter := w.rival.enqueue(w.ctx, w.rival.opponent())
		expect.That(w.rival.client().Break(w.ctx, w.name, w.holder())).Is(w, true)
		next := w.granted(waiter)
		expect.Error(w, second.Release(), rlock.ErrLost)
		w.release(next)
	}},
}

// mustExpire excepts the keys that Redisson keeps without a TTL: a fair queue, and a stored limit's.
func (w *world) mustExpire(key string) bool {
	return strings.HasPrefix(key, "relock:") || !w.kind.storesLimit && !strings.HasPrefix(key, "redisson_lock_")
}

func (w *world) inspect() rlock.Info {
	w.Helper()
	return expect.That(w.rival.lock().(inspectable).Inspect(w.ctx)).OK(w)
}

// holder returns the only holder.
func (w *world) holder() rlock.Holder {
	w.Helper()
	holders := w.inspect().Holders
	require.Len(w, holders, 1)
	return holders[0]
}

func (w *world) isAboutForever(ttl time.Duration) {
	w.Helper()
	require.InDelta(w, expect.Forever, ttl, float64(expect.Patience))
}

package contract_test

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

// answerTime is a wait long enough that Redis has refused by its end.
const answerTime = 1500 * time.Millisecond

var timePromises = []promise{
	{"WaitBoundsTheWaiting", everyKind, func(w *world) {
		w.block()
		start := time.Now()
		expect.Start(w.ctx, w.me.lock().Lock, rlock.Wait(answerTime)).Fails(w, rlock.ErrBusy)
		w.tookAtLeast(answerTime, start)
	}},

	{"DeadlineBoundsTheWaiting", everyKind, func(w *world) {
		w.block()
		expect.Start(w.within(answerTime), w.me.lock().Lock).Fails(w, rlock.ErrBusy, context.DeadlineExceeded)
	}},

	{"CancellationIsOnlyCancellation", everyKind, func(w *world) {
		blocker := w.block()
		ctx, cancel := context.WithCancel(w.ctx)
		waiter := w.me.enqueue(ctx, w.me.lock())
		cancel()
		waiter.Fails(w, context.Canceled)

		w.release(blocker)
		expect.That(w.me.lock().Lock(ctx)).Fails(w, context.Canceled)
		expect.That(w.me.lock().TryLock(ctx)).Fails(w, context.Canceled)
		w.opens()
	}},

	{"TryLockWaitsOnlyIfTheCallSaysSo", everyKind, func(w *world) {
		blocker := w.block()
		expect.Start(w.ctx, w.me.lock(rlock.Wait(expect.Forever)).TryLock).Fails(w, rlock.ErrBusy)
		waiter := w.me.events.Enqueue(w.ctx, w, w.me.lock().TryLock, rlock.Wait(expect.Forever))
		w.release(blocker)
		w.granted(waiter)
	}},

	{"CallOverridesTheLocksDefaults", everyKind, func(w *world) {
		l := w.me.lock(rlock.Wait(0))
		blocker := w.block()
		expect.Start(w.ctx, l.Lock).Fails(w, rlock.ErrBusy)
		waiter := w.me.enqueue(w.ctx, l, rlock.Wait(expect.Forever))
		w.release(blocker)
		w.granted(waiter)
	}},

	{"SilentServerCannotHoldACallerUp", everyKind, func(w *world) {
		p := w.faultyProcess(rlock.WithWatchdog(expect.Forever))
		p.network.BlackHole()
		expect.Start(w.within(moment), p.lock().Lock).Fails(w, rlock.ErrUnavailable, context.DeadlineExceeded)
		expect.Start(w.ctx, p.lock().Lock, rlock.Wait(moment)).Fails(w, rlock.ErrUnavailable)
		ctx, cancel := context.WithCancel(w.ctx)
		time.AfterFunc(moment, cancel)
		expect.Start(ctx, p.lock().Lock).Fails(w, context.Canceled)
		p.network.Restore()
	}},

	{"WatchdogKeepsAHoldPastItsContextAndWait", everyKind, func(w *world) {
		ctx, cancel := context.WithCancel(w.ctx)
		hold := w.take(ctx, w.process(shortWatchdog).lock(), rlock.Wait(period))
		cancel()
		time.Sleep(period * 3 / 2)
		require.NoError(w, hold.Context().Err())
		w.isShut()
		w.release(hold)
	}},

	{"FixedLeaseIsNotRenewed", everyKind, func(w *world) {
		start := time.Now()
		hold := w.take(w.ctx, w.process(shortWatchdog).lock(), rlock.Lease(period))
		w.opens()
		w.tookAtLeast(period, start)
		expect.Error(w, hold.Err(), rlock.ErrLost)
		expect.Error(w, hold.Release(), rlock.ErrLost)
	}},

	{"FixedLeaseOutlastsTheWatchdogPeriod", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.process(shortWatchdog).lock(), longLease)
		time.Sleep(period + moment)
		w.isShut()
		w.release(hold)
	}},

	{"LeaseStartsAtTheGrantHoweverLongTheWait", everyKind, func(w *world) {
		const lease = time.Second
		blocker := w.block()
		waiter := w.me.enqueue(w.ctx, w.me.lock(), rlock.Lease(lease), rlock.Wait(expect.Patience))
		time.Sleep(lease * 3 / 2)
		freed := time.Now()
		w.release(blocker)
		hold := w.granted(waiter)
		next := expect.Start(w.ctx, w.rival.opponent().Lock)

		expect.Ended(w, hold.Context(), rlock.ErrLost)
		w.tookAtLeast(lease/2, freed)
		w.granted(next)
		w.tookAtLeast(lease, freed)
	}},

	{"ShortInnerLeaseLeavesTheOuterHoldUnharmed", reentrant, func(w *world) {
		outer := w.take(w.ctx, w.me.lock(), longLease)
		inner := w.take(w.ctx, w.me.lock(), rlock.Lease(moment))
		expect.Ended(w, inner.Context(), rlock.ErrLost)
		time.Sleep(moment)
		w.hasDepth(w.ctx, w.me, 1)
		w.isShut()
		w.release(outer)
		w.opens()
	}},

	{"LockLivesUntilItsLatestHoldEnds", reentrant, func(w *world) {
		p := w.process(shortWatchdog)
		outer := w.take(w.ctx, p.lock(), rlock.Lease(period))
		inner := w.take(w.ctx, p.lock())
		expect.Ended(w, outer.Context(), rlock.ErrLost)
		time.Sleep(moment)
		w.hasDepth(w.ctx, p, 1)
		w.isShut()
		w.release(inner)
		w.opens()
	}},

	{"ReleasedInnerLeaseDoesNotKeepTheLock", reentrant, func(w *world) {
		p := w.faultyProcess()
		w.take(w.ctx, p.lock(), rlock.Lease(period))
		w.release(w.take(w.ctx, p.lock(), longLease))
		p.crash()
		w.opens()
		if !w.kind.has(oneMaster) {
			w.wipe() // the release may not have reached a minority before the crash
		}
	}},

	{"CrashedHoldersLockIsRecoveredAfterItsLease", everyKind, func(w *world) {
		p, start := w.faultyProcess(shortWatchdog), time.Now()
		w.take(w.ctx, p.lock())
		p.crash()
		w.opens()
		w.tookAtLeast(period, start)
	}},

	{"ExtendLengthensAndNeverShortens", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock(), rlock.Lease(period))
		require.NoError(w, hold.Extend(w.ctx, expect.Forever))
		require.NoError(w, hold.Extend(w.ctx, moment))
		time.Sleep(period + moment)
		w.isShut()
		w.release(hold)
		expect.Error(w, hold.Extend(w.ctx, period), rlock.ErrNotHeld)
		w.isOpen()
	}},

	{"MaxHoldEndsAHoldThatIsRenewedOrExtended", everyKind, func(w *world) {
		const limit = period * 5 / 4
		start := time.Now()
		hold := w.take(w.ctx, w.process(shortWatchdog).lock(), rlock.MaxHold(limit))
		require.NoError(w, hold.Extend(w.ctx, expect.Forever))
		expect.Ended(w, hold.Context(), rlock.ErrLost)
		w.tookAtLeast(limit, start)
		w.opens()
		expect.Error(w, hold.Release(), rlock.ErrLost)
	}},

	{"MinHoldShutsOutEveryoneAfterRelease", shuttable, func(w *world) {
		start := time.Now()
		require.NoError(w, w.me.lock().Do(w.ctx, nothing, rlock.MinHold(period)))
		next := w.rival.enqueue(w.ctx, w.rival.lock())
		expect.That(w.me.lock().TryLock(w.ctx)).Fails(w, rlock.ErrBusy)
		w.granted(next)
		w.tookAtLeast(period, start)
	}},

	{"MinHoldShutsOutALocalSuccessor", shuttable, func(w *world) {
		start := time.Now()
		hold := w.take(w.ctx, w.me.lock(), rlock.MinHold(period))
		next := w.me.enqueue(w.ctx, w.me.lock())
		w.release(hold)
		w.granted(next)
		w.tookAtLeast(period, start)
	}},

	{"MinHoldOutlastsACrashAndAShorterLease", shuttable, func(w *world) {
		p, start := w.faultyProcess(), time.Now()
		w.take(w.ctx, p.lock(), rlock.MinHold(period), rlock.Lease(period/2))
		p.crash()
		w.opens()
		w.tookAtLeast(period, start)
	}},

	{"MinHoldCountsFromTheGrant", shuttable, func(w *world) {
		hold := w.take(w.ctx, w.me.lock(), rlock.MinHold(moment))
		time.Sleep(2 * moment)
		w.isShut()
		w.release(hold)
		w.isOpen()
	}},
}

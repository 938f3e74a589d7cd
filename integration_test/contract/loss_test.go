package contract_test

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

type requestID struct{}

var lossPromises = []promise{
	{"HoldsContextKeepsValuesAndEndsOnRelease", everyKind, func(w *world) {
		ctx, cancel := context.WithCancel(context.WithValue(w.ctx, requestID{}, 7))
		hold := w.take(ctx, w.me.lock())
		cancel()
		require.Equal(w, 7, hold.Context().Value(requestID{}))
		require.NoError(w, hold.Context().Err())
		w.release(hold)
		expect.Error(w, context.Cause(hold.Context()), context.Canceled)
		expect.Error(w, hold.Err(), rlock.ErrNotHeld)
	}},

	{"ContextInDoEndsWithTheCallersButTheHoldDoesNot", everyKind, func(w *world) {
		ctx, cancel := context.WithCancel(w.ctx)
		require.NoError(w, w.me.lock().Do(ctx, func(ctx context.Context) error {
			cancel()
			expect.Ended(w, ctx, context.Canceled)
			w.isShut()
			return rlock.HoldFrom(ctx).Err()
		}))
		w.isOpen()
	}},

	{"CutOffHolderHearsBeforeARivalEnters", everyKind, func(w *world) {
		p := w.faultyProcess(shortWatchdog)
		hold := w.take(w.ctx, p.lock())
		p.events.Await(w, 1, rlock.EventRenew)
		p.network.BlackHole()
		var atEntry error
		rival := w.granted(expect.Start(w.ctx, func(ctx context.Context, _ ...rlock.Option) (*rlock.Hold, error) {
			defer func() { atEntry = hold.Err() }()
			return w.rival.opponent().Lock(ctx)
		}))
		expect.Error(w, atEntry, rlock.ErrLost)
		expect.Ended(w, hold.Context(), rlock.ErrLost)

		p.network.Restore()
		expect.Error(w, hold.Release(), rlock.ErrLost)
		expect.That(w.me.lock().TryLock(w.ctx)).Fails(w, rlock.ErrBusy)
		w.release(rival)
	}},

	{"LossIsSignalledWhileEveryCallHangs", everyKind, func(w *world) {
		p := w.faultyProcess(shortWatchdog)
		hold := w.take(w.ctx, p.lock())
		p.network.BlackHole()
		expect.Ended(w, hold.Context(), rlock.ErrLost)
		expect.Error(w, hold.Release(), rlock.ErrLost)
		p.network.Restore()
	}},

	{"DeadlineCountsFromTheRequestNotTheReply", everyKind, func(w *world) {
		p := w.faultyProcess()
		p.network.Delay(moment)
		hold := w.take(w.ctx, p.lock(), rlock.Lease(period))
		p.network.Restore()
		w.opens()
		expect.Error(w, hold.Err(), rlock.ErrLost)
	}},

	{"GrantThatArrivesAfterItsLeaseIsNotHandedOut", everyKind, func(w *world) {
		p := w.faultyProcess()
		p.network.Delay(100 * time.Millisecond)
		expect.That(p.lock().TryLock(w.ctx, rlock.Lease(50*time.Millisecond))).Fails(w, rlock.ErrUnavailable)
	}},

	{"HoldSurvivesAFailedRenewal", everyKind, func(w *world) {
		const watchdog = period * 3 / 2
		p := w.faultyProcess(rlock.WithWatchdog(watchdog))
		failure := p.network.LoseReply("renew ")
		hold := w.take(w.ctx, p.lock())
		expect.Receive(w, failure.Caught(), "a renewal")
		p.network.Cut()
		time.Sleep(watchdog)
		w.isShut()
		w.release(hold)
	}},

	{"NameThatWasLostOnceIsRenewedAgain", everyKind, func(w *world) {
		p := w.process(shortWatchdog)
		expect.Error(w, w.lose(p).Release(), rlock.ErrLost)
		hold := w.take(w.ctx, p.lock())
		time.Sleep(period + moment)
		w.isShut()
		w.release(hold)
	}},

	{"RemovalIsNoticedLongBeforeTheLeaseEnds", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.process(shortWatchdog).lock(), longLease)
		w.wipe()
		expect.Ended(w, hold.Context(), rlock.ErrLost)
		w.isOpen()
	}},

	{"ReleaseReportsARemovalAndSparesTheNextHolder", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		w.wipe()
		next := w.block()
		expect.Error(w, hold.Release(), rlock.ErrLost)
		w.release(next)
	}},

	{"ExtendReportsARemovalAndRecreatesNothing", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		w.wipe()
		expect.Error(w, hold.Extend(w.ctx, period), rlock.ErrLost)
		expect.Ended(w, hold.Context(), rlock.ErrLost)
		w.isOpen()
	}},

	{"LostHoldBarsReentryUntilUnlocked", reentrant, func(w *world) {
		p := w.process(shortWatchdog)
		w.lose(p)
		expect.That(p.lock().Lock(w.ctx)).Fails(w, rlock.ErrLost)
		expect.Error(w, p.unlock(w.ctx), rlock.ErrLost)
		expect.Error(w, p.unlock(w.ctx), rlock.ErrNotHeld)
		w.release(w.take(w.ctx, p.lock()))
	}},

	{"ReentryReportsARemovalThatNobodyHasNoticed", reentrant, func(w *world) {
		outer := w.take(w.ctx, w.me.lock())
		w.wipe()
		expect.That(w.me.lock().Lock(w.ctx)).Fails(w, rlock.ErrLost)
		expect.Ended(w, outer.Context(), rlock.ErrLost)
		w.opens()
	}},

	{"ExpiredFixedLeaseDoesNotBarANewAcquire", everyKind, func(w *world) {
		expired := w.take(w.ctx, w.me.lock(), rlock.Lease(moment))
		expect.Ended(w, expired.Context(), rlock.ErrLost)
		hold := w.take(w.ctx, w.me.lock())
		expect.Error(w, expired.Release(), rlock.ErrLost)
		w.isShut()
		w.release(hold)
		w.opens()
	}},

	{"ExpiredFixedLeaseBarsReentryInsideDo", reentrant, func(w *world) {
		expect.Error(w, w.me.lock().Do(w.ctx, func(ctx context.Context) error {
			expect.Ended(w, ctx, rlock.ErrLost)
			expect.That(w.me.lock().Lock(w.ctx)).Fails(w, rlock.ErrLost)
			return nil
		}, rlock.Lease(moment)), rlock.ErrLost)
	}},

	{"DoReportsALossThoughTheFunctionSucceeds", everyKind, func(w *world) {
		expect.Error(w, w.process(shortWatchdog).lock().Do(w.ctx, func(ctx context.Context) error {
			w.wipe()
			expect.Ended(w, ctx, rlock.ErrLost)
			return nil
		}), rlock.ErrLost)
	}},

	{"LocalWaiterEntersWhenTheHolderLosesTheLock", everyKind, func(w *world) {
		w.take(w.ctx, w.me.lock(), rlock.Lease(moment))
		w.granted(expect.Start(w.ctx, w.me.opponent().Lock))
	}},
}

// lose returns a hold that has learnt of its removal.
func (w *world) lose(p *process) *rlock.Hold {
	hold := w.take(w.ctx, p.lock())
	w.wipe()
	expect.Ended(w, hold.Context(), rlock.ErrLost)
	return hold
}

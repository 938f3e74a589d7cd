package contract_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

// Parts of the keys that may outlast a lock.
const (
	receiptKey = "relock:receipt"
	tokenKey   = "redisson_lock_token"
)

var repeatPromises = []promise{
	{"LostAcquireReplyCountsOnce", everyKind, func(w *world) {
		p := w.faultyProcess()
		for _, acquire := range []expect.Acquire{p.lock().Lock, p.lock().TryLock} {
			lost := p.network.LoseReply("acquire ")
			hold := expect.That(acquire(w.ctx)).OK(w)
			w.struck(lost)
			w.hasDepth(w.ctx, p, 1)
			w.release(hold)
			w.opens()
		}
	}},

	{"LostNestedAcquireReplyCountsOnce", reentrant, func(w *world) {
		p := w.faultyProcess()
		outer := w.take(w.ctx, p.lock())
		lost := p.network.LoseReply("acquire ")
		inner := w.take(w.ctx, p.lock())
		w.struck(lost)
		w.hasDepth(w.ctx, p, 2)
		w.release(inner)
		w.isShut()
		w.release(outer)
		w.opens()
	}},

	{"LostNonReentrantReplyIsNoDeadlock", reentrant, func(w *world) {
		p := w.faultyProcess()
		lost := p.network.LoseReply("acquire ")
		w.take(rlock.NewOwner(w.ctx), p.lock(), rlock.NonReentrant())
		w.struck(lost)
	}},

	{"LostReleaseReplyIsASuccess", everyKind, func(w *world) {
		p := w.faultyProcess()
		hold := w.take(w.ctx, p.lock())
		lost := p.network.LoseReply("release ")
		w.release(hold)
		w.struck(lost)
		w.isOpen()
	}},

	{"LostNestedReleaseReplyCountsOnce", reentrant, func(w *world) {
		p := w.faultyProcess()
		outer, inner := w.take(w.ctx, p.lock()), w.take(w.ctx, p.lock())
		lost := p.network.LoseReply("release ")
		w.release(inner)
		w.struck(lost)
		w.hasDepth(w.ctx, p, 1)
		w.isShut()
		w.release(outer)
	}},

	{"LostReplyToAReleaseWithALocalWaiterLosesNeither", everyKind, func(w *world) {
		p := w.faultyProcess()
		hold := w.take(w.ctx, p.lock())
		waiter := p.enqueue(w.ctx, p.opponent())
		lost := p.network.LoseReply("release ")
		w.release(hold)
		next := w.granted(waiter)
		w.struck(lost)
		w.isShut()
		w.release(next)
		w.opens()
	}},

	{"LostReplyToUnlockingAnotherClientsHoldCountsOnce", mutexLike, func(w *world) {
		w.mayLeave(receiptKey)
		ctx, p := rlock.NewOwner(w.ctx), w.faultyProcess()
		w.take(ctx, w.me.lock())
		w.take(ctx, w.me.lock())
		lost := p.network.LoseReply("unlock ")
		require.NoError(w, p.unlock(ctx))
		w.struck(lost)
		w.hasDepth(ctx, p, 1)
	}},

	{"LateReleaseLeavesALaterHoldAlone", everyKind, func(w *world) {
		p := w.faultyProcess()
		first := w.take(w.ctx, p.lock())
		w.withLateCopy(p, "release ", func() { w.release(first) }, func() { w.take(w.ctx, p.lock()) })
		w.hasDepth(w.ctx, p, 1)
		w.isShut()
	}},

	{"LateAcquireOfALiveHoldCountsOnce", oneMaster, func(w *world) {
		p := w.faultyProcess()
		var hold *rlock.Hold
		w.withLateCopy(p, "acquire ", func() { hold = w.take(w.ctx, p.lock()) }, func() {})
		w.hasDepth(w.ctx, p, 1)
		w.release(hold)
		w.opens()
	}},

	{"LateAcquireOfAReleasedHoldExpiresUnrenewed", oneMaster, func(w *world) {
		p := w.faultyProcess(shortWatchdog)
		w.withLateCopy(p, "acquire ", func() { w.release(w.take(w.ctx, p.lock())) }, func() {})
		w.opens()
	}},

	{"LateAcquireNeverShortensALaterHold", oneMaster, func(w *world) {
		p := w.faultyProcess()
		var later *rlock.Hold
		w.withLateCopy(p, "acquire ",
			func() { _ = w.take(w.ctx, p.lock(), rlock.Lease(moment)).Release() },
			func() { later = w.take(w.ctx, p.lock(), longLease) })
		time.Sleep(2 * moment)
		w.isShut()
		w.release(later)
		w.opens()
	}},

	{"LateRenewalRecreatesNothing", everyKind, func(w *world) {
		p := w.faultyProcess(shortWatchdog)
		late := p.network.HoldRequest("renew ")
		hold := w.take(w.ctx, p.lock())
		w.struck(late)
		w.release(hold)
		late.Deliver()
		w.isOpen()
	}},

	{"GrantWhoseCallerHasGoneIsUndone", oneMaster, func(w *world) {
		p := w.faultyProcess()
		ctx, cancel := context.WithCancel(w.ctx)
		grant := p.network.HoldReply("acquire ")
		waiter := expect.Start(ctx, p.lock().Lock, longLease)
		w.struck(grant)
		cancel()
		waiter.Fails(w, context.Canceled)
		grant.Deliver()
		w.opens()
	}},

	{"FailedNestedAcquireIsUndoneAndSparesTheOuterHold", reentrant | oneMaster, func(w *world) {
		p, owner := w.faultyProcess(), rlock.NewOwner(w.ctx)
		outer := w.take(owner, p.lock())
		ctx, cancel := context.WithCancel(owner)
		grant := p.network.HoldReply("acquire ")
		waiter := expect.Start(ctx, p.lock().Lock, longLease)
		w.struck(grant)
		cancel()
		waiter.Fails(w, context.Canceled)
		undo := p.network.LoseReply("release ")
		grant.Deliver()
		w.struck(undo)
		w.isShut()
		w.release(outer)
		w.opens()
	}},

	{"CancellationAroundTheGrantLeavesNothing", busy, cancellationAroundTheGrantLeavesNothing},

	{"UnlockWorksUnderACancelledContext", reentrant, func(w *world) {
		for _, unlocker := range []*process{w.me, w.rival} {
			ctx, cancel := context.WithCancel(rlock.NewOwner(w.ctx))
			w.take(ctx, w.me.lock())
			cancel()
			require.NoError(w, unlocker.unlock(ctx))
			w.opens()
		}
	}},

	{"ReleaseThatFailsGoesOnInTheBackground", everyKind, func(w *world) {
		p := w.faultyProcess()
		hold := w.take(w.ctx, p.lock(), longLease)
		p.network.Refuse()
		expect.Error(w, hold.Release(), rlock.ErrUnavailable)
		w.isShut()
		p.network.Restore()
		w.opens()
	}},
}

// struck checks that a fault happened, without which the test would prove nothing.
func (w *world) struck(trap *testbed.Trap) {
	w.Helper()
	expect.Receive(w, trap.Caught(), "the fault")
}

// withLateCopy holds back the first request of a step that call makes, so that call sends it
// again. The first copy reaches Redis after meanwhile has run.
func (w *world) withLateCopy(p *process, step string, call, meanwhile func()) {
	w.Helper()
	late := p.network.HoldRequest(step)
	go func() {
		select {
		case <-late.Caught():
			p.network.Cut() // spares the wait for a timeout
		case <-w.ctx.Done():
		}
	}()
	call()
	w.struck(late)
	meanwhile()
	late.Deliver()
}

// The long lease makes any grant that is neither handed out nor undone block the next round.
func cancellationAroundTheGrantLeavesNothing(w *world) {
	rounds := 40
	if w.kind.name == "plain" {
		rounds = 1000
	}
	l := w.me.lock(longLease)
	// The moment of cancelling follows the moment of the grant, whatever the machine's speed.
	var granted, cancelled int
	delay := 100 * time.Microsecond
	for granted+cancelled < rounds || granted == 0 || cancelled == 0 {
		ctx, cancel := context.WithCancel(w.ctx)
		go cancelAfter(delay/2+rand.N(delay), cancel)
		hold, err := l.Lock(ctx)
		if err == nil {
			w.release(hold)
			granted, delay = granted+1, max(delay*3/4, time.Microsecond)
		} else {
			expect.Error(w, err, context.Canceled)
			cancelled, delay = cancelled+1, delay*4/3
			w.opens()
		}
	}
}

// cancelAfter spins, because a timer is coarser than a round trip.
func cancelAfter(delay time.Duration, cancel func()) {
	for start := time.Now(); time.Since(start) < delay; {
		runtime.Gosched()
	}
	cancel()
}

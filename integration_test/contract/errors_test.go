package contract_test

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

var errorPromises = []promise{
	{"ErrorsNameTheActionAndTheLock", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		_, err := w.rival.opponent().TryLock(w.ctx)
		require.Regexp(w, `^rlock: (lock|acquire) "`+w.name, err.Error())
		w.release(hold)
		require.Regexp(w, `^rlock: release "`+w.name, hold.Release().Error())
	}},

	{"DoRunsNothingWithoutTheLock", everyKind, func(w *world) {
		w.block()
		expect.Error(w, w.me.lock().Do(w.ctx, func(context.Context) error {
			w.Error("the function ran")
			return nil
		}, rlock.Wait(0)), rlock.ErrBusy)
	}},

	{"ServerNeverReachedFailsWithoutWaiting", everyKind, func(w *world) {
		p := w.coldProcess(rlock.WithWatchdog(expect.Forever))
		p.network.Refuse()
		expect.Start(w.ctx, p.lock().Lock).Fails(w, rlock.ErrUnavailable)
	}},

	{"OutageIsNeverBusy", everyKind, func(w *world) {
		p := w.faultyProcess()
		w.block()
		p.network.Refuse()
		tried, waited := expect.Start(w.ctx, p.lock().TryLock), expect.Start(w.ctx, p.lock().Lock, rlock.Wait(moment))
		expect.Start(w.within(moment), p.lock().Lock).Fails(w, rlock.ErrUnavailable, context.DeadlineExceeded)
		tried.Fails(w, rlock.ErrUnavailable)
		waited.Fails(w, rlock.ErrUnavailable)
		p.network.Restore()
	}},

	{"OutageOutweighsAnEarlierRefusal", everyKind, func(w *world) {
		p := w.faultyProcess()
		w.block()
		waiter := p.enqueue(w.within(2*period), p.lock())
		p.network.Refuse()
		waiter.Fails(w, rlock.ErrUnavailable, context.DeadlineExceeded)
		p.network.Restore()
	}},

	{"WaitersRideOutAShortOutage", everyKind, func(w *world) {
		p := w.faultyProcess()
		blocker := w.block()
		first, second := p.enqueue(w.ctx, p.lock()), p.enqueue(w.ctx, p.lock())
		p.network.Refuse()
		w.release(blocker)
		time.Sleep(answerTime)
		p.network.Restore()
		w.passThrough(first, second)
	}},

	{"WaitersGiveUpAfterAWatchdogPeriodOfFailure", everyKind, func(w *world) {
		p := w.faultyProcess(shortWatchdog)
		w.block()
		first, second := p.enqueue(w.ctx, p.lock()), p.enqueue(w.ctx, p.lock())
		start := time.Now()
		p.network.Refuse()
		first.Fails(w, rlock.ErrUnavailable)
		w.tookAtLeast(period/2, start) // the request that failed first may be older than the outage
		second.Fails(w, rlock.ErrUnavailable)
		p.network.Restore()
	}},

	{"NonReentrantReentryIsADeadlock", reentrant, func(w *world) {
		ctx := rlock.NewOwner(w.ctx)
		hold := w.take(ctx, w.me.lock(), rlock.NonReentrant())
		for _, p := range []*process{w.me, w.rival} {
			expect.That(p.lock().Lock(ctx, rlock.NonReentrant())).Fails(w, rlock.ErrDeadlock)
		}
		w.hasDepth(ctx, w.me, 1)
		w.release(hold)
		w.opens()
	}},

	{"ChildWaitingForItsParentsHoldIsADeadlock", reentrant, func(w *world) {
		require.NoError(w, w.me.lock().Do(w.ctx, func(ctx context.Context) error {
			expect.Start(ctx, w.me.opponent().Lock).Fails(w, rlock.ErrDeadlock)
			return nil
		}))
	}},

	{"ChildThatCanOutliveTheHoldWaitsLikeAStranger", everyKind, func(w *world) {
		hold := w.take(w.ctx, w.me.lock())
		detached := w.me.enqueue(context.WithoutCancel(hold.Context()), w.me.opponent())
		ctx, cancel := context.WithCancel(rlock.NewOwner(hold.Context()))
		renamed := w.me.enqueue(ctx, w.me.opponent())
		cancel()
		renamed.Fails(w, context.Canceled)
		w.release(hold)
		w.granted(detached)
	}},

	{"NameInOtherUseIsInvalidAndUntouched", everyKind, func(w *world) {
		for i, data := range []struct{ write, read []any }{
			{[]any{"SET", "a value"}, []any{"GET"}},
			{[]any{"HSET", "email", "a@example.com"}, []any{"HGETALL"}},
			{[]any{"HSET", "visits", "3"}, []any{"HGETALL"}},
			{[]any{"RPUSH", "job"}, []any{"LRANGE", 0, -1}},
			{[]any{"ZADD", 5, "player"}, []any{"ZRANGE", 0, -1, "WITHSCORES"}},
		} {
			name := w.name + "data" + strconv.Itoa(i)
			run := func(command ...any) []any { return w.everywhere(slices.Insert(command, 1, any(name))...) }
			run(data.write...)
			before := run(data.read...)

			l := w.kind.open(w.me, name)
			expect.Start(w.ctx, l.Lock).Fails(w, rlock.ErrInvalid)
			if mu, ok := l.(mutex); ok {
				expect.That(mu.ForceUnlock(w.ctx)).Fails(w, rlock.ErrInvalid)
				expect.Error(w, mu.Unlock(rlock.WithOwner(w.ctx, "visits")), rlock.ErrInvalid)
			}
			require.Equal(w, before, run(data.read...))
			require.EqualValues(w, -1, run("PTTL")[0])
			run("DEL")
		}
	}},
}

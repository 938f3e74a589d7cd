package contract_test

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

// backstop is how often a waiter that hears messages asks regardless.
const backstop = time.Second

// subscribing is in a request for a lock's channel, and not in one for Sentinel's.
const subscribing = "subscribe redisson_"

var wakingPromises = []promise{
	{"ReleaseWakesAWaiterByMessage", everyKind, func(w *world) {
		// No timer is due in a round that is over within the backstop. A busy machine gets more rounds.
		expect.Eventually(w, true, func() bool {
			blocker, start := w.block(), time.Now()
			waiter := w.me.enqueue(w.ctx, w.me.lock())
			w.awaitSubscription()
			time.Sleep(moment)
			w.release(blocker)
			w.release(waiter.Granted(w))
			return time.Since(start) < backstop
		}, "a waiter entered before its timer")
	}},

	{"ReleaseBeforeTheSubscriptionIsNotMissed", everyKind, func(w *world) {
		p, blocker := w.faultyProcess(), w.block()
		subscription := p.network.HoldRequest(subscribing)
		waiter := p.enqueue(w.ctx, p.lock())
		w.struck(subscription)
		w.release(blocker)
		subscription.Deliver()
		w.granted(waiter)
	}},

	{"WaiterEntersWhilePubSubIsDown", everyKind, func(w *world) {
		p, blocker := w.faultyProcess(), w.block()
		waiter := p.enqueue(w.ctx, p.lock())
		w.awaitSubscription()
		p.network.BlackHoleSubscribers()
		w.release(blocker)
		w.granted(waiter)
		p.network.Restore()
	}},

	{"WaiterSubscribesAgainAfterACut", everyKind, func(w *world) {
		p, blocker := w.faultyProcess(), w.block()
		waiter := p.enqueue(w.ctx, p.lock())
		w.awaitSubscription()
		again := p.network.HoldReply(subscribing)
		p.network.Cut()
		w.struck(again)
		again.Deliver()
		w.release(blocker)
		w.granted(waiter)
	}},

	{"WaiterEntersWhenTheKeyIsJustDeleted", everyKind, func(w *world) {
		w.block()
		waiter := w.me.enqueue(w.ctx, w.me.lock())
		w.awaitSubscription()
		w.wipe()
		w.granted(waiter)
	}},

	{"StrayMessageAdmitsNobody", everyKind, func(w *world) {
		blocker := w.block()
		waiter := w.me.enqueue(w.ctx, w.me.lock())
		for _, channel := range w.awaitSubscription() {
			for _, rdb := range w.view.deployments {
				require.NoError(w, rdb.Publish(w.ctx, channel, 0).Err())
				rdb.SPublish(w.ctx, channel, 0) // where the server has it
			}
		}
		time.Sleep(moment)
		require.Empty(w, waiter)
		w.release(blocker)
		w.granted(waiter)
	}},

	{"CancelledWaiterDoesNotBlockThoseBehindIt", everyKind, func(w *world) {
		blocker, other := w.block(), w.process()
		ctx, cancel := context.WithCancel(w.ctx)
		first := w.me.enqueue(ctx, w.me.lock())
		local, remote := w.me.enqueue(w.ctx, w.me.lock()), other.enqueue(w.ctx, other.lock())
		cancel()
		first.Fails(w, context.Canceled)
		w.release(blocker)
		w.passThrough(local, remote)
	}},

	{"CrowdOfWaitersIsQuietAndEntersWithoutAStampede", oneName, crowdIsQuiet},
}

func (w *world) awaitSubscription() (channels []string) {
	w.Helper()
	expect.Eventually(w, true, func() bool {
		channels = w.channels()
		return len(channels) > 0
	}, "a subscription")
	return channels
}

func crowdIsQuiet(w *world) {
	const crowd = 100
	p, blocker := w.faultyProcess(), w.block()
	var waiters []expect.Pending
	for range crowd {
		waiters = append(waiters, expect.Start(w.ctx, p.opponent().Lock))
	}
	p.events.Await(w, crowd, rlock.EventWait)
	w.awaitSubscription()

	attempts := p.network.Count("acquire ")
	time.Sleep(moment)
	w.release(blocker)
	p.events.Await(w, 1, rlock.EventGrant)
	time.Sleep(moment)
	require.Less(w, attempts.Occurrences()/len(p.clients), crowd/4)
	w.passThrough(waiters...)
}

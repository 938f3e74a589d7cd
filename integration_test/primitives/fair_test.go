package primitives_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
)

const (
	fairList      = "redisson_lock_queue:{job}"
	fairDeadlines = "redisson_lock_timeout:{job}"
	fairChannel   = "redisson_lock__channel:{job}"
)

// listen returns the messages on the channels that match a pattern. Inspect does not count it as a listener.
func (w *world) listen(pattern string) <-chan *redis.Message {
	subscription := w.rdb.PSubscribe(w.ctx, pattern)
	w.t.Cleanup(func() { _ = subscription.Close() })
	expect.That(subscription.Receive(w.ctx)).OK(w.t)
	return subscription.Channel()
}

func (w *world) fairQueue() []string {
	return expect.That(w.rdb.LRange(w.ctx, fairList, 0, -1).Result()).OK(w.t)
}

func TestFairHeadThatGivesUpOnAFreeLockWakesTheNext(t *testing.T) {
	w := newWorld(t)
	w.take(fairLock(w.c))
	slow, proxy := w.proxiedClient()
	head, next := w.enqueue(fairLock(slow)), w.enqueue(fairLock(w.client()))
	nextChannel := fairChannel + ":" + w.fairQueue()[1]
	wakeUps := w.listen(nextChannel)

	// The head's departure reaches Redis only after the lock has become free.
	departure := proxy.HoldRequest("leave ")
	head.giveUp()
	expect.Receive(t, departure.Caught(), "the departure")
	require.NoError(t, w.rdb.Del(w.ctx, name).Err())
	departure.Deliver()

	require.Equal(t, "0", expect.Receive(t, wakeUps, "the wake-up").Payload)
	w.requireTurns(next)
}

func TestFairReleaseAndForceUnlockWakeOnlyTheHead(t *testing.T) {
	w := newWorld(t)
	hold := w.take(fairLock(w.c))
	first, second, third := w.enqueue(fairLock(w.client())), w.enqueue(fairLock(w.client())), w.enqueue(fairLock(w.client()))
	tickets := w.fairQueue()
	wakeUps := w.listen(fairChannel + "*")
	// Another waiter that looks at the free lock reminds the head.
	nextChannel := func(after string) string {
		for {
			if channel := expect.Receive(t, wakeUps, "a wake-up").Channel; channel != after {
				return channel
			}
		}
	}

	w.release(hold)
	woken := nextChannel("")
	require.Equal(t, fairChannel+":"+tickets[0], woken)
	forced := first.granted()

	expect.That(rfair.New(w.c, name).ForceUnlock(w.ctx)).Is(t, true)
	require.Equal(t, fairChannel+":"+tickets[1], nextChannel(woken))
	w.requireTurns(second, third)
	require.ErrorIs(t, forced.Release(), rlock.ErrLost)
}

func TestFairReentryPassesTheQueue(t *testing.T) {
	w := newWorld(t)
	mu, owner := rfair.New(w.c, name), w.newOwner()
	outer := expect.That(mu.Lock(owner)).OK(t)
	next := w.enqueue(fairLock(w.c))

	inner := expect.That(mu.Lock(owner, rlock.Wait(expect.Patience))).OK(t)
	expect.That(mu.HoldCount(owner)).Is(t, 2)
	require.Equal(t, rlock.KindFair, w.inspect().Kind)
	w.release(outer)
	w.requireWaiting(next)

	w.release(inner)
	w.requireTurns(next)
}

func TestFairDeadlinesDoNotCreepUpward(t *testing.T) {
	w := newWorld(t)
	const watchdog = 30 * time.Second
	hold := w.take(fairLock(w.c))
	other := w.client()
	head := w.enqueue(fairLock(other))

	for range 30 {
		impatient, next := w.enqueue(fairLock(w.c)), w.enqueue(fairLock(other))
		impatient.giveUp()
		w.release(hold)
		hold, head = head.granted(), next
		w.awaitQueue(1)
	}

	deadlines := expect.That(w.rdb.ZRangeWithScores(w.ctx, fairDeadlines, 0, -1).Result()).OK(t)
	require.Len(t, deadlines, 1)
	require.Equal(t, []string{deadlines[0].Member.(string)}, w.fairQueue())
	now := expect.That(w.rdb.Time(w.ctx).Result()).OK(t)
	require.WithinRange(t, time.UnixMilli(int64(deadlines[0].Score)), now, now.Add(watchdog+waiterTimeout))
}

func TestFairTokensRiseInQueueOrder(t *testing.T) {
	w := newWorld(t)
	hold := w.take(fairLock(w.c), rlock.Fenced())
	var waiters []*waiter
	for _, c := range []*rlock.Client{w.c, w.c, w.client(), w.c} {
		waiters = append(waiters, w.enqueue(fairLock(c), rlock.Fenced()))
	}

	for _, next := range waiters {
		token := hold.Token()
		w.release(hold)
		hold = next.granted()
		require.Greater(t, hold.Token(), token)
	}
	w.release(hold)
	w.awaitKeys("redisson_lock_token:{job}")
}

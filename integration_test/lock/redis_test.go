package lock_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func TestServerThatIsDownIsUnavailableWithItsCause(t *testing.T) {
	f := realServer(t)
	c := f.client(rlock.WithWatchdog(expect.Forever))
	f.server.Kill()
	expect.Start(f.ctx, c.mu.Lock).Fails(t, rlock.ErrUnavailable, syscall.ECONNREFUSED)
	expect.That(c.mu.IsLocked(f.ctx)).Fails(t, rlock.ErrUnavailable)
}

func TestWrongPasswordFailsWithoutWaiting(t *testing.T) {
	f := realServer(t, "--requirepass", "secret")
	for password, cause := range map[string]string{"": "NOAUTH", "guess": "WRONGPASS"} {
		rdb := testbed.Connect(t, &redis.Options{Addr: f.server.Addr(), Password: password})
		failed := expect.Receive(t, expect.Start(f.ctx, f.clientOn(rdb, rlock.WithWatchdog(expect.Forever)).mu.Lock), "the error")
		failed.Fails(t, rlock.ErrUnavailable)
		require.ErrorContains(t, failed.Err, cause)
	}
}

func TestRestartLosesTheHoldAndAdmitsTheWaiter(t *testing.T) {
	f := realServer(t)
	hold := f.client(shortWatchdog).take(longLease, rlock.Fenced())
	waiter := f.client().enqueue(rlock.Fenced())
	require.NoError(t, f.server.Restart())
	expect.Ended(t, hold.Context(), rlock.ErrLost)
	require.Greater(t, waiter.Granted(t).Token(), hold.Token())
}

func TestGrantThatAFrozenServerMakesLaterIsUndone(t *testing.T) {
	f := realServer(t)
	c := f.client()
	c.cycle()
	f.server.Freeze()
	ctx, cancel := context.WithTimeout(f.ctx, moment)
	defer cancel()
	expect.Start(ctx, c.mu.Lock, longLease, rlock.Fenced()).Fails(t, rlock.ErrUnavailable, context.DeadlineExceeded)
	time.Sleep(period + moment) // past the attempt's own timeout
	f.server.Thaw()

	// The counter shows that the acquire did run.
	expect.Eventually(t, []string{"redisson_lock_token:{job}"}, func() []string { return f.rdb.Keys(f.ctx, "*").Val() }, "keys")
}

func TestReleaseOnAFrozenServerReturnsAndTakesEffectLater(t *testing.T) {
	f := realServer(t)
	patient := testbed.Connect(t, &redis.Options{Addr: f.server.Addr(), ReadTimeout: -1})
	hold := f.clientOn(patient).take(longLease)
	f.server.Freeze()
	released := make(chan error)
	go func() { released <- hold.Release() }()
	require.ErrorIs(t, expect.Receive(t, released, "Release"), rlock.ErrUnavailable)
	f.server.Thaw()
	f.awaitNoKeys()
}

func TestEveryStepSurvivesAScriptFlush(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	f.admin("SCRIPT", "FLUSH")
	holds := c.takeMany(50)
	f.admin("SCRIPT", "FLUSH")
	f.together(len(holds), func(i int) error { return holds[i].Extend(f.ctx, period) })
	f.admin("SCRIPT", "FLUSH")
	f.release(holds...)

	hold, waiter := c.take(), c.enqueue()
	f.admin("SCRIPT", "FLUSH")
	f.release(hold)
	f.release(waiter.Granted(t))
	f.awaitNoKeys()
}

func TestSilentSubscriptionIsReplaced(t *testing.T) {
	f := anyServer(t)
	c, proxy := f.proxied()
	blocker, waiter := f.client().take(), c.enqueue()
	f.awaitChannels(1)
	subscriptions := proxy.Count("subscribe " + channel)
	proxy.SilenceSubscribers()
	expect.Eventually(t, true, func() bool { return subscriptions.Requests() > 0 }, "a new subscription")
	f.release(blocker)
	waiter.Granted(t)
}

func TestUserWithoutChannelsReleasesAndPolls(t *testing.T) {
	f := realServer(t)
	rdb := f.as("+@all", "~*", "resetchannels")
	holder, poller := f.clientOn(rdb), f.clientOn(rdb)
	// A round that is over within the backstop was ended by a poll. A busy machine gets more rounds.
	expect.Eventually(t, true, func() bool {
		hold, start := holder.take(longLease), time.Now()
		waiter := poller.enqueue()
		time.Sleep(moment)
		f.release(hold)
		f.release(waiter.Granted(t))
		return time.Since(start) < backstop
	}, "a waiter entered before the backstop")
}

func TestFullServerKeepsAndFreesLocksButGrantsNone(t *testing.T) {
	f := realServer(t)
	c := f.client(shortWatchdog)
	outer, inner := c.take(), c.take(rlock.MinHold(time.Millisecond))
	f.admin("CONFIG", "SET", "maxmemory", 1)

	_, err := c.numbered(1).Lock(f.ctx)
	expect.Error(t, err, rlock.ErrUnavailable)
	require.ErrorContains(t, err, "OOM")
	time.Sleep(period + moment)
	f.release(inner)
	require.Equal(t, map[string]string{outer.Owner(): "1"}, f.owners())
	f.release(outer)
	f.awaitNoKeys()
}

package lock_test

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

// A resend by go-redis would hide that the first copy ran, and the release would read as a loss.
func TestLostRepliesCountOnceWhateverGoRedisRetries(t *testing.T) {
	f := anyServer(t)
	for _, maxRetries := range []int{-1, 10} {
		proxy := testbed.NewProxy(t, f.server.Addr())
		c := f.clientOn(testbed.Connect(t, &redis.Options{Addr: proxy.Addr(), MaxRetries: maxRetries}))
		outer := c.take()
		acquires, releases := proxy.Count("acquire "), proxy.Count("release ")
		const losses = 3
		for range losses {
			proxy.LoseReply("acquire ")
			proxy.LoseReply("release ")
		}

		inner := c.take()
		require.Equal(t, map[string]string{outer.Owner(): "2"}, f.owners())
		f.release(inner)
		require.Equal(t, map[string]string{outer.Owner(): "1"}, f.owners())
		require.Greater(t, min(acquires.Requests(), releases.Requests()), losses)
		f.release(outer)
	}
}

// servesAWaiter takes a go-redis client through a grant, a renewal, a subscription and a release.
func (f *fixture) servesAWaiter(rdb redis.UniversalClient) {
	f.Helper()
	holder, other := f.clientOn(rdb), f.clientOn(rdb)
	hold, waiter := holder.take(), other.enqueue()
	f.awaitChannels(1)
	require.NoError(f, hold.Extend(f.ctx, period))
	f.release(hold)
	f.release(waiter.Granted(f))
	require.NoError(f, holder.Close())
	require.NoError(f, other.Close())
}

func TestBothProtocolsWork(t *testing.T) {
	f := anyServer(t)
	for _, protocol := range []int{2, 3} {
		f.servesAWaiter(testbed.Connect(t, &redis.Options{Addr: f.server.Addr(), Protocol: protocol}))
		f.awaitChannels(0)
	}
}

func TestLocksWorkWhileTheUsersCommandsFillThePool(t *testing.T) {
	f := realServer(t)
	rdb := testbed.Connect(t, &redis.Options{Addr: f.server.Addr(), PoolSize: 1})
	popped := make(chan error, 1)
	go func() { popped <- rdb.BLPop(f.ctx, 0, "tasks").Err() }()
	expect.Eventually(t, "1", func() string { return f.rdb.InfoMap(f.ctx, "clients").Item("Clients", "blocked_clients") }, "blocked clients")

	f.servesAWaiter(rdb)
	require.Empty(t, popped)
	f.admin("RPUSH", "tasks", 1)
	require.NoError(t, <-popped)
}

func TestRingIsRefused(t *testing.T) {
	f := anyServer(t)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": f.server.Addr()}})
	defer ring.Close()
	expect.That(rlock.NewClient(ring)).Fails(t, rlock.ErrInvalid)
	expect.That(rlock.NewClient(struct{ *redis.Ring }{ring})).Fails(t, rlock.ErrInvalid)
}

func TestAutoPipelinerWorksAndStaysOpen(t *testing.T) {
	f := anyServer(t)
	pipeliner := expect.That(f.server.Redis(t).AutoPipeline()).OK(t)
	f.servesAWaiter(pipeliner)
	require.NoError(t, pipeliner.Ping(f.ctx).Err())
}

func TestAutoPipelinerCannotHoldACallerOnAFrozenServer(t *testing.T) {
	f := realServer(t)
	c := f.clientOn(expect.That(f.server.Redis(t).AutoPipeline()).OK(t))
	c.cycle()
	f.server.Freeze()
	defer f.server.Thaw()
	ctx, cancel := context.WithTimeout(f.ctx, moment)
	defer cancel()
	expect.Start(ctx, c.mu.Lock).Fails(t, rlock.ErrUnavailable, context.DeadlineExceeded)
}

func TestClosedGoRedisClientFailsWithoutWaiting(t *testing.T) {
	f := anyServer(t)
	rdb := f.server.Redis(t)
	c := f.clientOn(rdb, rlock.WithWatchdog(expect.Forever))
	hold, waiter := f.client().take(), c.enqueue()
	require.NoError(t, rdb.Close())
	waiter.Fails(t, rlock.ErrUnavailable, redis.ErrClosed)
	f.release(hold)
}

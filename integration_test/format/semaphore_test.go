package format_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

func TestSemaphoreWithGivenLimit(t *testing.T) {
	s := newScene(t)
	pool := semaphore.New(s.client, "pool", 3)
	hold := s.held(pool.Acquire(s.as("ann"), 2, rlock.Label("export")))
	s.expectStored(`
		pool (zset, TTL +60m)
		  "~client.1 2 3 <ms +0m> 3 annexport" @ <ms +60m>
		  "~client.1#2" @ <ms +60m>`)
	s.check(hold.Release())
	s.expectPublished("redisson_sc:{pool} 3")
	s.expectStored(``)
}

func TestSemaphoreWithStoredLimit(t *testing.T) {
	s := newScene(t)
	pool := semaphore.Open(s.client, "pool")
	s.check(pool.SetLimit(t.Context(), 3))
	s.expectPublished("redisson_sc:{pool} 3")
	hold := s.held(pool.Acquire(s.as("ann"), 2))
	grant := s.inBackground(func() (*rlock.Hold, error) { return pool.Acquire(s.as("bob"), 3) })
	s.expectStored(`
		pool (string, no TTL)
		  1
		relock:clients:{pool} (zset, TTL +0m)
		  "~client" @ <ms +0m>
		relock:places:{pool} (zset, TTL +0m)
		  "~client.2" @ <µs +0m>
		{pool}:timeout (zset, no TTL)
		  "~client.1 2 0 <ms +0m> 3 ann" @ <ms +60m>
		  "~client.1#2" @ <ms +60m>`)

	s.check(hold.Release())
	s.check(grant().Release())
	s.expectStored(`
		pool (string, no TTL)
		  3`)
}

func TestCounter(t *testing.T) {
	s := newScene(t)
	free := semaphore.NewCounter(s.client, "free")
	s.done(free.TrySetFor(t.Context(), 5, time.Hour))
	s.check(free.Acquire(t.Context(), 3))
	s.check(free.Release(t.Context(), 1))
	s.check(free.Add(t.Context(), -4))
	s.expectPublished("redisson_sc:{free} 5", "redisson_sc:{free} 3")
	s.expectStored(`
		free (string, TTL +60m)
		  -1`)
}

func TestLatch(t *testing.T) {
	s := newScene(t)
	for name, channel := range map[string]string{
		"ready":      "redisson_countdownlatch__channel__{ready}",
		"{eu}:ready": "redisson_countdownlatch__channel__{{eu}:ready}",
	} {
		ready := latch.New(s.client, name)
		s.done(ready.TrySet(t.Context(), 2))
		s.check(ready.CountDown(t.Context()))
		s.expectPublished(channel + " 1")
		s.expectStored(name + " (string, no TTL)\n  1")

		s.check(ready.CountDown(t.Context()))
		s.expectPublished(channel + " 0")
		s.expectStored(``)

		s.done(ready.TrySet(t.Context(), 2))
		s.done(ready.Delete(t.Context()))
		s.expectPublished(channel+" 1", channel+" 0")
	}
}

func TestReceiptOutlivesALostReply(t *testing.T) {
	s := newScene(t)
	proxy := testbed.NewProxy(t, s.server.Addr())
	ready := latch.New(s.newClient(&redis.Options{Addr: proxy.Addr()}), "ready")
	s.done(ready.TrySet(t.Context(), 5))
	s.expectStored(`
		ready (string, no TTL)
		  5`)

	proxy.LoseReply("count_down ")
	s.check(ready.CountDown(t.Context()))
	s.expectStored(`
		ready (string, no TTL)
		  4
		relock:receipt:{ready}:~client.1 (string, TTL +10m)
		  4`)
}

func TestClusterPublishesToShardChannels(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	rdb := testbed.StartCluster(t, 3, 0).Redis(t)
	client, err := rlock.NewClient(rdb)
	require.NoError(t, err)
	defer client.Close()

	// Unlike on a single server, a tagged name gets no second pair of braces.
	subscribe := rdb.SSubscribe
	if redis.HasErrorPrefix(rdb.Do(ctx, "PUBSUB", "SHARDNUMSUB").Err(), "Unknown subcommand") {
		subscribe = rdb.Subscribe // Redis 6.2
	}
	listener := subscribe(ctx, "redisson_countdownlatch__channel__{eu}:ready")
	defer listener.Close()
	_, err = listener.Receive(ctx)
	require.NoError(t, err)
	_, err = latch.New(client, "{eu}:ready").TrySet(ctx, 1)
	require.NoError(t, err)
	message, err := listener.ReceiveMessage(ctx)
	require.NoError(t, err)
	require.Equal(t, "1", message.Payload)
}

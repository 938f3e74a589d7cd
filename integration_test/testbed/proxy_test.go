package testbed_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

// proxied returns a client that sends each command once, and one that bypasses the proxy.
func proxied(t *testing.T) (proxy *testbed.Proxy, through, direct *redis.Client) {
	t.Parallel()
	server := testbed.Start(t)
	proxy = testbed.NewProxy(t, server.Addr())
	through = testbed.Connect(t, &redis.Options{Addr: proxy.Addr(), MaxRetries: -1, ReadTimeout: time.Second})
	require.NoError(t, through.Ping(t.Context()).Err())
	return proxy, through, server.Redis(t)
}

func TestLostReplyStrikesTheScriptThatRan(t *testing.T) {
	proxy, through, direct := proxied(t)
	proxy.LoseReply("tag ")
	script := redis.NewScript(`return redis.call('INCR', KEYS[1]) -- tag in the body`)

	require.NoError(t, script.Run(t.Context(), through, []string{"n"}).Err())
	require.NoError(t, direct.ScriptFlush(t.Context()).Err())
	require.Error(t, script.Run(t.Context(), through, []string{"n"}, "tag").Err())
	require.Equal(t, "2", direct.Get(t.Context(), "n").Val())
}

func TestHeldRequestLandsAfterItsClientLeft(t *testing.T) {
	proxy, through, direct := proxied(t)
	held := proxy.HoldRequest("incr ")

	require.Error(t, through.Incr(t.Context(), "n").Err())
	<-held.Caught()
	require.Zero(t, direct.Exists(t.Context(), "n").Val())
	held.Deliver()
	require.Equal(t, "1", direct.Get(t.Context(), "n").Val())
}

func TestHeldReplyFollowsItsEffect(t *testing.T) {
	proxy, through, direct := proxied(t)
	held := proxy.HoldReply("incr ")
	reply := make(chan int64, 1)
	go func() { reply <- through.Incr(t.Context(), "n").Val() }()

	<-held.Caught()
	require.Equal(t, "1", direct.Get(t.Context(), "n").Val())
	require.Empty(t, reply)
	held.Deliver()
	require.EqualValues(t, 1, <-reply)
}

func TestOutagesLastUntilRestore(t *testing.T) {
	proxy, through, direct := proxied(t)
	for _, outage := range []func(){proxy.BlackHole, proxy.Refuse} {
		outage()
		require.Error(t, through.Incr(t.Context(), "n").Err())
		proxy.Restore()
		require.NoError(t, through.Ping(t.Context()).Err())
	}
	require.Zero(t, direct.Exists(t.Context(), "n").Val())
}

func TestPipelineIsOneDelayedRequest(t *testing.T) {
	proxy, through, _ := proxied(t)
	const delay = 50 * time.Millisecond
	proxy.Delay(delay)
	tally := proxy.Count("incr ")
	pipe := through.Pipeline()
	pipe.Incr(t.Context(), "a")
	pipe.Incr(t.Context(), "b")

	start := time.Now()
	_, err := pipe.Exec(t.Context())
	require.NoError(t, err)
	require.GreaterOrEqual(t, time.Since(start), delay)
	require.Equal(t, 1, tally.Requests())
	require.Equal(t, 2, tally.Occurrences())
}

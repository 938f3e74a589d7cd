package embedded_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/internal/embedded"
)

// inBubble also proves that Close leaves no goroutine: synctest panics on one.
func inBubble(t *testing.T, test func(*testing.T, *embedded.Server)) {
	synctest.Test(t, func(t *testing.T) {
		server := embedded.New()
		defer server.Close()
		test(t, server)
	})
}

func TestKeysExpireWithTheClock(t *testing.T) {
	inBubble(t, func(t *testing.T, server *embedded.Server) {
		ctx, rdb := t.Context(), server.Client()
		require.NoError(t, rdb.Set(ctx, "key", "value", time.Minute).Err())
		time.Sleep(59 * time.Second)
		require.NoError(t, rdb.Get(ctx, "key").Err())
		time.Sleep(time.Second)
		require.ErrorIs(t, rdb.Get(ctx, "key").Err(), redis.Nil)
	})
}

func TestLongPipelineDoesNotDeadlock(t *testing.T) {
	inBubble(t, func(t *testing.T, server *embedded.Server) {
		pipe := server.Client().Pipeline()
		for range 500 {
			pipe.Echo(t.Context(), strings.Repeat("x", 1000))
		}
		_, err := pipe.Exec(t.Context())
		require.NoError(t, err)
	})
}

func TestOutageBreaksConnectionsAndKeepsData(t *testing.T) {
	inBubble(t, func(t *testing.T, server *embedded.Server) {
		ctx, rdb := t.Context(), server.Client()
		require.NoError(t, rdb.Set(ctx, "key", "value", 0).Err())

		server.SetReachable(false)
		for range 100 {
			require.Error(t, rdb.Ping(ctx).Err())
		}
		server.SetReachable(true)
		require.Equal(t, "value", rdb.Get(ctx, "key").Val())
	})
}

func TestServersAreIndependent(t *testing.T) {
	first, stopFirst := embedded.Start()
	defer stopFirst()
	second, stopSecond := embedded.Start()
	defer stopSecond()

	require.NotEqual(t, first.Options().Addr, second.Options().Addr)
	require.NoError(t, first.Set(t.Context(), "key", "value", 0).Err())
	require.ErrorIs(t, second.Get(t.Context(), "key").Err(), redis.Nil)
}

package testbed_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestServerFreezesAndRestartsEmpty(t *testing.T) {
	t.Parallel()
	server := testbed.StartReal(t)
	rdb := testbed.Connect(t, &redis.Options{Addr: server.Addr(), MaxRetries: -1, ReadTimeout: time.Second})
	require.NoError(t, rdb.Set(t.Context(), "key", 1, 0).Err())

	server.Freeze()
	require.Error(t, rdb.Ping(t.Context()).Err())
	server.Thaw()
	require.NoError(t, rdb.Get(t.Context(), "key").Err())

	require.NoError(t, server.Restart())
	require.ErrorIs(t, server.Redis(t).Get(t.Context(), "key").Err(), redis.Nil)
}

func TestLaunchReportsWhyTheServerDidNotStart(t *testing.T) {
	t.Parallel()
	testbed.NeedRealServer(t)
	_, err := testbed.Launch("--no-such-option", "1")
	require.ErrorContains(t, err, "Bad directive")
}

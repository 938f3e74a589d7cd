package testbed_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

func TestSentinelSettlesAgainAfterLosingItsMaster(t *testing.T) {
	t.Parallel()
	group := testbed.StartSentinel(t)
	old, err := group.Master()
	require.NoError(t, err)

	old.Kill()
	successor, err := group.AwaitSuccessor(old)
	require.NoError(t, err)
	require.NoError(t, old.Restart())
	require.NoError(t, group.Settle())

	require.NoError(t, group.Redis(t).Set(t.Context(), "key", 1, 0).Err())
	require.NoError(t, successor.Redis(t).Get(t.Context(), "key").Err())
}

func TestKeyFollowsItsSlotThroughFailoversAndAMove(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, 3, 1)
	rdb := cluster.Redis(t)
	require.NoError(t, rdb.Set(t.Context(), "key", 1, 0).Err())
	first, err := cluster.MasterOf("key")
	require.NoError(t, err)

	require.NoError(t, cluster.Failover(first))
	require.NoError(t, cluster.Settle())
	second, err := cluster.AwaitSuccessor(first, "key")
	require.NoError(t, err)

	second.Kill()
	third, err := cluster.AwaitSuccessor(second, "key")
	require.NoError(t, err)
	require.Same(t, first, third)
	require.NoError(t, second.Restart())

	added, err := cluster.AddMaster()
	require.NoError(t, err)
	require.NoError(t, cluster.MoveSlot(testbed.Slot("key"), added))
	require.NoError(t, added.Redis(t).Get(t.Context(), "key").Err())
}

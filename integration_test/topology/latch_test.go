package topology_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore/latch"
)

func TestLatchWaiterDoesNotPassOnAnUnconfirmedCountDown(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	gate := latch.New(newClient(t, pair.Master.Redis(t)), "gate")
	require.True(t, must(gate.TrySet(ctx, 1))(t))

	pair.Replica.Freeze()
	require.NoError(t, latch.New(newClient(t, pair.Master.Redis(t), rlock.WithReplicas(0)), "gate").CountDown(ctx))
	requireOutage(t, gate.Wait(ctx, rlock.Wait(1500*time.Millisecond)))

	pair.Replica.Thaw()
	require.NoError(t, gate.Wait(ctx))
}

func TestLatchWaiterDoesNotPassOnADeposedMaster(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	stale := latch.New(newClient(t, pair.Master.Redis(t)), "gate")
	require.NoError(t, stale.Wait(ctx))

	require.NoError(t, pair.Replica.Redis(t).Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	require.True(t, must(latch.New(newClient(t, pair.Replica.Redis(t)), "gate").TrySet(ctx, 1))(t))

	requireOutage(t, stale.Wait(ctx, rlock.Wait(1500*time.Millisecond)))
}

func TestLatchWaiterDoesNotPassOnAReplica(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)

	err := latch.New(newClient(t, pair.Replica.Redis(t)), "gate").Wait(ctx, rlock.Wait(0))
	requireOutage(t, err)
	require.ErrorContains(t, err, "READONLY")
}

func TestPassingALatchChangesNothing(t *testing.T) {
	ctx := begin(t)
	rdb := testbed.StartReal(t).Redis(t)
	c := newClient(t, rdb)
	require.NoError(t, rdb.Set(ctx, "set to zero by Java", 0, time.Hour).Err())

	require.NoError(t, latch.New(c, "absent").Wait(ctx))
	require.NoError(t, latch.New(c, "set to zero by Java").Wait(ctx))

	require.Equal(t, []string{"set to zero by Java"}, must(rdb.Keys(ctx, "*").Result())(t))
	require.Equal(t, "0", rdb.Get(ctx, "set to zero by Java").Val())
	require.Positive(t, rdb.TTL(ctx, "set to zero by Java").Val())
}

func TestOpenLatchIsPassedOnAFullServer(t *testing.T) {
	ctx := begin(t)
	rdb := testbed.StartReal(t, "--maxmemory-policy", "noeviction").Redis(t)
	require.NoError(t, rdb.ConfigSet(ctx, "maxmemory", "1").Err())

	require.NoError(t, latch.New(newClient(t, rdb), "gate").Wait(ctx))
}

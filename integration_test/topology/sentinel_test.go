package topology_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

func TestEveryPrimitiveFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	for name, depose := range map[string]func(*testing.T, *testbed.Sentinel, *testbed.Server){
		"killed": func(_ *testing.T, _ *testbed.Sentinel, master *testbed.Server) { master.Kill() },
		"frozen": func(_ *testing.T, _ *testbed.Sentinel, master *testbed.Server) { master.Freeze() },
		"forced": func(t *testing.T, group *testbed.Sentinel, _ *testbed.Server) { require.NoError(t, group.Failover()) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx := begin(t)
			group := testbed.StartSentinel(t)
			old := must(group.Master())(t)
			s := newStandoff(ctx, t, group.Redis, "")
			s.awaitSubscriptions(false, old)

			depose(t, group, old)
			successor := must(group.AwaitSuccessor(old))(t)
			promotedAt := time.Now()

			s.awaitSubscriptions(false, successor)
			s.awaitRenewals(promotedAt)
			s.resolve()
			cycleAll(ctx, t, s.holder, "after-")
		})
	}
}

func TestHolderKeepsALockGrantedJustBeforeTheMasterDied(t *testing.T) {
	ctx := begin(t)
	group := testbed.StartSentinel(t)
	old := must(group.Master())(t)
	holder := fencedLock(newClient(t, group.Redis(t)), "job")

	hold := must(holder.Lock(ctx))(t)
	old.Kill()
	successor := must(group.AwaitSuccessor(old))(t)

	require.Equal(t, "1", must(successor.Redis(t).HGet(ctx, "job", hold.Owner()).Result())(t))
	rival := fencedLock(newClient(t, successor.Redis(t)), "job")
	require.ErrorIs(t, errorOf(rival.TryLock(ctx)), rlock.ErrBusy)

	again := must(holder.Lock(ctx))(t)
	require.Equal(t, hold.Token(), again.Token())
	require.NoError(t, again.Release())
	require.NoError(t, hold.Release())
	require.Greater(t, must(rival.TryLock(ctx))(t).Token(), hold.Token())
}

func TestLockCalledDuringASentinelFailoverRidesItOut(t *testing.T) {
	ctx := begin(t)
	group := testbed.StartSentinel(t)
	old := must(group.Master())(t)
	lock := rlock.New(newClient(t, group.Redis(t)), "job")
	require.NoError(t, lock.Do(ctx, nothing))

	old.Freeze()
	hold := must(lock.Lock(ctx))(t)

	// The old master wakes up believing that it still is one, and runs what was sent meanwhile.
	old.Thaw()
	successor := must(group.AwaitSuccessor(old))(t)
	require.Equal(t, "1", must(successor.Redis(t).HGet(ctx, "job", hold.Owner()).Result())(t))
	require.NoError(t, hold.Release())
	require.False(t, exists(t, successor.Redis(t), "job"))
}

package topology_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
)

func plainLocks(c *rlock.Client, names ...string) (locks []rlock.Locker) {
	for _, name := range names {
		locks = append(locks, rlock.New(c, name))
	}
	return locks
}

func multiOf(c *rlock.Client, names ...string) *rlock.MultiLock {
	return rlock.Multi(plainLocks(c, names...)...)
}

// twoProcesses starts a server with two Clients.
func twoProcesses(t *testing.T) (server *testbed.Server, c, rival *rlock.Client) {
	server = testbed.StartReal(t)
	return server, newClient(t, server.Redis(t)), newClient(t, server.Redis(t))
}

func TestMultiSpansKindsSlotsAndClients(t *testing.T) {
	ctx := begin(t)
	cluster, group := testbed.StartCluster(t, 3, 0), testbed.StartGroup(t, 4)
	members := func(shared lockMaker) []rlock.Locker {
		onCluster, onServer := newClient(t, cluster.Redis(t)), newClient(t, group[0].Redis(t))
		return []rlock.Locker{
			plainLock(onCluster, namesOn(0, 1)[0]), fairLock(onCluster, namesOn(1, 1)[0]), writeLock(onCluster, namesOn(2, 1)[0]),
			plainLock(onServer, namesOn(0, 1)[0]), shared(onServer, "shared"),
			must(redlock.New(nodesAt(t, group[1:].Addrs()), job))(t),
		}
	}
	multi, rivals := rlock.Multi(members(readLock)...), members(writeLock)

	hold := must(multi.Lock(ctx))(t)
	require.NoError(t, multi.Do(ctx, nothing), "re-entry")
	for _, rival := range rivals {
		require.ErrorIs(t, errorOf(rival.TryLock(ctx)), rlock.ErrBusy)
	}
	require.NoError(t, multi.Unlock(ctx))
	require.ErrorIs(t, hold.Release(), rlock.ErrNotHeld)

	for _, rival := range rivals {
		blocker := must(rival.Lock(ctx))(t)
		require.ErrorIs(t, errorOf(multi.TryLock(ctx)), rlock.ErrBusy)
		require.NoError(t, blocker.Release())
	}
	require.NoError(t, multi.Do(ctx, nothing))
	awaitNoKeys(t, "*", slices.Concat(cluster.Nodes, group)...)
}

func TestMultiCancelledHalfWayHoldsNothing(t *testing.T) {
	ctx := begin(t)
	server, c, rival := twoProcesses(t)
	rdb := server.Redis(t)
	must(rlock.New(rival, "middle").Lock(ctx))(t)
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	halfWay := rlock.WithObserver(rlock.ObserverFunc(func(_ context.Context, e rlock.Event) {
		if e.Type == rlock.EventWait {
			cancel()
		}
	}))
	cancelled := newClient(t, server.Redis(t), halfWay)

	require.ErrorIs(t, errorOf(multiOf(cancelled, "a-own", "middle", "z-own").Lock(waiting)), context.Canceled)
	require.Empty(t, cancelled.Holds())
	require.Greater(t, calls(t, rdb, "hset"), 1, "it should have taken a member")
	awaitNoKeys(t, "*own*", server)

	require.ErrorIs(t, errorOf(multiOf(c, "a-own", "middle", "z-own").Lock(ctx, rlock.Wait(time.Second))), rlock.ErrBusy)
	require.Empty(t, c.Holds())
	awaitNoKeys(t, "*own*", server)
}

func TestMultiWithAMemberOnAFrozenServerHoldsNothing(t *testing.T) {
	ctx := begin(t)
	group := testbed.StartGroup(t, 2)
	nodes := nodesAt(t, group.Addrs())
	multi := rlock.Multi(rlock.New(nodes[0], "a"), rlock.New(nodes[1], "b"))
	require.NoError(t, multi.Do(ctx, nothing))

	group[1].Freeze()
	requireOutage(t, errorOf(multi.Lock(ctx, rlock.Wait(time.Second))))
	awaitNoKeys(t, "*", group[0])
	group[1].Thaw()
	awaitNoKeys(t, "*", group[1])
}

func TestMultisInOppositeOrdersDoNotDeadlock(t *testing.T) {
	ctx := begin(t)
	server, c, rival := twoProcesses(t)

	requireAllGetThrough(ctx, t, multiOf(c, "a", "b"), multiOf(c, "b", "a"), multiOf(rival, "b", "a"), rlock.New(rival, "b"))
	awaitNoKeys(t, "*", server)
}

func TestMultiYieldsToAnOwnerThatAlreadyHoldsALaterMember(t *testing.T) {
	ctx := begin(t)
	_, c, rival := twoProcesses(t)

	for range 5 {
		b := must(rlock.New(c, "b").Lock(ctx))(t)
		passed := inBackground(func() error { return multiOf(rival, "a", "b").Do(ctx, nothing) })
		await(t, patience, "the rival to wait for b", func() bool {
			return slices.ContainsFunc(rival.Waiters(), func(a rlock.Activity) bool { return a.Name == "b" })
		})

		require.NoError(t, multiOf(c, "b", "a").Do(ctx, nothing))
		require.NoError(t, b.Release())
		require.NoError(t, <-passed)
	}
}

func TestMultiIsLostWithAnyMember(t *testing.T) {
	ctx := begin(t)
	server := testbed.StartReal(t)
	c := newClient(t, server.Redis(t), rlock.WithWatchdog(shortWatchdog))

	err := multiOf(c, "a", "b", "c").Do(ctx, func(ctx context.Context) error {
		time.Sleep(shortWatchdog)
		require.NoError(t, ctx.Err(), "every member is renewed")
		require.True(t, must(rlock.New(c, "b").ForceUnlock(ctx))(t))
		<-ctx.Done()
		require.ErrorIs(t, context.Cause(ctx), rlock.ErrLost)
		return nil
	})
	require.ErrorIs(t, err, rlock.ErrLost)
	require.ErrorContains(t, err, `"b"`)
	require.Empty(t, c.Holds())
	awaitNoKeys(t, "*", server)
}

func TestMultiReturnsWithEveryMemberValid(t *testing.T) {
	ctx := begin(t)
	server, c, rival := twoProcesses(t)
	const lease = 2 * time.Second
	must(rlock.New(rival, "b").Lock(ctx, rlock.Lease(2*lease)))(t)

	hold := must(multiOf(c, "a", "b").Lock(ctx, rlock.Lease(lease)))(t)
	require.NoError(t, hold.Extend(ctx, time.Minute))
	for _, name := range []string{"a", "b"} {
		require.Greater(t, server.Redis(t).PTTL(ctx, name).Val(), lease)
	}
}

func TestMultiLeavesEarlierHoldsOfItsOwnerAlone(t *testing.T) {
	ctx := begin(t)
	_, c, rival := twoProcesses(t)
	a := rlock.New(c, "a")
	must(a.Lock(ctx))(t)
	must(rlock.New(rival, "b").Lock(ctx))(t)

	require.ErrorIs(t, errorOf(multiOf(c, "a", "b").TryLock(ctx)), rlock.ErrBusy)
	require.ErrorIs(t, multiOf(c, "a", "b").Unlock(ctx), rlock.ErrNotHeld)
	await(t, cleanUp, "the count to be 1 again", func() bool { return must(a.HoldCount(ctx))(t) == 1 })
}

func TestMultiRefusesBadMembers(t *testing.T) {
	ctx := begin(t)
	server, c, other := twoProcesses(t)
	a := rlock.New(c, "a")
	require.NoError(t, server.Redis(t).LPush(ctx, "list", "data").Err())

	for name, members := range map[string][]rlock.Locker{
		"none":                     nil,
		"nil":                      {a, nil},
		"nil pointer":              {a, (*rlock.Mutex)(nil)},
		"foreign":                  {a, struct{ rlock.Locker }{rlock.New(c, "b")}},
		"a bad name":               {a, rlock.New(c, "")},
		"other data":               {a, rlock.New(c, "list")},
		"twice":                    {a, a},
		"twice, nested":            {a, multiOf(c, "b", "a")},
		"twice, by another Client": {a, rlock.New(other, "a")},
		"twice, as another kind":   {a, fairLock(c, "a")},
		"both sides of one lock":   {readLock(c, "a"), writeLock(c, "a")},
		"too many":                 plainLocks(c, numbered("job", 10_001)...),
	} {
		require.ErrorIs(t, rlock.Multi(members...).Do(ctx, nothing), rlock.ErrInvalid, name)
	}
	require.Empty(t, c.Holds())
	awaitNoKeys(t, "[^l]*", server)
}

func TestMultiOfAThousandMembers(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	rdb := cluster.Redis(t)
	c, rival := newClient(t, cluster.Redis(t)), newClient(t, cluster.Redis(t))
	names := numbered("job", 1000)
	blocker := must(rlock.New(rival, names[700]).Lock(ctx))(t)

	var keysInside int64
	passed := inBackground(func() error {
		return multiOf(c, names...).Do(ctx, func(ctx context.Context) (err error) {
			keysInside, err = rdb.DBSize(ctx).Result()
			return err
		})
	})
	await(t, patience, "the Multi to wait with nothing in hand", func() bool {
		return slices.ContainsFunc(c.Waiters(), func(a rlock.Activity) bool {
			return a.Name == blocker.Name() && time.Since(a.Since) > time.Second
		}) && rdb.DBSize(ctx).Val() == 1
	})
	require.NoError(t, blocker.Release())

	require.NoError(t, <-passed)
	require.EqualValues(t, len(names), keysInside)
	awaitNoKeys(t, "*", cluster.Nodes...)
}

package topology_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

var taggedSlot = testbed.Slot(tag)

// forEachTarget runs a test with each kind of master that the tag's slot can move to.
func forEachTarget(t *testing.T, test func(ctx context.Context, t *testing.T, cluster *testbed.Cluster, target *testbed.Server)) {
	t.Parallel()
	t.Run("to a known master", func(t *testing.T) {
		ctx, cluster := begin(t), testbed.StartCluster(t, 3, 0)
		test(ctx, t, cluster, otherMaster(t, cluster))
	})
	t.Run("to a new empty master", func(t *testing.T) {
		ctx, cluster := begin(t), testbed.StartCluster(t, 3, 0)
		test(ctx, t, cluster, must(cluster.AddMaster())(t))
	})
}

func otherMaster(t *testing.T, cluster *testbed.Cluster) *testbed.Server {
	return cluster.Nodes.Without(must(cluster.MasterOf(tag))(t))[0]
}

func TestEveryPrimitiveFollowsMoved(t *testing.T) {
	forEachTarget(t, func(ctx context.Context, t *testing.T, cluster *testbed.Cluster, target *testbed.Server) {
		source := must(cluster.MasterOf(tag))(t).Redis(t)
		// A Client each, so that each has a stale slot map.
		var barriers []barrier
		for _, p := range primitives {
			barriers = append(barriers, must(p.shut(ctx, newClient(t, cluster.Redis(t)), tag+p.name))(t))
		}

		require.NoError(t, cluster.MoveSlot(taggedSlot, target))
		for _, shut := range barriers {
			require.NoError(t, shut.open())
		}

		require.Positive(t, refusals(t, source, "MOVED"))
		cycleAll(ctx, t, newClient(t, cluster.Redis(t)), tag)
	})
}

func TestHoldsAndSubscriptionsMoveWithTheirSlot(t *testing.T) {
	forEachTarget(t, func(ctx context.Context, t *testing.T, cluster *testbed.Cluster, target *testbed.Server) {
		sharded := hasShardedPubSub(t, cluster)
		s := newStandoff(ctx, t, cluster.Redis, tag)
		s.awaitSubscriptions(sharded, must(cluster.MasterOf(tag))(t))

		require.NoError(t, cluster.MoveSlot(taggedSlot, target))
		movedAt := time.Now()

		s.awaitSubscriptions(sharded, target)
		s.awaitRenewals(movedAt)
		s.resolve()
	})
}

func TestPlainLockWorksThroughAsk(t *testing.T) {
	forEachTarget(t, func(ctx context.Context, t *testing.T, cluster *testbed.Cluster, target *testbed.Server) {
		c, rival := newClient(t, cluster.Redis(t)), newClient(t, cluster.Redis(t))
		moved, staying := lockTagged(ctx, t, c, "moved"), lockTagged(ctx, t, c, "staying")

		move := must(cluster.BeginMove(taggedSlot, target))(t)
		require.NoError(t, move.MoveKeys(moved.Name()))
		fresh := lockTagged(ctx, t, c, "fresh")
		require.EqualValues(t, 2, must(target.Redis(t).ClusterCountKeysInSlot(ctx, taggedSlot).Result())(t))
		require.Positive(t, refusals(t, move.From.Redis(t), "ASK"))

		for _, hold := range []*rlock.Hold{moved, staying, fresh} {
			require.ErrorIs(t, errorOf(rlock.New(rival, hold.Name()).TryLock(ctx)), rlock.ErrBusy)
			require.NoError(t, hold.Extend(ctx, time.Minute))
			require.NoError(t, rlock.New(c, hold.Name()).Do(ctx, nothing))

			passed := inBackground(func() error { return rlock.New(rival, hold.Name()).Do(ctx, nothing) })
			require.NoError(t, hold.Release())
			require.NoError(t, <-passed)
		}
		awaitNoKeys(t, "*", move.From, move.To)
	})
}

// One script for all these names would get TRYAGAIN for as long as the move lasts, or on
// Redis 6.2 an ASK that is wrong for the half that has not moved.
func TestPlainLocksOfOneSlotWorkTogetherDuringAMove(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	c := newClient(t, cluster.Redis(t))
	names := numbered(tag, crowdSize)
	hold := must(multiOf(c, names...).Lock(ctx))(t)

	move := must(cluster.BeginMove(taggedSlot, otherMaster(t, cluster)))(t)
	require.NoError(t, move.MoveKeys(names[:crowdSize/2]...))

	rival := newClient(t, cluster.Redis(t))
	attempts := startEach(names, func(name string) error { return errorOf(rlock.New(rival, name).TryLock(ctx)) })
	for _, attempt := range attempts {
		require.ErrorIs(t, <-attempt, rlock.ErrBusy)
	}
	require.NoError(t, hold.Extend(ctx, time.Minute))
	require.NoError(t, hold.Release())
	require.NoError(t, multiOf(c, names...).Do(ctx, nothing))
}

func TestEveryPrimitiveWaitsOutTryAgain(t *testing.T) {
	forEachTarget(t, func(ctx context.Context, t *testing.T, cluster *testbed.Cluster, target *testbed.Server) {
		s := newStandoff(ctx, t, cluster.Redis, tag+"held-")
		cycleAll(ctx, t, s.holder, tag)
		move := must(cluster.BeginMove(taggedSlot, target))(t)
		for _, g := range s.gates {
			require.NoError(t, move.MoveKeys(g.name)) // and not its side keys
		}

		newcomers := startEach(primitives, func(p primitive) error { return p.pass(ctx, s.holder, tag+p.name) })
		from, to := move.From.Redis(t), move.To.Redis(t)
		await(t, patience, "TRYAGAIN", func() bool {
			return refusals(t, from, "TRYAGAIN")+refusals(t, to, "TRYAGAIN") > len(primitives)
		})
		require.NoError(t, move.Finish())

		requireAllSucceed(t, newcomers)
		s.resolve()
	})
}

func TestStalledMoveIsAnOutageAndNotBusy(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	lock := fairLock(newClient(t, cluster.Redis(t)), tag+"job")
	move := must(cluster.BeginMove(taggedSlot, otherMaster(t, cluster)))(t)

	err := errorOf(lock.TryLock(ctx))
	requireOutage(t, err)
	require.ErrorContains(t, err, "TRYAGAIN")

	require.NoError(t, move.Finish())
	require.NoError(t, must(lock.TryLock(ctx))(t).Release())
}

func TestContendedLocksSurviveResharding(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	a, b := newClient(t, cluster.Redis(t)), newClient(t, cluster.Redis(t))
	var turnstiles []*turnstile
	var stops []func()
	for name, lock := range map[string]lockMaker{"plain": plainLock, "fenced": fencedLock, "fair": fairLock, "write": writeLock} {
		s := &turnstile{}
		turnstiles = append(turnstiles, s)
		stops = append(stops, s.contend(ctx, t, lock(a, tag+name), lock(a, tag+name), lock(b, tag+name)))
	}

	for range 3 {
		require.NoError(t, cluster.MoveSlot(taggedSlot, otherMaster(t, cluster)))
		require.NoError(t, cluster.Settle())
		for _, s := range turnstiles {
			s.awaitPassages(t, 5)
		}
	}
	for _, stop := range stops {
		stop()
	}
	awaitNoKeys(t, tag+"*", cluster.Nodes...)
}

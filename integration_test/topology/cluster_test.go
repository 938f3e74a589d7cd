package topology_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

// tag puts every name that starts with it in one slot.
const tag = "{tag}"

func hasShardedPubSub(t *testing.T, cluster *testbed.Cluster) bool {
	return cluster.Nodes[0].Redis(t).PubSubShardChannels(t.Context(), "*").Err() == nil
}

// namesOn returns names in different slots of one master of a fresh cluster of three.
func namesOn(master, count int) (names []string) {
	const share, border = 16384 / 3, 2
	for i := 0; len(names) < count; i++ {
		name := fmt.Sprint("job", i)
		if offset := testbed.Slot(name) - master*share; offset > border && offset < share-border {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryPrimitiveFollowsAClusterFailover(t *testing.T) {
	t.Parallel()
	for name, depose := range map[string]func(*testing.T, *testbed.Cluster, *testbed.Server){
		"killed": func(_ *testing.T, _ *testbed.Cluster, master *testbed.Server) { master.Kill() },
		"frozen": func(_ *testing.T, _ *testbed.Cluster, master *testbed.Server) { master.Freeze() },
		"forced": func(t *testing.T, cluster *testbed.Cluster, master *testbed.Server) {
			require.NoError(t, cluster.Failover(master))
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := begin(t)
			cluster := testbed.StartCluster(t, 3, 1)
			old, sharded := must(cluster.MasterOf(tag))(t), hasShardedPubSub(t, cluster)
			s := newStandoff(ctx, t, cluster.Redis, tag)
			s.awaitSubscriptions(sharded, old)

			depose(t, cluster, old)
			successor := must(cluster.AwaitSuccessor(old, tag))(t)
			promotedAt := time.Now()

			s.awaitRenewals(promotedAt)
			s.awaitSubscriptions(sharded, successor)
			s.resolve()
			cycleAll(ctx, t, s.holder, tag+"after-")
		})
	}
}

func TestClusterSubscriptionsComeBackAfterAReconnect(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]rlock.ClientOption{"default": nil, "unsharded": {rlock.WithShardedPubSub(false)}} {
		t.Run(name, func(t *testing.T) {
			ctx := begin(t)
			cluster := testbed.StartCluster(t, 3, 0)
			sharded := opts == nil && hasShardedPubSub(t, cluster)
			// Untagged, so that one connection carries the channels of several slots.
			s := newStandoff(ctx, t, cluster.Redis, "", opts...)
			s.awaitSubscriptions(sharded, cluster.Nodes...)

			var subscribers int64
			for _, node := range cluster.Nodes {
				subscribers += must(node.Redis(t).ClientKillByFilter(ctx, "TYPE", "pubsub").Result())(t)
			}
			require.LessOrEqual(t, subscribers, int64(len(cluster.Nodes)), "one subscriber connection to each node")

			s.awaitSubscriptions(sharded, cluster.Nodes...)
			s.resolve()
			requireWakingByMessage(ctx, t, rlock.New(s.holder, "job"), rlock.New(newClient(t, cluster.Redis(t), opts...), "job"))
		})
	}
}

func TestFrozenClusterNodeDoesNotHoldUpTheOthers(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	c := newClient(t, cluster.Redis(t))
	healthy := rlock.New(c, namesOn(1, 1)[0])
	require.NoError(t, healthy.Do(ctx, nothing))

	cluster.Nodes[0].Freeze()
	crowd := startEach(namesOn(0, crowdSize), func(name string) error { return rlock.New(c, name).Do(ctx, nothing) })
	await(t, patience, "the crowd to queue", func() bool { return len(c.Waiters()) == crowdSize })
	awaitQuickRound(t, 2*time.Second, "a cycle within the timeout of one attempt", func() time.Time {
		began := time.Now()
		require.NoError(t, healthy.Do(ctx, func(ctx context.Context) error { return rlock.HoldFrom(ctx).Extend(ctx, time.Minute) }))
		return began
	})
	require.Len(t, c.Waiters(), crowdSize)

	cluster.Nodes[0].Thaw()
	requireAllSucceed(t, crowd)
}

func TestClientCanStartWhileAClusterNodeIsFrozen(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	cluster.Nodes[0].Freeze()

	// go-redis asks the nodes for the slot map in random order, so some start with the frozen one.
	var starts []chan error
	for _, name := range namesOn(1, 30) {
		lock := rlock.New(newClient(t, cluster.Redis(t)), name)
		starts = append(starts, inBackground(func() error { return lock.Do(ctx, nothing) }))
	}
	requireAllSucceed(t, starts)
}

func TestEachClusterMasterWaitsForItsOwnReplica(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 1)
	c := newClient(t, cluster.Redis(t))
	must(cluster.ReplicaOf(cluster.Nodes[0]))(t).Freeze()

	requireOutage(t, errorOf(rlock.New(c, namesOn(0, 1)[0]).TryLock(ctx)))
	awaitNoKeys(t, "*", cluster.Nodes[0])

	master := cluster.Nodes[1]
	names := namesOn(1, crowdSize+1)
	require.NoError(t, rlock.New(c, names[0]).Do(ctx, nothing))
	lockInOneBurst(ctx, t, c, master, names[1:])
	require.Less(t, calls(t, master.Redis(t), "wait"), crowdSize/4, "many slots of one node share a batch")
	require.EqualValues(t, crowdSize, must(must(cluster.ReplicaOf(master))(t).Redis(t).DBSize(ctx).Result())(t))
}

func TestClusterRefusesWhatItCannotRoute(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	c := newClient(t, cluster.Redis(t))

	t.Run("braces that would split a name's keys over slots", func(t *testing.T) {
		for _, name := range []string{"a{b", "a}b", "{}a", "a{}{b}", "}a{"} {
			for _, p := range primitives {
				require.ErrorIs(t, p.cycle(ctx, c, name), rlock.ErrInvalid, "%s %q", p.name, name)
			}
		}
		awaitNoKeys(t, "*", cluster.Nodes...)
	})
	t.Run("but not a proper hash tag", func(t *testing.T) {
		for _, stem := range []string{"{a}", "a{b}c", "{a}{b}", "{{a}}", "}{a}{"} {
			cycleAll(ctx, t, c, stem)
		}
	})
	t.Run("a tag may come from the prefix", func(t *testing.T) {
		cycleAll(ctx, t, newClient(t, cluster.Redis(t), rlock.WithPrefix("{app}:")), "a}b")
	})
	t.Run("a wrapper that hides the nodes", func(t *testing.T) {
		wrapped := newClient(t, struct{ redis.UniversalClient }{cluster.Redis(t)})
		require.ErrorIs(t, rlock.New(wrapped, "job").Do(ctx, nothing), rlock.ErrInvalid)
	})
}

func TestLocksIgnoreReadRoutingToReplicas(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 1)
	s := newStandoff(ctx, t, clusterClients(cluster, func(o *redis.ClusterOptions) { o.RouteRandomly = true }), "")
	s.resolve()

	for _, replica := range cluster.Nodes[3:] {
		require.Zero(t, refusals(t, replica.Redis(t), "MOVED")+refusals(t, replica.Redis(t), "NOSCRIPT"))
	}
}

// clusterClients is Cluster.Redis with other options.
func clusterClients(cluster *testbed.Cluster, adjust func(*redis.ClusterOptions)) func(testing.TB) *redis.ClusterClient {
	return func(t testing.TB) *redis.ClusterClient {
		options := cluster.Options()
		adjust(options)
		rdb := redis.NewClusterClient(options)
		t.Cleanup(func() { _ = rdb.Close() })
		return rdb
	}
}

// lockTagged takes a plain lock in the tag's slot.
func lockTagged(ctx context.Context, t *testing.T, c *rlock.Client, name string) *rlock.Hold {
	t.Helper()
	return must(rlock.New(c, tag+name).Lock(ctx))(t)
}

package topology_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

const user, password = "app", "secret"

// addUser creates the user on each server.
func addUser(t *testing.T, rules []string, servers ...*testbed.Server) {
	t.Helper()
	for _, server := range servers {
		require.NoError(t, server.Redis(t).ACLSetUser(t.Context(), user, append([]string{"on", ">" + password}, rules...)...).Err())
	}
}

func asUser(server *testbed.Server) func(testing.TB) *redis.Client {
	return func(t testing.TB) *redis.Client {
		return testbed.Connect(t, &redis.Options{Addr: server.Addr(), Username: user, Password: password})
	}
}

// denying starts a master with a replica, whose user may do anything but what the rules take away.
func denying(t *testing.T, rules ...string) (*testbed.Replicated, func(testing.TB) *redis.Client) {
	pair := testbed.StartReplicated(t)
	addUser(t, append([]string{"+@all", "~*", "&*"}, rules...), pair.Master)
	return pair, asUser(pair.Master)
}

func TestDefaultsWorkWhereCommandsAreDenied(t *testing.T) {
	t.Parallel()
	for _, rules := range [][]string{{"-wait"}, {"-info"}, {"-subscribe"}, {"-publish"}, {"resetchannels"}, {"-wait", "-info", "-@pubsub"}} {
		t.Run(fmt.Sprint(rules), func(t *testing.T) {
			ctx := begin(t)
			_, connect := denying(t, rules...)
			s := newStandoff(ctx, t, connect, "")
			for _, g := range s.gates {
				if g.hold != nil {
					require.NoError(t, g.hold.Extend(ctx, patience))
				}
			}
			s.resolve()
		})
	}
}

func TestDefaultsWorkWhereCommandsAreRemoved(t *testing.T) {
	ctx := begin(t)
	without := func(commands ...string) (args []string) {
		for _, command := range commands {
			args = append(args, "--rename-command", command, "")
		}
		return args
	}
	newStandoff(ctx, t, testbed.StartReplicated(t, without("WAIT")...).Master.Redis, "").resolve()
	newStandoff(ctx, t, testbed.StartReal(t, without("WAIT", "INFO", "SUBSCRIBE", "CLIENT", "CONFIG", "SCRIPT")...).Redis, "").resolve()
}

func TestPinnedReplicaCountFailsClearlyWithoutWait(t *testing.T) {
	ctx := begin(t)
	pair, connect := denying(t, "-wait")

	requirePermanentFailure(ctx, t, "WAIT.*NOPERM", connect(t), job, rlock.WithReplicas(1))
	awaitNoKeys(t, "*", pair.Master)
}

func TestPinnedReplicaCountNeedsNoInfo(t *testing.T) {
	ctx := begin(t)
	pair, connect := denying(t, "-info")
	lock := rlock.New(newClient(t, connect(t), rlock.WithReplicas(1)), job)
	require.NoError(t, lock.Do(ctx, nothing))

	pair.Replica.Freeze()
	requireOutage(t, errorOf(lock.TryLock(ctx)))
}

func TestWrongPasswordOrDeniedKeyEndsTheWait(t *testing.T) {
	ctx := begin(t)
	server := testbed.StartReal(t)
	requirePermanentFailure(ctx, t, "WRONGPASS", asUser(server)(t), job)

	addUser(t, []string{"+@all", "~mine*", "&*"}, server)
	require.NoError(t, rlock.New(newClient(t, asUser(server)(t)), "mine").Do(ctx, nothing))
	requirePermanentFailure(ctx, t, "NOPERM", asUser(server)(t), "theirs")
}

// requirePermanentFailure uses a watchdog so long that a Lock which kept trying would outlast ctx.
func requirePermanentFailure(ctx context.Context, t *testing.T, message string, rdb *redis.Client, name string, opts ...rlock.ClientOption) {
	t.Helper()
	err := rlock.New(newClient(t, rdb, append(opts, rlock.WithWatchdog(10*patience))...), name).Do(ctx, nothing)
	require.NoError(t, ctx.Err())
	requireOutage(t, err)
	require.Regexp(t, message, err.Error())
}

func TestFullServerRefusesNewLocksAndKeepsHeldOnes(t *testing.T) {
	ctx := begin(t)
	server := testbed.StartReal(t, "--maxmemory-policy", "noeviction")
	c := newClient(t, server.Redis(t))
	var holds []*rlock.Hold
	for _, p := range primitives {
		if hold := must(p.shut(ctx, c, p.name))(t).hold; hold != nil {
			holds = append(holds, hold)
		}
	}
	require.NoError(t, server.Redis(t).ConfigSet(ctx, "maxmemory", "1").Err())

	requirePermanentFailure(ctx, t, "OOM", server.Redis(t), job)
	for _, hold := range holds {
		require.NoError(t, hold.Extend(ctx, patience))
		require.NoError(t, hold.Release())
	}
}

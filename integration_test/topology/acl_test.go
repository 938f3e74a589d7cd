package topology_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

// aclPrefix is the one that the manual's rules are written for.
const aclPrefix = "locks:"

// documentedRules returns the manual's rules for any server, and those that a cluster adds.
func documentedRules(t *testing.T) (common, cluster []string) {
	manual := must(os.ReadFile("../../docs/deployment.md"))(t)
	blocks := regexp.MustCompile("(?s)```acl\nACL SETUSER app (.*?)```").FindAllSubmatch(manual, -1)
	require.Len(t, blocks, 2)
	return strings.Fields(string(blocks[0][1])), strings.Fields(string(blocks[1][1]))
}

// useEverything waits for, renews, inspects and breaks every primitive.
func useEverything[R redis.UniversalClient](ctx context.Context, t *testing.T, connect func(testing.TB) R, sharded bool, servers ...*testbed.Server) {
	s := newStandoff(ctx, t, connect, "", rlock.WithPrefix(aclPrefix), rlock.WithWatchdog(2*shortWatchdog))
	s.awaitSubscriptions(sharded, servers...)
	s.awaitRenewals(time.Now())
	for _, g := range s.gates {
		require.Equal(t, g.hold != nil, len(must(s.holder.Inspect(ctx, g.name))(t).Holders) == 1, g.name)
	}
	s.resolve()

	for _, p := range primitives {
		name := tag + p.name
		must(p.shut(ctx, s.holder, name))(t)
		for _, holder := range must(s.holder.Inspect(ctx, name))(t).Holders {
			require.True(t, must(s.holder.Break(ctx, name, holder))(t))
			require.NoError(t, p.pass(rlock.NewOwner(ctx), s.holder, name))
		}
	}
}

// requireNoDenials also finds those that the library swallows, such as a PUBLISH.
func requireNoDenials(t *testing.T, servers ...*testbed.Server) {
	for _, server := range servers {
		for _, denial := range must(server.Redis(t).Do(t.Context(), "ACL", "LOG").Slice())(t) {
			// go-redis introduces itself with CLIENT, and does without.
			require.Contains(t, fmt.Sprint(denial), "object:client")
		}
	}
}

func TestDocumentedACLIsEnoughForAMasterWithAReplica(t *testing.T) {
	ctx := begin(t)
	pair := testbed.StartReplicated(t)
	common, _ := documentedRules(t)
	addUser(t, common, pair.Master)

	useEverything(ctx, t, asUser(pair.Master), false, pair.Master)

	requireNoDenials(t, pair.Master)
	require.Positive(t, calls(t, pair.Master.Redis(t), "wait"))
	require.ErrorContains(t, asUser(pair.Master)(t).Get(ctx, "other:data").Err(), "NOPERM")
}

func TestDocumentedACLIsEnoughForACluster(t *testing.T) {
	ctx := begin(t)
	cluster := testbed.StartCluster(t, 3, 0)
	sharded := hasShardedPubSub(t, cluster)
	common, extra := documentedRules(t)
	if !sharded {
		extra = slices.DeleteFunc(extra, regexp.MustCompile(`^\+s(publish|subscribe|unsubscribe)`).MatchString)
	}
	added := must(cluster.AddMaster())(t)
	addUser(t, slices.Concat(common, extra), cluster.Nodes...)
	connect := clusterClients(cluster, func(o *redis.ClusterOptions) { o.Username, o.Password = user, password })

	useEverything(ctx, t, connect, sharded, cluster.Nodes...)
	must(cluster.BeginMove(taggedSlot, added))(t)
	require.NoError(t, lockTagged(ctx, t, newClient(t, connect(t), rlock.WithPrefix(aclPrefix)), "asked").Release())

	requireNoDenials(t, cluster.Nodes...)
}

// Some branches of the scripts are too rare for the tests above to reach.
func TestDocumentedACLAllowsJustTheCommandsInUse(t *testing.T) {
	want := []string{"+eval", "+evalsha", "+info", "+wait", "+ping", "+subscribe", "+unsubscribe", "+publish", "+pubsub|numsub"}
	for _, file := range must(filepath.Glob("../../lua/*.lua"))(t) {
		for _, call := range regexp.MustCompile(`call\('([A-Z]+)'`).FindAllSubmatch(must(os.ReadFile(file))(t), -1) {
			if command := "+" + strings.ToLower(string(call[1])); command != "+pubsub" && !slices.Contains(want, command) {
				want = append(want, command)
			}
		}
	}

	common, _ := documentedRules(t)
	require.ElementsMatch(t, want, slices.DeleteFunc(common, func(rule string) bool { return rule[0] != '+' }))
}

//go:build linux || darwin

package faults

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/faults/history"
	"github.com/relock-go/relock/integration_test/testbed"
)

// topology is a set of servers, and the faults that Relock promises to survive there.
type topology struct {
	nodes       testbed.Group // those with data
	sentinels   testbed.Group
	admins      map[*testbed.Server]*redis.Client
	deployments []deployment
	faults      []fault
	watchdog    time.Duration
}

func newTopology(t *testing.T, nodes testbed.Group, deployments ...deployment) topology {
	top := topology{nodes: nodes, deployments: deployments, watchdog: watchdog, admins: map[*testbed.Server]*redis.Client{}}
	for _, node := range nodes {
		top.admins[node] = node.Redis(t)
	}
	top.faults = []fault{{"flush scripts", func(dice) (err error) {
		for _, admin := range top.admins {
			err = errors.Join(err, admin.ScriptFlush(t.Context()).Err())
		}
		return err
	}}}
	return top
}

func freeze(last func(), servers ...*testbed.Server) {
	for _, server := range servers {
		server.Freeze()
		defer server.Thaw()
	}
	last()
}

func restart(last func(), servers ...*testbed.Server) (err error) {
	for _, server := range servers {
		server.Kill()
	}
	last()
	for _, server := range servers {
		err = errors.Join(err, server.Restart())
	}
	return err
}

// startSingle keeps an append-only file: a lone server that restarts without one forgets its locks.
func startSingle(t *testing.T) topology {
	server := testbed.StartReal(t, "--appendonly", "yes", "--appendfsync", "always")
	top := newTopology(t, testbed.Group{server}, deployment{Addrs: []string{server.Addr()}})
	top.faults = append(top.faults,
		fault{"freeze the server", func(d dice) error { freeze(d.outage, server); return nil }},
		fault{"kill the server, restart it with its data", func(dice) error {
			if err := server.Restart(); err != nil {
				return err
			}
			return poll(func() error { return top.admins[server].DBSize(t.Context()).Err() })
		}},
	)
	return top
}

func startIndependent(t *testing.T) topology {
	nodes := testbed.StartGroup(t, 5)
	var deployments []deployment
	for _, addr := range nodes.Addrs() {
		deployments = append(deployments, deployment{Addrs: []string{addr}})
	}
	top := newTopology(t, nodes, deployments...)
	top.faults = append(top.faults,
		fault{"freeze one to three servers", func(d dice) error { freeze(d.outage, some(d, nodes, 3)...); return nil }},
		// Redlock's rule: a server that has lost its data stays away until the leases it knew have ended.
		fault{"kill one or two servers, restart them empty", func(d dice) error {
			return restart(func() { time.Sleep(watchdog) }, some(d, nodes, 2)...)
		}},
	)
	return top
}

func startSentinel(t *testing.T) (topology, failover) {
	group := testbed.StartSentinel(t)
	top := newTopology(t, group.Nodes, deployment{Addrs: group.Sentinels.Addrs(), MasterName: testbed.MasterName})
	top.sentinels, top.watchdog = group.Sentinels, failoverWatchdog
	// A busy machine must not start failovers of its own, in the middle of ours.
	for _, sentinel := range group.Sentinels {
		require.NoError(t, sentinel.Redis(t).Do(t.Context(), "SENTINEL", "SET", testbed.MasterName, "down-after-milliseconds", 2000).Err())
	}
	f := failover{
		admins: top.admins,
		find: func(key string) (shard, error) {
			master, err := group.Master()
			return shard{key, master, group.Nodes.Without(master)[0]}, err
		},
		handOver:       func(shard) error { return group.Failover() },
		awaitSuccessor: func(s shard) error { _, err := group.AwaitSuccessor(s.master); return err },
		settle: func() error {
			return errors.Join(poll(func() error { return rejoin(group, top.admins) }), group.Settle())
		},
	}
	top.faults = append(append(top.faults, f.faults()...), fault{"kill a Sentinel", func(d dice) error {
		return errors.Join(restart(d.outage, pick(d, group.Sentinels)), group.Settle())
	}})
	return top, f
}

// rejoin points the other node at the master, which the Sentinels would do ten seconds later.
// It fails until that node is in step.
func rejoin(group *testbed.Sentinel, admins map[*testbed.Server]*redis.Client) error {
	master, err := group.Master()
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(master.Addr())
	ctx, other := context.Background(), admins[group.Nodes.Without(master)[0]]
	if err := other.Do(ctx, "REPLICAOF", host, port).Err(); err != nil {
		return err
	}
	if info, err := other.Info(ctx, "replication").Result(); !strings.Contains(info, "master_link_status:up") {
		return errors.Join(err, errors.New("the replica is not in step"))
	}
	return nil
}

func startCluster(t *testing.T) (topology, failover) {
	cluster := testbed.StartCluster(t, 3, 1)
	top := newTopology(t, cluster.Nodes, deployment{Addrs: cluster.Addrs(), Cluster: true})
	top.watchdog = failoverWatchdog
	f := failover{
		admins: top.admins,
		find: func(key string) (s shard, err error) {
			s.key = key
			if s.master, err = cluster.MasterOf(key); err == nil {
				s.replica, err = cluster.ReplicaOf(s.master)
			}
			return s, err
		},
		handOver:       func(s shard) error { return cluster.Failover(s.master) },
		awaitSuccessor: func(s shard) error { _, err := cluster.AwaitSuccessor(s.master, s.key); return err },
		settle:         cluster.Settle,
	}
	top.faults = append(append(top.faults, f.faults()...), fault{"move slots", func(d dice) error {
		for range 6 {
			if err := moveSlot(d, cluster, top.admins); err != nil {
				return err
			}
		}
		return cluster.Settle()
	}})
	return top, f
}

// nameInUse picks a name that the clients are working on.
func nameInUse(d dice) string {
	switch role := pick(d, oneMasterRoles); role.Workload {
	case "counter", "latch":
		return epochName(role.Workload, history.Now())
	case "multi":
		return pick(d, role.Style.names("plain"))
	default:
		return pick(d, role.Style.names(role.Workload))
	}
}

// moveSlot pauses with a lock's keys split between two masters.
func moveSlot(d dice, cluster *testbed.Cluster, admins map[*testbed.Server]*redis.Client) error {
	name := nameInUse(d)
	from, err := cluster.MasterOf(name)
	if err != nil {
		return err
	}
	masters, err := cluster.Masters()
	if err != nil {
		return err
	}
	move, err := cluster.BeginMove(testbed.Slot(name), pick(d, masters.Without(from)))
	if err != nil {
		return err
	}
	first, err := admins[from].ClusterGetKeysInSlot(context.Background(), testbed.Slot(name), 1).Result()
	if len(first) > 0 {
		err = move.MoveKeys(first...)
	}
	time.Sleep(d.upTo(400 * time.Millisecond))
	return errors.Join(err, poll(move.Finish))
}

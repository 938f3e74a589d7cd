package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/integration_test/bench/worker"
	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	clusterMasters = 3
	redlockNodes   = 5
	// slowScript is SLOWLOG's threshold. Logging every script would slow the libraries that send most.
	slowScript = 250 * time.Microsecond
	slowLogLen = 100_000
)

// servers are the Redis servers of one topology.
type servers struct {
	nodes   testbed.Group
	target  worker.Target
	masters []*redis.Client
}

func launch(topology worker.Topology) (*servers, error) {
	nodes, err := launchNodes(topology,
		"--slowlog-log-slower-than", fmt.Sprint(slowScript.Microseconds()), "--slowlog-max-len", fmt.Sprint(slowLogLen))
	if err != nil {
		return nil, err
	}
	s := &servers{nodes: nodes, target: worker.Target{Topology: topology, Addrs: nodes.Addrs()}}
	for _, addr := range s.target.Masters() {
		s.masters = append(s.masters, redis.NewClient(&redis.Options{Addr: addr, PoolSize: 1}))
	}
	return s, nil
}

func launchNodes(topology worker.Topology, args ...string) (testbed.Group, error) {
	switch topology {
	case worker.Cluster:
		// Under full load a node must not be taken for dead, as the tests' short timeout would have it.
		cluster, err := testbed.LaunchCluster(clusterMasters, 0, append(args, "--cluster-node-timeout", "15000")...)
		if err != nil {
			return nil, err
		}
		return cluster.Nodes, nil
	case worker.Replicated:
		pair, err := testbed.LaunchReplicated(args...)
		if err != nil {
			return nil, err
		}
		return testbed.Group{pair.Master, pair.Replica}, nil
	case worker.Independent:
		return testbed.LaunchGroup(redlockNodes, args...)
	default:
		return testbed.LaunchGroup(1, args...)
	}
}

func (s *servers) close() {
	for _, master := range s.masters {
		_ = master.Close() // its server ends next
	}
	s.nodes.Close()
}

func (s *servers) each(f func(*redis.Client) error) (err error) {
	for _, master := range s.masters {
		err = errors.Join(err, f(master))
	}
	return err
}

// reset keeps one round's leftover keys from expiring at another's cost.
func (s *servers) reset(ctx context.Context) error {
	return s.each(func(master *redis.Client) error {
		return errors.Join(master.FlushAll(ctx).Err(), master.SlowLogReset(ctx).Err())
	})
}

// usage is what the masters together have done.
type usage struct {
	cpu           float64 // seconds
	reads         float64 // from sockets: one for each request, however many commands it carries
	expiries      float64 // calls of PEXPIRE, of which a renewal makes one
	waits         float64 // calls of WAIT
	subscribers   float64
	longestScript time.Duration
}

func (s *servers) counters(ctx context.Context) (u usage, err error) {
	err = s.each(func(master *redis.Client) error {
		info, err := master.Info(ctx, "all").Result()
		u.cpu += infoField(info, "used_cpu_sys:") + infoField(info, "used_cpu_user:")
		u.reads += infoField(info, "total_reads_processed:")
		u.expiries += infoField(info, "cmdstat_pexpire:calls=")
		u.waits += infoField(info, "cmdstat_wait:calls=")
		return err
	})
	return u, err
}

// since leaves out the read of each master's second INFO.
func (s *servers) since(ctx context.Context, before usage) (usage, error) {
	now, err := s.counters(ctx)
	return usage{
		cpu:      now.cpu - before.cpu,
		reads:    now.reads - before.reads - float64(len(s.masters)),
		expiries: now.expiries - before.expiries,
		waits:    now.waits - before.waits,
	}, err
}

// infoField is 0 if absent, as is the count of a command never called.
func infoField(info, prefix string) float64 {
	_, rest, _ := strings.Cut(info, "\n"+prefix)
	value, _ := strconv.ParseFloat(rest[:max(strings.IndexAny(rest, ",\r"), 0)], 64)
	return value
}

// subscribers is the most subscribed connections that a library has to any one master.
func (s *servers) subscribers(ctx context.Context, library worker.Library) (most float64, err error) {
	err = s.each(func(master *redis.Client) error {
		list, err := master.Do(ctx, "client", "list", "type", "pubsub").Text()
		most = max(most, float64(strings.Count(list, " name="+string(library)+" ")))
		return err
	})
	return most, err
}

func (s *servers) longestScript(ctx context.Context) (longest time.Duration, err error) {
	err = s.each(func(master *redis.Client) error {
		entries, err := master.SlowLogGet(ctx, slowLogLen).Result()
		for _, entry := range entries {
			if strings.HasPrefix(strings.ToLower(entry.Args[0]), "eval") {
				longest = max(longest, entry.Duration)
			}
		}
		return err
	})
	return longest, err
}

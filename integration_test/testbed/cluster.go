package testbed

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	slotCount = 16384
	// handoverTimeout is when Redis has abandoned a manual failover, without a word.
	handoverTimeout = 6 * time.Second
)

// clusterArgs fail over after two seconds' silence, and keep every node in the role it was given.
var clusterArgs = []string{
	"--cluster-enabled", "yes",
	"--cluster-node-timeout", "2000",
	"--cluster-require-full-coverage", "no",
	"--cluster-replica-validity-factor", "0",
	"--cluster-allow-replica-migration", "no",
}

// Cluster is a Redis Cluster. A shard without a master does not stop the others.
type Cluster struct {
	Nodes Group // the first masters, then their replicas, then any added masters
	args  []string
}

// LaunchCluster starts masters with equal shares of the slots, each with so many replicas.
func LaunchCluster(masters, replicas int, args ...string) (*Cluster, error) {
	c := &Cluster{args: slices.Concat(quickSync, clusterArgs, args)}
	if err := c.form(masters, replicas); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// StartCluster is LaunchCluster for a test.
func StartCluster(t testing.TB, masters, replicas int, args ...string) *Cluster {
	t.Helper()
	return startTopology(t, func() (*Cluster, error) { return LaunchCluster(masters, replicas, args...) })
}

func (c *Cluster) form(masters, replicas int) error {
	for i := range masters * (1 + replicas) {
		var slots []any
		for slot := i * slotCount / masters; slot < min((i+1)*slotCount/masters, slotCount); slot++ {
			slots = append(slots, slot)
		}
		if _, err := c.add(slots); err != nil {
			return err
		}
	}
	for i, replica := range c.Nodes[masters:] {
		id, err := nodeID(c.Nodes[i%masters])
		if err != nil {
			return err
		}
		err = settle("a replica to meet its master", func() error { return admin(replica, "CLUSTER", "REPLICATE", id).Err() })
		if err != nil {
			return err
		}
	}
	return c.Settle()
}

// add starts a master and introduces it to every other node, which is quicker than gossip.
func (c *Cluster) add(slots []any) (*Server, error) {
	node, err := Launch(c.args...)
	if err != nil {
		return nil, err
	}
	others := c.Nodes
	c.Nodes = append(c.Nodes, node)
	if len(slots) > 0 {
		// Distinct epochs spare the masters from resolving their collisions one by one.
		err = errors.Join(
			admin(node, "CLUSTER", "SET-CONFIG-EPOCH", len(c.Nodes)).Err(),
			admin(node, append([]any{"CLUSTER", "ADDSLOTS"}, slots...)...).Err())
	}
	host, port := hostPort(node)
	return node, errors.Join(err, others.each(func(other *Server) error {
		return admin(other, "CLUSTER", "MEET", host, port).Err()
	}))
}

// AddMaster adds a master that has no slots, and so is in no client's slot map.
func (c *Cluster) AddMaster() (*Server, error) {
	node, err := c.add(nil)
	if err != nil {
		return nil, err
	}
	return node, c.Settle()
}

// Addrs lists every node's address.
func (c *Cluster) Addrs() []string { return c.Nodes.Addrs() }

// Options are those of a go-redis client for the cluster.
func (c *Cluster) Options() *redis.ClusterOptions { return &redis.ClusterOptions{Addrs: c.Addrs()} }

// Redis returns a cluster client that is closed with the test.
func (c *Cluster) Redis(t testing.TB) *redis.ClusterClient {
	client := redis.NewClusterClient(c.Options())
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// AwaitSuccessor waits until a master, which need not be running, has lost a key's slot.
func (c *Cluster) AwaitSuccessor(old *Server, key string) (successor *Server, err error) {
	others := &Cluster{Nodes: c.Nodes.Without(old)}
	err = settle("a new master", func() (err error) {
		successor, err = others.MasterOf(key)
		return err
	})
	return successor, err
}

// Failover has a healthy master hand over to its replica.
func (c *Cluster) Failover(master *Server) error {
	replica, err := c.ReplicaOf(master)
	if err != nil {
		return err
	}
	var askedAt time.Time
	return settle("the handover", func() error {
		if time.Since(askedAt) > handoverTimeout && expect(replica, "role:slave", "INFO", "replication") == nil {
			askedAt = time.Now()
			if err := admin(replica, "CLUSTER", "FAILOVER").Err(); err != nil {
				return err
			}
		}
		return follows(master, replica)
	})
}

// Settle waits until all nodes agree on a healthy layout. Every node must be running.
func (c *Cluster) Settle() error {
	return settle("the cluster", func() error {
		first, err := c.layoutAt(c.Nodes[0])
		if err != nil {
			return err
		}
		return c.Nodes.each(func(node *Server) error {
			seen, err := c.layoutAt(node)
			switch {
			case err != nil:
				return err
			case len(seen) != len(c.Nodes) || !slices.Equal(seen, first):
				return fmt.Errorf("sees %v, not %v", seen, first)
			case slices.ContainsFunc(seen, func(m member) bool { return m.suspect }):
				return fmt.Errorf("suspects a node: %v", seen)
			}
			if master := seen.masterFollowedBy(node); master != nil {
				if err := follows(node, master); err != nil {
					return err
				}
			}
			return expect(node, "cluster_state:ok", "CLUSTER", "INFO")
		})
	})
}

// Close ends every node.
func (c *Cluster) Close() { c.Nodes.Close() }

func nodeID(node *Server) (string, error) { return admin(node, "CLUSTER", "MYID").Text() }

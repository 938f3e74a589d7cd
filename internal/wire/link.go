package wire

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/schedule"
)

// unhurriedWait is how long unhurried calls are collected.
const unhurriedWait = 20 * time.Millisecond

// Config is what a Link needs to be told.
type Config struct {
	// Replicas is how many must acknowledge a write. If nil: one, when the master has any.
	Replicas *int
	// ReplicaGrace is how long a master that has lost its last replica still needs one.
	ReplicaGrace time.Duration
	// Sharded chooses the kind of pub/sub. If nil: sharded, on a cluster that has it.
	Sharded *bool
}

// Link is one Client's way to its server, Sentinel group or cluster.
type Link struct {
	rdb       redis.UniversalClient
	cluster   clusterClient // nil for a single master
	config    Config
	scheduler *schedule.Scheduler
	open      context.Context // ends at Close
	shut      context.CancelFunc

	// Calls wait in the lobby until the layout of the servers is known.
	lobby          *lane
	discovered     atomic.Bool
	sharded        atomic.Bool
	bySlot         atomic.Bool // a script may hold only one slot's keys
	reached        atomic.Bool
	missedContacts atomic.Int32
	single         func() *Node

	mu      sync.RWMutex
	nodes   map[string]*Node
	dialled []*redis.Client // ours to close
	retries map[*retry]struct{}
}

// NewLink does no I/O.
func NewLink(rdb redis.UniversalClient, scheduler *schedule.Scheduler, config Config) *Link {
	l := &Link{
		rdb: rdb, config: config, scheduler: scheduler,
		nodes: map[string]*Node{}, retries: map[*retry]struct{}{},
	}
	l.open, l.shut = context.WithCancel(context.Background())
	l.lobby = newLane(1, callBatch, l.open.Done(), l.admit)
	l.cluster, _ = rdb.(clusterClient)
	l.bySlot.Store(l.cluster != nil)
	l.sharded.Store(config.Sharded != nil && *config.Sharded)
	_, plain := rdb.(*redis.Client)
	l.discovered.Store(plain)
	// Made on first use, so that it has the hooks that were added to the client meanwhile.
	l.single = sync.OnceValue(func() *Node { return l.nodeAt("", rdb) })
	return l
}

// Send queues a call and those chained to it. It never blocks or calls a Receiver itself.
func (l *Link) Send(c *Call) {
	if c.Unhurried && c.retry == nil {
		c.retry = &retry{link: l, call: c}
		if l.postpone(c.retry, l.scheduler.Align(time.Now().Add(unhurriedWait), unhurriedWait)) {
			return
		}
	}
	l.laneFor(c).push(c)
}

// Run is Send for a caller that is about to wait for the result regardless. If nothing is in
// flight it does the I/O itself, which spares a lone caller two goroutine switches.
func (l *Link) Run(c *Call) {
	if _, bounded := l.rdb.(*redis.Client); bounded || l.cluster != nil && l.discovered.Load() {
		l.laneFor(c).run(c)
	} else {
		l.Send(c)
	}
}

func (l *Link) laneFor(c *Call) *lane {
	if node := l.NodeFor(c.Keys[0]); node != nil {
		return node.laneFor(c)
	}
	return l.lobby
}

// NodeFor returns the master of a key as far as is known, or nil. It does no I/O.
func (l *Link) NodeFor(key string) *Node {
	switch {
	case !l.discovered.Load():
		return nil
	case l.cluster == nil:
		return l.single()
	}
	return l.masterFor(key)
}

func (l *Link) nodeAt(addr string, source redis.UniversalClient) *Node {
	l.mu.RLock()
	node := l.nodes[addr]
	l.mu.RUnlock()
	if node == nil {
		l.mu.Lock()
		if node = l.nodes[addr]; node == nil {
			node = newNode(l, source)
			l.nodes[addr] = node
		}
		l.mu.Unlock()
	}
	return node
}

// Sharded reports whether messages go by SPUBLISH.
func (l *Link) Sharded() bool { return l.sharded.Load() }

// IsCluster reports whether a name's keys must share a slot.
func (l *Link) IsCluster() bool { return l.cluster != nil }

// Address tells deployments apart, as far as their options can.
func (l *Link) Address() string {
	if l.cluster != nil && l.cluster.Options().ClusterSlots == nil {
		return fmt.Sprint(slices.Sorted(slices.Values(l.cluster.Options().Addrs)))
	}
	// A Sentinel client has a placeholder for an address.
	if client, ok := l.rdb.(*redis.Client); ok && client.Options().Addr != "FailoverClient" {
		return fmt.Sprintf("%s/%d", client.Options().Addr, client.Options().DB)
	}
	return fmt.Sprintf("%T(%p)", l.rdb, l.rdb)
}

// Closed reports whether Close has been called.
func (l *Link) Closed() bool { return l.open.Err() != nil }

// Close gives the calls that await a retry one last attempt, and waits for those in flight.
// Later calls still go out, on goroutines that end with them.
func (l *Link) Close() {
	l.mu.Lock()
	l.shut()
	retries := slices.Collect(maps.Keys(l.retries))
	l.mu.Unlock()
	for _, r := range retries {
		r.Due()
	}

	// A call can move from one lane to another, so go round until all are found empty.
	for waited := true; waited; {
		waited = l.lobby.drain()
		l.mu.RLock()
		nodes := slices.Collect(maps.Values(l.nodes))
		l.mu.RUnlock()
		for _, node := range nodes {
			waited = node.calls.drain() || node.renewals.drain() || waited
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, client := range l.dialled {
		_ = client.Close()
	}
}

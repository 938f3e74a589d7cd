package wire

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/internal/errs"
)

// maxRedirects stops a call that nodes with different views pass back and forth.
const maxRedirects = 4

// clusterClient is the part of redis.ClusterClient that lets us talk to each master directly.
// Its own pipelines would send WAIT to the wrong node, and repeat scripts unasked.
type clusterClient interface {
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	ReloadState(ctx context.Context)
	Options() *redis.ClusterOptions
}

// admit learns the layout of the servers, then passes on the calls that waited for it.
func (l *Link) admit(calls []*Call, deliver func()) {
	// go-redis asks the seed nodes one by one, so a frozen one needs more than one Timeout.
	ctx := l.open
	if l.Closed() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), Timeout)
		defer cancel()
	}
	f := l.discover(ctx, calls[0].Keys[0])
	deliver()
	for _, c := range calls {
		if f.err != nil {
			l.fail(c, f)
		} else {
			l.Send(c)
		}
	}
}

func (l *Link) discover(ctx context.Context, key string) failure {
	var err error
	if l.cluster != nil {
		err = l.discoverCluster(ctx, key)
	} else {
		// The client is a wrapper, which hides what it wraps.
		var info string
		info, err = l.rdb.Info(ctx, "cluster").Result()
		if strings.Contains(info, "cluster_enabled:1") {
			return failure{err: errs.Invalidf("a %T hides the cluster's nodes: pass the *redis.ClusterClient itself", l.rdb), permanent: true}
		}
		if isDenial(err) {
			err = nil
		}
	}
	if err == nil {
		l.discovered.Store(true)
		return failure{}
	}
	l.missedContacts.Add(1)
	f := l.sendFailure(err)
	f.ran, f.stray = false, false
	return f
}

func (l *Link) discoverCluster(ctx context.Context, key string) error {
	master, err := l.cluster.MasterForKey(ctx, key)
	if err != nil {
		return err
	}
	l.reached.Store(true)
	// A client with its own slot map is not on a cluster, and Redisson shards only there.
	if l.config.Sharded != nil || l.cluster.Options().ClusterSlots != nil {
		return nil
	}
	err = master.WithTimeout(Timeout).Do(ctx, "PUBSUB", "SHARDNUMSUB").Err()
	if err != nil && !isDenial(err) {
		l.Reroute()
		return err
	}
	// A denial names the subcommand only on a server that has it.
	l.sharded.Store(err == nil || strings.Contains(err.Error(), "pubsub|shardnumsub"))
	return nil
}

// masterFor does no I/O once the cluster client has its slot map.
func (l *Link) masterFor(key string) *Node {
	master, err := l.cluster.MasterForKey(context.Background(), key)
	if err != nil {
		return nil
	}
	node := l.nodeAt(master.Options().Addr, master)
	if node.source() != redis.UniversalClient(master) {
		node.use(master)
	}
	return node
}

// Reroute asks a cluster client to refresh its slot map, in the background.
func (l *Link) Reroute() {
	if l.cluster != nil {
		l.cluster.ReloadState(context.Background())
	}
}

// redirect follows MOVED and ASK. It reports false for any other error.
func (l *Link) redirect(from *Node, calls []*Call, err error) bool {
	addr, moved := redis.IsMovedError(err)
	if !moved {
		addr, _ = redis.IsAskError(err)
	}
	if addr == "" || l.cluster == nil || calls[0].redirects >= maxRedirects {
		return false
	}
	if moved {
		l.Reroute()
	}
	target := l.nodeNamed(addr, from)
	for _, c := range calls {
		c.asking = !moved
		c.redirects++
		target.laneFor(c).push(c)
	}
	return true
}

// nodeNamed reaches a node by address. One that is importing its first slot is in no slot map,
// so it may need a client of our own, set up like its neighbour's.
func (l *Link) nodeNamed(addr string, neighbour *Node) *Node {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nodes[addr] == nil {
		options := *neighbour.source().(*redis.Client).Options()
		options.Addr, options.PushNotificationProcessor = addr, nil
		client := redis.NewClient(&options)
		l.dialled = append(l.dialled, client)
		l.nodes[addr] = newNode(l, client)
	}
	return l.nodes[addr]
}

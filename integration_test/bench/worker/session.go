package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/rlock"
)

// amplePool gives every goroutine of the widest row a connection of its own.
const amplePool = 300

type (
	// cycle acquires, calls inside, and releases.
	cycle func(ctx context.Context, inside func(exclusive bool)) error
	// binder makes a library's lock object for a name.
	binder func(name string) cycle
	opener func(ctx context.Context, job Job) (*session, error)
)

// session is a library's client, set up for one job.
type session struct {
	kinds  map[Kind]binder
	close  func() error  // nil if the client outlives the job
	relock *rlock.Client // nil for the other libraries
	trips  *tripCounter  // Keep only
}

func (s *session) binder(kind Kind) (binder, error) {
	if bind, ok := s.kinds[kind]; ok {
		return bind, nil
	}
	return nil, fmt.Errorf("the library has no %q cycle", kind)
}

func openers(p *pools) map[Library]opener {
	return map[Library]opener{
		Relock:      p.openRelock,
		Redsync:     p.openRedsync,
		Redislock:   p.openRedislock,
		Rueidislock: rueidisLockers{}.open,
		Floor:       p.openFloor,
	}
}

// refusal is the outcome of a Busy cycle, given that of its attempt.
func refusal(err error, busy bool) error {
	if busy {
		return nil
	}
	return cmp.Or(err, errors.New("exclusion broken: a held lock was granted"))
}

func memberNames(name string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = name + ":" + strconv.Itoa(i)
	}
	return names
}

func (t Target) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, cmp.Or(t.Via[addr], addr))
}

// key differs between any two targets.
func (t Target) key() string { return fmt.Sprint(t) }

// pools keeps go-redis clients from job to job, so that no timed round pays for connecting.
type pools struct {
	library Library
	clients map[string][]redis.UniversalClient
}

func newPools(library Library) *pools {
	return &pools{library, map[string][]redis.UniversalClient{}}
}

// reach returns one client, or one for each of a set of independent servers.
func (p *pools) reach(target Target) []redis.UniversalClient {
	if p.clients[target.key()] == nil {
		p.clients[target.key()] = p.connect(target)
	}
	return p.clients[target.key()]
}

func (p *pools) connect(target Target) (clients []redis.UniversalClient) {
	options := redis.UniversalOptions{Addrs: target.Addrs, Dialer: target.dial, ClientName: string(p.library)}
	if p.library != Relock {
		options.PoolSize = amplePool
	}
	if target.Topology == Cluster {
		return append(clients, redis.NewClusterClient(options.Cluster()))
	}
	for _, addr := range target.Masters() {
		options.Addrs = []string{addr}
		clients = append(clients, redis.NewClient(options.Simple()))
	}
	return clients
}

// Masters are the servers that run the scripts.
func (t Target) Masters() []string {
	if t.Topology == Replicated {
		return t.Addrs[:1]
	}
	return t.Addrs
}

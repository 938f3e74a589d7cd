package redisson_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

// A deployment is a single server or a cluster.
type deployment struct {
	Topology, Address string
}

const (
	single  = "single"
	cluster = "cluster"
)

func (d deployment) dial() redis.UniversalClient {
	return redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{d.Address}, IsClusterMode: d.Topology == cluster})
}

// A cell is a Go client and a Redisson client of one version, on one deployment.
type cell struct {
	deployment
	version, classPath string
	spares             []deployment // independent servers, for Redlock
	nameFormat, prefix string
	rdb                redis.UniversalClient
	client             *rlock.Client
	redisson           object
}

// connect returns the cell with new clients in both languages.
func (c cell) connect(t *testing.T, vm *jvm) cell {
	t.Helper()
	c.rdb = c.dial()
	c.client = got(rlock.NewClient(c.rdb, rlock.WithPrefix(c.prefix)))(t)
	c.redisson = vm.root().get(t, "connect", text(c.Topology), text(c.Address), text(c.prefix))
	t.Cleanup(func() {
		require.NoError(t, c.client.Close())
		require.NoError(t, c.rdb.Close())
	})
	return c
}

var namesIssued atomic.Int64

// newName returns a name that no earlier name contains.
func (c cell) newName() string { return fmt.Sprintf(c.nameFormat, 100000+namesIssued.Add(1)) }

// prepare returns a new name, with one permit if the kind is a semaphore.
func (c cell) prepare(t *testing.T, k kind) string {
	t.Helper()
	return c.prepareWith(t, k, 1)
}

func (c cell) prepareWith(t *testing.T, k kind, limit int) string {
	t.Helper()
	name := c.newName()
	switch k.name {
	case counter.name:
		require.True(t, got(semaphore.NewCounter(c.client, name).TrySet(t.Context(), limit))(t))
	case permits.name:
		require.NoError(t, semaphore.Open(c.client, name).SetLimit(t.Context(), limit))
	}
	return name
}

// A side makes a new owner in one language.
type side struct {
	language  string
	contender func(t *testing.T, k kind, name string) contender
}

func (s side) locker(t *testing.T, k kind, name string) locker {
	return s.contender(t, k, name).(locker)
}

// holding returns a new owner that has acquired.
func (s side) holding(t *testing.T, k kind, name string) contender {
	t.Helper()
	holder := s.contender(t, k, name)
	acquire(t, holder)
	return holder
}

// blocking is holding under a lease that no waiter can sit out.
func (s side) blocking(t *testing.T, k kind, name string) contender {
	t.Helper()
	holder := s.contender(t, k, name)
	await(t, holder.begin(longLease))
	return holder
}

// canTake reports whether a new owner gets in at once. If so, it leaves again.
func (s side) canTake(t *testing.T, k kind, name string) bool {
	t.Helper()
	stranger := s.contender(t, k, name)
	ok := stranger.try(t)
	if ok {
		release(t, stranger)
	}
	return ok
}

func (c cell) goSide() side {
	return side{"Go", func(t *testing.T, k kind, name string) contender {
		return k.inGo(rlock.NewOwner(t.Context()), c.client, name)
	}}
}

func (c cell) javaSide() side {
	return side{"Java", func(t *testing.T, k kind, name string) contender {
		return k.inJava(k.javaObject(t, c.redisson, name))
	}}
}

func (c cell) directions() [][2]side {
	return [][2]side{{c.goSide(), c.javaSide()}, {c.javaSide(), c.goSide()}}
}

func directed(title string, first side) string { return title + "/" + first.language + "-first" }

// bothWays runs a test with each language first.
func (c cell) bothWays(t *testing.T, title string, test func(t *testing.T, first, second side)) {
	for _, sides := range c.directions() {
		t.Run(directed(title, sides[0]), func(t *testing.T) { test(t, sides[0], sides[1]) })
	}
}

func (c cell) requireRefused(t *testing.T, k kind, name string) {
	t.Helper()
	for _, s := range []side{c.goSide(), c.javaSide()} {
		require.False(t, s.canTake(t, k, name), "%s got in", s.language)
	}
}

// awaitListener waits until someone subscribes to a channel of this name: on a cluster, a sharded one.
func (c cell) awaitListener(t *testing.T, name string) {
	t.Helper()
	channels := c.rdb.PubSubChannels
	if sharded, ok := c.rdb.(*redis.ClusterClient); ok {
		channels = got(sharded.MasterForKey(t.Context(), c.prefix+name))(t).PubSubShardChannels
	}
	until(t, "a waiter subscribes", func() bool {
		return len(got(channels(t.Context(), "*"+c.prefix+name+"*").Result())(t)) > 0
	})
}

func (c cell) inspect(t *testing.T, name string) rlock.Info {
	t.Helper()
	return got(c.client.Inspect(t.Context(), name))(t)
}

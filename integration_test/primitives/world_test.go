// Package primitives_test checks what sets each primitive apart: queue order, shared reading,
// permit counts and cost. What all locks have in common belongs to the contract suite.
package primitives_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

const (
	// name is the one name that a test uses on its own server.
	name = "job"
	// lease is the watchdog period or fixed lease of a test that waits for one to pass.
	lease = 3 * time.Second
	// waiterTimeout is how long a silent client keeps its places in a queue.
	waiterTimeout = 5 * time.Second
	// queueTTL is how long a queue outlasts its waiters' last sign of life.
	queueTTL = 2 * waiterTimeout
	// glance is long enough for every waiter to have asked Redis again.
	glance = 1500 * time.Millisecond
	tick   = 5 * time.Millisecond
)

// Most of these tests sleep.
func TestMain(m *testing.M) { testbed.MainParallel(m, 24) }

// world is one test's Redis server.
type world struct {
	t      testing.TB
	ctx    context.Context
	server *testbed.Server
	rdb    *redis.Client
	// c is a Client for tests that need only one, and for looking on.
	c *rlock.Client
	// waits counts the calls, on any Client, that have begun to wait.
	waits *atomic.Int64
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newSerialWorld(t)
}

// newSerialWorld leaves it to the test whether it runs beside others.
func newSerialWorld(t *testing.T) *world {
	t.Helper()
	server := testbed.StartReal(t)
	w := &world{t: t, ctx: t.Context(), server: server, rdb: server.Redis(t), waits: new(atomic.Int64)}
	w.c = w.client()
	return w
}

// client stands for another process.
func (w *world) client(opts ...rlock.ClientOption) *rlock.Client {
	return w.clientAt(w.server.Addr(), opts...)
}

func (w *world) clientAt(addr string, opts ...rlock.ClientOption) *rlock.Client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	countWaits := rlock.ObserverFunc(func(_ context.Context, event rlock.Event) {
		if event.Type == rlock.EventWait {
			w.waits.Add(1)
		}
	})
	c, err := rlock.NewClient(rdb, append(opts, rlock.WithObserver(countWaits))...)
	require.NoError(w.t, err)
	w.t.Cleanup(func() {
		assert.NoError(w.t, c.Close())
		assert.NoError(w.t, rdb.Close())
	})
	return c
}

func (w *world) clients(count int, opts ...rlock.ClientOption) []*rlock.Client {
	clients := make([]*rlock.Client, count)
	for i := range clients {
		clients[i] = w.client(opts...)
	}
	return clients
}

func (w *world) proxiedClient(opts ...rlock.ClientOption) (*rlock.Client, *testbed.Proxy) {
	proxy := testbed.NewProxy(w.t, w.server.Addr())
	return w.clientAt(proxy.Addr(), opts...), proxy
}

// mortalClient stands for a process that kill ends: Redis never hears from it again.
func (w *world) mortalClient(opts ...rlock.ClientOption) (c *rlock.Client, kill func()) {
	c, proxy := w.proxiedClient(opts...)
	return c, func() {
		// A receipt goes a moment after its call has returned, and would otherwise stay for minutes.
		expect.Eventually(w.t, 0, func() int { return len(w.rdb.Keys(w.ctx, "relock:receipt:*").Val()) }, "receipts")
		proxy.Close()
		require.NoError(w.t, c.Close())
	}
}

// newOwner is a context with an owner that nobody else has.
func (w *world) newOwner() context.Context { return rlock.NewOwner(w.ctx) }

func (w *world) inspect() rlock.Info {
	w.t.Helper()
	return expect.That(w.c.Inspect(w.ctx, name)).OK(w.t)
}

func (w *world) keys() []string {
	w.t.Helper()
	return expect.That(w.rdb.Keys(w.ctx, "*").Result()).OK(w.t)
}

// awaitKeys waits until Redis has just these keys: receipts and places go in the background.
// It gives up before a forgotten queue would expire by itself.
func (w *world) awaitKeys(want ...string) {
	w.t.Helper()
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		keys, err := w.rdb.Keys(w.ctx, "*").Result()
		assert.NoError(t, err)
		assert.ElementsMatch(t, want, keys)
	}, queueTTL-glance, tick)
}

func (w *world) awaitQueue(length int) {
	w.t.Helper()
	expect.Eventually(w.t, length, func() int { return w.inspect().Waiters }, "places in the queue")
}

func (w *world) release(holds ...*rlock.Hold) {
	w.t.Helper()
	for _, hold := range holds {
		require.NoError(w.t, hold.Release())
	}
}

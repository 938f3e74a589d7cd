// Package lock_test checks the plain lock's format, and the engine beneath every kind of lock:
// batching, hand-off, observers, and what go-redis and Redis do to it.
// What all kinds promise alike belongs to the contract suite.
package lock_test

import (
	"context"
	"fmt"
	"sync"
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
	name    = "job"
	channel = "redisson_lock__channel:{job}"
	// period is a watchdog period that a test waits out, but that a busy machine can keep.
	period = 2 * time.Second
	// moment is a lease or wait that a test only needs to see end.
	moment = 300 * time.Millisecond
	// backstop is how often a waiter that hears messages asks regardless.
	backstop = time.Second
)

var (
	shortWatchdog = rlock.WithWatchdog(period)
	longLease     = rlock.Lease(expect.Forever)
)

func TestMain(m *testing.M) { testbed.Main(m) }

// fixture is one test's server.
type fixture struct {
	*testing.T
	ctx    context.Context
	server *testbed.Server
	rdb    *redis.Client
}

// anyServer is the fixture of a parallel test that miniredis can run.
func anyServer(t *testing.T) *fixture {
	t.Parallel()
	return on(t, testbed.Start(t))
}

// realServer is the fixture of a parallel test that it cannot.
func realServer(t *testing.T, args ...string) *fixture {
	t.Parallel()
	return on(t, testbed.StartReal(t, args...))
}

// on is also the fixture of a test that runs alone, because it is busy or counts goroutines.
func on(t *testing.T, server *testbed.Server) *fixture {
	// The deadline only ends a test that would hang.
	ctx, cancel := context.WithTimeout(t.Context(), expect.Forever/2)
	t.Cleanup(cancel)
	return &fixture{T: t, ctx: ctx, server: server, rdb: server.Redis(t)}
}

// client stands for one program.
type client struct {
	*rlock.Client
	f      *fixture
	mu     *rlock.Mutex // the lock at name
	events *expect.Events
}

func (f *fixture) client(opts ...rlock.ClientOption) *client {
	return f.clientOn(f.server.Redis(f), opts...)
}

func (f *fixture) clientOn(rdb redis.UniversalClient, opts ...rlock.ClientOption) *client {
	events := &expect.Events{}
	c := expect.That(rlock.NewClient(rdb, append(opts, rlock.WithObserver(events))...)).OK(f)
	f.Cleanup(func() { assert.NoError(f, c.Close()) })
	return &client{Client: c, f: f, mu: rlock.New(c, name), events: events}
}

// proxied returns a client behind a proxy, connected and with its script loaded.
func (f *fixture) proxied(opts ...rlock.ClientOption) (*client, *testbed.Proxy) {
	proxy := testbed.NewProxy(f, f.server.Addr())
	c := f.clientOn(testbed.Connect(f, &redis.Options{Addr: proxy.Addr()}), opts...)
	expect.That(c.mu.IsLocked(f.ctx)).OK(f)
	return c, proxy
}

func (c *client) take(opts ...rlock.Option) *rlock.Hold {
	c.f.Helper()
	return expect.That(c.mu.Lock(c.f.ctx, opts...)).OK(c.f)
}

// enqueue returns once another goroutine has begun to wait.
func (c *client) enqueue(opts ...rlock.Option) expect.Pending {
	c.f.Helper()
	return c.events.Enqueue(c.f.ctx, c.f, c.mu.Lock, opts...)
}

func (c *client) cycle() {
	c.f.Helper()
	c.f.release(c.take())
}

// numbered is the lock of one goroutine among many.
func (c *client) numbered(i int) *rlock.Mutex { return rlock.New(c.Client, fmt.Sprint(name, i)) }

// takeMany holds the first n numbered locks.
func (c *client) takeMany(n int) []*rlock.Hold {
	holds := make([]*rlock.Hold, n)
	c.f.together(n, func(i int) (err error) {
		holds[i], err = c.numbered(i).Lock(c.f.ctx)
		return err
	})
	return holds
}

// together runs n calls at once, and needs all to succeed.
func (f *fixture) together(n int, call func(i int) error) {
	f.Helper()
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	for _, err := range errs {
		require.NoError(f, err)
	}
}

func (f *fixture) release(holds ...*rlock.Hold) {
	f.Helper()
	f.together(len(holds), func(i int) error { return holds[i].Release() })
}

// admin sends a command that must succeed.
func (f *fixture) admin(command ...any) {
	f.Helper()
	require.NoError(f, f.rdb.Do(f.ctx, command...).Err())
}

// as returns a go-redis client for a new ACL user.
func (f *fixture) as(rules ...any) *redis.Client {
	f.admin(append([]any{"ACL", "SETUSER", "app", "on", ">secret"}, rules...)...)
	return testbed.Connect(f, &redis.Options{Addr: f.server.Addr(), Username: "app", Password: "secret"})
}

func (f *fixture) awaitNoKeys() {
	f.Helper()
	expect.Eventually(f, 0, func() int64 { return expect.That(f.rdb.DBSize(f.ctx).Result()).OK(f) }, "keys")
}

func (f *fixture) awaitChannels(n int) {
	f.Helper()
	expect.Eventually(f, n, func() int {
		return len(expect.That(f.rdb.PubSubChannels(f.ctx, "*").Result()).OK(f))
	}, "channels with a subscriber")
}

func nothing(context.Context) error { return nil }

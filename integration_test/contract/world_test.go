package contract_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

const (
	// period is a watchdog period or lease that a test waits out, but that a busy machine can keep.
	period = 2 * time.Second
	// moment is a lease or wait that a test only needs to see end.
	moment = 300 * time.Millisecond
)

var (
	shortWatchdog = rlock.WithWatchdog(period)
	longLease     = rlock.Lease(expect.Forever)
)

// world is one promise being checked for one kind. When the test ends it
// releases what take took, and then nothing of the test may be left.
type world struct {
	*testing.T
	ctx      context.Context
	topology topology
	view     *view
	kind     kind
	name     string // part of each of the test's keys and channels

	// me takes the lock under test, and rival is kept out by it. Both have default options.
	me, rival *process
	processes []*process
	// lasting is parts of the names of keys that may remain.
	lasting []string
}

var worlds atomic.Int64

func newWorld(t *testing.T, top topology, view *view, kind kind) *world {
	// The deadline only ends a test that would hang.
	ctx, cancel := context.WithTimeout(t.Context(), expect.Forever/2)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, topology: top, view: view, kind: kind, name: fmt.Sprintf("job-%d-", worlds.Add(1))}
	t.Cleanup(w.closeProcesses)
	t.Cleanup(w.checkNothingIsLeft)
	w.me, w.rival = w.process(), w.process()
	w.prepare(w.name)
	if !kind.has(oneMaster) {
		w.mayLeave(receiptKey) // kept whenever a node answers after the decision
	}
	return w
}

// prepare makes a name ready for the kind.
func (w *world) prepare(name string) {
	if w.kind.storesLimit {
		require.NoError(w, semaphore.Open(w.rival.client(), name).SetLimit(w.ctx, 1))
	}
}

// mayLeave allows keys with this in their name to outlast the test.
func (w *world) mayLeave(part string) { w.lasting = append(w.lasting, part) }

func (w *world) checkNothingIsLeft() {
	if w.Failed() {
		return
	}
	for _, p := range w.processes {
		for _, c := range p.clients {
			require.Empty(w, c.Holds(), "unreleased holds")
			require.Empty(w, c.Waiters(), "waiting calls")
		}
	}
	expect.Eventually(w, "", func() string { return strings.Join(w.leftovers(), " ") }, "keys left")
	expect.Eventually(w, nil, w.channels, "subscriptions left")
}

func (w *world) leftovers() []string {
	return slices.DeleteFunc(w.keys(), func(key string) bool {
		if w.kind.storesLimit && w.view.deployments[0].Get(context.Background(), key).Val() == "1" &&
			!strings.HasPrefix(key, "relock:") {
			return true // the limit, with its one permit back
		}
		return slices.ContainsFunc(w.lasting, func(part string) bool { return strings.Contains(key, part) })
	})
}

func (w *world) closeProcesses() {
	for _, p := range w.processes {
		p.close()
		for _, rdb := range p.connections {
			rdb.Close()
		}
		if p.network != nil {
			p.network.Close()
		}
		assert.Len(w, p.events.Of(rlock.EventRelease, rlock.EventLoss), len(p.events.Of(rlock.EventGrant)),
			"each grant ends in one release or loss")
	}
}

// process stands for one program: a Client for each deployment, with its own connections.
type process struct {
	world       *world
	clients     []*rlock.Client
	connections []redis.UniversalClient
	events      expect.Events
	network     *testbed.Proxy // nil unless it is faulty
}

func (w *world) process(opts ...rlock.ClientOption) *process { return w.connect(nil, opts).warm() }

// faultyProcess reaches every server through a proxy.
func (w *world) faultyProcess(opts ...rlock.ClientOption) *process {
	return w.coldProcess(opts...).warm()
}

// coldProcess is a faultyProcess that has never reached Redis.
func (w *world) coldProcess(opts ...rlock.ClientOption) *process {
	return w.connect(expect.That(testbed.ListenProxy("")).OK(w), opts)
}

// connecting paces the tests by the machine's speed. Hundreds of handshakes at once would
// outlast the leases of the tests that are already running.
var connecting sync.Mutex

func (p *process) warm() *process {
	connecting.Lock()
	defer connecting.Unlock()
	for _, c := range p.clients {
		expect.That(c.Inspect(p.world.ctx, p.world.name)).OK(p.world)
	}
	return p
}

func (w *world) connect(network *testbed.Proxy, opts []rlock.ClientOption) *process {
	p := &process{world: w, network: network}
	w.processes = append(w.processes, p)
	var dial dialer
	if network != nil {
		dial = network.Dial
	}
	p.connections = w.topology.connect(dial)
	for _, rdb := range p.connections {
		c, err := rlock.NewClient(rdb, append(slices.Clip(opts), rlock.WithObserver(&p.events))...)
		require.NoError(w, err)
		p.clients = append(p.clients, c)
	}
	return p
}

func (p *process) client() *rlock.Client { return p.clients[0] }

// lock is the lock under test.
func (p *process) lock(defaults ...rlock.Option) lock {
	return p.world.kind.open(p, p.world.name, defaults...)
}

// opponent is the lock that excludes it, which is itself for all but the read lock.
func (p *process) opponent() lock { return p.opponentAt(p.world.name) }

func (p *process) opponentAt(name string) lock {
	if open := p.world.kind.openRival; open != nil {
		return open(p, name)
	}
	return p.world.kind.open(p, name)
}

func (p *process) mutex() mutex { return p.lock().(mutex) }

func (p *process) unlock(ctx context.Context) error { return p.lock().(rlock.Locker).Unlock(ctx) }

// enqueue returns once a call of this process has begun to wait.
func (p *process) enqueue(ctx context.Context, l lock, opts ...rlock.Option) expect.Pending {
	p.world.Helper()
	return p.events.Enqueue(ctx, p.world, l.Lock, opts...)
}

func (p *process) close() {
	for _, c := range p.clients {
		assert.NoError(p.world, c.Close())
	}
}

// crash leaves a faulty process's locks as they are: Redis never hears from it again.
func (p *process) crash() {
	p.network.Close()
	p.close()
	p.clients = nil
}

// take locks on the test's goroutine, and releases when the test ends if the test has not.
func (w *world) take(ctx context.Context, l lock, opts ...rlock.Option) *rlock.Hold {
	w.Helper()
	return w.keep(expect.That(l.Lock(ctx, opts...)).OK(w))
}

// granted is take for an acquire that is under way.
func (w *world) granted(pending expect.Pending) *rlock.Hold {
	w.Helper()
	return w.keep(pending.Granted(w))
}

func (w *world) keep(hold *rlock.Hold) *rlock.Hold {
	w.Cleanup(func() { _ = hold.Release() })
	return hold
}

func (w *world) release(holds ...*rlock.Hold) {
	w.Helper()
	for _, hold := range holds {
		require.NoError(w, hold.Release())
	}
}

// block has the rival keep the lock under test shut, for longer than any test waits.
func (w *world) block() *rlock.Hold {
	w.Helper()
	return w.take(rlock.NewOwner(w.ctx), w.rival.opponent(), longLease)
}

// isShut checks that the rival is refused.
func (w *world) isShut() {
	w.Helper()
	expect.That(w.rival.opponent().TryLock(rlock.NewOwner(w.ctx))).Fails(w, rlock.ErrBusy)
}

// isOpen checks that the rival gets in at its first attempt. A Redlock promises less:
// what the slower nodes have yet to undo can split the first vote.
func (w *world) isOpen() {
	w.Helper()
	if !w.kind.has(oneMaster) {
		w.opens()
		return
	}
	w.release(expect.That(w.rival.opponent().TryLock(rlock.NewOwner(w.ctx))).OK(w))
}

// opens waits until the rival gets in.
func (w *world) opens() {
	w.Helper()
	w.release(expect.Start(w.ctx, w.rival.opponent().Lock).Granted(w))
}

// hasDepth checks the count that Redis has for the owner, if the kind can tell.
func (w *world) hasDepth(ctx context.Context, p *process, depth int) {
	w.Helper()
	if w.kind.has(queryable) {
		expect.That(p.mutex().HoldCount(ctx)).Is(w, depth)
	}
}

// reachesDepth is hasDepth for holds on several Clients. A Redlock's can win different
// majorities, which their first renewals even out.
func (w *world) reachesDepth(ctx context.Context, p *process, depth int) {
	w.Helper()
	if !w.kind.has(oneMaster) {
		expect.Eventually(w, depth, func() int { return expect.That(p.mutex().HoldCount(ctx)).OK(w) }, "the count")
		return
	}
	w.hasDepth(ctx, p, depth)
}

func (w *world) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(w.ctx, d)
	w.Cleanup(cancel)
	return ctx
}

// tookAtLeast is the only check of elapsed time that a busy machine cannot fail.
func (w *world) tookAtLeast(least time.Duration, since time.Time) {
	w.Helper()
	// Redis counts in whole milliseconds, on a clock of its own.
	require.GreaterOrEqual(w, time.Since(since), least-5*time.Millisecond)
}

// elsewhere runs fn on another goroutine, and so as another owner.
func elsewhere(fn func() error) error {
	done := make(chan error)
	go func() { done <- fn() }()
	return <-done
}

func nothing(context.Context) error { return nil }

package topology_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rlock/redlock"
)

const job = "job"

// five is the servers of a Redlock, with a client for looking at each.
type five struct {
	t       *testing.T
	ctx     context.Context
	servers testbed.Group
	rdbs    []*redis.Client
}

func newFive(t *testing.T) *five {
	f := &five{t: t, ctx: begin(t), servers: testbed.StartGroup(t, 5)}
	for _, server := range f.servers {
		f.rdbs = append(f.rdbs, server.Redis(t))
	}
	return f
}

func nodesAt(t *testing.T, addrs []string, opts ...rlock.ClientOption) (nodes []*rlock.Client) {
	for _, addr := range addrs {
		nodes = append(nodes, newClient(t, testbed.Connect(t, &redis.Options{Addr: addr}), opts...))
	}
	return nodes
}

// process returns the lock as a new process sees it, once that has reached every node.
func (f *five) process(opts ...rlock.ClientOption) *redlock.Mutex {
	return f.processAt(f.servers.Addrs(), opts...)
}

func (f *five) processAt(addrs []string, opts ...rlock.ClientOption) *redlock.Mutex {
	f.t.Helper()
	nodes := nodesAt(f.t, addrs, opts...)
	for _, node := range nodes {
		must(rlock.New(node, job).IsLocked(f.ctx))(f.t)
	}
	return must(redlock.New(nodes, job))(f.t)
}

// occupy has a stranger take the lock on single nodes.
func (f *five) occupy(nodes ...int) (leave func()) {
	f.t.Helper()
	ctx := rlock.NewOwner(f.ctx)
	var holds []*rlock.Hold
	for _, i := range nodes {
		holds = append(holds, must(rlock.New(newClient(f.t, f.rdbs[i]), job).Lock(ctx))(f.t))
	}
	return func() {
		for _, hold := range holds {
			require.NoError(f.t, hold.Release())
		}
	}
}

// awaitDepth waits for the slower nodes too: a call returns at a majority.
func (f *five) awaitDepth(hold *rlock.Hold, depth string, nodes ...int) {
	f.t.Helper()
	for _, i := range nodes {
		await(f.t, cleanUp, "depth "+depth+" on "+f.servers[i].Addr(), func() bool {
			return f.rdbs[i].HGet(f.ctx, job, hold.Owner()).Val() == depth
		})
	}
}

func (f *five) erase(nodes ...int) {
	for _, i := range nodes {
		require.NoError(f.t, f.rdbs[i].Del(f.ctx, job).Err())
	}
}

var allNodes = []int{0, 1, 2, 3, 4}

func TestRedlockReentersOnEveryNode(t *testing.T) {
	f := newFive(t)
	lock, rival := f.process(), f.process()

	outer := must(lock.Lock(f.ctx))(t)
	f.awaitDepth(outer, "1", allNodes...)
	must(lock.Lock(f.ctx))(t)
	f.awaitDepth(outer, "2", allNodes...)
	require.Equal(t, 2, must(lock.HoldCount(f.ctx))(t))
	require.ErrorIs(t, errorOf(lock.Lock(f.ctx, rlock.NonReentrant())), rlock.ErrDeadlock)

	require.NoError(t, lock.Unlock(f.ctx))
	f.awaitDepth(outer, "1", allNodes...)
	require.ErrorIs(t, errorOf(rival.TryLock(f.ctx)), rlock.ErrBusy)
	require.ErrorIs(t, rival.Unlock(f.ctx), rlock.ErrNotHeld)

	require.NoError(t, outer.Release())
	awaitNoKeys(t, "*", f.servers...)
}

func TestRedlockReentryNeedsAMajorityWithTheOuterHold(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	outer := must(lock.Lock(f.ctx))(t)
	f.awaitDepth(outer, "1", allNodes...)

	f.erase(0, 1)
	require.NoError(t, lock.Do(f.ctx, nothing))

	f.erase(0, 1, 2)
	require.ErrorIs(t, errorOf(lock.Lock(f.ctx)), rlock.ErrLost)
	require.ErrorIs(t, outer.Release(), rlock.ErrLost)
	awaitNoKeys(t, "*", f.servers...)
}

func TestRedlockRenewsWhileItHasAMajority(t *testing.T) {
	f := newFive(t)
	lock, rival := f.process(rlock.WithWatchdog(shortWatchdog)), f.process()
	hold := must(lock.Lock(f.ctx))(t)
	f.awaitDepth(hold, "1", allNodes...)

	f.servers[0].Kill()
	f.servers[1].Freeze()
	time.Sleep(2 * shortWatchdog)
	require.NoError(t, hold.Err())
	require.ErrorIs(t, errorOf(rival.TryLock(f.ctx)), rlock.ErrBusy)

	f.servers[2].Freeze()
	time.Sleep(shortWatchdog)
	require.ErrorIs(t, hold.Err(), rlock.ErrLost)
}

func TestRedlockIsLostWhenAMajorityDropsIt(t *testing.T) {
	f := newFive(t)
	hold := must(f.process().Lock(f.ctx))(t)
	f.awaitDepth(hold, "1", allNodes...)

	f.erase(0, 1, 2)
	require.ErrorIs(t, hold.Extend(f.ctx, time.Minute), rlock.ErrLost)
	require.ErrorIs(t, context.Cause(hold.Context()), rlock.ErrLost)
}

func TestRedlockWonNarrowlySpreadsToTheOtherNodes(t *testing.T) {
	f := newFive(t)
	leave := f.occupy(3, 4)
	hold := must(f.process(rlock.WithWatchdog(shortWatchdog)).Lock(f.ctx))(t)
	leave()
	f.awaitDepth(hold, "1", allNodes...)

	f.servers[0].Kill()
	f.servers[1].Kill()
	require.NoError(t, hold.Extend(f.ctx, shortWatchdog))
	require.NoError(t, hold.Release())
	awaitNoKeys(t, "*", f.servers[2:]...)
}

func TestRedlockWakesByMessageFromAnyMajority(t *testing.T) {
	f := newFive(t)
	holder, waiter := f.process(), f.process()
	f.servers[0].Kill()
	f.servers[1].Freeze()

	hold := must(holder.Lock(f.ctx))(t)
	passed := inBackground(func() error { return waiter.Do(f.ctx, nothing) })
	await(t, patience, "subscriptions", func() bool { return listening(t, false, job, f.rdbs[2:]...) == 3 })
	require.NoError(t, hold.Release())
	require.NoError(t, <-passed)

	requireWakingByMessage(f.ctx, t, holder, waiter)
}

func TestRedlockTokensRiseAcrossDifferentMajorities(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	// As if node 0's clock were decades ahead of the others'.
	const farAhead = 4_000_000_000_000_000
	require.NoError(t, f.rdbs[0].Set(f.ctx, "redisson_lock_token:{job}", farAhead, 0).Err())

	leave := f.occupy(3, 4)
	first := must(lock.Lock(f.ctx, rlock.Fenced()))(t)
	require.Greater(t, first.Token(), int64(farAhead))
	inner := must(lock.Lock(f.ctx, rlock.Fenced()))(t)
	require.Equal(t, first.Token(), inner.Token())
	require.NoError(t, inner.Release())
	require.NoError(t, first.Release())
	leave()

	f.servers[0].Kill()
	f.servers[1].Kill()
	second := must(lock.Lock(f.ctx, rlock.Fenced()))(t)
	require.Greater(t, second.Token(), first.Token())
	require.Equal(t, second.Token(), must(lock.LastToken(f.ctx))(t))
}

func TestRedlockSplitVoteIsBusyAndLeavesNothing(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	leaveFirst := f.occupy(0, 1)
	f.occupy(2, 3)

	require.ErrorIs(t, errorOf(lock.TryLock(f.ctx)), rlock.ErrBusy)
	awaitNoKeys(t, "*", f.servers[4])

	// Each undo publishes a release, which must not wake its own sender into a spin.
	const span, shortestPause = 2 * time.Second, 2 * time.Millisecond
	before := calls(t, f.rdbs[0], "evalsha")
	require.ErrorIs(t, errorOf(lock.Lock(f.ctx, rlock.Wait(span))), rlock.ErrBusy)
	require.Less(t, calls(t, f.rdbs[0], "evalsha")-before, int(span/shortestPause))

	passed := inBackground(func() error { return lock.Do(f.ctx, nothing) })
	leaveFirst()
	require.NoError(t, <-passed)
}

func TestRedlockRivalsAllGetThrough(t *testing.T) {
	f := newFive(t)
	requireAllGetThrough(f.ctx, t, f.process(), f.process(), f.process(), f.process(), f.process())
	awaitNoKeys(t, "*", f.servers...)
}

func TestRedlockDoesNotWaitForTwoFrozenNodes(t *testing.T) {
	f := newFive(t)
	lock := f.process()

	// The nodes freeze anew for each round, so that the lock has had no time to learn of it.
	awaitQuickRound(t, time.Second, "a cycle within the time allowed to a node", func() time.Time {
		f.servers[0].Thaw()
		f.servers[1].Thaw()
		awaitNoKeys(t, job, f.servers...)
		f.servers[0].Freeze()
		f.servers[1].Freeze()
		began := time.Now()
		require.NoError(t, lock.Do(f.ctx, nothing, rlock.Fenced()))
		return began
	})
}

func TestRedlockWithoutAMajorityGivesEachNodesCause(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	f.servers[0].Kill()
	f.servers[1].Freeze()
	require.NoError(t, f.rdbs[2].ConfigSet(f.ctx, "maxmemory", "1").Err())

	err := errorOf(lock.TryLock(f.ctx))
	requireOutage(t, err)
	for node, cause := range []string{"refused|no answer", "no answer|timeout", "OOM"} {
		require.Regexp(t, f.servers[node].Addr()+"[^;]*("+cause+")", err.Error())
	}
	awaitNoKeys(t, "*", f.servers[2:]...)
}

func TestRedlockWaiterRidesOutThreeNodesDown(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	for _, server := range f.servers[:3] {
		server.Kill()
	}
	requireOutage(t, errorOf(lock.TryLock(f.ctx)))
	requireOutage(t, errorOf(lock.Lock(f.ctx, rlock.Wait(time.Second))))
	requireOutage(t, errorOf(lock.IsLocked(f.ctx)))
	awaitNoKeys(t, "*", f.servers[3:]...)

	passed := inBackground(func() error { return lock.Do(f.ctx, nothing) })
	require.NoError(t, f.servers[0].Restart())
	require.NoError(t, <-passed)
}

func TestRedlockRemovesAGrantThatLandsAfterRelease(t *testing.T) {
	f := newFive(t)
	lock := f.process()
	f.servers[0].Freeze()
	require.NoError(t, lock.Do(f.ctx, nothing))

	f.servers[0].Thaw()
	await(t, patience, "the late grant", func() bool { return calls(t, f.rdbs[0], "hset") > 0 })
	awaitNoKeys(t, "*", f.servers...)
}

func TestRedlockGrantThatOvertakesItsRemovalLapses(t *testing.T) {
	f := newFive(t)
	proxy := testbed.NewProxy(t, f.servers[0].Addr())
	lock := f.processAt(append(f.servers[1:].Addrs(), proxy.Addr()), rlock.WithWatchdog(shortWatchdog))
	late := proxy.HoldRequest("acquire ")
	before := calls(t, f.rdbs[0], "evalsha")

	require.NoError(t, lock.Do(f.ctx, nothing))
	await(t, patience, "the removal", func() bool { return calls(t, f.rdbs[0], "evalsha") > before })
	late.Deliver()

	require.Positive(t, calls(t, f.rdbs[0], "hset"))
	awaitNoKeys(t, "*", f.servers...)
}

func TestRedlockExcludesAfterANodeRestartsEmpty(t *testing.T) {
	f := newFive(t)
	lock, rival := f.process(), f.process()
	hold := must(lock.Lock(f.ctx, rlock.Fenced()))(t)
	f.awaitDepth(hold, "1", allNodes...)

	require.NoError(t, f.servers[0].Restart())
	require.ErrorIs(t, errorOf(rival.TryLock(f.ctx)), rlock.ErrBusy)
	require.NoError(t, hold.Extend(f.ctx, time.Minute))

	require.NoError(t, hold.Release())
	require.Greater(t, must(rival.Lock(f.ctx, rlock.Fenced()))(t).Token(), hold.Token())
}

func TestRedlockValidityIsTheLeaseLessTheTimeTaken(t *testing.T) {
	f := newFive(t)
	const delay, lease = 400 * time.Millisecond, 2 * time.Second
	addrs := f.servers.Addrs()
	var proxies []*testbed.Proxy
	for i := range 3 {
		proxies = append(proxies, testbed.NewProxy(t, addrs[i]))
		addrs[i] = proxies[i].Addr()
	}
	lock := f.processAt(addrs)
	for _, proxy := range proxies {
		proxy.Delay(delay)
	}

	requireOutage(t, errorOf(lock.TryLock(f.ctx, rlock.Lease(delay/2))))

	hold := must(lock.Lock(f.ctx, rlock.Lease(lease)))(t)
	time.Sleep(lease - delay)
	require.ErrorIs(t, hold.Err(), rlock.ErrLost)
}

// The first majority to answer has only one of the holder's three nodes, so it would mislead.
// A node that is slower than a vote's timeout may; hence the rounds.
func TestRedlockHearsTheSlowNodesOfANarrowHold(t *testing.T) {
	f := newFive(t)
	addrs := f.servers.Addrs()
	var slow []*testbed.Proxy
	for i := range 2 {
		slow = append(slow, testbed.NewProxy(t, addrs[i]))
		addrs[i] = slow[i].Addr()
	}
	here, there, ctx := f.process(), f.processAt(addrs), rlock.NewOwner(f.ctx)
	for _, proxy := range slow {
		proxy.Delay(300 * time.Millisecond)
	}

	await(t, patience, "a round in which the slow nodes count", func() bool {
		leave := f.occupy(3, 4)
		outer := must(here.Lock(ctx, rlock.Fenced()))(t)
		leave()
		locked := must(there.IsLocked(ctx))(t)
		inner := must(there.Lock(ctx, rlock.Fenced()))(t)
		depth := must(there.HoldCount(ctx))(t)
		require.NoError(t, errors.Join(inner.Release(), outer.Release()))
		awaitNoKeys(t, job, f.servers...)
		return locked && depth == 2 && inner.Token() == outer.Token()
	})
}

func TestRedlockForceUnlockClearsEveryNode(t *testing.T) {
	f := newFive(t)
	lock, operator := f.process(), f.process()
	hold := must(lock.Lock(f.ctx))(t)
	f.awaitDepth(hold, "1", allNodes...)
	require.Equal(t, hold.Owner(), must(operator.Inspect(f.ctx))(t).Holders[0].Owner)

	require.True(t, must(operator.ForceUnlock(f.ctx))(t))
	awaitNoKeys(t, job, f.servers...)
	require.ErrorIs(t, hold.Release(), rlock.ErrLost)
}

// Which Client lends the lock its engine is not the caller's to know, so each is tried.
func TestRedlockEndsWithAnyOfItsClients(t *testing.T) {
	f := newFive(t)
	for _, closed := range allNodes {
		var events expect.Events
		nodes := nodesAt(t, f.servers.Addrs()[1:], rlock.WithObserver(&events))
		nodes = append(nodes, newClient(t, f.rdbs[0], rlock.WithObserver(&events), rlock.WithWatchdog(20*time.Second)))
		lock, other := must(redlock.New(nodes, job))(t), nodes[(closed+1)%len(nodes)]
		hold, unrelated := must(lock.Lock(f.ctx))(t), must(rlock.New(other, "unrelated").Lock(f.ctx))(t)
		waiter := events.Enqueue(f.ctx, t, lock.Lock)

		require.NoError(t, nodes[closed].Close())
		waiter.Fails(t, rlock.ErrClosed)
		expect.Ended(t, hold.Context(), rlock.ErrClosed)
		require.NoError(t, unrelated.Err())
		require.NoError(t, errors.Join(hold.Release(), unrelated.Release()))
		awaitNoKeys(t, "*", f.servers...)
	}
}

func TestRedlockRefusesBadNodes(t *testing.T) {
	f := newFive(t)
	addrs := f.servers.Addrs()
	nodes := nodesAt(t, addrs)
	for name, bad := range map[string][]*rlock.Client{
		"none":              nil,
		"nil":               {nodes[0], nil, nodes[1]},
		"one Client twice":  {nodes[0], nodes[1], nodes[0]},
		"one address twice": nodesAt(t, []string{addrs[0], addrs[1], addrs[0]}),
		"two prefixes":      append(nodesAt(t, addrs[:1], rlock.WithPrefix("a:")), nodes[1:]...),
	} {
		require.ErrorIs(t, errorOf(redlock.New(bad, job)), rlock.ErrInvalid, name)
	}
}

func TestRedlockRefusesOneServerUnderTwoAddresses(t *testing.T) {
	ctx := begin(t)
	server, away := testbed.StartReal(t), testbed.StartReal(t)
	// With the third node away, the two faces of one server would be the majority.
	away.Freeze()

	for name, alias := range map[string]*redis.Options{
		"through a proxy":  {Addr: testbed.NewProxy(t, server.Addr()).Addr()},
		"by host name":     {Addr: strings.Replace(server.Addr(), "127.0.0.1", "localhost", 1)},
		"another database": {Addr: server.Addr(), DB: 1},
	} {
		nodes := append(nodesAt(t, []string{server.Addr(), away.Addr()}), newClient(t, testbed.Connect(t, alias)))
		lock := must(redlock.New(nodes, name))(t)
		require.ErrorIs(t, errorOf(lock.Lock(ctx)), rlock.ErrInvalid, name)
	}
	awaitNoKeys(t, "*", server)
}

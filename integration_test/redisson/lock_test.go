package redisson_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

var lockKinds = []struct {
	kind
	keepsOut kind
	reported rlock.Kind
}{
	{plain, plain, rlock.KindLock}, {fenced, fenced, rlock.KindLock}, {fair, fair, rlock.KindLock},
	{write, read, rlock.KindWrite}, {read, write, rlock.KindRead},
}

func testReentry(t *testing.T, c cell) {
	const depth = 3
	for _, k := range lockKinds {
		c.bothWays(t, k.name, func(t *testing.T, first, second side) {
			name := c.newName()
			holder, onlooker := first.locker(t, k.kind, name), second.locker(t, k.kind, name)
			requireDepth := func(n int) {
				require.Equal(t, view{n, true, true}, holder.view(t))
				require.Equal(t, n, c.inspect(t, name).Holders[0].Depth)
				require.False(t, second.canTake(t, k.keepsOut, name))
				c.awaitView(t, onlooker, view{locked: true})
			}

			for n := 1; n <= depth; n++ {
				await(t, holder.begin(longLease))
				requireDepth(n)
				require.InDelta(t, holder.ttl(t).Minutes(), onlooker.ttl(t).Minutes(), 1)
			}
			require.Error(t, outcome(t, onlooker.end()).err, "a stranger's release")
			for n := depth; n >= 1; n-- {
				requireDepth(n)
				release(t, holder)
			}
			c.awaitView(t, holder, view{})
			c.awaitView(t, onlooker, view{})
		})
	}
}

// On a cluster Redisson may ask a replica, which lags.
func (c cell) awaitView(t *testing.T, l locker, want view) {
	t.Helper()
	if c.Topology == single {
		require.Equal(t, want, l.view(t))
	}
	until(t, fmt.Sprintf("the queries say %+v", want), func() bool { return l.view(t) == want })
}

func testForceUnlock(t *testing.T, c cell) {
	for _, k := range lockKinds {
		c.bothWays(t, k.name, func(t *testing.T, first, second side) {
			name := c.newName()
			ousted, forcer := first.locker(t, k.kind, name), second.locker(t, k.kind, name)
			require.False(t, forcer.forceUnlock(t))
			acquire(t, ousted)
			acquire(t, ousted)
			if k.half != "" {
				require.False(t, second.locker(t, k.keepsOut, name).forceUnlock(t), "the other side is not held")
			}
			require.True(t, forcer.forceUnlock(t))
			c.awaitView(t, ousted, view{})

			require.True(t, forcer.try(t))
			err := outcome(t, ousted.end()).err
			if first.language == "Go" {
				require.ErrorIs(t, err, rlock.ErrLost)
			} else {
				require.ErrorContains(t, err, "IllegalMonitorStateException")
			}
			require.Equal(t, view{1, true, true}, forcer.view(t))
			release(t, forcer)
		})
	}
}

// javaOwner returns the owner id of an object's thread.
func (c cell) javaOwner(t *testing.T, o object) (owner string, thread int64) {
	thread = int64(o.root().number(t, "threadId"))
	return fmt.Sprintf("%s:%d", c.redisson.onNewThread().call(t, "getId"), thread), thread
}

func testInspectAndBreak(t *testing.T, c cell) {
	for _, k := range lockKinds {
		t.Run(k.name, func(t *testing.T) {
			name := c.newName()
			lock := k.javaObject(t, c.redisson, name)
			lock.call(t, "lock")
			owner, thread := c.javaOwner(t, lock)

			info := c.inspect(t, name)
			require.Len(t, info.Holders, 1)
			holder := info.Holders[0]
			require.Equal(t, k.reported, info.Kind)
			require.True(t, holder.Java)
			require.Equal(t, owner, holder.Owner)
			require.Equal(t, thread, holder.Goroutine)

			require.True(t, got(c.client.Break(t.Context(), name, holder))(t))
			require.False(t, lock.truth(t, "isHeldByCurrentThread"))
			require.True(t, c.goSide().canTake(t, k.keepsOut, name))
		})
	}
}

// A Go call that presents a Java thread's id is that thread.
func testSharedOwner(t *testing.T, c cell) {
	for _, k := range []kind{plain, fair, write, read} {
		t.Run(k.name, func(t *testing.T) {
			name := c.newName()
			inJava := javaLock{k.javaObject(t, c.redisson, name)}
			owner, thread := c.javaOwner(t, inJava.object)
			inGo := newGoMutex(rlock.WithOwner(t.Context(), owner), k.mutex(c.client, name))

			acquire(t, inJava)
			require.Equal(t, view{1, true, true}, inGo.view(t))
			require.True(t, inGo.try(t))
			require.Equal(t, 2, inJava.view(t).holdCount)
			release(t, inGo)
			require.Equal(t, 1, inJava.view(t).holdCount)
			release(t, inJava)

			acquire(t, inGo)
			require.True(t, inJava.onNewThread().truth(t, "isHeldByThread", long(thread)))
			release(t, inGo)
			c.awaitView(t, inJava, view{})
		})
	}
}

func testFencing(t *testing.T, c cell) {
	name := c.newName()
	inJava, inGo := fenced.javaObject(t, c.redisson, name), rlock.New(c.client, name, rlock.Fenced())
	var last int64
	requireNext := func(token int64) {
		require.Greater(t, token, last)
		last = token
		require.Equal(t, token, got(inGo.LastToken(t.Context()))(t))
		until(t, "Java reads the token", func() bool { return int64(inJava.number(t, "getToken")) == token })
	}
	for range 5 {
		for range 2 { // Java issues a token for a re-entry too
			requireNext(int64(inJava.number(t, "lockAndGetToken")))
		}
		inJava.call(t, "unlock")
		inJava.call(t, "unlock")

		hold := got(inGo.Lock(t.Context()))(t)
		requireNext(hold.Token())
		require.NoError(t, hold.Release())
	}

	// Redisson throws if its wait ends before it has subscribed, so the wait is ample for that.
	hold := got(inGo.Lock(t.Context()))(t)
	require.Equal(t, "null", inJava.call(t, "tryLockAndGetToken", withUnit(3*time.Second)))
	requireNext(hold.Token())
	require.NoError(t, hold.Release())
}

func testNonReentrant(t *testing.T, c cell) {
	if c.version == redisson3 {
		require.ErrorContains(t, outcome(t, c.redisson.onNewThread().start(nonReentrant.getter, text("x"))).err, "NoSuchMethod")
		return
	}
	for _, k := range []kind{nonReentrant, nonReentrantFair} {
		c.bothWays(t, k.name, func(t *testing.T, first, second side) {
			c.requireWokenByMessage(t, func() blockage { return c.blocked(t, conflict{k, k}, first, second) })
			name := c.newName()
			holder := first.holding(t, k, name)
			require.Error(t, outcome(t, holder.begin(0)).err)
			c.requireRefused(t, k, name)
			release(t, holder)
		})
	}
}

func testMinHold(t *testing.T, c cell) {
	const minHold = time.Second
	for _, k := range []kind{plain, fair} {
		t.Run(k.name, func(t *testing.T) {
			name, start := c.newName(), time.Now()
			hold := got(k.mutex(c.client, name).Lock(t.Context(), rlock.MinHold(minHold)))(t)
			require.NoError(t, hold.Release())
			successor := c.javaSide().holding(t, k, name)
			require.GreaterOrEqual(t, time.Since(start), minHold-time.Millisecond)
			release(t, successor)
		})
	}
}

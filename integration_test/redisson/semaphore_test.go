package redisson_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/semaphore"
)

func testCounter(t *testing.T, c cell) {
	ctx, name := t.Context(), c.newName()
	inJava, inGo := counter.javaObject(t, c.redisson, name), semaphore.NewCounter(c.client, name)
	requireAvailable := func(n int) {
		t.Helper()
		require.Equal(t, n, got(inGo.Available(ctx))(t))
		until(t, "Java agrees", func() bool { return inJava.number(t, "availablePermits") == n })
	}

	require.True(t, inJava.truth(t, "trySetPermits", integer(5)))
	require.False(t, got(inGo.TrySet(ctx, 9))(t))
	require.NoError(t, inGo.Acquire(ctx, 3))
	require.False(t, inJava.truth(t, "tryAcquire", integer(3)))
	require.True(t, inJava.truth(t, "tryAcquire", integer(2)))
	requireAvailable(0)
	inJava.call(t, "release", integer(4)) // permits have no owner
	requireAvailable(4)
	require.NoError(t, inGo.Add(ctx, -6))
	requireAvailable(-2)
	inJava.call(t, "addPermits", integer(9))
	require.Equal(t, 7, got(inGo.Drain(ctx))(t))
	require.NoError(t, inGo.Release(ctx, 2))
	require.Equal(t, 2, inJava.number(t, "drainPermits"))
	require.True(t, inJava.truth(t, "delete"))
	require.False(t, got(inGo.ReleaseIfExists(ctx, 1))(t))

	require.True(t, got(inGo.TrySetFor(ctx, 1, time.Hour))(t))
	require.False(t, inJava.truth(t, "trySetPermits", integer(9)))
	until(t, "Java sees the TTL", func() bool { return inJava.number(t, "remainTimeToLive") > 0 })
	require.True(t, got(inGo.Delete(ctx))(t))
	require.True(t, inJava.truth(t, "trySetPermits", integer(1), duration(time.Hour)))
	require.Positive(t, c.inspect(t, name).TTL)

	c.checkNewPermitsWake(t, counter, func(name string) error { return semaphore.NewCounter(c.client, name).Add(ctx, 1) })
}

func testPermits(t *testing.T, c cell) {
	ctx, name := t.Context(), c.newName()
	inJava, inGo := permits.javaObject(t, c.redisson, name), semaphore.Open(c.client, name)
	requireUse := func(used, limit int) {
		t.Helper()
		want := []int{used, limit, limit - used}
		require.Equal(t, want, []int{got(inGo.InUse(ctx))(t), got(inGo.Limit(ctx))(t), c.inspect(t, name).Available})
		require.Equal(t, want, []int{inJava.number(t, "acquiredPermits"), inJava.number(t, "getPermits"), inJava.number(t, "availablePermits")})
	}

	require.True(t, inJava.truth(t, "trySetPermits", integer(5)))
	require.False(t, got(inGo.TrySetLimit(ctx, 9))(t))
	three := got(inGo.Acquire(ctx, 3))(t)
	two := inJava.get(t, "acquire", integer(2))
	requireUse(5, 5)
	c.requireRefused(t, permits, name)

	require.NoError(t, inGo.SetLimit(ctx, 4))
	requireUse(5, 4)
	inJava.call(t, "setPermits", integer(6))
	requireUse(5, 6)
	require.NoError(t, inGo.AddLimit(ctx, 1))
	inJava.call(t, "release", ref(two))
	requireUse(3, 7)
	require.NoError(t, three.Release())
	requireUse(0, 7)

	// Java reclaims only as many expired permits as it asks for, so it splits a Go hold.
	const lease = 500 * time.Millisecond
	expired := got(inGo.Acquire(ctx, 7, rlock.Lease(lease)))(t)
	permit := inJava.call(t, "acquire")
	require.ErrorIs(t, expired.Release(), rlock.ErrLost)
	requireUse(1, 7)

	holders := c.inspect(t, name).Holders
	require.Len(t, holders, 1)
	require.True(t, holders[0].Java)
	require.True(t, got(c.client.Break(ctx, name, holders[0]))(t))
	require.False(t, inJava.truth(t, "tryRelease", text(permit)))
	requireUse(0, 7)

	revoked := got(inGo.Acquire(ctx, 1))(t)
	require.True(t, inJava.truth(t, "delete"))
	require.ErrorIs(t, revoked.Release(), rlock.ErrLost)
	require.True(t, got(inGo.TrySetLimit(ctx, 2))(t))
	requireUse(0, 2)

	c.checkNewPermitsWake(t, permits, func(name string) error { return semaphore.Open(c.client, name).AddLimit(ctx, 1) })
}

// A permit's id can travel to a process of the other language, which then returns the permit.
func testPermitIDs(t *testing.T, c cell) {
	ctx, name := t.Context(), c.prepare(t, permits)
	inJava, inGo := permits.javaObject(t, c.redisson, name), semaphore.Open(c.client, name)

	id := inJava.call(t, "acquire")
	require.NoError(t, inGo.Release(ctx, id))
	require.ErrorIs(t, inGo.Release(ctx, id), rlock.ErrNotHeld)
	require.False(t, inJava.truth(t, "tryRelease", text(id)))

	hold := got(inGo.TryAcquire(ctx, 1, rlock.Lease(longLease), rlock.Label("größe")))(t)
	id = hold.PermitID()
	leaseEnd := time.Now().Add(time.Duration(inJava.number(t, "getLeaseTime", text(id))) * time.Millisecond)
	require.WithinDuration(t, leaseEnd, hold.Deadline(), longLease/10)
	inJava.call(t, "release", text(id))
	require.ErrorIs(t, inGo.Release(ctx, id), rlock.ErrNotHeld)
	require.ErrorIs(t, hold.Release(), rlock.ErrLost)
	require.Equal(t, 1, inJava.number(t, "availablePermits"))

	// Java knows only the first permit of a Go hold. The others come back when Go releases it.
	require.NoError(t, inGo.SetLimit(ctx, 3))
	hold = got(inGo.TryAcquire(ctx, 3))(t)
	inJava.call(t, "release", text(hold.PermitID()))
	require.Equal(t, 1, inJava.number(t, "availablePermits"))
	require.ErrorIs(t, hold.Release(), rlock.ErrLost)
	until(t, "every permit is free", func() bool { return inJava.number(t, "availablePermits") == 3 })
}

func (c cell) checkNewPermitsWake(t *testing.T, k kind, addInGo func(name string) error) {
	c.bothWays(t, "added-permit-wakes", func(t *testing.T, first, second side) {
		c.requireWokenByMessage(t, func() blockage {
			b := c.blocked(t, conflict{k, k}, first, second)
			releaseHolder, releaseWaiter := b.unblock, b.cleanUp
			b.unblock = func() {
				if first.language == "Go" {
					require.NoError(t, addInGo(b.name))
				} else {
					k.javaObject(t, c.redisson, b.name).call(t, "addPermits", integer(1))
				}
			}
			b.cleanUp = func() {
				releaseHolder()
				releaseWaiter()
			}
			return b
		})
	})
}

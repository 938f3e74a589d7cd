package lock_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

const javaOwner = "8743c9c0-0795-4907-87fd-6c719a6b4586:1"

// owners is the lock's hash as Redisson reads it.
func (f *fixture) owners() map[string]string {
	hash := expect.That(f.rdb.HGetAll(f.ctx, name).Result()).OK(f)
	maps.DeleteFunc(hash, func(field, _ string) bool { return strings.HasPrefix(field, "~") })
	return hash
}

func TestLockIsAHashOfOwnerToCount(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	outer := c.take()
	require.Equal(t, map[string]string{outer.Owner(): "1"}, f.owners())
	require.InDelta(t, 30*time.Second, f.rdb.PTTL(f.ctx, name).Val(), float64(10*time.Second))

	inner := c.take()
	require.Equal(t, map[string]string{outer.Owner(): "2"}, f.owners())
	require.Equal(t, []string{name}, f.rdb.Keys(f.ctx, "*").Val())
	f.release(inner)
	require.Equal(t, map[string]string{outer.Owner(): "1"}, f.owners())
	f.release(outer)
	require.Empty(t, f.rdb.Keys(f.ctx, "*").Val())
}

func TestDefaultOwnerIsHostProcessClientAndGoroutine(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	owner := c.take().Owner()
	require.Equal(t, owner, c.Owner(f.ctx))
	require.Regexp(t, fmt.Sprintf(`^\Q%s\E:%d:\w+:\d+$`, expect.That(os.Hostname()).OK(t), os.Getpid()), owner)
	require.NotEqual(t, owner, f.client().Owner(f.ctx))
	require.Equal(t, "worker", c.Owner(rlock.WithOwner(f.ctx, "worker")))
}

func TestOnlyTheLastReleasePublishes(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	subscription := f.rdb.Subscribe(f.ctx, channel)
	defer subscription.Close()
	f.awaitChannels(1)

	outer := c.take()
	c.cycle()
	f.admin("PUBLISH", channel, "between")
	f.release(outer)
	for _, want := range []string{"between", "0"} {
		require.Equal(t, want, expect.Receive(t, subscription.Channel(), "a message").Payload)
	}
}

func TestPrefixKeepsApplicationsApart(t *testing.T) {
	f := anyServer(t)
	shop, billing := f.client(rlock.WithPrefix("shop:")), f.client(rlock.WithPrefix("billing:"))
	hold := shop.take(rlock.Fenced())
	billing.take()
	require.Equal(t, name, hold.Name())
	require.ElementsMatch(t, []string{"shop:job", "redisson_lock_token:{shop:job}", "billing:job"}, f.rdb.Keys(f.ctx, "*").Val())
	require.Equal(t, hold.Owner(), expect.That(shop.Inspect(f.ctx, name)).OK(t).Holders[0].Owner)
}

func TestRedissonsHashExcludesAndCanBeBroken(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	f.admin("HSET", name, javaOwner, 2)
	f.admin("PEXPIRE", name, expect.Forever.Milliseconds())
	waiter := c.enqueue()

	holder := expect.That(c.Inspect(f.ctx, name)).OK(t).Holders[0]
	require.True(t, holder.Java)
	require.Equal(t, 2, holder.Depth)
	require.EqualValues(t, 1, holder.Goroutine)
	expect.That(c.Break(f.ctx, name, holder)).Is(t, true)
	hold := waiter.Granted(t)
	expect.That(c.Break(f.ctx, name, holder)).Is(t, false)
	f.release(hold)
}

func TestReleaseLeavesJavasReentryUnderTheSameOwner(t *testing.T) {
	f := anyServer(t)
	hold := expect.That(f.client().mu.Lock(rlock.WithOwner(f.ctx, javaOwner))).OK(t)
	f.admin("HINCRBY", name, javaOwner, 1)
	f.release(hold)
	require.Equal(t, map[string]string{javaOwner: "1"}, f.owners())
}

func TestBreakEndsAMinHoldButNotTheNextOne(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	f.release(c.take(rlock.MinHold(expect.Forever)))
	holder := expect.That(c.Inspect(f.ctx, name)).OK(t).Holders[0]
	require.Empty(t, holder.Owner)
	expect.That(c.Break(f.ctx, name, holder)).Is(t, true)

	f.release(c.take(rlock.MinHold(2 * expect.Forever)))
	expect.That(c.Break(f.ctx, name, holder)).Is(t, false)
	expect.That(c.Break(f.ctx, name, rlock.Holder{})).Fails(t, rlock.ErrInvalid)
	expect.That(c.mu.IsLocked(f.ctx)).Is(t, true)
}

func TestInspectCountsListenersAndRefusesOtherData(t *testing.T) {
	f := realServer(t)
	c := f.client()
	c.take()
	f.client().enqueue()
	f.client().enqueue()
	expect.Eventually(t, 2, func() int { return expect.That(c.Inspect(f.ctx, name)).OK(t).Listeners }, "listeners")

	f.admin("SET", "greeting", "hello")
	expect.That(c.Inspect(f.ctx, "greeting")).Fails(t, rlock.ErrInvalid)
}

func TestFencingCounterInOtherUseIsInvalidAndTakesNothing(t *testing.T) {
	f := anyServer(t)
	f.admin("SET", "redisson_lock_token:{job}", "hello")
	expect.That(f.client().mu.Lock(f.ctx, rlock.Fenced())).Fails(t, rlock.ErrInvalid)
	require.Zero(t, f.rdb.Exists(f.ctx, name).Val())
}

func TestHoldIsLostWhenItsNameIsOverwritten(t *testing.T) {
	f := anyServer(t)
	hold := f.client(shortWatchdog).take()
	f.admin("SET", name, "hello")
	expect.Ended(t, hold.Context(), rlock.ErrLost)
	expect.Error(t, hold.Release(), rlock.ErrLost)
	require.Equal(t, "hello", f.rdb.Get(f.ctx, name).Val())
}

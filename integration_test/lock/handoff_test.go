package lock_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rlock"
)

func TestLocalWaitersEnterAtOneRoundTripEach(t *testing.T) {
	const waiters = 20
	f := anyServer(t)
	c, proxy := f.proxied()
	hold := c.take()
	grants := make(expect.Pending, waiters)
	for range waiters {
		go func() { grants <- expect.That(c.mu.Lock(f.ctx)) }()
	}
	c.events.Await(t, waiters, rlock.EventWait)

	attempts, releases, scripts := proxy.Count("acquire "), proxy.Count("release "), proxy.Count("evalsha ")
	for range waiters {
		f.release(hold)
		hold = grants.Granted(t)
	}
	// Polls add requests of their own, so count those that had both steps. The last waiter may be
	// polling when its turn comes.
	require.GreaterOrEqual(t, attempts.Requests()+releases.Requests()-scripts.Requests(), waiters-1)
	f.release(hold)
	f.awaitNoKeys()
}

func TestSuccessorGetsItsOwnOptions(t *testing.T) {
	f := anyServer(t)
	c := f.client()
	hold := c.take(rlock.Label("first"))
	waiter := c.enqueue(longLease, rlock.Fenced(), rlock.Label("second"))
	f.release(hold)

	next := waiter.Granted(t)
	holder := expect.That(c.mu.Inspect(f.ctx)).OK(t).Holders[0]
	require.Equal(t, next.Owner(), holder.Owner)
	require.Equal(t, "second", holder.Label)
	require.Positive(t, next.Token())
	require.Greater(t, holder.TTL, expect.Forever/2)
}

func TestHandOffToAWaiterThatHasLeftPassesOn(t *testing.T) {
	f := anyServer(t)
	c, proxy := f.proxied()
	hold := c.take()
	ctx, cancel := context.WithCancel(f.ctx)
	leaver, next := c.events.Enqueue(ctx, t, c.mu.Lock, longLease), c.enqueue()
	grant := proxy.HoldReply("release ")
	released := make(chan error, 1)
	go func() { released <- hold.Release() }()

	expect.Receive(t, grant.Caught(), "the hand-off")
	cancel()
	leaver.Fails(t, context.Canceled)
	grant.Deliver()
	require.NoError(t, <-released)
	f.release(next.Granted(t))
	f.awaitNoKeys()
}

func TestCancellationRacingHandOffsLeavesNothing(t *testing.T) {
	f := on(t, testbed.StartReal(t))
	c := f.client()
	var inside atomic.Int32
	f.together(8, func(int) error {
		for round := range 250 {
			ctx, cancel := context.WithCancel(f.ctx)
			timer := time.AfterFunc(time.Duration(round)*10*time.Microsecond, cancel)
			err := c.mu.Do(ctx, func(context.Context) error {
				assert.EqualValues(t, 1, inside.Add(1))
				inside.Add(-1)
				return nil
			}, longLease)
			timer.Stop()
			cancel()
			if err != nil && !errors.Is(err, context.Canceled) {
				return err
			}
		}
		return nil
	})
	require.NotEmpty(t, c.events.Of(rlock.EventFail))
	require.NotEmpty(t, c.events.Of(rlock.EventGrant))
	f.awaitNoKeys()
}

// hog keeps the lock passing among a Client's own goroutines until the test ends.
func (c *client) hog() {
	ctx, stop := context.WithCancel(c.f.ctx)
	var hogs sync.WaitGroup
	c.f.Cleanup(func() {
		stop()
		hogs.Wait()
	})
	for range 4 {
		hogs.Go(func() {
			var err error
			for err == nil {
				err = c.mu.Do(ctx, func(context.Context) error { time.Sleep(2 * time.Millisecond); return nil })
			}
			assert.Errorf(c.f, ctx.Err(), "the hog failed before the test ended: %v", err)
		})
	}
	c.events.Await(c.f, 10, rlock.EventGrant)
}

func (f *fixture) getsTurnsBesideAHog(c *client) {
	f.client().hog()
	for range 5 {
		f.release(expect.Start(f.ctx, c.mu.Lock).Granted(f))
		time.Sleep(50 * time.Millisecond) // for the hog to take the lock back
	}
}

func TestHandOffYieldsToAnotherClient(t *testing.T) {
	f := anyServer(t)
	f.getsTurnsBesideAHog(f.client())
}

func TestHandOffYieldsToASlowClient(t *testing.T) {
	f := realServer(t)
	slow, proxy := f.proxied()
	proxy.Delay(20 * time.Millisecond)
	f.getsTurnsBesideAHog(slow)
}

func TestHandOffYieldsToAClientThatCannotSubscribe(t *testing.T) {
	f := realServer(t)
	f.getsTurnsBesideAHog(f.clientOn(f.as("+@all", "~*", "resetchannels")))
}
